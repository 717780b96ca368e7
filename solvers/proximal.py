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

from svmbench.arrays import Array, frozen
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
    """Takes one proximal step after another. Each must be begun with `start`."""

    def __init__(self, space: Space, s: float, largest_s: float, d: float = 0.0) -> None:
        self.space, self._d = space, d
        self.largest_s = min(largest_s, 1 / d) if d else largest_s
        self.s = min(s, self.largest_s)

    def start(self, centre: Array, slacks: Array, C: Array) -> None:
        """`slacks` are those of the space's (w, b), and are kept up to date in place."""
        self.centre, self.slacks, self.C, self._newton_steps = centre, slacks, frozen(C), 0
        self._anchor = centre * (1 - self.s * self._d) if self._d else centre
        self.alpha, self._free = clip(self._anchor, slacks, self.C, self.s)

    def step(self) -> Array | None:
        """One Newton step. If that ends the proximal step, the centre for the next."""
        s, free = self.s, self._free
        try:
            move = self.space.direction(self.alpha, free, s)
        except np.linalg.LinAlgError:
            self.s = self.largest_s = s / 10
            return self.centre
        state = self._anchor, self.centre, self.slacks, self.C
        length, self.alpha, self._free, is_solved = advance(state, s, free, *move[:3])
        move.take(length)
        self._newton_steps += 1
        if is_solved:
            self.s = min(growth(self._newton_steps) * s, self.largest_s)
            return self.alpha
        if self._newton_steps < _MOST_NEWTON_STEPS:
            return None
        # Where an unsolved step ends, the multipliers may be far worse than its centre.
        self.s = s / 10
        return self.centre


@compiled
def advance(
    state: tuple[Array, Array, Array, Array],
    s: float,
    free: Array,
    margins: Array,
    squared_norm: float,
    damped: float,
) -> tuple[float, Array, Array, bool]:
    """Move the slacks along a `Direction`. Returns how far, what `clip` gives there, and whether
    the proximal step is solved. The anchor is the centre times 1 - s d.
    """
    (anchor, centre, slacks, C), decrement = state, squared_norm + damped
    for i in free:
        decrement += s * margins[np.uintp(i)] ** 2
    length = _line_search(anchor, slacks, C, s, margins, squared_norm, decrement)
    for i in range(len(C)):
        slacks[i] -= length * margins[i]
    alpha, now_free = clip(anchor, slacks, C, s)
    is_exact = abs(length - 1) < 1e-9 and len(free) == len(now_free)
    for k in range(len(free) if is_exact else 0):
        is_exact &= free[k] == now_free[k]
    is_close = decrement <= _INEXACTNESS * _squared_distance(alpha, centre) / s
    return length, alpha, now_free, is_exact or is_close or length == 0


@compiled
def growth(newton_steps: int) -> float:
    """What s is multiplied by, after a proximal step that took this many."""
    return 10.0 if newton_steps <= 2 else 4.0 if newton_steps <= 8 else 2.0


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


@compiled
def clip(anchor: Array, slacks: Array, C: Array, s: float) -> tuple[Array, Array]:
    """alpha, and the variables that are not clipped."""
    alpha, free, count = np.empty(len(C)), np.empty(len(C), np.intp), 0
    for i in range(len(C)):
        alpha[i] = min(max(anchor[i] + s * slacks[i], 0.0), C[i])
    for i in range(len(C)):
        free[np.uintp(count)] = i
        count += (alpha[i] > 0) & (alpha[i] < C[i])
    return alpha, free[:count]


@reassociated
def _squared_distance(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += (a[i] - b[i]) ** 2
    return total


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
