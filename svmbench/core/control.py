"""A backend's link to the framework while it solves."""

import copy
import math
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
import psutil

from svmbench.arrays import Array
from svmbench.core.certificate import Certificate, certify
from svmbench.core.clock import Clock
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.errors import Unsupported

#: "auto" traces reported iterates only, and only while that costs little beside the solve.
Tracing: TypeAlias = bool | Literal["auto"]

# A solver's running K beta differs from a fresh one by rounding, so it aims a little lower.
_HEADROOM = 0.99
# Trace points are spaced evenly on a logarithmic axis of iterations.
_TRACE_GROWTH = 1.25
_CHEAP_SECONDS, _CHEAP_SHARE = 0.002, 0.2


def size_in_words(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


class TracePoint(NamedTuple):
    seconds: float
    iterations: int
    objective: float
    dual_objective: float
    gap: float
    kkt: float

    @classmethod
    def of(cls, seconds: float, iterations: int, proof: Certificate) -> "TracePoint":
        return cls(seconds, iterations, proof.objective, proof.dual_objective, proof.gap, proof.kkt)


class Control:
    """Tolerances, limits, the clock and the trace of one solve.

    `warm_start` is a feasible alpha, or None; a backend may ignore it.
    """

    def __init__(
        self,
        problem: Problem,
        limits: Limits,
        *,
        seed: int = 0,
        warm_start: Array | None = None,
        trace: Tracing = False,
    ) -> None:
        self.limits = limits
        self.gap_tol, self.kkt_tol, self.max_iter = limits.gap_tol, limits.kkt_tol, limits.max_iter
        self.seed = seed
        self.warm_start = warm_start
        self.trace: list[TracePoint] = []
        self.last_reported: Solution | None = None
        self._problem = problem
        self._tracing = trace
        self._clock = Clock()
        self._attempt_start = 0.0
        self._attempt_evaluations = problem.gram.evaluations
        self._judged: tuple[list[Any], Certificate] | None = None
        if problem.gram.cache_bytes:
            problem.gram.cache_bytes = min(problem.gram.cache_bytes, self.memory_limit / 4)

    def accepts(self, solution: Solution, scores: Array | None = None) -> bool:
        """The stopping test: is this iterate good enough, or as good as rounding allows?

        `scores` is the model's decision values less b (K beta, for a dual solver). Passing them
        saves a pass over the kernel. The final certificate never trusts them.
        """
        return self.shortfall(solution, scores) <= 1

    def shortfall(
        self, solution: Solution, scores: Array | None = None, strict: bool = False
    ) -> float:
        """The factor by which an iterate misses the tolerances; `accepts` wants at most 1.

        `strict` makes no allowance for rounding, for a solver that notices by itself when to stop.
        """
        if scores is None:
            proof = self.certificate(solution)
        else:
            proof = certify(self._problem, solution, scores)
        return proof.shortfall(self.limits, strict) / _HEADROOM

    def certificate(self, solution: Solution) -> Certificate:
        """`certify`, remembered: a solver's last check need not be repeated for its answer."""
        point: list[Any] = [solution.alpha, solution.coef, solution.w, solution.b]
        if self._judged is None or not all(map(np.array_equal, point, self._judged[0])):
            self._judged = copy.deepcopy(point), certify(self._problem, solution)
        return self._judged[1]

    def limit_reached(self, iterations: int, default_max_iter: float = math.inf) -> Status | None:
        """The limit that ends the solve now, if any. Pass it on as `Solution.stopped`."""
        if iterations >= (self.max_iter or default_max_iter):
            return Status.ITERATION_LIMIT
        return Status.TIME_LIMIT if self.seconds_left() <= 0 else None

    def seconds_left(self) -> float:
        return (self.limits.time_limit or math.inf) - self._clock.seconds()

    @cached_property
    def memory_limit(self) -> float:
        """Bytes that the backend may use."""
        return self.limits.memory_limit or psutil.virtual_memory().available / 2

    def require_memory(self, needed: float, advice: str = "use solver=auto") -> None:
        """Decline the problem if it needs more bytes than the limit."""
        if needed > self.memory_limit:
            raise Unsupported(
                f"needs about {size_in_words(needed)}, over the memory_limit of "
                f"{size_in_words(self.memory_limit)}; {advice}"
            )

    @property
    def tracing(self) -> bool:
        """Whether a trace is wanted. A backend then reports in shorter, growing slices of work."""
        return bool(self._tracing)

    def report(self, solution: Solution) -> None:
        """Offer an iterate for the trace, and as the answer should the solver have to be stopped.

        The clock is paused while it is measured.
        """
        self.last_reported = solution
        if not self._trace_is_due(solution.iterations):
            return
        with self._clock.paused():
            gram = self._problem.gram
            evaluations = gram.evaluations
            proof = certify(self._problem, solution)
            gram.evaluations = evaluations
            self.trace.append(TracePoint.of(self.seconds(), solution.iterations, proof))

    def restart_clock(self) -> None:
        """Time only what follows: for a peer's last attempt. The time limit keeps running."""
        self._attempt_start = self._clock.seconds()
        self._attempt_evaluations = self._problem.gram.evaluations
        self.trace.clear()

    def untimed(self) -> AbstractContextManager[None]:
        """A context for what a peer's wrapper does and the peer itself never would."""
        return self._clock.paused()

    def shortfall_untimed(self, solution: Solution) -> float:
        """`shortfall` off the clock, for a peer's wrapper: the peer never makes this check."""
        with self.untimed():
            apart = certify(self._problem.cold(), solution)
        return apart.shortfall(self.limits) / _HEADROOM

    def seconds(self) -> float:
        """The solver's time so far, without compiling, tracing and abandoned attempts."""
        return self._clock.seconds() - self._attempt_start

    def kernel_evaluations(self) -> int:
        return self._problem.gram.evaluations - self._attempt_evaluations

    def last_iterate(self, stopped: Status) -> Solution | None:
        """The last reported iterate, marked as stopped from outside."""
        return self.last_reported and replace(self.last_reported, stopped=stopped)

    def _trace_is_due(self, iterations: int) -> bool:
        if not self._tracing:
            return False
        if self.trace and iterations < _TRACE_GROWTH * self.trace[-1].iterations:
            return False
        if self._tracing != "auto":
            return True
        # Before the first measurement, its cost is guessed at 1e10 multiply-adds a second.
        spent, gram = self._clock.paused_seconds, self._problem.gram
        cost = spent / len(self.trace) if self.trace else gram.n**2 * gram.entry_cost * 2e-11
        return spent + cost <= _CHEAP_SECONDS + _CHEAP_SHARE * self.seconds()
