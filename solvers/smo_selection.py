"""SMO's three ways of choosing a pair.

With G = y - K beta, the dual rises when beta_i rises and beta_j falls if G_i > G_j. Such a pair
violates the KKT conditions by G_i - G_j, and at the optimum there is none.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.core.optimality import can_fall, can_rise, violating_pair

from .smo_cache import BATCH, NONE, RowCache

_INDEX_BITS = (1 << 32) - 1


class Rule(IntEnum):
    PLATT_ALL = 0
    PLATT_FREE = 1
    MAX_VIOLATING = 2
    SECOND_ORDER = 3


class State(NamedTuple):
    """The arrays of the samples that the steps may choose from."""

    alpha: Array
    G: Array
    y: Array
    C: Array
    diagonal: Array
    #: Where each sample's search for a partner starts.
    starts: Array
    K: Array
    slot: Array

    @classmethod
    def of(cls, *arrays: Array, cache: RowCache, random: np.random.Generator) -> "State":
        # Copies of the read-only arrays, so that numba sees one type and compiles once.
        alpha, G, y, C, diagonal = arrays
        starts = random.integers(len(y), size=len(y))
        return cls(alpha, G, y.copy(), C.copy(), diagonal.copy(), starts, cache.K, cache.slot)


@inlined
def choose_pair(state: State, rule: int, epsilon: float, b: float, first: int) -> tuple[int, int]:
    """The next pair, or NONE twice. A rule that needs row i and lacks it returns i twice."""
    if rule <= Rule.PLATT_FREE:
        return _platt_pair(state, rule == Rule.PLATT_FREE, epsilon, b, first)
    i, j, violation = _worst_pair(state.alpha, state.G, state.y, state.C)
    if not violation > epsilon:
        return NONE, NONE
    if rule == Rule.MAX_VIOLATING:
        return i, j
    return i, i if state.slot[i] == NONE else _best_gain(state, i)


@inlined
def _platt_pair(
    state: State, only_free: bool, epsilon: float, b: float, first: int
) -> tuple[int, int]:
    """The next violator that has a partner. The scan of the free ones goes round and round."""
    n = len(state.y)
    for position in range(first, first + n if only_free else n):
        i = position - n if position >= n else position
        if _is_violator(state, i, epsilon, b) and (_is_free(state, i) or not only_free):
            j = _platt_partner(state, i, only_free, epsilon)
            if j != NONE:
                return i, j
    return NONE, NONE


@inlined
def _platt_partner(state: State, i: int, only_free: bool, epsilon: float) -> int:
    """The free sample with the largest |E1 - E2|; else any free one; else any at all."""
    n, G, best = len(state.y), state.G, 0
    for j in range(n):
        best = max(best, _ranked(abs(G[i] - G[j]) * _is_free(state, j), j))
    j = _index_of(best)
    if _is_free(state, j) and _can_progress(state, i, j, epsilon):
        return j
    for must_be_free in (True, only_free):
        for position in range(state.starts[i], state.starts[i] + n):
            j = position - n if position >= n else position
            if (_is_free(state, j) or not must_be_free) and _can_progress(state, i, j, epsilon):
                return j
    return NONE


@inlined
def _worst_pair(alpha: Array, G: Array, y: Array, C: Array) -> tuple[int, int, float]:
    """The maximal violating pair, and its violation."""
    top, bottom = violating_pair(alpha, G, y, C)
    i = j = n = len(G)
    for k in range(n):
        i = min(i, k if (G[k] == top) & can_rise(alpha[k], y[k], C[k]) else n)
        j = min(j, k if (G[k] == bottom) & can_fall(alpha[k], y[k], C[k]) else n)
    return i, j, top - bottom


@inlined
def _best_gain(state: State, i: int) -> int:
    """The j for which an unclipped step gains the most, (G_i - G_j)^2 / (2 eta)."""
    G, diagonal, K1, best = state.G, state.diagonal, state.K[state.slot[i]], 0
    least_eta = max(1e-12 * diagonal[i], 1e-200)
    for j in range(len(G)):
        eta = max(diagonal[i] + diagonal[j] - 2 * K1[j], least_eta)
        violation = max(G[i] - G[j], 0.0) * _can_fall(state, j)
        best = max(best, _ranked(violation * violation / eta, j))
    return _index_of(best)


@compiled
def likely_rows(state: State, rule: int, epsilon: float, b: float, first: int) -> Array:
    """A guess at the rows that the coming steps will need, the likeliest first."""
    found, count = np.empty(BATCH, np.intp), 0
    if rule <= Rule.PLATT_FREE:
        for i in range(first, len(state.y)):
            if count < BATCH and _is_violator(state, i, epsilon, b):
                found[count], count = i, count + 1
        return found[:count]
    # The worst violator of each kind in each stretch of the samples: far cheaper than sorting.
    n, stretches = len(state.y), BATCH // 2
    for stretch in range(stretches):
        start, end = stretch * n // stretches, (stretch + 1) * n // stretches
        i, j, violation = _worst_pair(
            state.alpha[start:end], state.G[start:end], state.y[start:end], state.C[start:end]
        )
        if violation > epsilon:
            found[count], found[count + 1], count = start + i, start + j, count + 2
    return found[:count]


@inlined
def _is_violator(state: State, i: int, epsilon: float, b: float) -> bool:
    """Whether m_i is on the wrong side of 1 for its alpha, by more than epsilon / 2."""
    E = b - state.G[i]
    return _can_rise(state, i) if E < -epsilon / 2 else E > epsilon / 2 and _can_fall(state, i)


@inlined
def _can_progress(state: State, i: int, j: int, epsilon: float) -> bool:
    up, down = (i, j) if state.G[i] > state.G[j] else (j, i)
    violation = state.G[up] - state.G[down]
    return violation > epsilon / 2 and _can_rise(state, up) and _can_fall(state, down)


@inlined
def _is_free(state: State, i: int) -> bool:
    return (state.alpha[i] > 0) & (state.alpha[i] < state.C[i])


@inlined
def _can_rise(state: State, i: int) -> bool:
    return can_rise(state.alpha[i], state.y[i], state.C[i])


@inlined
def _can_fall(state: State, i: int) -> bool:
    return can_fall(state.alpha[i], state.y[i], state.C[i])


@inlined
def _ranked(value: float, index: int) -> int:
    """A value's leading bits and its index in one integer, since an integer max vectorises.

    Non-negative floats are ordered as their bits are. Of equal values, the first index wins.
    """
    return (np.float64(value).view(np.int64) | _INDEX_BITS) - index


@inlined
def _index_of(ranked: int) -> int:
    return _INDEX_BITS - (ranked & _INDEX_BITS)
