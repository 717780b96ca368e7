"""Solve and certify: the one road from a `Problem` to a status."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import interruptible
from svmbench.core.certificate import Certificate
from svmbench.core.control import Control, TracePoint, Tracing
from svmbench.core.lookup import make_solver
from svmbench.core.model import Model
from svmbench.core.multipliers import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Solver, Status
from svmbench.core.separability import is_inseparable
from svmbench.errors import InputError, Unsupported

# Beyond this K_ii, a solver's trouble is most likely the scale of the data.
_LARGE_DIAGONAL = 1e6
_SCALE_ADVICE = "try scale=standard"


class Overtime(BaseException):
    """Raised into a solver from outside when it ignores the time limit."""


@dataclass(frozen=True, eq=False)
class Result:
    """A certified run. `certificate` and `model` are None where no answer came back."""

    status: Status
    message: str = ""
    seconds: float = float("nan")
    iterations: int = 0
    kernel_evals: int = 0
    certificate: Certificate | None = None
    model: Model | None = None
    trace: list[TracePoint] = field(default_factory=list)


@interruptible()
def solve(
    problem: Problem,
    solver: Solver | str = "auto",
    limits: Limits | None = None,
    *,
    seed: int = 0,
    warm_start: Array | None = None,
    trace: Tracing = False,
    guard: Callable[[Control], AbstractContextManager[object]] = nullcontext,
) -> Result:
    """Run a backend and certify its answer. A backend's own exceptions pass through.

    `warm_start` is any alpha; it is made feasible first. `guard(control)` is entered around each
    call of the backend and may raise `Overtime` into it.
    """
    backend = make_solver(solver) if isinstance(solver, str) else solver
    limits = limits or Limits()
    if problem.hard_margin and is_inseparable(problem, limits.time_limit):
        return Result(Status.NOT_SEPARABLE, "no hyperplane separates the classes; use a finite C")
    if warm_start is not None:
        warm_start = _feasible_start(problem, warm_start)

    def run(limits: Limits, trace: Tracing) -> Result:
        cold = problem.cold()
        start = None if warm_start is None else warm_start.copy()
        control = Control(cold, limits, seed=seed, warm_start=start, trace=trace)
        try:
            with guard(control), interruptible():
                solution = backend.solve(cold, control)
        except Unsupported as refusal:
            return Result(Status.UNSUPPORTED, str(refusal))
        except Overtime:
            if (last := control.last_iterate(Status.TIME_LIMIT)) is None:
                return Result(Status.TIME_LIMIT, "stopped with no iterate", control.seconds())
            solution = last
        return _certified(cold, solution, control)

    result = run(limits, trace)
    if trace is True and len(result.trace) == 1:
        # The backend reports nothing on its way, so it is run afresh with growing limits.
        for max_iter in _growing_limits(result.iterations):
            shorter = run(replace(limits, max_iter=max_iter), False)
            if shorter.certificate and shorter.iterations < result.iterations:
                point = TracePoint.of(shorter.seconds, shorter.iterations, shorter.certificate)
                result.trace.insert(-1, point)
    return result


def _feasible_start(problem: Problem, warm_start: Array) -> Array:
    alpha = np.array(warm_start, np.float64)
    if alpha.shape != (problem.n,) or not np.isfinite(alpha).all():
        raise InputError(f"warm_start must be {problem.n} finite numbers, a multiplier a sample")
    return make_feasible(alpha, problem.y, problem.C)


def _growing_limits(iterations: int) -> list[int]:
    return sorted({iterations >> halvings for halvings in range(1, 9)} - {0})


def _certified(problem: Problem, solution: Solution, control: Control) -> Result:
    seconds, evaluations = control.seconds(), control.kernel_evaluations()
    if not isinstance(solution, Solution):
        raise TypeError(f"solve() must return a Solution, not {type(solution).__name__}")
    proof = control.certificate(solution)
    status, reason = _verdict(problem, solution, proof, control.limits)
    iterations = int(solution.iterations)
    trace = [point for point in control.trace if point.iterations < iterations]
    if control.tracing:
        trace.append(TracePoint.of(seconds, iterations, proof))
    message = "; ".join(filter(None, [solution.message, reason]))
    model = Model.from_certificate(problem, proof)
    return Result(status, message, seconds, iterations, evaluations, proof, model, trace)


def _verdict(
    problem: Problem, solution: Solution, proof: Certificate, limits: Limits
) -> tuple[Status, str]:
    if proof.meets(limits):
        return Status.OPTIMAL, ""
    misses = proof.misses(limits)
    if proof.lost_to_rounding(limits):
        misses.append(f"rounding errors exceed the tolerance: {_SCALE_ADVICE} or a smaller C")
    elif problem.gram.diagonal().max() > _LARGE_DIAGONAL:
        misses.append(f"the kernel values are large: {_SCALE_ADVICE}")
    at_limit = solution.stopped in (Status.ITERATION_LIMIT, Status.TIME_LIMIT)
    return Status(solution.stopped or "") if at_limit else Status.INACCURATE, "; ".join(misses)
