from dataclasses import dataclass, replace

import numpy as np
import pytest

from svmbench import Control, Limits, Solution, Unsupported, make_solver
from svmbench.conformance import CASES, FAMILY_CASES, Outcome, claimed_cases, judge
from svmbench.conformance.judging import problem_of
from tests.conformance.reference import family_optimum, reference_optimum
from tests.core.plain import kernel_matrix
from tests.learning.family import FAMILY

COMPUTED = [name for name, case in CASES.items() if len(case.y) > 4 and case.objective]


@dataclass
class Wrapped:
    solve: object


def smo(problem, control):
    return make_solver("smo").solve(problem, control)


def raises(problem, control):
    raise ZeroDivisionError("two\nlines")


def declines(problem, control):
    raise Unsupported("not today")


def ignores_weights(problem, control):
    unweighted = type(problem)(problem.gram, problem.y, problem.C.max())
    return smo(unweighted, Control(unweighted, control.limits))


def ignores_limits(problem, control):
    return smo(problem, Control(problem, Limits()))


def hides_why_it_stopped(problem, control):
    return replace(smo(problem, control), stopped=None)


def averages_the_bias(problem, control):
    alpha = smo(problem, control).alpha
    G = problem.y - problem.gram.product(alpha * problem.y)
    return Solution(alpha, b=G[alpha > 0].mean())


def never_moves(problem, control):
    return Solution(np.zeros(problem.n), iterations=9, stopped=control.limit_reached(9, 9))


def forms_the_matrix(problem, control):
    problem.gram.block()
    return smo(problem, control)


@pytest.mark.parametrize(
    ("solve", "case", "words"),
    [
        (raises, "duplicates", "ZeroDivisionError: two lines"),
        (lambda problem, control: None, "duplicates", "must return a Solution"),
        (ignores_weights, "weights", "kkt_feasibility"),
        (ignores_limits, "iteration limit", "with max_iter=3"),
        (hides_why_it_stopped, "time limit", "Solution.stopped"),
        (averages_the_bias, "all at their bounds", "gap"),
        (never_moves, "linear kernel", "iteration_limit: gap"),
    ],
)
def test_a_fault_is_named(solve, case, words):
    verdict = judge(case, Wrapped(solve))
    assert verdict.outcome == Outcome.FAILED
    assert words in verdict.detail


def test_memory_over_the_limit_is_named():
    verdict = judge("memory limit", Wrapped(forms_the_matrix))
    assert verdict.outcome == Outcome.FAILED
    # The matrix of 1,500 rows is 18 MB; the solver may add what the limit of 4 MB allows.
    assert 18 <= float(verdict.detail.removeprefix("held ").split()[0]) <= 22


def test_declining_is_no_failure():
    verdict = judge("XOR", Wrapped(declines))
    assert (verdict.outcome, verdict.detail) == (Outcome.DECLINED, "not today")


@pytest.mark.parametrize(
    "wrong", [{"objective": 0.26}, {"w": [0.5, 0.6]}, {"b": (-1, 0)}, {"alpha": [0, 0.25, 0.25]}]
)
def test_each_part_of_the_answer_is_compared(wrong, monkeypatch):
    monkeypatch.setitem(CASES, "worked example", replace(CASES["worked example"], **wrong))
    verdict = judge("worked example", make_solver("smo"))
    assert verdict.outcome == Outcome.FAILED
    assert verdict.detail.startswith(next(iter(wrong)))


@pytest.mark.parametrize("name", COMPUTED)
def test_recorded_optima(name):
    problem = problem_of(CASES[name])
    optimum = reference_optimum(problem.gram.block(), problem.y, problem.C)
    assert CASES[name].objective == pytest.approx(optimum, rel=1e-10)


@pytest.mark.parametrize("name", [name for name, case in FAMILY_CASES.items() if len(case.y) > 4])
def test_recorded_optima_of_the_other_formulations(name):
    case = FAMILY_CASES[name]
    K, weights = kernel_matrix(case.kernel, case.X, case.X), case.weights
    weights = np.ones(len(K)) if weights is None else weights
    optimum = family_optimum(case.formulation, K, 1.0 * case.y, case.C, weights)
    assert case.objective == pytest.approx(optimum, rel=1e-10)


@pytest.mark.parametrize("variant", [formulation.variant for formulation in FAMILY], ids="-".join)
def test_a_solver_meets_the_cases_that_it_claims(variant):
    solver, cases = Wrapped(smo), CASES | FAMILY_CASES
    assert claimed_cases(solver) == list(CASES)
    solver.takes = variant._asdict()
    claimed = claimed_cases(solver)
    assert {cases[name].formulation.variant for name in claimed} == {variant}
    assert all(judge(name, solver).outcome == Outcome.PASSED for name in claimed)
    solver.solve = lambda problem, control: Solution(np.zeros(problem.size))
    assert sum(judge(name, solver).outcome == Outcome.FAILED for name in claimed) >= 2
