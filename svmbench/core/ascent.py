"""Coordinate ascent on the dual of a linear problem whose sums, if it has any, are zero.

The bias is the multiplier, in an augmented Lagrangian, of sum(beta) = b / c, where c is the
constant added to K, or inf for a free bias. As a feature it would make all rows alike, and double
the passes. Where they gain slowly, they gather Nesterov's momentum, which takes about the square
root of their number.
"""

import math
import random
from functools import cached_property

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.reductions import dot
from svmbench.core.problem import Problem
from svmbench.core.sweeps import BETA, Stride, Swept, coast, flattened, near_rows, sweep, tabulate
from svmbench.kernels.features import Features

# The penalty on sum(beta)^2 / 2, over the mean K_ii; and, for a small C, how far b moves
# when every multiplier is at its bound on one side.
_PENALTY, _LEAST_PULL = 0.02, 30.0
# A row is set aside when it is this share of the last violation away from moving. All are looked
# at again after the work of a few whole passes, or the rest would reach the wrong optimum; and
# sooner while b, which moves them all, is what changes most.
_REACH, _RETURN, _EARLY_RETURN = 0.4, 4.0, 0.5
# Momentum grows while a pass gains over this share of the last one, and is 1/2 after so many.
_SLOW, _HALFWAY = 0.6, 3
# Too much of it slows the passes as well, so it is cut each time that their gain falls this far.
_DECAY, _CUT = 1e-2, 4
#: What Python adds to a pass, in rows.
OVERHEAD = 200
# Going past each coordinate's optimum saves a tenth of the plain passes, but upsets momentum.
_AT_REST, _AT_SPEED = 1.35, 0.9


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
        self._rows = np.flatnonzero(problem.C[: problem.n] > 0)
        self._slow_passes, self._peak, self._patience = 0, 0.0, _RETURN
        self._last = Swept(len(self._rows), math.inf, math.inf, 0.0, 0.0, math.inf)
        self.linear, self.visits, self._renewed = dot(alpha, problem.r), 0, 0

    def step(self) -> Swept:
        """A pass over the rows that have not been set aside."""
        n, last = self._problem.n, self._last
        if self.visits - self._renewed > self._patience * n and len(self._rows) < 0.9 * n:
            self.renew()
        if self._constant:
            self._pull()
        self.visits += len(self._rows) + OVERHEAD
        stride, seed = self._stride(), self._draws.getrandbits(63)
        found = sweep(self._X, self._table, self._rows, seed, self._w, self._skipped, stride)
        self._total, self._b = self._total + found.total, self._b + self._penalty * found.total
        self.linear += found.linear
        self._patience = _RETURN
        if self._constant and (pull := self._penalty * abs(self._excess())) > found.violation:
            found, self._patience = found._replace(violation=pull), _EARLY_RETURN
        self._rows, self._last = self._rows[: found.kept], found
        self._pace(found.gain, last.gain)
        return found

    def climb(self, passes: int) -> Array:
        """alpha, after the work of so many whole passes."""
        while self.visits < passes * (self._problem.n + OVERHEAD):
            self.step()
        return self.point()[0]

    def renew(self) -> None:
        """Take back the rows that were set aside, and should not be."""
        scores, reach = self._features.scores(self._w), _REACH * self._last.violation
        self._rows = near_rows(self._table, scores, self._b, reach)
        self._renewed = self.visits = self.visits + self._problem.n // 2

    def point(self) -> tuple[Array, Array, Array]:
        """alpha, whose sum may be a little off, w and the offsets."""
        problem, w = self._problem, self._w.copy()
        if self._skipped:
            w[-1] = self._b / math.sqrt(self._constant)
        alpha = np.maximum(problem.y * problem.spread(self._table[:, BETA]), 0.0)
        return alpha, w, np.full(len(problem.sums), self._b)

    def _pace(self, gain: float, last: float) -> None:
        slow = max(0, self._slow_passes + (1 if gain > _SLOW * last else -1))
        self._peak = max(self._peak, gain)
        if gain <= _DECAY * self._peak:  # A pass that loses has overshot, and leaves no momentum.
            slow, self._peak = slow // _CUT * (gain > 0), 0.0
        self._slow_passes = slow

    def _stride(self) -> Stride:
        """Of the next pass, for which this moves w on."""
        momentum, last = 0.0, self._last
        if self._slow_passes:  # The first only notes where w is.
            momentum = 1 - _HALFWAY / (self._slow_passes - 1 + _HALFWAY)
            coast(self._w, *self._trail, momentum)
        b = self._b + self._penalty * momentum * last.total
        relaxation = _AT_REST + momentum * (_AT_SPEED - _AT_REST)
        return Stride(b, self._penalty, momentum, relaxation, _REACH * last.violation)

    @cached_property
    def _trail(self) -> tuple[Array, Array]:
        """The features that occur, which of hashed ones are few, and their last weights."""
        X = self._features.packed
        occurs = np.zeros(X.shape[1], bool)
        occurs[X.indices if is_sparse(X) and X.size < 8 * len(occurs) else slice(None)] = True
        return (columns := occurs.nonzero()[0]), np.zeros(len(columns))

    def _excess(self) -> float:
        return self._total - self._b / self._constant

    def _pull(self) -> None:
        """The step of the multiplier method, which lengthens while b creeps one way."""
        before, self._imbalance = self._imbalance, self._excess()
        is_creeping = before * (self._imbalance - 0.8 * before) > 0
        penalty = 2 * self._penalty if is_creeping else max(self._penalty / 2, self._usual)
        self._penalty = min(penalty, 1e3 * self._usual, self._constant)
        self._b += self._penalty * self._imbalance
