"""What is particular to cvxopt, osqp and subgradient."""

import numpy as np
import osqp
import pytest
from scipy.sparse import random_array

from svmbench import (
    Control,
    Gaussian,
    Limits,
    Linear,
    Polynomial,
    Problem,
    Unsupported,
    make_solver,
    solve,
)
from svmbench.compute.threads import using_threads
from svmbench.learning.formulations import CSVC
from svmbench.solvers.subgradient.hinge import HingeDescent
from tests.conformance.reference import reference_optimum


@pytest.mark.parametrize("name", ["cvxopt", "osqp", "subgradient"])
def test_the_linear_kernel_needs_no_gram_matrix(name, overlapping):
    result = solve(overlapping(Linear(), 0.01, n=1500), name, Limits(1e-3, memory_limit=4e6))
    assert result.status == "optimal"
    # subgradient keeps the entries among the samples next to the margin.
    assert result.kernel_evals <= (1500**2 / 2 if name == "subgradient" else 0)


@pytest.mark.parametrize("kernel", [Linear(), Gaussian(0.4)], ids=["linear", "rbf"])
def test_subgradient_meets_kkt_tol_under_the_squared_hinge(kernel, overlapping):
    hinge = overlapping(kernel)
    problem = CSVC("squared_hinge").pose(hinge.gram, hinge.y)
    assert solve(problem, "subgradient", Limits(None, 1e-3)).status == "optimal"


@pytest.mark.parametrize("name", ["cvxopt", "osqp"])
def test_very_wide_sparse_data(name):
    X = random_array((40, 20_000), density=0.002, rng=0)
    problem = Problem.from_data(X, np.resize([1, -1], 40), Linear())
    assert solve(problem, name, Limits(memory_limit=2e7)).status == "optimal"


@pytest.mark.parametrize("name", ["cvxopt", "osqp"])
@pytest.mark.parametrize("C", [1e-6, 1e4])
def test_extreme_bounds(name, C, overlapping):
    assert solve(overlapping(C=C), name, Limits(kkt_tol=1e-3)).status == "optimal"


@pytest.mark.parametrize(("name", "memory"), [("cvxopt", 4e6), ("osqp", 1e7)])
def test_only_the_rank_of_the_kernel_is_held(name, memory, overlapping):
    result = solve(overlapping(Polynomial(), n=2000), name, Limits(memory_limit=memory))
    assert result.status == "optimal"


def test_a_high_rank_is_found_from_a_few_samples(overlapping):
    gram = overlapping(n=50_000, d=20).gram
    assert gram.factor(300) is None
    assert gram.workspace.evaluations < 2 * 300**2


@pytest.mark.parametrize(("max_rank", "fits"), [(20, False), (21, True), (400, True)])
def test_the_trials_refuse_no_rank_that_fits(max_rank, fits, overlapping):
    # A quadratic in 5 features has 21 monomials.
    assert (overlapping(Polynomial(), n=1000).gram.factor(max_rank) is not None) == fits


def test_osqp_solves_a_large_dense_qp(overlapping):
    problem = overlapping(n=850)
    optimum = reference_optimum(problem.gram.block(), problem.y, problem.C)
    result = solve(problem, "osqp")
    assert result.status == "optimal"
    assert result.certificate.objective == pytest.approx(optimum, rel=1e-6)


def test_osqp_is_not_charged_twice_for_its_setup(overlapping, monkeypatch):
    problem, spent = overlapping(), [0.0]
    control = Control(problem, Limits())
    monkeypatch.setattr(control, "seconds", lambda: spent.pop() if spent else 6.0)
    monkeypatch.setattr(control, "seconds_left", lambda: 4.0)
    limits, solve_qp = [], osqp.OSQP.solve

    def spy(qp, **options):
        limits.append(qp.settings.time_limit)
        return solve_qp(qp, **options)

    monkeypatch.setattr(osqp.OSQP, "solve", spy)
    make_solver("osqp").solve(problem, control)
    assert limits[0] == 10


def test_cvxopt_keeps_its_best_iterate_when_rounding_wins(overlapping):
    result = solve(overlapping(Linear(), 100), "cvxopt", Limits(gap_tol=1e-30))
    assert result.status == "inaccurate"
    assert result.certificate.gap < 1e-10


@pytest.mark.parametrize(
    ("limits", "cause"),
    [(Limits(), "memory_limit"), (Limits(memory_limit=1e15), "32-bit")],
)
def test_osqp_declines_a_large_problem_before_any_work(limits, cause, overlapping):
    result = solve(overlapping(Gaussian(), n=200_000, d=20), "osqp", limits)
    assert result.status == "unsupported"
    assert cause in result.message and "solver=auto" in result.message


def test_osqp_declines_a_factorisation_that_would_outlast_the_time_limit(overlapping):
    result = solve(overlapping(n=20_000, d=20), "osqp", Limits(time_limit=5, memory_limit=1e15))
    assert result.status == "unsupported"
    assert "time_limit" in result.message


def test_subgradient_takes_the_same_steps_without_the_matrix(overlapping):
    problem = overlapping()
    kept, recomputed = (
        solve(problem, "subgradient", Limits(max_iter=200, memory_limit=size))
        for size in (1e9, 1e4)
    )
    assert recomputed.model.coef == pytest.approx(kept.model.coef)
    assert recomputed.kernel_evals > kept.kernel_evals
    assert kept.certificate.kkt_feasibility < 1e-12


def test_subgradient_takes_the_textbook_steps(overlapping, monkeypatch):
    problem, rounds, watched = overlapping(Linear(), n=300), [0], []
    take_steps = HingeDescent._take_steps

    def spy(self, state, near, until):
        rounds.append(until), watched.append(len(near))
        take_steps(self, state, near, until)

    monkeypatch.setattr(HingeDescent, "_take_steps", spy)
    result = solve(problem, "subgradient", Limits(max_iter=300))
    assert watched[-1] < 100

    X, y = problem.gram.X, problem.y
    w, iterates = np.zeros(5), []
    for t in range(1, 301):
        # With C = 1, the best b leaves as many of G = y - X w below it as there are positives.
        G = y - X @ w
        b = np.sort(G)[(y > 0).sum()]
        pull = (b < G) - 1.0 * (y < 0)
        pull -= (b == G) * pull.sum() / (b == G).sum()
        if t == 1:
            t0 = 2 * np.square(pull @ X).sum() / np.abs(pull).sum() - 1
        iterates.append(w := w - 2 / (t + t0) * (w - pull @ X))
    assert result.model.w == pytest.approx(np.mean(iterates[rounds[-2] :], axis=0), rel=1e-9)


def test_subgradient_goes_past_its_usual_count_only_when_close(overlapping):
    hopeless = solve(overlapping(C=1000, n=40), "subgradient")
    assert (hopeless.status, hopeless.iterations) == ("iteration_limit", 50_000)
    close = solve(overlapping(C=1000, n=40), "subgradient", Limits(hopeless.certificate.gap / 3))
    assert close.status == "optimal"
    assert close.iterations > 50_000


def test_cvxopt_declines_a_rank_that_would_outlast_the_time_limit(overlapping):
    problem = overlapping(n=300_000, d=20)
    control = Control(problem, Limits(time_limit=60, memory_limit=1e12))
    with using_threads(1), pytest.raises(Unsupported, match="time_limit"):
        make_solver("cvxopt").solve(problem, control)
    assert control.kernel_evaluations() < 1e6
