"""Three forms of Newton's system for the linear kernel.

With A = [X, border] of the free variables it is (diag(1, .., 1, damping) + s A'A) (dw, db) = pull.
Late steps change few of them, so the two matrices are amended, not built anew. Each `cost` is in
nanoseconds, roughly, for k free variables.
"""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import READ_COST, cholesky_nanoseconds, nanoseconds
from svmbench.compute.jit import compiled
from svmbench.core.control import Control
from svmbench.kernels.tables import fill_block

from ..proximal import solve_definite, solve_in_rows
from .design import Design

_CG_TOLERANCE = 1e-2
_MOST_CG_STEPS = 1000
_SUM_ROUNDING = 1e-14
# Amending a matrix costs about this share of building it.
_AMENDED = 0.3
# Rows that have left leave their rounding behind. It must stay this far below 1/s.
_RESIDUE = 1e-4


class InFeatures:
    """Cholesky of the matrix with a row for each feature and each offset."""

    def __init__(self, design: Design) -> None:
        self._design, self._d = design, design.width
        self._held, self._sum, self._mass = np.zeros(design.size, bool), np.empty(0), np.inf

    def cost(self, k: int) -> float:
        building = self._design.building_nanoseconds(k)
        return _AMENDED * building + 2 * self._d**2 + cholesky_nanoseconds(self._d)

    def solve(self, pull: Array, free: Array, s: float, damping: Array) -> Array:
        d, wanted = self._d, np.zeros(len(self._held), bool)
        wanted[free] = True
        entering, leaving = (wanted > self._held).nonzero()[0], (wanted < self._held).nonzero()[0]
        if len(entering) + len(leaving) >= len(free) or 1e-16 * self._mass * s > _RESIDUE:
            self._sum, self._mass = np.zeros((len(pull), len(pull))), 0.0
            entering, leaving = free, free[:0]
        self._add(entering, 1.0)
        self._mass = max(self._mass, float(self._sum.diagonal()[:d].sum()))
        self._add(leaving, -1.0)
        self._held, hessian = wanted, self._sum.copy()
        # Where columns are collinear, 1/s alone would drown in the rounding of the sums.
        diagonal = hessian.reshape(-1)[:: len(pull) + 1]
        diagonal[:d] += np.maximum(1 / s, _SUM_ROUNDING * diagonal[:d])
        diagonal[d:] += damping / s
        return solve_definite(hessian, pull / s)

    def _add(self, variables: Array, sign: float) -> None:
        if not len(variables):
            return
        design, d = self._design, self._d
        X, rows = design.features.packed, design.rows(variables)
        scales = design.scaled(np.ones(len(rows)), variables)
        if design.is_sparse:
            _add_outer_products(X.data, X.indices, X.indptr, rows, sign * scales**2, self._sum)
        else:
            corner, change = self._sum[:d, :d], np.add if sign > 0 else np.subtract
            for start in range(0, len(rows), 4096):
                part = X.take(rows[start : start + 4096], axis=0)
                if design.scale is not None:
                    part *= scales[start : start + 4096, None]
                change(corner, part.T @ part, out=corner)
        for place, column in enumerate(design.border.take(variables, axis=0).T, d):
            self._sum[place, :d] += design.weights(sign * column, variables)
            self._sum[place, place] += sign * (column @ column)


class InRows:
    """Cholesky of the free variables' k x k Gram matrix."""

    def __init__(self, design: Design) -> None:
        self._design, self._entry_cost = design, design.features.entry_cost
        self._free, self._K = np.empty(0, np.intp), np.empty((0, 0))

    def cost(self, k: int) -> float:
        return k**2 * (1 + _AMENDED * nanoseconds(self._entry_cost)) + cholesky_nanoseconds(k)

    def solve(self, pull: Array, free: Array, s: float, damping: Array) -> tuple[Array, Array]:
        """The step, and what it adds to the free variables' decision values."""
        design, d = self._design, self._design.width
        right, border = -design.scores(pull[:d], free), design.border.take(free, axis=0)
        v, db = solve_in_rows(self._matrix(free), s, right, border, pull[d:], damping)
        return np.append(pull[:d] + design.weights(v, free), db), -v / s

    def _matrix(self, free: Array) -> Array:
        if self._entry_cost <= READ_COST or not len(free):
            return self._design.block(free, free)
        K, new = np.empty((len(free), len(free))), np.arange(len(free))
        if len(self._free):
            places = np.searchsorted(self._free[:-1], free)
            fill_block(self._K, places, places, K)
            new = (self._free[places] != free).nonzero()[0]
        K[new] = fresh = self._design.block(free[new], free)
        K[:, new] = fresh.T
        self._free, self._K = free, K
        return K.copy()


class ConjugateGradients:
    """No matrix. Centring each group's rows eliminates b, and also the top eigenvalue."""

    def __init__(self, design: Design, control: Control) -> None:
        self._design, self._control, self._steps = design, control, 30

    def cost(self, k: int) -> float:
        return self._steps * (2e4 + 1.2 * k * self._design.row_length + 5 * self._design.width)

    def solve(self, pull: Array, free: Array, s: float, damping: Array) -> Array:
        design, d = self._design, self._design.width
        border = np.ascontiguousarray(design.border.take(free, axis=0).T)
        counts = np.square(border).sum(axis=1) + damping / s
        sums = np.array([design.weights(column, free) for column in border]).reshape(-1, d)
        means = sums / counts[:, None]
        # Word counts differ by orders of magnitude, and scaling by them saves most of the steps.
        # The rare ones are left alike, or the search would stray from the span of the rows.
        typical = np.square(design.scaled(np.ones(len(free)), free)).mean()
        squares = typical * design.features.squared_columns(design.rows(free))
        spread = np.maximum(squares - (sums * means).sum(axis=0), 0.0)
        scale = 1 / (1 + s * (spread + spread.mean() / 2))
        residual = pull[:d] - pull[d:] @ means
        dw, search = np.zeros(d), scale * residual
        size, enough, steps = residual @ search, _CG_TOLERANCE**2 * (residual @ residual), 0
        while residual @ residual > enough and steps < _MOST_CG_STEPS:
            scores = design.scores(search, free)
            image = search + s * design.weights(scores - (border @ scores / counts) @ border, free)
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
        return np.append(dw, pull[d:] / (s * counts) - means @ dw)


@compiled
def _add_outer_products(
    values: Array, features: Array, starts: Array, rows: Array, factors: Array, lower: Array
) -> None:
    """The lower triangle of X[rows]' diag(factors) X[rows]; each row's features are sorted."""
    for k, row in enumerate(rows):
        first = np.uintp(starts[row])
        for p in range(first, np.uintp(starts[row + 1])):
            target, value = np.uintp(features[p]), factors[k] * values[p]
            for q in range(first, p + np.uintp(1)):
                lower[target, np.uintp(features[q])] += value * values[q]
