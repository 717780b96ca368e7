"""Three forms of Newton's system for the linear kernel.

With X1 = [X, 1] of the free rows it is (diag(1, .., 1, 0) + s X1'X1) (dw, db) = pull. Late steps
change few of the free rows, so the two matrices are amended, not built anew. Each `cost` is in
nanoseconds, roughly, for k free rows.
"""

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.jit import compiled
from svmbench.core.control import Control
from svmbench.kernels.linear import LinearGram
from svmbench.kernels.stored import READ_COST
from svmbench.kernels.tables import fill_block

from ..proximal import solve_definite, solve_in_rows

_CG_TOLERANCE = 1e-2
_MOST_CG_STEPS = 1000
_SUM_ROUNDING = 1e-14
# Amending a matrix costs about this share of building it.
_AMENDED = 0.3
# Rows that have left leave their rounding behind. It must stay this far below 1/s.
_RESIDUE = 1e-4


def _row_length(gram: LinearGram) -> float:
    return gram.packed.size / gram.n + 1


class InFeatures:
    """Cholesky of the (d + 1) x (d + 1) matrix."""

    def __init__(self, gram: LinearGram) -> None:
        self._gram, self._X, self._d = gram, gram.packed, gram.X.shape[1]
        self._held, self._sum, self._mass = np.zeros(gram.n, bool), np.empty(0), np.inf

    def cost(self, k: int) -> float:
        pair_cost = 0.4 if is_sparse(self._X) else 0.03
        building = k * _row_length(self._gram) ** 2 * pair_cost
        return _AMENDED * building + 2 * self._d**2 + self._d**3 / 100

    def solve(self, pull: Array, free: Array, s: float) -> Array:
        d, wanted = self._d, np.zeros(len(self._held), bool)
        wanted[free] = True
        entering, leaving = (wanted > self._held).nonzero()[0], (wanted < self._held).nonzero()[0]
        if len(entering) + len(leaving) >= len(free) or 1e-16 * self._mass * s > _RESIDUE:
            self._sum, self._mass, entering, leaving = np.zeros((d + 1, d + 1)), 0.0, free, free[:0]
        self._add(entering, 1.0)
        self._mass = max(self._mass, float(self._sum.trace()) - self._sum[d, d])
        self._add(leaving, -1.0)
        self._held, hessian = wanted, self._sum.copy()
        # Where columns are collinear, 1/s alone would drown in the rounding of the sums.
        diagonal = hessian.reshape(-1)[: -1 : d + 2]
        diagonal += np.maximum(1 / s, _SUM_ROUNDING * diagonal)
        return solve_definite(hessian, pull / s)

    def _add(self, rows: Array, sign: float) -> None:
        if not len(rows):
            return
        X, d = self._X, self._d
        if is_sparse(X):
            _add_outer_products(X.data, X.indices, X.indptr, rows, sign, self._sum)
        else:
            corner, change = self._sum[:d, :d], np.add if sign > 0 else np.subtract
            for start in range(0, len(rows), 4096):
                part = X.take(rows[start : start + 4096], axis=0)
                change(corner, part.T @ part, out=corner)
        self._sum[d, :d] += self._gram.weights(np.full(len(rows), sign), rows)
        self._sum[d, d] += sign * len(rows)


class InRows:
    """Cholesky of the free rows' k x k Gram matrix."""

    def __init__(self, gram: LinearGram) -> None:
        self._gram, self._rows, self._K = gram, np.empty(0, np.intp), np.empty((0, 0))

    def cost(self, k: int) -> float:
        return k**2 * (1 + _AMENDED * self._gram.entry_cost / 50) + k**3 / 100

    def solve(self, pull: Array, free: Array, s: float, damping: float) -> tuple[Array, Array]:
        """The step, and what it adds to the free rows' decision values."""
        gram, ones = self._gram, np.ones(len(free))
        right = -gram.scores(pull[:-1], free)
        v, db = solve_in_rows(self._matrix(free), s, right, ones, pull[-1], damping)
        return np.append(pull[:-1] + gram.weights(v, free), db), -v / s

    def _matrix(self, free: Array) -> Array:
        gram = self._gram
        if gram.entry_cost <= READ_COST or not len(free):
            return gram.block(free, free)
        K, new = np.empty((len(free), len(free))), np.arange(len(free))
        if len(self._rows):
            places = np.searchsorted(self._rows[:-1], free)
            fill_block(self._K, places, places, K)
            new = (self._rows[places] != free).nonzero()[0]
        K[new] = fresh = gram.block(free[new], free)
        K[:, new] = fresh.T
        self._rows, self._K = free, K
        return K.copy()


class ConjugateGradients:
    """No matrix. b is eliminated by centring the rows, which also removes the top eigenvalue."""

    def __init__(self, gram: LinearGram, control: Control) -> None:
        self._gram, self._control, self._steps = gram, control, 10

    def cost(self, k: int) -> float:
        return self._steps * (2e4 + 1.2 * k * _row_length(self._gram) + 5 * self._gram.X.shape[1])

    def solve(self, pull: Array, free: Array, s: float) -> Array:
        gram, k = self._gram, len(free)
        mean = gram.weights(np.full(k, 1 / k), free)
        # Word counts differ by orders of magnitude, and scaling by them saves most of the steps.
        # The rare ones are left alike, or the search would stray from the span of the rows.
        spread = np.maximum(gram.squared_columns(free) - k * mean**2, 0.0)
        scale = 1 / (1 + s * (spread + spread.mean() / 2))
        residual = pull[:-1] - pull[-1] * mean
        dw, search = np.zeros(len(residual)), scale * residual
        size, enough, steps = residual @ search, _CG_TOLERANCE**2 * (residual @ residual), 0
        while residual @ residual > enough and steps < _MOST_CG_STEPS:
            scores = gram.scores(search, free)
            image = search + s * gram.weights(scores - scores.mean(), free)
            length = size / (search @ image)
            dw += length * search
            residual -= length * image
            scaled = scale * residual
            size, before = residual @ scaled, size
            search *= size / before
            search += scaled
            steps += 1
            if self._control.seconds_left() <= 0:
                break
        # What this system took is the forecast for the next; one that failed rules the form out.
        self._steps = max(steps, 10) if steps < _MOST_CG_STEPS else 100 * steps
        return np.append(dw, pull[-1] / (s * k) - mean @ dw)


@compiled
def _add_outer_products(
    values: Array, features: Array, starts: Array, rows: Array, sign: float, lower: Array
) -> None:
    """The lower triangle of X[rows]' X[rows]; each row's features are sorted."""
    for row in rows:
        first = np.uintp(starts[row])
        for p in range(first, np.uintp(starts[row + 1])):
            target, value = np.uintp(features[p]), sign * values[p]
            for q in range(first, p + np.uintp(1)):
                lower[target, np.uintp(features[q])] += value * values[q]
