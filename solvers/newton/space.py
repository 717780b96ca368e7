"""Newton's system for the linear kernel, solved in whichever form is smallest."""

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.jit import compiled
from svmbench.core.control import Control
from svmbench.kernels.linear import LinearGram

from ..proximal import Direction, solve_definite, solve_in_rows

_CG_TOLERANCE = 1e-2
_MOST_CG_STEPS = 1000
#: Past this s K_ii, rounding in the margins shows in the multipliers.
STIFF = 1e9
_FEW_ROWS = 1000
_SUM_ROUNDING = 1e-14


class FeatureSpace:
    """With X1 = [X, 1] of the free rows: (diag(1, .., 1, 0) + s X1'X1) (dw, db) = -gradient."""

    def __init__(self, gram: LinearGram, y: Array, control: Control) -> None:
        self._gram, self._y, self._X, self._control = gram, y, gram.packed, control
        self.w, self.b = np.zeros(self._X.shape[1]), 0.0
        # Minus the gradient, at the multipliers last seen: (X'beta - w, sum beta).
        self._alpha, self._pull = np.zeros(gram.n), np.zeros(len(self.w) + 1)
        self._row_length = (self._X.nnz if is_sparse(self._X) else self._X.size) / gram.n + 1
        self._unit, self._cg_steps = float(gram.diagonal().mean()), 10

    def move_to(self, w: Array, b: float) -> None:
        self._pull[:-1] -= w - self.w
        self.w, self.b = w, b

    def direction(self, alpha: Array, free: Array, s: float, damping: float) -> Direction:
        # Kept by differences: a fresh sum would cost more, and shake w with fresh rounding.
        change, self._alpha = (alpha - self._alpha) * self._y, alpha
        pull = self._pull
        pull[:-1] += self._gram.weights(change)
        pull[-1] += change.sum()
        k, d, length = len(free), len(self.w), self._row_length
        # Nanoseconds, roughly, and the side of the matrix held.
        pair_cost = 0.4 if is_sparse(self._X) else 0.03
        options = [
            (k * length**2 * pair_cost + d**2 + d**3 / 100, d, self._by_features),
            (k**2 * (1 + self._gram.entry_cost / 50) + k**3 / 100, k, None),
            (self._cg_steps * (2e4 + k * length * 1.2 + 4 * d), 0, self._by_conjugate_gradients),
        ]
        room = self._control.memory_limit
        _, _, form = min((o for o in options if 16 * o[1] ** 2 <= room), key=lambda o: o[0])
        known = None
        # Where s is large, only the form in rows keeps the multipliers accurate.
        if form is None or not k or (k <= min(d + 1, _FEW_ROWS) and s * self._unit > STIFF):
            try:
                step, known = self._by_rows(pull, free, s, damping)
            except np.linalg.LinAlgError:  # The free rows are linearly dependent.
                if form is None:
                    raise
                step = form(pull, free, s)
        else:
            step = form(pull, free, s)
        dw, db = step[:-1], float(step[-1])
        change = self._gram.scores(dw) + db
        if known is not None:
            change[free] = known

        def take(length: float) -> None:
            self.w += length * dw
            pull[:-1] -= length * dw
            self.b += length * db

        return Direction(self._y * change, float(dw @ dw), db, take)

    def _by_features(self, pull: Array, free: Array, s: float) -> Array:
        X, d = self._X, len(self.w)
        hessian = np.zeros((d + 1, d + 1))
        if is_sparse(X):
            _add_outer_products(X.data, X.indices, X.indptr, free, hessian)
        else:
            for start in range(0, len(free), 4096):
                rows = X.take(free[start : start + 4096], axis=0)
                hessian[:d, :d] += rows.T @ rows
        hessian[d, :d], hessian[d, d] = self._gram.weights(np.ones(len(free)), free), len(free)
        # Where columns are collinear, 1/s alone would drown in the rounding of the sums.
        diagonal = hessian.reshape(-1)[: -1 : d + 2]
        diagonal += np.maximum(1 / s, _SUM_ROUNDING * diagonal)
        return solve_definite(hessian, pull / s)

    def _by_rows(self, pull: Array, free: Array, s: float, damping: float) -> tuple[Array, Array]:
        gram = self._gram
        right = -gram.scores(pull[:-1], free)
        v, db = solve_in_rows(
            gram.block(free, free), s, right, np.ones(len(free)), pull[-1], damping
        )
        return np.append(pull[:-1] + gram.weights(v, free), db), -v / s

    def _by_conjugate_gradients(self, pull: Array, free: Array, s: float) -> Array:
        """b is eliminated by centring the rows, which also removes the largest eigenvalue."""
        gram, k = self._gram, len(free)
        mean = gram.weights(np.full(k, 1 / k), free)
        residual = pull[:-1] - pull[-1] * mean
        dw, search = np.zeros(len(residual)), residual.copy()
        size = first = residual @ residual
        steps = 0
        while size > _CG_TOLERANCE**2 * first and steps < _MOST_CG_STEPS:
            scores = gram.scores(search, free)
            image = search + s * gram.weights(scores - scores.mean(), free)
            length = size / (search @ image)
            dw += length * search
            residual -= length * image
            size, before = residual @ residual, size
            search *= size / before
            search += residual
            steps += 1
            if self._control.seconds_left() <= 0:
                break
        # What this system took is the forecast for the next; one that failed rules the form out.
        self._cg_steps = max(steps, 10) if steps < _MOST_CG_STEPS else 100 * steps
        return np.append(dw, pull[-1] / (s * k) - mean @ dw)


@compiled
def _add_outer_products(
    values: Array, features: Array, starts: Array, rows: Array, lower: Array
) -> None:
    """The lower triangle of X[rows]' X[rows]; each row's features are sorted."""
    for row in rows:
        first = np.uintp(starts[row])
        for p in range(first, np.uintp(starts[row + 1])):
            target, value = np.uintp(features[p]), values[p]
            for q in range(first, p + np.uintp(1)):
                lower[target, np.uintp(features[q])] += value * values[q]
