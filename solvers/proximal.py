"""The proximal point method on the dual, each step solved by semismooth Newton.

A proximal step maximises D(alpha) - |alpha - centre|^2 / (2 s). Its answer is

    alpha = clip(centre + s t, 0, C),

where the slacks t belong to the w and the offsets b that minimise a convex, piecewise quadratic
function. Its gradient is w - sum alpha_i y_i phi(x_i), and what each group's sum lacks. Only the
unclipped variables enter its Hessian, and the term in 1/s keeps every system definite, duplicates
and low rank included. As s grows, one proximal step becomes the plain Newton step on the free
multipliers. A term -d |alpha|^2 / 2 in D shrinks the centre by 1 - s d, so at s = 1/d the step is
the whole problem.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy.linalg import lapack

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated

# A proximal step is solved once Newton's predicted gain is this share of the step's own gain.
_INEXACTNESS = 0.05
_MOST_NEWTON_STEPS = 40
_LINE_SEARCH_STEPS = 60


class Direction(NamedTuple):
    """A Newton step (dw, db): what the slacks lose, |dw|^2, its damping, and how to take it."""

    margins: Array
    squared_norm: float
    damped: float
    take: Callable[[float], None]


class Space(Protocol):
    """Where w lives: among the features, or as an expansion over rows."""

    def direction(self, alpha: Array, free: Array, s: float) -> Direction:
        """Solve Newton's system. Raises LinAlgError if s is too large for float64."""
        ...


class ProximalNewton:
    """Iterates from `alpha`, given the slacks of the space's current (w, b)."""

    alpha: Array
    _free: Array

    def __init__(
        self,
        space: Space,
        alpha: Array,
        slacks: Array,
        C: Array,
        s: float,
        largest_s: float,
        d: float = 0.0,
    ) -> None:
        self.space, self.C, self.slacks, self._d = space, C, slacks, d
        self.largest_s = min(largest_s, 1 / d) if d else largest_s
        self._recentre(alpha, min(s, self.largest_s))

    def step(self) -> Array | None:
        """One Newton step. Returns the new multipliers if that completes a proximal step."""
        s, free = self.s, self._free
        try:
            move = self.space.direction(self.alpha, free, s)
        except np.linalg.LinAlgError:
            self.largest_s = s / 10
            return self.retry(s / 10)
        decrement = move.squared_norm + move.damped
        decrement += s * float(np.square(move.margins[free]).sum())
        length = _line_search(
            self._anchor, self.slacks, self.C, s, move.margins, move.squared_norm, decrement
        )
        move.take(length)
        self.slacks -= length * move.margins
        self.alpha, self._free, moved = _clip(self._anchor, self.slacks, self.C, s)
        self._newton_steps += 1
        exact = abs(length - 1) < 1e-9 and np.array_equal(free, self._free)
        if self._d:
            moved = float(np.square(self.alpha - self.centre).sum())
        close = decrement <= _INEXACTNESS * moved / s
        if not (exact or close or length == 0):
            # Where an unsolved step ends, the multipliers may be far worse than its centre.
            return self.retry(s / 10) if self._newton_steps >= _MOST_NEWTON_STEPS else None
        growth = 10.0 if self._newton_steps <= 2 else 4 if self._newton_steps <= 8 else 2
        return self._recentre(self.alpha, min(growth * s, self.largest_s))

    def reset(self, slacks: Array) -> None:
        """Go on from freshly computed slacks."""
        self.slacks = slacks
        self._recentre(self.centre, self.s)

    def retry(self, s: float) -> Array:
        """Start the proximal step again with this s."""
        return self._recentre(self.centre, s)

    def _recentre(self, centre: Array, s: float) -> Array:
        self.centre, self.s, self._newton_steps = centre, s, 0
        self._anchor = centre * (1 - s * self._d) if self._d else centre
        self.alpha, self._free, _ = _clip(self._anchor, self.slacks, self.C, s)
        return centre


def solve_definite(matrix: Array, right: Array) -> Array:
    """Cholesky on the lower triangle of a C-ordered matrix, which it overwrites."""
    _, solution, failed = lapack.dposv(matrix.T, right, lower=False, overwrite_a=True)
    if failed or not np.isfinite(solution).all():
        raise np.linalg.LinAlgError("the Newton system is singular to rounding")
    return solution


