"""How far multipliers are from the dual's constraints, and a feasible point near them."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.reductions import from_sort_key, sort_key
from svmbench.core.optimality import sign_of

# A group's sum within this share of sum(alpha) is right but for rounding.
_BALANCE = 1e-14


def make_feasible(alpha: Array, y: Array, C: Array, sums: Array) -> Array:
    """Project onto 0 <= alpha <= C and each group's sum; alpha itself if it is there already.

    What a sum lacks is spread in proportion to each multiplier's distance from its bounds, so
    those at a bound stay there and the support does not grow. If that is not room enough, the
    heavier sign is scaled down; failing that too, the other one grows.
    """
    if breach(alpha, y, C, sums)[1]:
        return alpha
    alpha = np.minimum(np.maximum(alpha, 0), C)
    for group, total in enumerate(sums):
        members = slice(None) if len(sums) == 1 else y == 1 - 2 * group
        alpha[members] = _balanced(alpha[members], y[members], C[members], total)
    return alpha


def _balanced(alpha: Array, y: Array, C: Array, total: float) -> Array:
    excess = float((alpha * y).sum()) - total
    if excess == 0:
        return alpha
    room = np.minimum(alpha, C - alpha)
    if room.sum() < abs(excess):
        room = np.where(y * excess > 0, alpha, 0.0)
    if room.sum() < abs(excess):
        room = np.where(y * excess > 0, alpha, np.minimum(C - alpha, abs(excess)))
    if not room.any():  # All are at their bounds, and the rest is rounding.
        return alpha
    return np.minimum(np.maximum(alpha - y * room * (excess / room.sum()), 0), C)


@compiled
def breach(alpha: Array, y: Array, C: Array, sums: Array) -> tuple[float, bool]:
    """The worst breach of the box or of a sum, over the largest alpha; and whether it is none."""
    outside, total, largest = _box(alpha, C)
    excess = 0.0
    for group in range(len(sums)):
        excess = max(excess, abs(_signed_sum(alpha, y, sign_of(group, len(sums))) - sums[group]))
    is_feasible = outside == 0 and excess <= _BALANCE * total
    return max(outside, excess) / (largest if largest > 0 else 1.0), is_feasible


@reassociated
def _box(alpha: Array, C: Array) -> tuple[float, float, float]:
    outside, total, largest = 0, 0.0, 0
    for i in range(len(alpha)):
        outside = max(outside, sort_key(max(-alpha[i], alpha[i] - C[i])))
        largest = max(largest, sort_key(alpha[i]))
        total += alpha[i]
    return from_sort_key(outside), total, from_sort_key(largest)


@reassociated
def _signed_sum(alpha: Array, y: Array, sign: float) -> float:
    total = 0.0
    for i in range(len(alpha)):
        total += alpha[i] * y[i] * (y[i] * sign >= 0)
    return total
