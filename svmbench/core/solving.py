"""Solve and certify: the one road from a `Problem` to a status."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import interruptible
from svmbench.core.backend import Solver, not_taken
from svmbench.core.certificate import Certificate
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.core.separability import is_inseparable
from svmbench.core.trace import Observer, TracePoint, Tracing
from svmbench.errors import InputError, Unsupported
from svmbench.kernels.workspace import Workspace

#: Entered around each call of a backend. It may raise `Overtime` into it.
Guard: TypeAlias = Callable[[Control], AbstractContextManager[object]]

# Beyond this K_ii, a solver's trouble is most likely the scale of the data.
_LARGE_DIAGONAL = 1e6
_SCALE_ADVICE = "try scale=standard"


class Overtime(BaseException):
    """Raised into a solver from outside when it ignores the time limit."""


@dataclass(eq=False)
class Answer:
    """How one problem ended. `certificate` is None where no solution came back."""

    status: Status
    message: str = ""
    seconds: float = math.nan
    iterations: int = 0
    kernel_evals: int = 0
    certificate: Certificate | None = None
    trace: list[TracePoint] = field(default_factory=list)


def answer(
    problem: Problem,
    solver: Solver,
    limits: Limits,
    *,
    seed: int = 0,
    warm_start: Array | None = None,
    trace: Tracing = False,
    guard: Guard = nullcontext,
    observer: Observer | None = None,
    detailed: bool = True,
) -> Answer:
    """Run a backend and certify what it returns. A backend's own exceptions pass through."""
    if reason := not_taken(solver, problem.variant):
        return Answer(Status.UNSUPPORTED, reason)
    if problem.hard_margin and is_inseparable(problem, limits.time_limit):
        plane = "hyperplane through the origin" if problem.variant.bias == "none" else "hyperplane"
        return Answer(Status.NOT_SEPARABLE, f"no {plane} separates the classes; use a finite C")
    if warm_start is not None:
        warm_start = _feasible_start(problem, warm_start)

    def run(limits: Limits, trace: Tracing) -> Answer:
        own = problem.using(
            Workspace(limits.memory_limit / 4) if limits.memory_limit else Workspace()
        )
        start = None if warm_start is None else warm_start.copy()
        control = Control(
            own,
            limits,
            seed=seed,
            warm_start=start,
            trace=trace,
            observer=observer,
            detailed=detailed,
        )
        try:
            with guard(control), interruptible():
                solution = solver.solve(own, control)
        except Unsupported as refusal:
            return Answer(Status.UNSUPPORTED, str(refusal))
        except Overtime:
            if (last := control.last_iterate(Status.TIME_LIMIT)) is None:
                return Answer(Status.TIME_LIMIT, "stopped with no iterate", control.seconds())
            solution = last
        return _certified(own, solution, control)

    whole = run(limits, trace)
    if trace is True and len(whole.trace) == 1:
        # The backend reports nothing on its way, so it is run afresh with growing limits.
        for max_iter in sorted({whole.iterations >> halvings for halvings in range(1, 9)} - {0}):
            shorter = run(replace(limits, max_iter=max_iter), True)
            if shorter.trace and shorter.iterations < whole.iterations:
                whole.trace.insert(-1, shorter.trace[-1])
    return whole


def _feasible_start(problem: Problem, warm_start: Array) -> Array:
    alpha = np.array(warm_start, np.float64)
    if alpha.shape != (problem.size,) or not np.isfinite(alpha).all():
        raise InputError(f"warm_start must be {problem.size} finite numbers, one a multiplier")
    return make_feasible(alpha, problem.y, problem.C, problem.sums)


def _certified(problem: Problem, solution: Solution, control: Control) -> Answer:
    if not isinstance(solution, Solution):
        raise TypeError(f"solve() must return a Solution, not {type(solution).__name__}")
    spent, proof = control.conclude(solution)
    status, reasons = _verdict(problem, solution, proof, control.limits)
    if proof.unproved:
        reasons.append(problem.gram.convexity.remark)
    message = "; ".join(filter(None, [solution.message, *reasons]))
    return Answer(status, message, *spent, proof, control.trace)


def _verdict(
    problem: Problem, solution: Solution, proof: Certificate, limits: Limits
) -> tuple[Status, list[str]]:
    if proof.meets(limits):
        return Status.STATIONARY if proof.unproved else Status.OPTIMAL, []
    misses = proof.misses(limits)
    if proof.lost_to_rounding(limits):
        misses.append(f"rounding errors exceed the tolerance: {_SCALE_ADVICE} or a smaller C")
    elif problem.gram.diagonal().max() > _LARGE_DIAGONAL:
        misses.append(f"the kernel values are large: {_SCALE_ADVICE}")
    at_limit = solution.stopped in (Status.ITERATION_LIMIT, Status.TIME_LIMIT)
    return Status(solution.stopped or "") if at_limit else Status.INACCURATE, misses
