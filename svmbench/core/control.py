"""A backend's link to the framework while it solves."""

import copy
import math
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import MULTIPLY_ADDS_A_SECOND
from svmbench.compute.machine import available_memory
from svmbench.core.certificate import Certificate
from svmbench.core.certifying import certify
from svmbench.core.meter import Meter
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.core.trace import Observer, Spent, Trace, TracePoint, Tracing
from svmbench.errors import Unsupported
from svmbench.kernels.together import Table
from svmbench.kernels.workspace import Workspace

# A solver's running K beta differs from a fresh one by rounding, so it aims a little lower.
_HEADROOM = 0.99


def size_in_words(size: float) -> str:
    return f"{size / 1e9:.3g} GB" if size >= 1e9 else f"{size / 1e6:.3g} MB"


class Known(NamedTuple):
    """Any multipliers, with their K beta in float64, from which a start near them is cheap.

    A `table` comes with a promise: an answer that falls short by its rounding is asked for again.
    """

    alpha: Array
    scores: Array
    table: Table | None = None


class Control:
    """One solve's stopping test and limits, over its `Meter` and its `Trace`.

    `warm_start` is a feasible alpha, or None; a backend may ignore it, and `known` too. Unless
    `detailed`, the run needs no row's own margin, which makes its certificate cheaper.
    """

    def __init__(
        self,
        problem: Problem,
        limits: Limits,
        *,
        seed: int = 0,
        warm_start: Array | None = None,
        known: Known | None = None,
        trace: Tracing = False,
        observer: Observer | None = None,
        detailed: bool = True,
    ) -> None:
        self.limits, self.seed, self.warm_start = limits, seed, warm_start
        self.gap_tol, self.kkt_tol, self.max_iter = limits.gap_tol, limits.kkt_tol, limits.max_iter
        self.known, self.detailed = known, detailed
        self.last_reported: Solution | None = None
        self._problem, self._meter = problem, Meter(problem.gram.workspace)
        pass_cost = problem.n**2 * problem.gram.entry_cost / MULTIPLY_ADDS_A_SECOND
        self._trace = Trace(trace, observer, pass_cost)
        self._own: dict[str, float] = {}
        self._judged: tuple[list[Any], Certificate] | None = None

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
        proof = self._judge(solution) if scores is None else self._certify(solution, scores)
        return proof.shortfall(self.limits, strict) / _HEADROOM

    def shortfall_untimed(self, solution: Solution) -> float:
        """`shortfall` off the clock, for a peer's wrapper: the peer never makes this check."""
        with self.untimed():
            apart = certify(self._problem.using(Workspace()), solution, limits=self.limits)
        return apart.shortfall(self.limits) / _HEADROOM

    def certificate(self, solution: Solution) -> Certificate:
        """`certify`, with each row's margin."""
        proof = self._judge(solution) if self.detailed else None
        return proof or self._certify(solution)

    def limit_reached(self, iterations: int, default_max_iter: float = math.inf) -> Status | None:
        """The limit that ends the solve now, if any. Pass it on as `Solution.stopped`."""
        if iterations >= (self.max_iter or default_max_iter):
            return Status.ITERATION_LIMIT
        return Status.TIME_LIMIT if self.seconds_left() <= 0 else None

    def seconds_left(self) -> float:
        return (self.limits.time_limit or math.inf) - self._meter.clock.seconds()

    @cached_property
    def memory_limit(self) -> float:
        """Bytes that the backend may use."""
        return self.limits.memory_limit or available_memory() / 2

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
        return bool(self._trace.tracing)

    @property
    def trace(self) -> list[TracePoint]:
        return self._trace.points

    def report(self, solution: Solution, **own: float) -> None:
        """Offer an iterate for the trace, and as the answer should the solver have to be stopped.

        The clock is paused while it is measured. `own` are values of the solver's, such as a step.
        """
        self.last_reported, self._own = solution, own
        if not self._trace.tracing:
            return
        clock = self._meter.clock
        if self._trace.is_due(solution.iterations, self.seconds(), clock.paused_seconds):
            spent = self.spent(solution)
            with clock.paused(), self._meter.uncharged():
                self._trace.add(spent, self._certify(solution), own)

    def restart_clock(self) -> None:
        """Time only what follows: for a peer's last attempt. The time limit keeps running."""
        self._meter.reset()
        self.trace.clear()

    def untimed(self) -> AbstractContextManager[None]:
        """A context for what a peer's wrapper does and the peer itself never would."""
        return self._meter.clock.paused()

    def seconds(self) -> float:
        """The solver's time so far, without compiling, tracing and abandoned attempts."""
        return self._meter.seconds()

    def kernel_evaluations(self) -> int:
        return self._meter.evaluations()

    def spent(self, solution: Solution) -> Spent:
        return Spent(self.seconds(), int(solution.iterations), self.kernel_evaluations())

    def last_iterate(self, stopped: Status) -> Solution | None:
        """The last reported iterate, marked as stopped from outside."""
        return self.last_reported and replace(self.last_reported, stopped=stopped)

    def conclude(self, solution: Solution, spent: Spent, scores: Array | None) -> Certificate:
        """For the framework: the answer's certificate, which ends the trace."""
        proof = self._judge(solution) if scores is None else self._certify(solution, scores)
        self._trace.close(spent, proof, self._own)
        return proof

    def _judge(self, solution: Solution) -> Certificate:
        """Remembered: a solver's last check need not be repeated for its answer."""
        point: list[Any] = [solution.alpha, solution.coef, solution.w, solution.b]
        if self._judged is None or not all(map(np.array_equal, point, self._judged[0])):
            self._judged = list(map(copy.copy, point)), self._certify(solution, None, self.detailed)
        return self._judged[1]

    def _certify(
        self, solution: Solution, scores: Array | None = None, detailed: bool = True
    ) -> Certificate:
        return certify(
            self._problem,
            solution,
            scores,
            limits=self.limits,
            bound_building=self._meter.uncharged,
            detailed=detailed,
        )
