"""Solve and certify: the one road from a `Problem` to a status."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import interruptible
from svmbench.core.backend import Solver, not_taken
from svmbench.core.certificate import Certificate
from svmbench.core.control import Control, Known
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.core.separability import is_inseparable
from svmbench.core.trace import Observer, Spent, TracePoint, Tracing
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


@dataclass(frozen=True, eq=False)
class Options:
    """What a backend is run with, beside its problem. `Control` describes most of them."""

    solver: Solver
    limits: Limits
    seed: int = 0
    trace: Tracing = False
    guard: Guard = nullcontext
    observer: Observer | None = None
    detailed: bool = True


class Proposal(NamedTuple):
    """What a backend returned, and what that cost."""

    problem: Problem
    solution: Solution
    control: Control
    spent: Spent


def answer(problem: Problem, options: Options, warm_start: Array | None = None) -> Answer:
    """Run a backend and certify what it returns. A backend's own exceptions pass through."""
    whole = judge(propose(problem, options, warm_start))
    if options.trace is True and len(whole.trace) == 1:
        # The backend reports nothing on its way, so it is run afresh with growing limits.
        for max_iter in sorted({whole.iterations >> halvings for halvings in range(1, 9)} - {0}):
            limited = replace(options, limits=replace(options.limits, max_iter=max_iter))
            shorter = judge(propose(problem, limited, warm_start))
            if shorter.trace and shorter.iterations < whole.iterations:
                whole.trace.insert(-1, shorter.trace[-1])
    return whole


def propose(
    problem: Problem, options: Options, warm_start: Array | None = None, known: Known | None = None
) -> Proposal | Answer:
    """The first half of `answer`. It gives an `Answer` where there is nothing to certify."""
    limits = options.limits
    if reason := not_taken(options.solver, problem.variant):
        return Answer(Status.UNSUPPORTED, reason)
    if problem.hard_margin and is_inseparable(problem, limits.time_limit):
        plane = "hyperplane through the origin" if problem.variant.bias == "none" else "hyperplane"
        return Answer(Status.NOT_SEPARABLE, f"no {plane} separates the classes; use a finite C")
    own = problem.using(Workspace(limits.memory_limit / 4) if limits.memory_limit else Workspace())
    control = Control(
        own,
        limits,
        seed=options.seed,
        warm_start=None if warm_start is None else _feasible_start(problem, warm_start),
        known=known,
        trace=options.trace,
        observer=options.observer,
        detailed=options.detailed,
    )
    try:
        with options.guard(control), interruptible():
            solution = options.solver.solve(own, control)
    except Unsupported as refusal:
        return Answer(Status.UNSUPPORTED, str(refusal))
    except Overtime:
        if (last := control.last_iterate(Status.TIME_LIMIT)) is None:
            return Answer(Status.TIME_LIMIT, "stopped with no iterate", control.seconds())
        solution = last
    if not isinstance(solution, Solution):
        raise TypeError(f"solve() must return a Solution, not {type(solution).__name__}")
    return Proposal(own, solution, control, control.spent(solution))


def judge(proposal: Proposal | Answer, scores: Array | None = None) -> Answer:
    """The second half. `scores` is K beta, where the framework has computed that already."""
    if isinstance(proposal, Answer):
        return proposal
    problem, solution, control, spent = proposal
    proof = control.conclude(solution, spent, scores)
    status, reasons = _verdict(problem, solution, proof, control.limits)
    if proof.unproved:
        reasons.append(problem.gram.convexity.remark)
    message = "; ".join(filter(None, [solution.message, *reasons]))
    return Answer(status, message, *spent, proof, control.trace)


def _feasible_start(problem: Problem, warm_start: Array) -> Array:
    alpha = np.array(warm_start, np.float64)
    if alpha.shape != (problem.size,) or not np.isfinite(alpha).all():
        raise InputError(f"warm_start must be {problem.size} finite numbers, one a multiplier")
    return make_feasible(alpha, problem.y, problem.C, problem.sums)


def _verdict(
    problem: Problem, solution: Solution, proof: Certificate, limits: Limits
) -> tuple[Status, list[str]]:
    if proof.meets(limits):
        return Status.STATIONARY if proof.unproved else Status.OPTIMAL, []
    misses = proof.misses(limits)
    if proof.lost_to_rounding(limits):
        softer = "a smaller C" if problem.r.any() else "a larger nu"
        misses.append(f"rounding errors exceed the tolerance: {_SCALE_ADVICE} or {softer}")
    elif problem.gram.diagonal().max() > _LARGE_DIAGONAL:
        misses.append(f"the kernel values are large: {_SCALE_ADVICE}")
    at_limit = solution.stopped in (Status.ITERATION_LIMIT, Status.TIME_LIMIT)
    return Status(solution.stopped or "") if at_limit else Status.INACCURATE, misses
