"""Coordinate ascent on the dual of a linear problem whose sums, if it has any, are zero.

The bias is the multiplier, in an augmented Lagrangian, of sum(beta) = b / c, where c is the
constant added to K, or inf for a free bias. As a feature it would make all rows alike, and double
the passes.
"""

import math
import random

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.reductions import dot
from svmbench.core.problem import Problem
from svmbench.core.sweeps import BETA, Swept, flattened, near_rows, sweep, tabulate
from svmbench.kernels.features import Features

# The penalty on sum(beta)^2 / 2, over the mean K_ii; and, for a small C, how far b moves
# when every multiplier is at its bound on one side.
_PENALTY, _LEAST_PULL = 0.02, 3.0
# A row is set aside when it is this share of the last violation away from moving. All are looked
# at again after the work of a few whole passes, or the rest would reach the wrong optimum.
_REACH, _RETURN = 0.2, 4


def prices(problem: Problem) -> Array:
    """The C of each variable that takes part, under either loss."""
    return 0.5 / problem.d[problem.C > 0] if problem.is_squared else problem.C


class Ascent:
    """`visits` counts the work done, in rows, and `linear` is r'alpha."""

    def __init__(
        self, problem: Problem, features: Features, alpha: Array, b: float = 0.0, seed: int = 0
    ) -> None:
        self._problem, self._features, self._draws = problem, features, random.Random(seed)
        beta, diagonal = problem.beta(alpha), features.diagonal() - problem.terms.constant
        self._table, self._X = tabulate(problem.dual, beta, diagonal), flattened(features.packed)
        self._w, self._total, self._imbalance = features.weights(beta), float(beta.sum()), 0.0
        self._constant = math.inf if len(problem.sums) else problem.terms.constant
        self._b = b if len(problem.sums) else self._total * self._constant
        self._skipped = int(problem.terms.constant > 0)
        self._w[len(self._w) - self._skipped :] = 0
        penalty = _PENALTY * abs(diagonal.mean()) + _LEAST_PULL / prices(problem).sum()
        self._penalty = self._usual = min(float(penalty), self._constant)
        self._rows, self._reach = np.flatnonzero(problem.C[: problem.n]), math.inf
        self.linear, self.visits, self._renewed = dot(alpha, problem.r), 0, 0

    def step(self) -> Swept:
        """A pass over the rows that have not been set aside."""
        n = self._problem.n
        if self.visits - self._renewed > _RETURN * n and len(self._rows) < 0.9 * n:
            self.renew()
        if self._constant:
            self._pull()
        self.visits += len(self._rows)
        state = self._w, self._skipped, self._b, self._penalty, self._reach
        found = sweep(self._X, self._table, self._rows, self._draws.getrandbits(63), *state)
        self._rows, self._reach = self._rows[: found.kept], _REACH * found.violation
        self._total, self._b = self._total + found.total, self._b + self._penalty * found.total
        self.linear += found.linear
        return found

    def renew(self) -> None:
        """Take back the rows that were set aside, and should not be."""
        self._rows = near_rows(self._table, self._features.scores(self._w), self._b, self._reach)
        self._renewed = self.visits = self.visits + self._problem.n // 2

    def point(self) -> tuple[Array, Array, Array]:
        """alpha, whose sum may be a little off, w and the offsets."""
        problem, w = self._problem, self._w.copy()
        if self._skipped:
            w[-1] = self._b / math.sqrt(self._constant)
        alpha = np.maximum(problem.y * problem.spread(self._table[:, BETA]), 0.0)
        return alpha, w, np.full(len(problem.sums), self._b)

    def _pull(self) -> None:
        """The step of the multiplier method, which lengthens while b creeps one way."""
        before, self._imbalance = self._imbalance, self._total - self._b / self._constant
        is_creeping = before * (self._imbalance - 0.8 * before) > 0
        penalty = 2 * self._penalty if is_creeping else max(self._penalty / 2, self._usual)
        self._penalty = min(penalty, 1e3 * self._usual, self._constant)
        self._b += self._penalty * self._imbalance
