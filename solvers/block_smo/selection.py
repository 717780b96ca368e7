"""Which multipliers to work on next, and which to set aside."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.core.optimality import Ends, can_fall, can_rise, centred, sign_of

from .inner import Block

_GROWTH = 3
_PIECE = 64


def growing_samples(y: Array, smallest: int) -> list[Array]:
    """All rows, a third of them, a ninth and so on; the search takes the smallest first.

    A sample's model shows which of the next rows matter, so most never enter an update.
    """
    samples, share = [np.arange(len(y))], 1 / _GROWTH
    if share * len(y) >= smallest:
        # Multiples of the golden ratio spread over each class evenly, whatever the rows' order.
        keys = (np.where(y > 0, np.cumsum(y > 0), np.cumsum(y < 0)) - 1) * (5**0.5 - 1) / 2
        keys -= np.floor(keys)
        while share * len(y) >= smallest:
            samples.append((keys < share).nonzero()[0])
            share /= _GROWTH
    return samples


@compiled
def fill_up(alpha: Array, y: Array, C: Array, sums: Array, order: Array) -> None:
    """Raise multipliers to their bounds, in this order, until each group has its sum."""
    for group in range(len(sums)):
        sign, lacking = sign_of(group, len(sums)), abs(sums[group])
        for j in range(len(y)):
            lacking -= alpha[j] * (y[j] * sign >= 0)
        for j in order:
            if lacking > 0 and y[j] * sign >= 0:
                new = min(C[j], alpha[j] + lacking)
                alpha[j], lacking = new, lacking - (new - alpha[j]) if new == C[j] else 0.0


@compiled
def working_set(state: Block, ends: Ends, previous: Array, size: int, share: float) -> Array:
    """The newest free members of `previous`, up to a share, then violators from both ends of G.

    Rows are dealt into buckets and each bucket gives its best for either end. That takes one
    vectorised pass where sorting would take many, and still includes the worst pair.
    """
    (alpha, G, y, C, _), n = state, len(state.y)
    chosen, taken = np.empty(size, np.intp), np.zeros(n, np.bool_)
    kept = 0
    for i in previous:
        if kept < min(size * share, size - 2) and 0 < alpha[i] < C[i]:
            kept += 1
            chosen[size - kept], taken[i] = i, True
    buckets = (size - kept) // 2
    tops, bottoms = np.full(buckets, -np.inf), np.full(buckets, np.inf)
    top_starts, bottom_starts = np.zeros(buckets, np.intp), np.zeros(buckets, np.intp)
    for start in range(0, n, buckets):
        for k in range(min(buckets, n - start)):
            i = np.uintp(start + k)
            g = centred(G[i], y[i], ends)
            higher = can_rise(alpha[i], y[i], C[i]) & (g > tops[k]) & ~taken[i]
            lower = can_fall(alpha[i], y[i], C[i]) & (g < bottoms[k]) & ~taken[i]
            tops[k] = g if higher else tops[k]
            top_starts[k] = start if higher else top_starts[k]
            bottoms[k] = g if lower else bottoms[k]
            bottom_starts[k] = start if lower else bottom_starts[k]
    count = 0
    for k in range(buckets):
        if tops[k] > -np.inf:
            chosen[count] = top_starts[k] + k
            count += 1
        if bottoms[k] < np.inf and (bottom_starts[k] != top_starts[k] or tops[k] == -np.inf):
            chosen[count] = bottom_starts[k] + k
            count += 1
    for k in range(kept):
        chosen[count + k] = chosen[size - kept + k]
    return chosen[: count + kept]


@compiled
def clearances(alpha: Array, G: Array, y: Array, C: Array, ends: Ends) -> Array:
    """How far each G may move before its multiplier is part of a violating pair."""
    room = np.empty(len(alpha))
    for i in range(len(alpha)):
        g = centred(G[i], y[i], ends)
        above = -g if can_rise(alpha[i], y[i], C[i]) else np.inf
        below = g if can_fall(alpha[i], y[i], C[i]) else np.inf
        nearer = min(above, below)
        reach = ends.reach_plus if y[i] > 0 else ends.reach_minus
        room[i] = nearer - reach if nearer < np.inf else np.inf
    return room


@reassociated
def worst_stretch(state: Block, ends: Ends, length: int) -> int:
    """Where the `length` consecutive rows start whose squared violations sum highest."""
    (alpha, G, y, C, groups), n, total, free = state, len(state.y), 0.0, 0
    for i in range(n):
        is_free = (alpha[i] > 0) & (alpha[i] < C[i])
        total, free = total + centred(G[i], y[i], ends) * is_free, free + is_free
    b, pieces = total / max(free, 1) * (groups == 1), -(-n // _PIECE)
    running, span, best, start = np.zeros(pieces + 1), length // _PIECE, -1.0, 0
    for piece in range(pieces):
        total = 0.0
        for i in range(np.uintp(piece * _PIECE), np.uintp(min((piece + 1) * _PIECE, n))):
            g = centred(G[i], y[i], ends) - b
            total += g * g * can_rise(alpha[i], y[i] if g > 0 else -y[i], C[i])
        running[piece + 1] = running[piece] + total
        first = max(0, piece + 1 - span)
        if running[piece + 1] - running[first] > best:
            best, start = running[piece + 1] - running[first], first * _PIECE
    return min(start, n - length)
