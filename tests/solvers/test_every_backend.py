"""What holds for every backend: the conformance suite, and inputs that never reach a solver."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest

from svmbench import (
    Gaussian,
    InputError,
    Limits,
    Linear,
    Polynomial,
    Precomputed,
    Problem,
    make_solver,
    solve,
)
from svmbench.conformance import CASES, FAMILY_CASES, Outcome, claimed_cases, judge
from svmbench.conformance.judging import problem_of
from svmbench.core.lookup import solver_names
from svmbench.experiments.projected_gradient import ProjectedGradient
from svmbench.experiments.spectral_gradient import SpectralGradient

PEERS = ["liblinear", "libsvm", "onedal"]
OURS = [name for name in solver_names() if name not in PEERS]
EXACT = {name: make_solver(name) for name in OURS if name != "subgradient"} | {
    rule: make_solver("smo", selection=rule) for rule in ("max_violating", "second_order")
}
EVERY_CASE = CASES | FAMILY_CASES
BEYOND_FLOAT64 = ["huge C", "unscaled data", "rounding hides the data"]
MAY_STOP = [*BEYOND_FLOAT64, "iteration limit", "time limit", "memory limit"]


@pytest.mark.parametrize("case", EVERY_CASE)
@pytest.mark.parametrize("name", EXACT)
def test_exact_solvers_pass_in_silence(name, case, capfd):
    verdict = judge(case, EXACT[name])
    if name == "newton" and not isinstance(EVERY_CASE[case].kernel, Linear):
        assert verdict.status == "unsupported"
    else:
        assert verdict.outcome == Outcome.PASSED, verdict.detail
        assert verdict.status == "optimal" or case in MAY_STOP
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("case", EVERY_CASE)
def test_subgradient_never_fails(case):
    verdict = judge(case, make_solver("subgradient"))
    assert verdict.outcome != Outcome.FAILED, verdict.detail
    assert (verdict.status == "unsupported") == (math.inf == EVERY_CASE[case].C)


@pytest.mark.parametrize("case", CASES)
def test_example_plug_in_never_fails(case):
    verdict = judge(case, ProjectedGradient())
    assert verdict.outcome != Outcome.FAILED, verdict.detail
    assert verdict.status != "unsupported" or case == "memory limit"


def test_the_general_example_passes_every_formulation():
    verdicts = {case: judge(case, SpectralGradient()) for case in FAMILY_CASES}
    assert {case: v.detail for case, v in verdicts.items() if v.outcome != Outcome.PASSED} == {}
    assert judge("nu_svc: rbf", ProjectedGradient()).status == "unsupported"


@pytest.mark.parametrize("name", PEERS)
def test_peers_solve_their_own_problems(name):
    pytest.importorskip("onedal" if name == "onedal" else "sklearn")
    solver = make_solver(name)
    for case in claimed_cases(solver):
        is_linear = isinstance(EVERY_CASE[case].kernel, Linear) and EVERY_CASE[case].C < math.inf
        is_own = name != "liblinear" or (is_linear and "bias" in case)
        if case in FAMILY_CASES and is_own and "zero optimum" not in case:
            verdict = judge(case, solver, gap_tol=1e-5)
            assert verdict.outcome == Outcome.PASSED, (case, verdict.detail)


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("name", PEERS)
def test_peers_are_right_or_admit_it(name, case, capfd):
    verdict = judge(case, make_solver(name))
    admitted = verdict.status in ("inaccurate", "iteration_limit") and "gap" in verdict.detail
    assert verdict.outcome != Outcome.FAILED or admitted, verdict.detail
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", solver_names())
def test_unscaled_data_earns_advice(name):
    for case in ("unscaled data", "rounding hides the data"):
        result = solve(problem_of(CASES[case]), name, Limits(max_iter=1000))
        assert result.status in ("optimal", "unsupported") or "scale=" in result.message


@pytest.mark.parametrize("name", solver_names())
def test_impossible_hard_margin(name):
    problem = Problem.from_data([[0], [1], [2]], [1, -1, 1], Linear(), math.inf)
    assert solve(problem, name).status == "not_separable"


@pytest.mark.parametrize("name", ["smo", "cvxopt", "osqp", "block_smo", "auto"])
def test_bias_rule_without_a_free_support_vector(name):
    result = solve(problem_of(CASES["no free support vector"]), name)
    assert result.model.b == pytest.approx(-0.05, abs=1e-5)


@pytest.mark.parametrize(
    ("X", "y", "kernel", "C", "cause"),
    [
        ([[1000], [-2000]], [1, -1], Polynomial(degree=61), 1, "overflow"),
        ([[1, 3], [3, 1]], [1, -1], Precomputed(), 1, "-2"),
        ([[2, 1], [0, 2]], [1, -1], Precomputed(), 1, "symmetric"),
        ([[2, 1, 0], [1, 2, 0]], [1, -1], Precomputed(), 1, "square"),
        ([[0], [1]], [1, 1], Linear(), 1, "one class"),
        (np.empty((0, 1)), [], Linear(), 1, "rows"),
        ([[0], [math.nan]], [1, -1], Linear(), 1, "row 2"),
        ([[math.inf], [0]], [1, -1], Gaussian(), 1, "row 1"),
        ([[0], [1]], [1, -1], Linear(), 0, "C must"),
    ],
)
def test_bad_problems_are_refused_before_any_backend_sees_them(X, y, kernel, C, cause):
    with pytest.raises(InputError, match=cause):
        Problem.from_data(X, y, kernel, C)


@pytest.mark.parametrize("name", solver_names())
def test_trace_holds_true_bounds(name):
    case = CASES["linear kernel"]
    trace = solve(problem_of(case), name, trace=True).trace
    assert len(trace) > 1 or name in ("onedal", "block_smo", "auto")
    for point in trace:
        assert point.dual_objective * (1 - 1e-9) <= case.objective <= point.objective * (1 + 1e-9)


@pytest.mark.parametrize("name", solver_names())
def test_config_holds_the_class_defaults(name):
    solver = make_solver(name)
    assert asdict(solver) == asdict(type(solver)())


@pytest.mark.parametrize("file", ["projected_gradient.py", "spectral_gradient.py"])
def test_the_docs_show_the_example_plug_ins_as_they_are(file):
    root = Path(__file__).parents[2]
    source = (root / "experiments" / file).read_text()
    assert source in (root / "docs" / "writing-a-solver.md").read_text()
