"""SMO's three ways of choosing a pair.

With G = y - K beta, the dual rises when beta_i rises and beta_j falls if G_i > G_j. Such a pair
violates the KKT conditions by G_i - G_j, and at the optimum there is none.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import inlined
from svmbench.compute.reductions import sort_key
from svmbench.core.optimality import can_fall, can_rise, violating_pair

from .smo_cache import NONE, RowCache

_LOWEST = -(1 << 63)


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
def is_platt(rule: int) -> bool:
    return rule <= Rule.PLATT_FREE


@inlined
def choose_pair(state: State, rule: int, epsilon: float, b: float, last: int) -> tuple[int, int]:
    """The pair after one that began with `last`, or NONE twice.

    The second-order rule gives only i, since its `best_partner` needs row i.
    """
    if is_platt(rule):
        return _platt_pair(state, rule == Rule.PLATT_FREE, epsilon, b, last + 1)
    i, j = _worst_pair(state)
    if not (state.G[i] - state.G[j] > epsilon and _can_rise(state, i) and _can_fall(state, j)):
        return NONE, NONE
    return i, j if rule == Rule.MAX_VIOLATING else NONE


@inlined
def best_partner(state: State, i: int) -> int:
    """The j for which an unclipped step gains the most, (G_i - G_j)^2 / (2 eta)."""
    G, diagonal, K1 = state.G, state.diagonal, state.K[state.slot[i]]
    least_eta = max(1e-12 * diagonal[i], 1e-200)
    mask, best = _index_mask(len(G)), 0
    for j in range(len(G)):
        eta = max(diagonal[i] + diagonal[j] - 2 * K1[j], least_eta)
        violation = max(G[i] - G[j], 0.0) * _can_fall(state, j)
        best = max(best, _ranked(violation * violation / eta, j, mask))
    return ~best & mask


@inlined
def _worst_pair(state: State) -> tuple[int, int]:
    """The largest G whose beta can rise, and the smallest whose beta can fall."""
    G = state.G
    mask, top, bottom = _index_mask(len(G)), _LOWEST, _LOWEST
    for k in range(len(G)):
        value = G[k]
        top = max(top, _ranked(value if _can_rise(state, k) else -np.inf, k, mask))
        bottom = max(bottom, _ranked(-value if _can_fall(state, k) else -np.inf, k, mask))
    return ~top & mask, ~bottom & mask


@inlined
def _platt_pair(
    state: State, only_free: bool, epsilon: float, b: float, first: int
) -> tuple[int, int]:
    """The next violator that has a partner. The scan of the free ones goes round and round."""
    n = len(state.y)
    top, bottom = np.inf, -np.inf
    for position in range(first, first + n if only_free else n):
        i = position - n if position >= n else position
        if _is_violator(state, i, epsilon, b) and (_is_free(state, i) or not only_free):
            reach = state.G[i] - bottom if state.G[i] > b else top - state.G[i]
            j = _platt_partner(state, i, only_free, epsilon) if reach > epsilon / 2 else NONE
            if j != NONE:
                return i, j
            if top == np.inf:
                # A poor b makes many false violators. The extremes of G expose them at a glance.
                top, bottom = violating_pair(state.alpha, state.G, state.y, state.C, 0.0)
    return NONE, NONE


@inlined
def _platt_partner(state: State, i: int, only_free: bool, epsilon: float) -> int:
    """The free sample with the largest |E1 - E2|; else any free one; else any at all."""
    n, G = len(state.y), state.G
    mask, best = _index_mask(n), 0
    for j in range(n):
        best = max(best, _ranked(abs(G[i] - G[j]) * _is_free(state, j), j, mask))
    j = ~best & mask
    if _is_free(state, j) and _can_progress(state, i, j, epsilon):
        return j
    for must_be_free in (True, only_free):
        for position in range(state.starts[i], state.starts[i] + n):
            j = position - n if position >= n else position
            if (_is_free(state, j) or not must_be_free) and _can_progress(state, i, j, epsilon):
                return j
    return NONE


@inlined
def _is_violator(state: State, i: int, epsilon: float, b: float) -> bool:
    """Whether m_i is on the wrong side of 1 for its alpha, by more than epsilon / 2."""
    E = b - state.G[i]
    return abs(E) > epsilon / 2 and (_can_rise(state, i) if E < 0 else _can_fall(state, i))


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
def _ranked(value: float, index: int, mask: int) -> int:
    """An integer that is ordered like `value` and holds ~index in its last bits.

    A loop that keeps the largest integer vectorises, where one that finds an arg-max does not.
    """
    return (sort_key(value) | mask) - index


@inlined
def _index_mask(n: int) -> int:
    mask = 1
    while mask < n:
        mask = 2 * mask + 1
    return mask
