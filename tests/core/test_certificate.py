"""The certificate agrees with the textbook, and no wrong answer gets past it."""

from dataclasses import dataclass

import numpy as np
import pytest

from svmbench import (
    Gaussian,
    Limits,
    Linear,
    Polynomial,
    Problem,
    Solution,
    Status,
    certify,
    solve,
)
from tests.core.plain import bounds, kernel_matrix, noisy_data, primal_objective, separable_data

KERNELS = [Linear(), Polynomial(2, 0.5, 1.0), Gaussian(0.4)]
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
either_tolerance = pytest.mark.parametrize(
    "limits", [Limits(), Limits(None, 1e-3)], ids=["gap", "kkt"]
)
TEXTBOOK = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]


@dataclass
class Claims:
    solution: Solution

    def solve(self, problem, control):
        return self.solution


def judge(problem, limits=None, **answer):
    return solve(problem, Claims(Solution(**answer)), limits)


def solved(kernel):
    problem = Problem.from_data(*noisy_data(), kernel)
    return problem, solve(problem, "smo", Limits(1e-11)).model


@every_kernel
@pytest.mark.parametrize("C", [0.7, np.inf])
def test_bounds_of_any_feasible_alpha_are_the_textbooks(kernel, C):
    X, y = separable_data()
    random = np.random.default_rng(1)
    weights = random.choice([0, 0.5, 2], len(y))
    problem = Problem.from_data(X, y, kernel, C, weights)
    alpha = solve(problem, "smo", Limits(1e-2)).model.alpha * 0.9
    alpha[y > 0] *= min(1, alpha[y < 0].sum() / alpha[y > 0].sum())
    alpha[y < 0] *= alpha[y > 0].sum() / alpha[y < 0].sum()
    result = judge(problem, alpha=alpha)
    proof, plain = result.certificate, bounds(result.model, X, y, problem.C)
    assert (proof.objective, proof.dual_objective, proof.gap) == pytest.approx((*plain, plain.gap))


@every_kernel
def test_a_primal_answer_is_judged_by_its_own_model(kernel):
    X, y = noisy_data()
    problem, K = Problem.from_data(X, y, kernel, 2), kernel_matrix(kernel, X, X)
    coef, alpha = np.random.default_rng(0).normal(size=len(y)) / 10, np.full(len(y), 0.3)
    proof = certify(problem, Solution(alpha, coef, b=0.2))
    primal = primal_objective(y * (K @ coef + 0.2), coef @ K @ coef, problem.C)
    apart = coef - alpha * y
    assert proof.objective == pytest.approx(primal)
    assert proof.dual_objective == pytest.approx(alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2)
    assert proof.kkt_stationarity**2 == pytest.approx(apart @ K @ apart / (coef @ K @ coef))


def test_every_field_by_hand():
    # w = (0.2, 0.2), so the margins are 0.7, 0.9 and 0.1.
    proof = certify(Problem.from_data(*TEXTBOOK, Linear(), 1), Solution([0.1, 0, 0.1], b=-0.5))
    assert proof.margins == pytest.approx([0.7, 0.9, 0.1])
    assert (proof.objective, proof.dual_objective) == pytest.approx((0.04 + 1.3, 0.2 - 0.04))
    assert (proof.kkt, proof.kkt_pair) == pytest.approx((0.9, 0.3 + 0.9))
    assert (proof.kkt_feasibility, proof.n_sv, proof.n_bounded) == (0, 2, 0)
    assert proof.margin == pytest.approx(2 / 0.08**0.5)


@every_kernel
def test_no_alpha_at_all_gives_a_bound_beyond_the_optimum(kernel):
    problem, model = solved(kernel)
    optimum = bounds(model, *noisy_data(), 1.0)
    random = np.random.default_rng(0)
    for size in np.logspace(-9, 3, 60):
        proof = certify(problem, Solution(model.alpha + size * random.normal(size=problem.n)))
        assert proof.dual_objective <= optimum.primal * (1 + 1e-12)
        assert proof.objective >= optimum.dual * (1 - 1e-12)


@every_kernel
@either_tolerance
class TestWrongAnswers:
    def test_the_right_one_passes(self, kernel, limits):
        problem, model = solved(kernel)
        assert judge(problem, limits, alpha=model.alpha, b=model.b).status == Status.OPTIMAL

    def test_alpha_outside_the_box(self, kernel, limits):
        problem, _ = solved(kernel)
        looser = solve(Problem(problem.gram, problem.y, 1.05), "smo").model.alpha
        result = judge(problem, limits, alpha=looser)
        assert result.status == Status.INACCURATE and "kkt_feasibility" in result.message

    def test_unbalanced_alpha_beside_the_right_model(self, kernel, limits):
        problem, model = solved(kernel)
        alpha = model.alpha * np.where(problem.y > 0, 0.99, 1)
        result = judge(problem, limits, alpha=alpha, coef=model.alpha * problem.y)
        assert result.status == Status.INACCURATE and "kkt_feasibility" in result.message

    def test_wrong_bias(self, kernel, limits):
        problem, model = solved(kernel)
        result = judge(problem, limits, alpha=model.alpha, b=model.b + 0.01)
        assert result.status == Status.INACCURATE

    def test_early_stop(self, kernel, limits):
        problem, _ = solved(kernel)
        early = solve(problem, "smo", Limits(max_iter=20))
        alpha = np.zeros(problem.n)
        alpha[early.model.support] = abs(early.model.coef)
        assert early.status == Status.ITERATION_LIMIT
        assert judge(problem, limits, alpha=alpha).status == Status.INACCURATE

    def test_a_backends_own_word_counts_for_nothing(self, kernel, limits):
        problem, _ = solved(kernel)
        result = judge(problem, limits, alpha=np.zeros(problem.n), stopped=Status.OPTIMAL)
        assert result.status == Status.INACCURATE

    def test_no_model_with_every_alpha_at_its_bound(self, kernel, limits):
        problem, _ = solved(kernel)
        result = judge(problem, limits, alpha=problem.C, coef=np.zeros(problem.n))
        assert result.status == Status.INACCURATE


