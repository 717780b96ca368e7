"""newton on each shape of linear problem, and auto's choice."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from svmbench import Gaussian, Limits, Linear, Problem, Status, solve
from svmbench.core.ascent import Ascent
from svmbench.kernels.build import make_gram
from svmbench.learning.formulations import CSVC, NuSVC
from tests.core.plain import bounds, noisy_data, separable_data


def check(X, y, C=1.0, weights=None, gap=1e-6, memory_limit=None, warm_start=None):
    """Solve, and confirm the gap in plain numpy."""
    problem = Problem.from_data(X, y, Linear(), C, weights)
    limits = Limits(gap, time_limit=60, memory_limit=memory_limit)
    result = solve(problem, "newton", limits, warm_start=warm_start)
    assert result.status == Status.OPTIMAL, result.message
    assert abs(bounds(result.model, X, y, problem.C).gap) <= 1.05 * gap
    return result


def sparse_data(n, d, per_row):
    random = np.random.default_rng(0)
    X = sparse.random_array((n, d), density=per_row / d, format="csr", rng=random)
    return X, np.where(X @ random.normal(size=d) + random.normal(size=n) > 0, 1.0, -1.0)


@pytest.mark.parametrize("gap", [1e-6, 1e-10])
class TestEachLinearSystem:
    """Only the system in rows evaluates the kernel; only conjugate gradients hold no matrix."""

    @pytest.mark.parametrize(
        "X, y", [noisy_data(3000, 8), sparse_data(3000, 40, 4)], ids=["dense", "csr"]
    )
    def test_in_features(self, X, y, gap):
        assert check(X, y, gap=gap).kernel_evals < len(y) ** 2 / 100

    def test_in_rows(self, gap):
        assert check(*noisy_data(60, 2000), gap=gap).kernel_evals > 0

    def test_by_conjugate_gradients(self, gap):
        assert check(*sparse_data(1500, 3000, 20), gap=gap, memory_limit=1e3).kernel_evals == 0


def test_wide_sparse_data_stays_sparse():
    X, y = sparse_data(2000, 100_000, 30)
    check(X[:200], y[:200])  # Compiling is not what is measured.
    tracemalloc.start()
    try:
        check(X, y)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * X.shape[0] * X.shape[1] / 16


@pytest.mark.parametrize("C", [1e-6, 1, 1e6])
@pytest.mark.parametrize("scale", [1, [1e-3, 1, 1e3]], ids=["scaled", "unscaled"])
def test_few_steps_whatever_the_scale_and_C(scale, C):
    X, y = noisy_data(3000)
    assert check(X * scale, y, C).iterations < 200


def test_momentum_takes_a_fraction_of_the_plain_passes():
    """Without it this problem needs about 1,000."""
    problem = Problem.from_data(*sparse_data(2000, 600, 30), Linear(), 10)
    ascent = Ascent(problem, problem.gram.features(), np.zeros(2000))
    assert any(ascent.step().violation < 1e-4 for _ in range(300))


@pytest.mark.parametrize("C", [1e-4, 1e-3, 1e-2])
def test_few_passes_where_a_small_C_leaves_little_but_the_bias(C):
    X, _ = sparse_data(3000, 1000, 12)
    assert check(X, np.where(X @ np.sin(np.arange(1000)) > 0.3, 1, -1), C).iterations < 100


def test_large_collinear_columns():
    X, y = noisy_data(500, 2)
    mixing = 1e4 * np.random.default_rng(0).normal(size=(2, 20))
    # The same inner products, from two columns.
    expected = check(X @ np.linalg.cholesky(mixing @ mixing.T), y, C=1e4).certificate.objective
    result = solve(Problem.from_data(X @ mixing, y, Linear(), 1e4), "newton")
    assert result.status == Status.OPTIMAL
    assert result.certificate.objective == pytest.approx(expected, rel=2e-6)


def test_the_bias_is_not_penalised():
    X, y = separable_data(500)
    near, far = check(X, y, gap=1e-9).model, check(X + 3, y, gap=1e-9).model
    assert far.b == pytest.approx(near.b - 3 * near.w.sum(), abs=1e-2)


@pytest.mark.parametrize("C", [np.inf, 1e10])
def test_hard_margin_ignores_rows_of_no_weight(C):
    X, y = separable_data(3000)
    y[:100] *= -1
    model = check(X, y, C, weights=np.arange(3000) >= 100).model
    assert model.functional_margins[100:].min() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("seed", [0, 3])
def test_a_thin_hard_margin_in_very_sparse_data(seed):
    random = np.random.default_rng(seed)
    X = sparse.random_array((3000, 350), density=3 / 350, format="csr", rng=random)
    y = np.where(X @ random.normal(size=350) > 0, 1.0, -1.0)
    assert check(X, y, C=1e12).iterations < 1000


def test_weights_of_very_different_sizes():
    X, y = separable_data(400)
    y[:60] *= -1
    weights = np.ones(400)
    weights[60 + np.array([X[60:, 0].argmin(), X[60:, 0].argmax()])] = 1e12
    check(X, y, weights=weights)


def test_warm_starts():
    X, y = noisy_data(2000)
    cold = check(X, y, C=100)
    assert check(X, y, C=100, warm_start=cold.model.alpha).iterations < cold.iterations
    check(X, y, warm_start=np.random.default_rng(0).normal(size=len(y)))


def test_it_ends_at_a_limit_or_where_rounding_stops_it():
    problem = Problem.from_data(*noisy_data(500), Linear())
    early = solve(problem, "newton", Limits(max_iter=2))
    assert (early.status, early.iterations) == (Status.ITERATION_LIMIT, 2)
    late = solve(problem, "newton", Limits(1e-18, time_limit=60))
    assert late.status == Status.INACCURATE and late.certificate.gap < 1e-10


def test_other_kernels_are_declined():
    result = solve(Problem.from_data(*noisy_data(), Gaussian()), "newton")
    assert result.status == Status.UNSUPPORTED and "block_smo" in result.message


@pytest.mark.parametrize(
    ("n", "kernel", "C", "pick"),
    [
        (5000, Linear(), 1, "newton"),
        (100, Linear(), 1e6, "newton"),
        (100, Linear(), 1, "newton"),
        (20, Linear(), 1, "block_smo"),
        (100, Gaussian(), 1, "block_smo"),
    ],
)
def test_auto_names_its_pick(n, kernel, C, pick):
    problem = Problem.from_data(*noisy_data(n), kernel, C)
    result = solve(problem, "auto")
    assert (result.status, result.message) == (Status.OPTIMAL, f"picked {pick}")
    assert np.array_equal(result.model.coef, solve(problem, pick).model.coef)


@pytest.mark.parametrize(("svm", "pick"), [(CSVC(), "newton"), (NuSVC(), "block_smo")])
def test_auto_on_wide_dense_data(svm, pick):
    X, y = noisy_data(700, 800)
    result = solve(svm.pose(make_gram(Linear(), X), y))
    assert (result.status, result.message) == (Status.OPTIMAL, f"picked {pick}")


@pytest.mark.parametrize("seed", range(4))
def test_a_huge_C_on_unscaled_columns_with_duplicate_rows(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(750, 300)) * (random.random((750, 300)) < 0.06)
    y = np.where(X @ random.normal(size=300) + 5 * random.normal(size=750) > 0, 1.0, -1.0)
    X *= 10 ** random.uniform(-2, 3, 300)
    X[375:395] = X[:20]
    assert check(X, y, 1e7).iterations < 400
