"""How a run's problems are solved: by which backend, to what limits, singly or in batches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.machine import available_memory
from svmbench.core.backend import not_taken
from svmbench.core.batch import Batch, BatchSolver, certify_batch
from svmbench.core.certificate import Certificate
from svmbench.core.clock import Clock
from svmbench.core.problem import Problem
from svmbench.core.protocol import Status
from svmbench.core.solving import Answer, Options, answer
from svmbench.core.terms import Variant
from svmbench.core.trace import TracePoint
from svmbench.kernels.gram import Gram
from svmbench.learning.model import Model
from svmbench.learning.reading import formulation_of, model_of


@dataclass(frozen=True, eq=False)
class Effort(Options):
    """The arguments of `train` that pose no problem. `time_limit` is for all problems together."""

    observe: Callable[[Model], Mapping[str, float]] | None = None
    cache_bytes: float | None = None

    @cached_property
    def room(self) -> float:
        """Bytes for kernel values that several problems share."""
        if self.cache_bytes is not None:
            return self.cache_bytes
        return (self.limits.memory_limit or available_memory() / 2) / 2

    @property
    def is_thread_safe(self) -> bool:
        """Other libraries print, catch signals and filter warnings, for the whole process."""
        return bool(getattr(self.solver, "thread_safe", False))

    def answer(self, problem: Problem, warm_start: Array | None, spent: float = 0.0) -> Answer:
        return explained(problem, answer(problem, self.options(problem, spent), warm_start))

    def options(self, problem: Problem, spent: float = 0.0) -> Options:
        limits, observe = self.limits, self.observe
        if spent and limits.time_limit:  # A solver with no time left still returns its start.
            limits = replace(limits, time_limit=max(limits.time_limit - spent, 1e-9))

        def observer(proof: Certificate) -> Mapping[str, float]:
            return observe(model_of(problem, proof)) if observe else {}

        return replace(self, limits=limits, observer=observer) if spent or observe else self

    def takes_batches(self, gram: Gram, variant: Variant, C: float) -> bool:
        """A hard margin must first be shown to exist, and a doubtful matrix be priced."""
        is_plain = self.limits.max_iter is None and np.inf > C
        is_convex = gram.convexity.proved and gram.convexity.shifts is None
        offers = issubclass(type(self.solver), BatchSolver) and not not_taken(self.solver, variant)
        return is_plain and is_convex and offers

    def answer_batch(self, batch: Batch, clock: Clock) -> tuple[list[Answer], Array, Array]:
        """Each problem's answer, with no certificate if it is to be solved singly; then the
        multipliers, as found and as settled. `clock` has run since the batch was begun.
        """
        alpha, iterations = self.solver.solve_batch(batch, self.limits)  # type: ignore[attr-defined]
        seconds = clock.seconds() / len(iterations)
        proofs, settled = certify_batch(batch, alpha, self.limits)
        # They share an empty trace: thousands more objects would set off the garbage collector.
        optimal, no_trace = Status.OPTIMAL, list[TracePoint]()
        answers = [
            Answer(optimal, "", seconds, steps, 0, proof, no_trace)
            for steps, proof in zip(iterations.tolist(), proofs, strict=True)
        ]
        return answers, alpha, settled


def explained(problem: Problem, found: Answer) -> Answer:
    """With the cause of a constant model in its message."""
    if found.certificate and found.certificate.is_zero:
        cause = formulation_of(problem).constant_because
        reason = f"the optimum is zero, so the model is a constant: {cause}"
        found.message = "; ".join(filter(None, [found.message, reason]))
    return found
