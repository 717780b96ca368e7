"""Newton's method on a block that holds the free multipliers, for when SMO crawls."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.control import Control
from svmbench.core.multipliers import make_feasible
from svmbench.core.optimality import violating_pair

from ..proximal import Direction, ProximalNewton, solve_in_rows

_EXPECTED_STEPS, _MOST_STEPS = 12, 300
# Cholesky needs 1/s to stand above the rounding of K.
_LARGEST_CONDITION = 1e13


def newton_cost(size: int, free: int, entry_cost: float) -> float:
    """Nanoseconds, roughly."""
    return size**2 * entry_cost / 50 + _EXPECTED_STEPS * (1e5 + size**2 / 2 + free**3 / 100)


class _BlockSpace:
    """w is the starting one plus sum u_i phi(x_i) over the block."""

    def __init__(self, K: Array, y: Array, alpha: Array) -> None:
        self._K, self._y, self._start = K, y, alpha
        self._u = np.zeros(len(y))

    def direction(self, alpha: Array, free: Array, s: float, damping: float) -> Direction:
        K, change = self._K, self._y * (alpha - self._start)
        du, rows = change - self._u, K[free]
        v, db = solve_in_rows(rows.take(free, axis=1), s, -(rows @ du), change.sum(), damping)
        du[free] += v
        scores = K @ du

        def take(length: float) -> None:
            self._u += length * du

        return Direction(self._y * (scores + db), max(0.0, float(du @ scores)), db, take)


def newton_on_block(
    K: Array, alpha: Array, G: Array, y: Array, C: Array, target: float, control: Control
) -> Array:
    """The best multipliers found with the same y'alpha; `alpha` itself if none are better."""
    top, bottom = violating_pair(alpha, G, y, C)
    unit = max(float(K.diagonal().max()), 1e-150)
    # The first step may move a multiplier by a small share of the largest.
    s = max(1 / unit, 0.1 * alpha.max() / (top - bottom))
    shortfalls = y * (G - (top + bottom) / 2)
    space = _BlockSpace(K, y, alpha)
    method = ProximalNewton(space, alpha, shortfalls, C, s, _LARGEST_CONDITION / unit)
    best, best_gain, balance = alpha, 0.0, float(y @ alpha)
    idle = 0
    with single_threaded_blas():
        for _ in range(_MOST_STEPS):
            if control.seconds_left() <= 0:
                break
            if (proposal := method.step()) is None:
                continue
            proposal = make_feasible(proposal, y, C, balance)
            change = y * (proposal - alpha)
            drop = K @ change
            gain = float(change @ (G - (top + bottom) / 2 - drop / 2))
            high, low = violating_pair(proposal, G - drop, y, C)
            if high - low <= target:
                return proposal
            if gain > best_gain:
                best, best_gain = proposal, gain
            elif (idle := idle + (method.s == method.largest_s)) >= 3:
                break
    return best
