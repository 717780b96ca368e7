"""(w, b) among the features, and Newton's step for it in whichever form is cheapest."""

from contextlib import suppress

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.problem import Problem

from ..proximal import Direction, damping_for
from .design import Design
from .systems import ConjugateGradients, InFeatures, InRows

#: Past this s K_ii, rounding in the margins shows in the multipliers.
STIFF = 1e9
_FEW_ROWS = 1000
# A form that holds a matrix has up to this many bytes of it an entry, with its copies.
_ENTRY_BYTES = 24


class FeatureSpace:
    """`b` has an offset a group. Vectors over (w, b) hold w first."""

    def __init__(
        self, problem: Problem, design: Design, control: Control, w: Array, b: Array
    ) -> None:
        self._problem, self._design, self._control, self.w, self.b = problem, design, control, w, b
        # Minus the gradient at the multipliers last seen: X'beta - w, and each sum's excess.
        self._alpha, self._pull = np.zeros(problem.size), -np.append(w, problem.sums)
        self._unit = float(problem.gram.diagonal().mean())
        self._in_features, self._in_rows = InFeatures(design), InRows(design)
        self._iterative = ConjugateGradients(design, control)

    def slacks(self) -> Array:
        """Computed afresh from (w, b)."""
        design, problem = self._design, self._problem
        values = design.scores(self.w) + design.offsets(self.b)
        return design.scaled(problem.r) - problem.y * values

    def scores(self, slacks: Array) -> Array:
        """X w, as these slacks imply it."""
        design, problem = self._design, self._problem
        values = problem.y * (design.scaled(problem.r) - slacks) - design.offsets(self.b)
        return design.unscaled(values)[: problem.n]

    def direction(self, alpha: Array, free: Array, s: float) -> Direction:
        design, pull, y, d = self._design, self._pull, self._problem.y, len(self.w)
        # Kept by differences: a fresh sum would cost more, and shake w with fresh rounding.
        change, self._alpha = (alpha - self._alpha) * y, alpha
        pull[:d] += design.weights(change)
        pull[d:] += change @ design.border
        damping = damping_for(design.border.take(free, axis=0), s)
        step, known = self._step(free, s, damping)
        dw, db = step[:d], step[d:]
        change = design.scores(dw) + design.offsets(db)
        if known is not None:
            change[free] = known

        def take(length: float) -> None:
            self.w += length * dw
            pull[:d] -= length * dw
            self.b += length * db

        return Direction(y * change, float(dw @ dw), float(damping @ db**2), take)

    def _step(self, free: Array, s: float, damping: Array) -> tuple[Array, Array | None]:
        k, d, room = len(free), len(self.w), self._control.memory_limit / _ENTRY_BYTES
        other: InFeatures | ConjugateGradients = self._iterative
        if d**2 <= room and self._in_features.cost(k) <= other.cost(k):
            other = self._in_features
        if not k or (k**2 <= room and self._in_rows.cost(k) < other.cost(k)):
            return self._in_rows.solve(self._pull, free, s, damping)
        # Where s is large, only the form in rows keeps the multipliers accurate. It fails if the
        # free rows are linearly dependent.
        if k <= min(len(self._pull), _FEW_ROWS) and s * self._unit > STIFF:
            with suppress(np.linalg.LinAlgError):
                return self._in_rows.solve(self._pull, free, s, damping)
        return other.solve(self._pull, free, s, damping), None
