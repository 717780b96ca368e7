import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog

from svmbench import Gaussian, Linear, Polynomial, Precomputed, Problem, Status, solve
from svmbench.core.separability import is_inseparable

XOR = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]), [1, 1, -1, -1]


def inseparable(X, y, kernel=None, weights=None):
    return is_inseparable(Problem.from_data(X, y, kernel or Linear(), np.inf, weights))


def test_agrees_with_a_linear_programme():
    # With twice as many points as dimensions, half of all labellings are separable.
    random, verdicts = np.random.default_rng(0), []
    for d in random.integers(1, 12, 60):
        n = 2 * d + 2
        X, y = random.normal(size=(n, d)).round(d % 3), np.resize([1, -1], n)
        rows = -y[:, None] * np.column_stack([X, np.ones(n)])
        feasible = linprog(np.zeros(d + 1), rows, -np.ones(n), bounds=(None, None)).success
        verdicts.append(inseparable(X * 10 ** random.uniform(-6, 6, d), y))
        assert verdicts[-1] != feasible
    assert 15 < sum(verdicts) < 45


@pytest.mark.parametrize(
    "points", [[-1e12, -1, 1, 1e12], [0, 1, 1 + 1e-11, 2], 1e9 + np.arange(4), 1e-30 * np.arange(4)]
)
def test_a_narrow_gap_is_still_a_gap(points):
    X = np.array(points)[:, None]
    assert not inseparable(X, [-1, -1, 1, 1])
    assert inseparable(X, [-1, 1, -1, 1])


@pytest.mark.parametrize("coef0", [0.0, 1.0])
def test_a_high_power_of_a_heavy_tail(coef0):
    X = np.exp(3 * np.random.default_rng(0).normal(size=(200, 1)))
    assert not inseparable(X, np.where(X[:, 0] > 1, 1, -1), Polynomial(5, 1.0, coef0))


def test_the_kernel_decides():
    X, y = XOR
    assert inseparable(X, y) and inseparable(X @ X.T, y, Precomputed())
    assert not inseparable(X, y, Polynomial()) and not inseparable(X, y, Gaussian(1.0))
    line, alternating = np.arange(4.0)[:, None], [1, -1, 1, -1]
    assert inseparable(line, alternating, Polynomial(2))
    assert not inseparable(line, alternating, Polynomial(3))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), Gaussian(1.0)], ids=str)
def test_contradicting_duplicates_count_unless_one_has_no_weight(kernel, layout):
    X, y = layout(np.array([[0.0, 1], [-0.0, 1], [2, 2]])), [1, -1, -1]
    assert inseparable(X, y, kernel)
    assert not inseparable(X, y, kernel, weights=[1, 0, 1])


def test_features_that_are_all_zero():
    assert inseparable(np.zeros((4, 4)), XOR[1], Precomputed())
    assert inseparable(np.zeros((4, 2)), XOR[1], Polynomial())


def test_large_sparse_data():
    random = np.random.default_rng(0)
    X = sparse.random_array((5000, 800), density=0.02, format="csr", rng=random)
    assert not inseparable(X, np.where(X @ random.normal(size=800) > 0, 1, -1))
    assert inseparable(X, random.choice([-1, 1], 5000))


@pytest.mark.parametrize(("shape", "verdict"), [((3000, 200), True), ((400, 800), False)])
def test_random_labels_on_large_dense_data(shape, verdict):
    random = np.random.default_rng(0)
    X = random.normal(size=shape)
    assert inseparable(X, random.choice([-1, 1], len(X))) == verdict
    assert not inseparable(X, np.sign(X[:, 0]))


def test_no_backend_is_asked_to_do_the_impossible():
    class Refuses:
        def solve(self, problem, control):
            raise AssertionError("called")

    result = solve(Problem.from_data(*XOR, Linear(), np.inf), Refuses())
    assert result.status == Status.NOT_SEPARABLE and "finite C" in result.message
    assert result.model is None


def test_running_out_of_time_is_no_verdict():
    problem = Problem.from_data(*XOR, Linear(), np.inf)
    assert not is_inseparable(problem, time_limit=1e-9)
    assert is_inseparable(problem)
