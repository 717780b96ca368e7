"""Each form of Newton's system against a dense solve, along a changing set of free rows."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmbench import Control, Limits, Linear, Problem
from svmbench.compute.threads import using_threads
from svmbench.solvers.newton import systems
from svmbench.solvers.newton.design import Design

UNDAMPED = np.zeros(1)


def linear_problem(X):
    return Problem.from_data(X, np.resize([1, -1], X.shape[0]), Linear())


def design_of(X):
    problem = linear_problem(X)
    return Design(problem, problem.gram.features())


def dense_system(X, free, s):
    rows = np.c_[X[free], np.ones(len(free))]
    return np.diag([1.0] * X.shape[1] + [0.0]) + s * rows.T @ rows


@pytest.mark.parametrize("density", [1, 0.25])
def test_amended_matrices_equal_fresh_ones(density):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 150)) * (random.random((200, 150)) < density)
    in_features, in_rows = systems.InFeatures(design_of(X)), systems.InRows(design_of(X))
    is_free = random.random(200) < 0.5
    for flips in (0, 3, 0, 20, 150, 1):
        is_free[random.choice(200, flips, replace=False)] ^= True
        free, pull, s = is_free.nonzero()[0], random.normal(size=151), random.uniform(1, 5)
        expected = np.linalg.solve(dense_system(X, free, s), pull)
        np.testing.assert_allclose(in_features.solve(pull, free, s, UNDAMPED), expected, atol=1e-9)
        np.testing.assert_allclose(in_rows.solve(pull, free, s, UNDAMPED)[0], expected, atol=1e-9)


def test_a_huge_row_leaves_no_rounding_behind():
    X = np.random.default_rng(0).normal(size=(50, 3))
    X[0] *= 1e9
    system, pull, rest = systems.InFeatures(design_of(X)), np.ones(4), np.arange(1, 50)
    system.solve(pull, np.arange(50), 1.0, UNDAMPED)
    expected = np.linalg.solve(dense_system(X, rest, 1.0), pull)
    np.testing.assert_allclose(system.solve(pull, rest, 1.0, UNDAMPED), expected)


def test_conjugate_gradients_on_columns_of_very_different_counts():
    random = np.random.default_rng(0)
    X = 1.0 * (random.random((900, 300)) < 0.5 / np.arange(1, 301))
    problem, free, pull = linear_problem(csr_array(X)), np.arange(700), random.normal(size=301)
    system = systems.ConjugateGradients(design_of(csr_array(X)), Control(problem, Limits()))
    residual = dense_system(X, free, 10.0) @ system.solve(pull, free, 10.0, UNDAMPED) - pull
    assert np.linalg.norm(residual) < 0.02 * np.linalg.norm(pull)


def test_weights_summed_in_parts_do_not_depend_on_the_threads():
    random = np.random.default_rng(0)
    X, coef = random.normal(size=(30_000, 140)), random.normal(size=30_000)
    gram = linear_problem(X).gram
    with using_threads(1):
        alone = gram.weights(coef)
    with using_threads(3):
        np.testing.assert_array_equal(gram.weights(coef), alone)
    np.testing.assert_allclose(alone, coef @ X, atol=1e-10)
