"""When an interior-point method should stop, and which iterate is its answer."""

import math
from dataclasses import replace

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.protocol import Solution, Status

from .qp import PrimalQP

MOST_STEPS = 200
# A certificate costs a pass over the kernel, so an iterate gets one only once its gap is this small
# beside the objective or, towards a zero optimum, beside the first gap.
_WORTH_CERTIFYING, _VANISHED = 1e-2, 1e-13
# Steps with neither a better iterate nor a halved gap, after which rounding is taken to have won.
_PATIENCE = 10


class Watch:
    """Judges each iterate and keeps the best. `before` counts another method's iterations."""

    def __init__(self, qp: PrimalQP, control: Control, before: int = 0) -> None:
        self._qp, self._control, self._most_steps = qp, control, before + MOST_STEPS
        self._steps, self._idle = before - 1, 0
        self._first_gap, self._least_gap = 0.0, math.inf
        self._stopped: Status | None = None
        self._best, self._least = Solution(np.zeros(qp.problem.size)), math.inf

    def is_over(self, x: Array, z: Array) -> bool:
        control, qp, factor = self._control, self._qp, self._qp.factor
        if not (np.isfinite(x).all() and np.isfinite(z).all()):
            return True
        self._steps += 1
        w, alpha = x[: qp.rank].copy(), np.zeros(qp.problem.size)
        alpha[qp.kept] = z[: qp.m]
        # The expansion of w itself certifies far better than alpha * y does.
        if factor:
            solution = Solution(alpha, factor.expansion(w), iterations=self._steps)
        else:
            solution = Solution(alpha, w=w, iterations=self._steps)
        control.report(solution)

        shortfall, (primal, dual) = math.inf, qp.objectives(x, z)
        if self._is_worth_certifying(gap := abs(primal - dual), max(abs(primal), abs(dual))):
            scores = factor.features @ w if factor else None
            shortfall = control.shortfall(solution, scores, strict=True)
        if shortfall <= 1 and factor:  # A factor's scores differ from the kernel's own by rounding.
            shortfall = control.shortfall(solution, strict=True)
        self._idle += 1
        if shortfall <= self._least:
            self._best, self._least, self._idle = solution, shortfall, 0
        if gap < self._least_gap / 2:
            self._least_gap, self._idle = gap, 0
        if shortfall <= 1 or self._idle >= _PATIENCE:
            return True
        self._stopped = control.limit_reached(self._steps, self._most_steps)
        return self._stopped is not None

    def answer(self) -> Solution:
        return replace(self._best, iterations=self._steps, stopped=self._stopped)

    def _is_worth_certifying(self, gap: float, objective: float) -> bool:
        self._first_gap = self._first_gap or gap
        share = max(_WORTH_CERTIFYING, self._control.gap_tol or 0)
        return gap <= max(share * objective, _VANISHED * self._first_gap)
