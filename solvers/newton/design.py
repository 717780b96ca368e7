"""The linear problem as Newton's method sees it: a row of features for each variable."""

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.core.problem import Problem
from svmbench.kernels.features import Features


class Design:
    """Variable j has the features scale_j X[rows[j]], and `border[j]` for the offsets.

    Its multiplier is alpha_j / scale_j. `scale` makes every d the same, and is None where they
    are already. Methods take some of the variables, or None for all.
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
        self.is_sparse = is_sparse(features.packed)
        self.row_length = features.packed.size / features.n + 1

    def rows(self, variables: Array) -> Array:
        return variables if self.size == self._problem.n else self._problem.rows[variables]

    def scaled(self, values: Array, variables: Array | None = None) -> Array:
        if self.scale is None:
            return values
        return values * (self.scale if variables is None else self.scale[variables])

    def unscaled(self, values: Array) -> Array:
        return values if self.scale is None else values / self.scale

    def scores(self, w: Array, variables: Array | None = None) -> Array:
        if variables is None:
            return self.scaled(self._problem.spread(self.features.scores(w)))
        return self.scaled(self.features.scores(w, self.rows(variables)), variables)

    def weights(self, coef: Array, variables: Array | None = None) -> Array:
        rows = self._problem.rows if variables is None else self.rows(variables)
        return self.features.weights(self.scaled(coef, variables), rows)

    def block(self, these: Array, those: Array) -> Array:
        K = self.features.block(self.rows(these), self.rows(those))
        return K if self.scale is None else K * np.outer(self.scale[these], self.scale[those])

    def offsets(self, b: Array) -> Array | float:
        """What the offsets add to each variable's score."""
        return float(b.sum()) if len(b) < 2 and self.scale is None else self.border @ b
