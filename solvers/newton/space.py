"""(w, b) among the features, and Newton's step for it in whichever form is cheapest."""

from contextlib import suppress

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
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
    """`b` has an offset a group. Vectors over (w, b) hold w first.

    Directions are for the variables in `focus`. The others stay as they were last seen.
    """

    def __init__(
        self, problem: Problem, design: Design, control: Control, w: Array, b: Array
    ) -> None:
        self._problem, self._design, self._control, self.w, self.b = problem, design, control, w, b
        # Minus the gradient at the multipliers last seen: X'beta - w, and each sum's excess.
        self._alpha, self._pull = np.zeros(problem.size), -np.append(w, problem.sums)
        self._in_features, self._in_rows = InFeatures(design), InRows(design)
        self._iterative = ConjugateGradients(design, control)
        self.focus: Array = np.arange(problem.size)

    def slacks(self) -> Array:
        """Of all variables, computed afresh from (w, b)."""
        design = self._design
        return design.r - design.margins(np.append(self.w, self.b))

    def residual(self, alpha: Array) -> Array:
        """X'beta - w, once the variables in focus have moved to `alpha`."""
        design, d = self._design, len(self.w)
        # Kept by differences: a fresh sum would cost more, and shake w with fresh rounding.
        moved, change = _changes(self._alpha, self.focus, alpha, self._problem.y)
        if len(moved):
            self._pull[:d] += design.weights(change, moved)
            self._pull[d:] += change @ design.border.take(moved, axis=0)
        return self._pull[:d]

    def direction(self, alpha: Array, free: Array, s: float) -> Direction:
        design, focus, residual, d = self._design, self.focus, self.residual(alpha), len(self.w)
        variables = focus[free]
        damping = damping_for(design.border.take(variables, axis=0), s)
        step, known = self._step(variables, s, damping)
        dw, db, margins = step[:d], step[d:], design.margins(step, focus)
        if known is not None:
            margins[free] = known * self._problem.y[variables]

        def take(length: float) -> None:
            self.w += length * dw
            residual[:] -= length * dw
            self.b += length * db

        return Direction(margins, float(dw @ dw), float(damping @ db**2), take)

    def _step(self, free: Array, s: float, damping: Array) -> tuple[Array, Array | None]:
        k, d, room = len(free), len(self.w), self._control.memory_limit / _ENTRY_BYTES
        other: InFeatures | ConjugateGradients = self._iterative
        if d**2 <= room and self._in_features.cost(k) <= other.cost(k):
            other = self._in_features
        if not k or (k**2 <= room and self._in_rows.cost(k) < other.cost(k)):
            return self._in_rows.solve(self._pull, free, s, damping)
        # Where s is large, only the form in rows keeps the multipliers accurate. It fails if the
        # free rows are linearly dependent.
        if k <= min(len(self._pull), _FEW_ROWS) and s * self._design.unit > STIFF:
            with suppress(np.linalg.LinAlgError):
                return self._in_rows.solve(self._pull, free, s, damping)
        return other.solve(self._pull, free, s, damping), None


@compiled
def _changes(seen: Array, variables: Array, alpha: Array, y: Array) -> tuple[Array, Array]:
    """Which variables differ from `seen`, and by how much in y alpha. Brings `seen` up to date."""
    moved, change, count = np.empty_like(variables), np.empty(len(variables)), 0
    for k in range(len(variables)):
        j, place = np.uintp(variables[k]), np.uintp(count)
        moved[place], change[place] = j, y[j] * (alpha[k] - seen[j])
        count += alpha[k] != seen[j]
        seen[j] = alpha[k]
    return moved[:count], change[:count]