@either_tolerance
@pytest.mark.parametrize("name", ["smo", "block_smo", "cvxopt"])
def test_a_gram_matrix_lost_to_rounding(name, limits):
    X, y = noisy_data(30)
    problem = Problem.from_data(X + 1e6, y, Polynomial(3, 1.0, 1.0))
    result = solve(problem, name, Limits(limits.gap_tol, limits.kkt_tol, max_iter=200))
    assert result.status != Status.OPTIMAL and "scale=" in result.message


def test_a_zero_gap_that_rounding_could_have_made_is_not_optimal():
    # Each entry of K rounds to the same number, so the computed gap of alpha = C is exactly 0.
    problem = Problem.from_data([[2.0**30, 1], [2.0**30, -1]], [1, -1], Polynomial(1, 1.0, 0.0))
    result = judge(problem, alpha=[1, 1], b=0.0)
    assert result.certificate.gap == 0
    assert result.status == Status.INACCURATE and "rounding" in result.message


def test_cancellation_in_the_gaussian_kernel_earns_nothing():
    # Tight clusters far from their mean: |x|^2 + |z|^2 - 2 x.z loses three digits.
    random, solved = np.random.default_rng(0), 0
    for C in np.logspace(2, 9, 30):
        X = 0.1 * random.normal(size=(40, 2)) + np.repeat([[20], [-20]], 20, axis=0)
        y = random.choice([-1.0, 1.0], 40)
        result = solve(Problem.from_data(X, y, Gaussian(1.0), C))
        if result.status == Status.OPTIMAL:
            solved += 1
            assert bounds(result.model, X, y, C).gap <= 1.01e-6
    assert solved >= 10


@pytest.mark.parametrize("factor", [0.1, 10])
def test_a_hard_margin_model_has_its_smallest_margin_at_one(factor):
    problem = Problem.from_data(*TEXTBOOK, Linear(), np.inf)
    result = judge(problem, alpha=[0.25, 0, 0.25], w=[factor / 2] * 2, b=-2 * factor)
    assert result.status == Status.OPTIMAL
    assert [*result.model.w, result.model.b] == pytest.approx([0.5, 0.5, -2])
    assert result.certificate.margin == pytest.approx(8**0.5)


def test_a_hard_margin_model_that_errs_bounds_nothing():
    proof = certify(Problem.from_data(*TEXTBOOK, Linear(), np.inf), Solution(w=[1, 1], b=0))
    assert proof.objective == proof.gap == np.inf


@every_kernel
@pytest.mark.parametrize("C", [1.0, np.inf])
def test_multipliers_come_from_the_margins_where_there_are_none(kernel, C):
    problem = Problem.from_data(*(noisy_data() if C == 1 else separable_data()), kernel, C)
    alpha = solve(problem, "smo", Limits(1e-11)).model.alpha
    result = judge(problem, coef=alpha * problem.y)
    assert result.status == Status.OPTIMAL
    assert result.model.alpha == pytest.approx(alpha, abs=1e-4 * alpha.max())
    worse = alpha * problem.y + 0.01 * (np.arange(problem.n) == 0)
    assert judge(problem, coef=worse).status == Status.INACCURATE


@pytest.mark.parametrize("kernel", [Linear(), Gaussian(0.4)], ids=["linear", "rbf"])
@pytest.mark.parametrize(("error", "loss"), [(1e-4, 1e-4), (0.02, 0.05)])
def test_a_rough_model_still_gets_a_useful_bound(kernel, error, loss):
    problem = Problem.from_data(*noisy_data(400), kernel)
    best = solve(problem, "smo", Limits(1e-9)).certificate
    coef = best.coef * (1 + error * np.random.default_rng(0).normal(size=400))
    bound = certify(problem, Solution(coef=coef)).dual_objective
    assert (1 - loss) * best.objective < bound <= best.objective


def test_multipliers_just_inside_their_bounds_count_as_on_them():
    problem, model = solved(Gaussian(0.4))
    proof = certify(problem, Solution(np.clip(model.alpha, 1e-10, 1 - 1e-10)))
    assert proof.n_sv == np.count_nonzero(model.alpha) < problem.n
    assert proof.n_bounded == np.count_nonzero(model.alpha == 1) > 0


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ({}, "needs alpha"),
        ({"alpha": [1, 1]}, "shape"),
        ({"alpha": [1, np.nan, 1]}, "NaN"),
        ({"alpha": [1, 0, 1], "b": np.inf}, "not finite"),
        ({"w": [1, 1]}, "only the linear kernel"),
    ],
)
def test_malformed_solutions_are_named(answer, cause):
    with pytest.raises(ValueError, match=cause):
        certify(Problem.from_data(*TEXTBOOK, Gaussian(1.0)), Solution(**answer))