def damping_for(border: Array, s: float) -> Array:
    """What joins the Hessian's entry for each offset, given the free variables' group columns.

    The function is linear in the offset of a group with no free variable. The line search then
    finds the next kink.
    """
    return np.where(border.any(axis=0), 0.0, s)


def solve_in_rows(
    K: Array, s: float, right: Array, border: Array, imbalance: Array, damping: Array
) -> tuple[Array, Array]:
    """(K + I/s) v + border db = right, with border'v + imbalance = damping db. Overwrites K.

    The free rows' decision values change by -v/s. Use that, and not K times the step, whose
    rounding s would magnify into the multipliers.
    """
    if not len(K):
        return right, imbalance / damping
    K.reshape(-1)[:: len(K) + 1] += 1 / s
    solved = solve_definite(K, np.column_stack([right, border]))
    sums, db = border.T @ solved, imbalance
    if len(damping):
        db = solve_definite(sums[:, 1:] + np.diag(damping), sums[:, 0] + imbalance)
    return solved[:, 0] - solved[:, 1:] @ db, db


@reassociated
def _clip(centre: Array, slacks: Array, C: Array, s: float) -> tuple[Array, Array, float]:
    """alpha, the rows that are not clipped, and |alpha - centre|^2."""
    alpha, free = np.empty(len(C)), np.empty(len(C), np.intp)
    moved, count = 0.0, 0
    for i in range(len(C)):
        alpha[i] = min(max(centre[i] + s * slacks[i], 0.0), C[i])
        moved += (alpha[i] - centre[i]) ** 2
    for i in range(len(C)):
        free[np.uintp(count)] = i
        count += (alpha[i] > 0) & (alpha[i] < C[i])
    return alpha, free[:count], moved


@compiled
def _line_search(
    centre: Array, slacks: Array, C: Array, s: float, dm: Array, dw2: float, decrement: float
) -> float:
    """The root of the slope, which is piecewise linear and rising: Newton inside a bracket."""
    if not 0 < decrement < np.inf:
        return 0.0
    low, high, length, horizon = 0.0, np.inf, 1.0, 0.0
    rows = np.empty((3, len(C)))
    count = 0
    for _ in range(_LINE_SEARCH_STEPS):
        if length > horizon:
            horizon = 1.5 * length if horizon == 0 else np.inf
            count = _movers(centre, slacks, C, s, dm, horizon, rows)
        rise, curvature = _slope_change(rows[0, :count], rows[1], rows[2], s, length)
        slope = rise + length * dw2 - decrement
        if abs(slope) <= 1e-3 * decrement:
            return length
        low, high = (length, high) if slope < 0 else (low, length)
        length -= slope / (curvature + dw2)
        if not low < length < high:
            length = 4 * low if high == np.inf else (low + high) / 2 if low else high / 4
    return low if high < np.inf else 0.0


@compiled
def _movers(
    centre: Array, slacks: Array, C: Array, s: float, dm: Array, horizon: float, rows: Array
) -> int:
    """Pack the unclipped alpha, C and dm of the rows that a step up to `horizon` can move."""
    count = 0
    for i in range(len(C)):
        before = centre[i] + s * slacks[i]
        after, place = before - s * horizon * dm[i], np.uintp(count)
        rows[0, place], rows[1, place], rows[2, place] = before, C[i], dm[i]
        count += ((before >= 0) | (after >= 0)) & ((before <= C[i]) | (after <= C[i]))
    return count


@reassociated
def _slope_change(
    before: Array, C: Array, dm: Array, s: float, length: float
) -> tuple[float, float]:
    rise, curvature = 0.0, 0.0
    for i in range(len(before)):
        start, rate = min(max(before[i], 0.0), C[i]), dm[i]
        # As a clipped difference, so that a short step is not lost to rounding against alpha.
        wanted, room = (before[i] - start) - s * length * rate, C[i] - start
        rise -= min(max(wanted, -start), room) * rate
        curvature += s * rate * rate * ((wanted > -start) & (wanted < room))
    return rise, curvature
