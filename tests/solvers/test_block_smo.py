"""block_smo at sizes where it samples, shrinks, caches and searches in float32."""

import numpy as np
import pytest
from scipy import sparse

from svmbench import (
    Gaussian,
    InputError,
    Limits,
    Linear,
    Polynomial,
    Precomputed,
    Problem,
    Status,
    make_solver,
    solve,
)
from tests.core.plain import bounds, kernel_matrix, noisy_data, separable_data

RBF = Gaussian(0.3)


def check(X, y, kernel=RBF, C=1.0, weights=None, gap=1e-6, warm_start=None, **options):
    """Solve, and confirm the gap in plain numpy."""
    problem = Problem.from_data(X, y, kernel, C, weights)
    solver = make_solver("block_smo", **options)
    result = solve(problem, solver, Limits(gap, time_limit=60), warm_start=warm_start)
    assert result.status == Status.OPTIMAL, result.message
    dense = X.toarray() if sparse.issparse(X) else X
    assert abs(bounds(result.model, dense, y, problem.C).gap) <= 1.05 * gap
    return result


@pytest.mark.parametrize("precision", ["mixed", "float64"])
@pytest.mark.parametrize("kernel", [RBF, Polynomial(3, 0.3, 1.0), Linear()], ids=lambda k: k.name)
def test_gaps_near_rounding(kernel, precision):
    check(*noisy_data(1000, 5), kernel, gap=1e-10, precision=precision)


@pytest.mark.parametrize("size", [4, 33, 512])
def test_any_working_set(size):
    check(*noisy_data(600), working_set=size)


@pytest.mark.parametrize("positives", [1, 12, 2500])
def test_rows_sorted_by_label(positives):
    X, _ = noisy_data(5000)
    check(X[np.argsort(-X[:, 0] - X[:, 1] ** 2)], np.where(np.arange(5000) < positives, 1.0, -1.0))


@pytest.mark.parametrize("choices", [[0, 0.1, 1, 30], [0] * 200 + [1]], ids=["mixed", "few"])
def test_weights(choices):
    X, y = noisy_data(4500, noise=0.1)
    weights = np.random.default_rng(0).choice(choices, len(y))
    assert weights[check(X, y, weights=weights).model.support].all()


@pytest.mark.parametrize("C", [np.inf, 1e10])
@pytest.mark.parametrize("kernel", [RBF, Polynomial(), Linear()], ids=lambda k: k.name)
def test_hard_margin(kernel, C):
    model = check(*separable_data(4500), kernel, C).model
    assert model.functional_margins.min() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("scale", "kernel", "C"),
    [
        ([1, 30, 300], Linear(), 1),
        ([1, 3, 10], Polynomial(), 10),
        (1, RBF, 1e6),
        (1, Gaussian(1e-4), 1e6),
    ],
    ids=["unscaled", "unscaled poly", "huge C", "tiny gamma"],
)
def test_where_float32_is_not_enough(scale, kernel, C):
    X, y = noisy_data(700)
    check(X * scale, y, kernel, C)


def test_a_hard_margin_that_float32_cannot_see():
    # Rounded to float32, K is indefinite here, and the dual has no maximum.
    x = np.random.default_rng(0).normal(size=(1500, 1))
    x[:2, 0] = 1.5e-4, -1.5e-4
    check(x, np.sign(x[:, 0]), Gaussian(0.5), np.inf)


def test_huge_gamma_makes_every_row_a_support_vector():
    X, y = noisy_data(1200)
    result = check(X, y, Gaussian(1e7), C=10)
    # K = I and the classes are of one size, so every alpha is 1.
    assert result.certificate.objective == pytest.approx(600, rel=2e-6)


@pytest.mark.parametrize("density", [1.0, 0.05])
def test_costly_rows(density):
    X, y = noisy_data(900, 150 if density == 1 else 1200)
    X *= np.random.default_rng(1).random(X.shape) < density
    check(X if density == 1 else sparse.csr_array(X), y, Gaussian(0.01), C=5)


def test_a_cache_too_small_for_the_rows_changes_nothing():
    X, y = noisy_data(1500, 100)
    problem = Problem.from_data(X, y, Gaussian(0.01))
    result = solve(problem, "block_smo", Limits(memory_limit=3e6))
    assert result.status == Status.OPTIMAL and bounds(result.model, X, y, 1.0).gap <= 1e-6


def test_precomputed():
    X, y = noisy_data(900)
    result = solve(Problem.from_data(kernel_matrix(RBF, X, X), y, Precomputed()), "block_smo")
    assert result.status == Status.OPTIMAL
    assert result.certificate.objective == pytest.approx(check(X, y).certificate.objective, 2e-6)


def test_warm_starts():
    X, y = noisy_data(1500)
    cold = check(X, y, gap=1e-9)
    assert check(X, y, warm_start=cold.model.alpha).iterations < cold.iterations / 20
    check(X, y, C=0.1, warm_start=cold.model.alpha)
    check(X, y, warm_start=np.random.default_rng(0).normal(size=len(y)))


def test_kkt_tol_holds_on_every_row_with_exact_bounds():
    X, y = noisy_data(4500, noise=0.2)
    result = solve(Problem.from_data(X, y, RBF), "block_smo", Limits(None, 1e-3))
    model, beta = result.model, np.zeros(len(y))
    beta[model.support] = model.coef
    G = y - kernel_matrix(RBF, X, X[model.support]) @ model.coef
    assert result.status == Status.OPTIMAL
    assert G[beta < np.maximum(y, 0)].max() - G[beta > np.minimum(y, 0)].min() <= 1e-3


def test_it_ends_at_a_limit_or_where_rounding_stops_it():
    problem = Problem.from_data(*noisy_data(500), RBF)
    early = solve(problem, "block_smo", Limits(max_iter=25))
    assert (early.status, early.iterations) == (Status.ITERATION_LIMIT, 25)
    late = solve(problem, "block_smo", Limits(1e-18, time_limit=60))
    assert late.status == Status.INACCURATE and late.certificate.gap < 1e-10


@pytest.mark.parametrize("options", [{"working_set": 3}, {"precision": "float16"}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        make_solver("block_smo", **options)
