"""What is particular to cvxopt, osqp and subgradient."""

import numpy as np
import pytest
from scipy.sparse import random_array

from svmbench import Gaussian, Limits, Linear, Polynomial, Problem, solve


@pytest.mark.parametrize("name", ["cvxopt", "osqp", "subgradient"])
def test_the_linear_kernel_needs_no_gram_matrix(name, overlapping):
    result = solve(overlapping(Linear(), 0.01, n=1500), name, Limits(1e-3, memory_limit=4e6))
    assert (result.status, result.kernel_evals) == ("optimal", 0)


@pytest.mark.parametrize("name", ["cvxopt", "osqp"])
def test_very_wide_sparse_data(name):
    X = random_array((40, 20_000), density=0.002, rng=0)
    problem = Problem.from_data(X, np.resize([1, -1], 40), Linear())
    assert solve(problem, name, Limits(memory_limit=2e7)).status == "optimal"


@pytest.mark.parametrize("name", ["cvxopt", "osqp"])
@pytest.mark.parametrize("C", [1e-6, 1e4])
def test_extreme_bounds(name, C, overlapping):
    assert solve(overlapping(C=C), name, Limits(kkt_tol=1e-3)).status == "optimal"


def test_cvxopt_holds_only_the_rank_of_the_kernel(overlapping):
    result = solve(overlapping(Polynomial(), n=2000), "cvxopt", Limits(memory_limit=4e6))
    assert result.status == "optimal"


def test_cvxopt_keeps_its_best_iterate_when_rounding_wins(overlapping):
    result = solve(overlapping(Linear(), 100), "cvxopt", Limits(gap_tol=1e-30))
    assert result.status == "inaccurate"
    assert result.certificate.gap < 1e-10


@pytest.mark.parametrize(
    ("limits", "cause"),
    [(Limits(), "memory_limit"), (Limits(memory_limit=1e15), "32-bit")],
)
def test_osqp_declines_a_large_problem_before_any_work(limits, cause, overlapping):
    result = solve(overlapping(Gaussian(), n=200_000, d=2), "osqp", limits)
    assert result.status == "unsupported"
    assert cause in result.message and "solver=auto" in result.message


def test_osqp_declines_a_factorisation_that_would_outlast_the_time_limit(overlapping):
    result = solve(overlapping(n=20_000), "osqp", Limits(time_limit=5, memory_limit=1e15))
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


def test_subgradient_goes_past_its_usual_count_only_when_close(overlapping):
    hopeless = solve(overlapping(C=1000, n=40), "subgradient")
    assert (hopeless.status, hopeless.iterations) == ("iteration_limit", 50_000)
    close = solve(overlapping(C=1000, n=40), "subgradient", Limits(hopeless.certificate.gap / 3))
    assert close.status == "optimal"
    assert close.iterations > 50_000
