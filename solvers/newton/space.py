"""(w, b) among the features, and Newton's step for it in whichever form is cheapest."""

from contextlib import suppress

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.kernels.linear import LinearGram

from ..proximal import Direction
from .systems import ConjugateGradients, InFeatures, InRows

#: Past this s K_ii, rounding in the margins shows in the multipliers.
STIFF = 1e9
_FEW_ROWS = 1000
# A form that holds a matrix has up to this many bytes of it an entry, with its copies.
_ENTRY_BYTES = 24


class FeatureSpace:
    def __init__(self, gram: LinearGram, y: Array, control: Control, w: Array, b: float) -> None:
        self._gram, self._y, self._control, self.w, self.b = gram, y, control, w, b
        # Minus the gradient, at the multipliers last seen: (X'beta - w, sum beta).
        self._alpha, self._pull = np.zeros(gram.n), np.append(-w, 0.0)
        self._unit = float(gram.diagonal().mean())
        self._in_features, self._in_rows = InFeatures(gram), InRows(gram)
        self._iterative = ConjugateGradients(gram, control)

    def direction(self, alpha: Array, free: Array, s: float, damping: float) -> Direction:
        # Kept by differences: a fresh sum would cost more, and shake w with fresh rounding.
        change, self._alpha = (alpha - self._alpha) * self._y, alpha
        pull = self._pull
        pull[:-1] += self._gram.weights(change)
        pull[-1] += change.sum()
        step, known = self._step(free, s, damping)
        dw, db = step[:-1], float(step[-1])
        change = self._gram.scores(dw) + db
        if known is not None:
            change[free] = known

        def take(length: float) -> None:
            self.w += length * dw
            pull[:-1] -= length * dw
            self.b += length * db

        return Direction(self._y * change, float(dw @ dw), db, take)

    def _step(self, free: Array, s: float, damping: float) -> tuple[Array, Array | None]:
        k, d, room = len(free), len(self.w), self._control.memory_limit / _ENTRY_BYTES
        other: InFeatures | ConjugateGradients = self._iterative
        if d**2 <= room and self._in_features.cost(k) <= other.cost(k):
            other = self._in_features
        if not k or (k**2 <= room and self._in_rows.cost(k) < other.cost(k)):
            return self._in_rows.solve(self._pull, free, s, damping)
        # Where s is large, only the form in rows keeps the multipliers accurate. It fails if the
        # free rows are linearly dependent.
        if k <= min(d + 1, _FEW_ROWS) and s * self._unit > STIFF:
            with suppress(np.linalg.LinAlgError):
                return self._in_rows.solve(self._pull, free, s, damping)
        return other.solve(self._pull, free, s), None
