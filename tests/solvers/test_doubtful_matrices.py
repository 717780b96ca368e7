"""Matrices that look semidefinite, from the user's array to the status."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

from svmbench import Check, InputError, Limits, Precomputed, Problem, make_gram, solve
from tests.conformance.reference import reference_optimum
from tests.core.plain import noisy_data


@pytest.mark.parametrize("C", [10, 100])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("name", ["auto", "cvxopt"])
def test_a_float32_product_of_unscaled_data_earns_no_bound(name, step, C):
    X, y = load_breast_cancer(return_X_y=True)
    B = X[::step].astype(np.float32)
    result = solve(Problem.from_data(B @ B.T, 2 * y[::step] - 1, Precomputed(), C), name)
    assert result.status != "optimal" and np.isnan(result.certificate.dual_objective)
    assert "float32" in result.message


def test_a_negative_eigenvalue_that_no_part_shows():
    X, y = noisy_data(3100)
    direction = np.random.default_rng(0).choice([-1.0, 1.0], len(y))
    # The identity hides it in every part of fewer than nine tenths of the rows.
    K = X @ X.T + np.eye(len(y)) - 1.1 / len(y) * np.outer(direction, direction)
    with pytest.raises(InputError, match="semidefinite"):
        Problem.from_data(K, y, Precomputed())
    unproved = make_gram(Precomputed(), K, Check(time_limit=0.01, refuse=False))
    assert solve(Problem(unproved, y, 0.01)).status == "stationary"


def test_a_slight_asymmetry_is_solved_as_the_symmetric_part():
    X, y = noisy_data(60)
    K, noise = X @ X.T + np.eye(60), np.random.default_rng(0).normal(size=(60, 60))
    skewed = K + 1e-9 * (noise - noise.T)
    result = solve(Problem.from_data(skewed, y, Precomputed(), 100), limits=Limits(1e-11))
    assert result.status == "optimal"
    optimum = reference_optimum(K, 1.0 * y, np.full(60, 100.0))
    assert result.certificate.objective == pytest.approx(optimum, rel=2e-11)
