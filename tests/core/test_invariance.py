"""Changes to the data that must leave the optimum where it is."""

import numpy as np
import pytest

from svmbench import Gaussian, Limits, Linear, Polynomial, Problem, Status, solve
from tests.core.plain import noisy_data

KERNELS = {"linear": Linear(), "poly": Polynomial(3, 0.3, 1.0), "rbf": Gaussian(0.5)}
NEW = np.random.default_rng(99).normal(size=(10, 3))


@pytest.fixture(params=[("auto", 0), ("auto", 1), ("auto", 2), ("smo", 3), ("cvxopt", 4)], ids=str)
def case(request):
    name, seed = request.param
    random = np.random.default_rng(seed)
    C = 10 ** random.uniform(-1, 1.5)

    def fit(X, y, kernel, weights=None, new=NEW):
        problem = Problem.from_data(X, y, KERNELS[kernel], C, weights)
        result = solve(problem, name, Limits(1e-8))
        assert result.status == Status.OPTIMAL
        return result.certificate.objective, result.model.decision_function(new)

    return fit, *noisy_data(50, seed=seed), random


def assert_same(first, second, sign=1):
    assert first[0] == pytest.approx(second[0], rel=3e-8)
    assert first[1] == pytest.approx(sign * second[1], rel=1e-2, abs=1e-2)


@pytest.mark.parametrize("kernel", KERNELS)
def test_reordering_rows(case, kernel):
    fit, X, y, random = case
    order = random.permutation(len(y))
    assert_same(fit(X, y, kernel), fit(X[order], y[order], kernel))


@pytest.mark.parametrize("kernel", KERNELS)
def test_swapping_labels(case, kernel):
    fit, X, y, _ = case
    assert_same(fit(X, y, kernel), fit(X, -y, kernel), sign=-1)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("distance", [2, 1e6])
def test_shifting_the_data(case, kernel, distance):
    fit, X, y, random = case
    shift = distance * random.normal(size=3)
    assert_same(fit(X, y, kernel), fit(X + shift, y, kernel, new=NEW + shift))


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_weight_is_a_number_of_copies(case, kernel):
    fit, X, y, random = case
    copies = random.choice([0, 1, 2], len(y))
    rows = np.repeat(np.arange(len(y)), copies)
    assert_same(fit(X, y, kernel, copies), fit(X[rows], y[rows], kernel))
