"""The bias rule and the worst violating pair, compiled for solvers to share.

G = y - K beta.
"""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined, reassociated

# Sums of bounds are equal but for rounding within this share a term, and at most the second.
_TIE, _WIDEST_TIE = 2.2e-16, 1e-11
_MAGNITUDE = 2**63 - 1


@inlined
def rank(value: float) -> int:
    """An integer that sorts like the float. LLVM vectorises a running maximum of integers only."""
    bits = np.float64(value).view(np.int64)
    return int(bits ^ ((bits >> 63) & _MAGNITUDE))


@inlined
def unrank(key: int) -> float:
    return float(np.int64(key ^ ((key >> 63) & _MAGNITUDE)).view(np.float64))


@inlined
def can_rise(alpha: float, y: float, C: float) -> bool:
    """Whether beta = alpha y has room above it. No branches, so that loops over it vectorise."""
    return ((y > 0) & (alpha < C)) | ((y < 0) & (alpha > 0))


@inlined
def can_fall(alpha: float, y: float, C: float) -> bool:
    return can_rise(alpha, -y, C)


@compiled
def violating_pair(alpha: Array, G: Array, y: Array, C: Array) -> tuple[float, float]:
    """The largest G whose beta can rise, and the smallest whose beta can fall.

    alpha is optimal exactly when the first is not above the second.
    """
    lowest, highest = rank(-np.inf), rank(np.inf)
    top, bottom = lowest, highest
    for i in range(len(alpha)):
        key = rank(G[i])
        top = max(top, key if can_rise(alpha[i], y[i], C[i]) else lowest)
        bottom = min(bottom, key if can_fall(alpha[i], y[i], C[i]) else highest)
    return unrank(top), unrank(bottom)


@compiled
def best_bias(G: Array, y: Array, C: Array) -> float:
    """The middle of the b that minimise P. It needs no free support vector.

    P's slope in b is the sum of C_i over G_i < b, less the sum of C_i over the positives; so b is
    a weighted quantile of G, found here by quickselect.
    """
    values, weights = np.empty(len(G)), np.empty(len(G))
    count = 0
    for i in range(len(G)):
        values[count], weights[count] = G[i], C[i]
        count += C[i] > 0
    for i in range(len(G)):
        if not np.isfinite(G[i]):
            return np.nan
    wanted, _ = _weigh(-y, C, 0.0)
    if wanted == np.inf:
        top, bottom = violating_pair(np.zeros(len(G)), G, y, C)
        return (top + bottom) / 2
    slack, above, pivot = min(_TIE * count, _WIDEST_TIE) * wanted, np.inf, 0.0
    while count:
        a, b, c = values[count // 4], values[count // 2], values[3 * count // 4]
        pivot = max(min(a, b), min(max(a, b), c))
        less, equal = _weigh(values[:count], weights, pivot)
        if less > 0 and less >= wanted - slack:
            side, above = -1.0, pivot
        elif less + equal < wanted - slack:
            side, wanted = 1.0, wanted - less - equal
        elif less + equal > wanted + slack:
            return pivot
        else:  # P is flat from here to the next value.
            for i in range(count):
                above = min(above, values[i] if values[i] > pivot else np.inf)
            return (pivot + above) / 2 if above < np.inf else pivot
        kept = 0
        for i in range(count):
            value = values[i]
            values[kept], weights[kept] = value, weights[i]
            kept += side * (value - pivot) > 0
        count = kept
    return pivot


@reassociated
def _weigh(values: Array, weights: Array, pivot: float) -> tuple[float, float]:
    """The weight of the values below the pivot, and of those equal to it."""
    less, equal = 0.0, 0.0
    for i in range(len(values)):
        weight = weights[i]
        less += weight if values[i] < pivot else 0.0
        equal += weight if values[i] == pivot else 0.0
    return less, equal
