"""Run one case on one solver, and say what went wrong."""

import math
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import TYPE_CHECKING

import numpy as np

from svmbench.conformance.cases import CASES, Case
from svmbench.conformance.family import FAMILY_CASES
from svmbench.core.backend import Solver, not_taken
from svmbench.core.protocol import Status

if TYPE_CHECKING:
    from svmbench.core.control import Control
    from svmbench.core.problem import Problem
    from svmbench.learning.result import Result

# A slow method may stop at its own limit, but on problems this small it must have come close.
_NEAR = 1e-2
# The cases' optima have eleven digits.
_DIGITS = 1e-9
# How far w, b and alpha may be off, relative to their size: a gap of 1e-6 allows w about 1e-3.
_CLOSE, _USUAL_GAP = 3e-3, 1e-6


class Outcome(StrEnum):
    PASSED = "passed"
    DECLINED = "declined"
    FAILED = "failed"


@dataclass(frozen=True)
class Verdict:
    """`detail` is one line. `status` is the run's, where it came to one."""

    outcome: Outcome
    detail: str = ""
    status: Status | None = None


def claimed_cases(solver: Solver) -> list[str]:
    """The names of the cases whose formulation this solver says that it takes."""
    cases = CASES | FAMILY_CASES
    return [name for name, case in cases.items() if not not_taken(solver, case.formulation.variant)]


def problem_of(case: Case) -> "Problem":
    from scipy.sparse import csr_array

    from svmbench.kernels.build import make_gram

    X = csr_array(case.X) if case.sparse else case.X
    return case.formulation.pose(make_gram(case.kernel, X), case.y, case.C, case.weights)


def judge(
    name: str,
    solver: Solver,
    guard: Callable[["Control"], AbstractContextManager[object]] = nullcontext,
    gap_tol: float = _USUAL_GAP,
) -> Verdict:
    """Solve the named case. Whatever the solver raises becomes a failed verdict."""
    from svmbench.learning.training import solve

    case = _to_tolerance((CASES | FAMILY_CASES)[name], gap_tol)
    problem = problem_of(case)

    def run() -> "Result":
        return solve(problem, solver, case.limits, warm_start=case.warm_start, guard=guard)

    try:
        result = run()
        faults = list(_wrong_answers(case, result, _CLOSE * _widening(gap_tol)))
        if (allowed := case.limits.memory_limit) and (peak := _peak_bytes(run)) > allowed:
            held = f"held {peak / 1e6:.1f} MB with a memory_limit of {allowed / 1e6:g} MB"
            faults.append(f"{held}: call control.require_memory first")
    except Exception as error:
        return Verdict(Outcome.FAILED, " ".join(f"{type(error).__name__}: {error}".split()))
    if faults:
        return Verdict(Outcome.FAILED, "; ".join(faults), result.status)
    return _by_status(case, result)


def _to_tolerance(case: Case, gap_tol: float) -> Case:
    limits = case.limits
    kkt_tol = limits.kkt_tol and limits.kkt_tol * _widening(gap_tol)
    limits = replace(limits, gap_tol=limits.gap_tol and gap_tol, kkt_tol=kkt_tol)
    return replace(case, limits=limits)


def _widening(gap_tol: float) -> float:
    """The gap is quadratic in the distance from the answer, so that grows as its root."""
    return max(1.0, math.sqrt(gap_tol / _USUAL_GAP))


def _by_status(case: Case, result: "Result") -> Verdict:
    status, message = result.status, " ".join(result.message.split())
    if status == Status.OPTIMAL:
        return Verdict(Outcome.PASSED, "", status)
    if status in case.may_end:
        return Verdict(Outcome.PASSED, f"rightly {status}", status)
    if status == Status.UNSUPPORTED:
        return Verdict(Outcome.DECLINED, message, status)
    if case.may_end:
        expected = " or ".join(case.may_end)
        hint = "set Solution.stopped from control.limit_reached"
        return Verdict(Outcome.FAILED, f"ended as {status}, not {expected}: {hint}", status)
    if status == Status.INACCURATE:
        return Verdict(Outcome.FAILED, f"stopped short by its own rule: {message}", status)
    is_near = result.certificate is not None and result.certificate.gap <= _NEAR
    return Verdict(Outcome.DECLINED if is_near else Outcome.FAILED, f"{status}: {message}", status)


def _wrong_answers(case: Case, result: "Result", close: float) -> Iterator[str]:
    if result.iterations > (case.limits.max_iter or math.inf):
        took = f"took {result.iterations} iterations with max_iter={case.limits.max_iter}"
        yield f"{took}: stop when control.limit_reached says so"
    if result.status != Status.OPTIMAL or (proof := result.certificate) is None:
        return
    if (optimum := case.objective) is not None:
        doubt = _DIGITS * abs(optimum)
        if not proof.dual_objective - doubt <= optimum <= proof.objective + doubt:
            yield f"objective {proof.objective:.9g}, where the optimum is {optimum:.9g}"
    for name, got, right in (("w", proof.w, case.w), ("alpha", proof.alpha, case.alpha)):
        if right is not None and got is not None and np.abs(got - right).max() > close:
            yield f"{name} is {got.round(4).tolist()}, not {list(right)}"
    if case.b is not None:
        nearest = min(max(proof.b, case.b[0]), case.b[1])
        if abs(proof.b - nearest) > close * max(1, abs(nearest)):
            yield f"b is {proof.b:.6g}, not {nearest:g}"


def _peak_bytes(run: Callable[[], object]) -> int:
    """The most that Python and numpy hold during a run. It is a second run: nothing compiles."""
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    try:
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        run()
        return tracemalloc.get_traced_memory()[1] - before
    finally:
        if not was_tracing:
            tracemalloc.stop()
