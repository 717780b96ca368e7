"""Newton's method on a block that holds the free multipliers, for when SMO crawls."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import cholesky_nanoseconds, nanoseconds
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.optimality import find_ends, group_columns

from ..proximal import Direction, ProximalNewton, damping_for, solve_in_rows
from ..smo.two_variable import RUNAWAY
from .inner import Block

_EXPECTED_STEPS, _MOST_STEPS = 12, 300
_STEP_OVERHEAD_NANOSECONDS = 1e5
# Cholesky needs 1/s to stand above the rounding of K.
_LARGEST_S = 1e14
# With an alpha_i K_ii this far above the margin and the violation, G has no digit left.
_ALL_ROUNDING = 1e15


def newton_cost(size: int, free: int, entry_cost: float) -> float:
    """Nanoseconds, roughly."""
    step = _STEP_OVERHEAD_NANOSECONDS + size**2 / 2 + cholesky_nanoseconds(free)
    return nanoseconds(size**2 * entry_cost) + _EXPECTED_STEPS * step


class _BlockSpace:
    """w is the starting one plus sum u_i phi(x_i)/|phi(x_i)| over the block.

    Multipliers are measured in the same units, so that large samples do not set the pace for all.
    """

    def __init__(self, K: Array, y: Array, alpha: Array, border: Array) -> None:
        self._K, self._y, self._start, self._border = K, y, alpha, border
        self._units = np.square(border).sum(axis=0) / len(border) + 1e-300
        self._u = np.zeros(len(y))

    def direction(self, alpha: Array, free: Array, s: float) -> Direction:
        K, border, change = self._K, self._border, self._y * (alpha - self._start)
        du, rows = change - self._u, K[free]
        damping = damping_for(border[free], s) * self._units
        system = rows.take(free, axis=1), s, -(rows @ du), border[free], change @ border, damping
        v, db = solve_in_rows(*system)
        du[free] += v
        scores = K @ du
        moves = scores + border @ db
        moves[free] = -v / s

        def take(length: float) -> None:
            self._u += length * du

        squared_norm = max(0.0, float(du @ scores))
        return Direction(self._y * moves, squared_norm, float(damping @ db**2), take)


def newton_on_block(K: Array, block: Block, target: float, control: Control) -> Array:
    """The best multipliers found with the same sums; the block's own if none are better.

    Overwrites K.
    """
    alpha, G, y, C, groups = block
    ends = find_ends(alpha, G, y, C, groups)
    if not ends.violation > target:
        return alpha
    G, columns = G - np.where(y > 0, ends.centre_plus, ends.centre_minus), group_columns(y, groups)
    diagonal = K.diagonal()
    roots = np.sqrt(np.where(diagonal > 0, diagonal, max(diagonal.max(), 0.0) or 1.0))
    K /= roots
    K /= roots[:, None]
    start = alpha * roots
    # The first step may move a multiplier by a small share of the largest.
    s = max(1.0, 0.1 * start.max() * roots[start.argmax()] / ends.violation)
    space = _BlockSpace(K, y, start, columns / roots[:, None])
    method = ProximalNewton(space, s, _LARGEST_S)
    method.start(start, y * G / roots, C * roots)
    best, best_gain, sums, idle = alpha, 0.0, (y * alpha) @ columns, 0
    # A step that rounding has ruined may overflow; it shows no gain, and is not taken.
    with single_threaded_blas(), np.errstate(all="ignore"):
        for _ in range(_MOST_STEPS):
            if control.seconds_left() <= 0 or idle >= 3:
                break
            if (scaled := method.step()) is None:
                continue
            method.start(scaled, method.slacks, method.C)
            if not (scaled * roots).max() < min(_ALL_ROUNDING * max(ends.violation, 1.0), RUNAWAY):
                break
            proposal = make_feasible(np.where(scaled < method.C, scaled / roots, C), y, C, sums)
            change = y * (proposal - alpha)
            drop = roots * (K @ (roots * change))
            if find_ends(proposal, G - drop, y, C, groups).violation <= target:
                return proposal
            if (gain := float(change @ (G - drop / 2))) > best_gain:
                best, best_gain = proposal, gain
            else:
                idle += method.s == method.largest_s
    return best
