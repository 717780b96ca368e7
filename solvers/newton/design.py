"""The linear problem as Newton's method sees it: a row of features for each variable."""

import numpy as np

from svmbench.arrays import Array, frozen, is_sparse
from svmbench.core.problem import Problem
from svmbench.kernels.features import Features

# The first s, over the mean K_ii.
_FIRST_S, _FIRST_SQUARED_S = 10.0, 100.0


class Design:
    """Variable j has the features scale_j X[rows[j]], and `border[j]` for the offsets.

    Its multiplier is alpha_j / scale_j. `scale` makes every d the same, and is None where they
    are already. `unit` is the mean K_ii, and `aim` the mean |r|. None stands for all variables.
    """

    def __init__(self, problem: Problem, features: Features) -> None:
        self.features, self._problem = features, problem
        self.scale: Array | None = None
        self.d, self.border = 0.0, problem.groups
        if problem.is_squared:
            self.d = float(problem.d[problem.C > 0].min())
            if problem.d.max() > self.d:
                self.scale = np.sqrt(self.d / np.maximum(problem.d, self.d))
                self.border = self.border * self.scale[:, None]
        self.size, self.width = problem.size, features.X.shape[1]
        self.r = frozen(self.scaled(problem.r))
        self.terms = self.r, problem.C, problem.sums, self.d
        self.unit = float(features.diagonal().sum()) / problem.n + 1e-150
        self.aim = float(np.abs(problem.r).sum()) / self.size or 1.0
        # A first step need be no longer than takes a multiplier to its bound.
        self.first_s = min(float(problem.C.max()) / self.aim, _FIRST_S / self.unit)
        if self.d:
            self.first_s = min(_FIRST_SQUARED_S / self.unit, 1 / self.d)
        self.is_sparse = is_sparse(features.packed)
        self.row_length = features.packed.size / features.n + 1

    def building_nanoseconds(self, rows: int) -> float:
        """Of X'X over so many rows."""
        return rows * self.row_length**2 * (0.4 if self.is_sparse else 0.03)

    def rows(self, variables: Array) -> Array:
        return variables if self.size == self._problem.n else self._problem.rows[variables]

    def scaled(self, values: Array, variables: Array | None = None) -> Array:
        if self.scale is None:
            return values
        return values * (self.scale if variables is None else self.scale[variables])

    def unscaled(self, values: Array) -> Array:
        return values if self.scale is None else values / self.scale

    def scores(self, w: Array, variables: Array) -> Array:
        return self.scaled(self.features.scores(w, self.rows(variables)), variables)

    def margins(self, point: Array, variables: Array | None = None) -> Array:
        """y times the decision values of `point`, which holds w and then the offsets."""
        problem, w, b = self._problem, point[: self.width], point[self.width :]
        if variables is None or len(variables) == self.size:
            values, y, variables = problem.spread(self.features.scores(w)), problem.y, None
        else:
            values, y = self.features.scores(w, self.rows(variables)), problem.y[variables]
        if len(b):
            values += b[0] if len(b) == 1 else np.where(y > 0, *b)
        values *= y
        return self.scaled(values, variables)

    def weights(self, coef: Array, variables: Array) -> Array:
        return self.features.weights(self.scaled(coef, variables), self.rows(variables))

    def block(self, these: Array, those: Array) -> Array:
        K = self.features.block(self.rows(these), self.rows(those))
        return K if self.scale is None else K * np.outer(self.scale[these], self.scale[those])
