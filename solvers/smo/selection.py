"""SMO's three ways of choosing a pair.

The dual rises when y_i alpha_i rises and y_j alpha_j falls if G_i > G_j. Such a pair violates the
KKT conditions by G_i - G_j, and at the optimum no group holds one. Where there is no group, a
multiplier moves alone, as the pair (i, i).
"""

from enum import IntEnum
from typing import Any

import numpy as np

from svmbench.compute.jit import inlined
from svmbench.compute.reductions import sort_key
from svmbench.core.optimality import can_fall, can_rise, sign_of, violating_pair

from .cache import NONE
from .state import State, group_of, row_of

_LOWEST = -(1 << 63)


class Rule(IntEnum):
    PLATT_ALL = 0
    PLATT_FREE = 1
    MAX_VIOLATING = 2
    SECOND_ORDER = 3


@inlined
def is_platt(rule: int) -> bool:
    return rule <= Rule.PLATT_FREE


@inlined
def choose_pair(state: State, rule: int, epsilon: float, last: int) -> tuple[int, int]:
    """The pair after one that began with `last`, or NONE twice.

    The second-order rule gives only i, since its `best_partner` needs row i.
    """
    if is_platt(rule):
        return _platt_pair(state, rule == Rule.PLATT_FREE, epsilon, last + 1)
    if not state.groups:
        i = _worst_alone(state, rule == Rule.SECOND_ORDER, epsilon)
        return i, i
    i, j, worst = NONE, NONE, epsilon
    for group in range(state.groups):
        sign = sign_of(group, state.groups)
        up, down = _worst_pair(state, sign)
        violation = state.G[up] - state.G[down]
        if violation > worst and _can_rise(state, up, sign) and _can_fall(state, down, sign):
            i, j, worst = up, down, violation
    return i, j if rule == Rule.MAX_VIOLATING else NONE


@inlined
def best_partner(state: State, i: int) -> int:
    """The j for which an unclipped step gains the most, (G_i - G_j)^2 / (2 eta)."""
    G, diagonal, K1 = state.G, state.diagonal, state.K[state.slot[row_of(state, i)]]
    least_eta, sign = max(1e-12 * diagonal[i], 1e-200), _sign_of_group(state, i)
    mask, best = _index_mask(len(G)), 0
    for first in range(0, len(G), len(K1)):
        for k in range(len(K1)):
            j: Any = np.uintp(first + k)
            eta = max(diagonal[i] + diagonal[j] - 2 * K1[k], least_eta)
            violation = max(G[i] - G[j], 0.0) * _can_fall(state, j, sign)
            best = max(best, _ranked(violation * violation / eta, first + k, mask))
    return ~best & mask


@inlined
def _worst_pair(state: State, sign: float) -> tuple[int, int]:
    """In a group, the largest G whose y alpha can rise, and the smallest whose y alpha can fall."""
    G = state.G
    mask, top, bottom = _index_mask(len(G)), _LOWEST, _LOWEST
    for k in range(len(G)):
        value = G[k]
        top = max(top, _ranked(value if _can_rise(state, k, sign) else -np.inf, k, mask))
        bottom = max(bottom, _ranked(-value if _can_fall(state, k, sign) else -np.inf, k, mask))
    return ~top & mask, ~bottom & mask


@inlined
def _worst_alone(state: State, by_gain: bool, epsilon: float) -> int:
    """The violator with the largest |G|, or with the largest gain G^2 / (2 K_ii)."""
    G = state.G
    mask, best = _index_mask(len(G)), 0
    for k in range(len(G)):
        merit = G[k] * G[k] / (max(state.diagonal[k], 1e-100) if by_gain else 1.0)
        best = max(best, _ranked(merit * _is_violator(state, k, epsilon, 0.0), k, mask))
    return ~best & mask if _is_violator(state, ~best & mask, epsilon, 0.0) else NONE


@inlined
def _platt_pair(state: State, only_free: bool, epsilon: float, first: int) -> tuple[int, int]:
    """The next violator that has a partner. The scan of the free ones goes round and round."""
    n, G, top, bottom = len(state.y), state.G, state.top, state.bottom
    top[0], top[1], bottom[0], bottom[1] = np.inf, np.inf, -np.inf, -np.inf
    for position in range(first, first + n if only_free else n):
        i = position - n if position >= n else position
        group = group_of(state, i)
        b = state.b[group]
        if _is_violator(state, i, epsilon, b) and (_is_free(state, i) or not only_free):
            if not state.groups:
                return i, i
            reach = G[i] - bottom[group] if G[i] > b else top[group] - G[i]
            j = _platt_partner(state, i, only_free, epsilon) if reach > epsilon / 2 else NONE
            if j != NONE:
                return i, j
            if top[group] == np.inf:
                # A poor b makes many false violators. The extremes of G expose them at a glance.
                sign = _sign_of_group(state, i)
                top[group], bottom[group] = violating_pair(state.alpha, G, state.y, state.C, sign)
    return NONE, NONE


@inlined
def _platt_partner(state: State, i: int, only_free: bool, epsilon: float) -> int:
    """The free multiplier with the largest |E1 - E2|; else any free one; else any at all."""
    n, G, sign = len(state.y), state.G, _sign_of_group(state, i)
    mask, best = _index_mask(n), 0
    for j in range(n):
        is_eligible = _is_free(state, j) & (state.y[j] != -sign)
        best = max(best, _ranked(abs(G[i] - G[j]) * is_eligible, j, mask))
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
    return abs(E) > epsilon / 2 and can_rise(state.alpha[i], -E * state.y[i], state.C[i])


@inlined
def _can_progress(state: State, i: int, j: int, epsilon: float) -> bool:
    up, down = (i, j) if state.G[i] > state.G[j] else (j, i)
    violation, sign = state.G[up] - state.G[down], _sign_of_group(state, i)
    return violation > epsilon / 2 and _can_rise(state, up, sign) and _can_fall(state, down, sign)


@inlined
def _sign_of_group(state: State, i: int) -> float:
    """The `sign` that picks the multipliers with which i may pair."""
    return state.y[i] if state.groups == 2 else 0.0


@inlined
def _is_free(state: State, i: int) -> bool:
    return (state.alpha[i] > 0) & (state.alpha[i] < state.C[i])


@inlined
def _can_rise(state: State, i: int, sign: float) -> bool:
    return can_rise(state.alpha[i], state.y[i], state.C[i]) & (state.y[i] != -sign)


@inlined
def _can_fall(state: State, i: int, sign: float) -> bool:
    return can_fall(state.alpha[i], state.y[i], state.C[i]) & (state.y[i] != -sign)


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
