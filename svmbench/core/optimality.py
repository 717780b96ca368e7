"""The bias rule, the primal objective and the KKT measures, compiled for solvers to share.

G = y - K beta, and m = y (K beta + b) is the functional margin.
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


@reassociated
def objectives(m: Array, doubt: Array, C: Array, squared_norm: float) -> tuple[float, float, float]:
    """P; how much larger it could be with each m_i off by doubt_i; and the largest doubt."""
    loss, hidden, most, largest_C = 0.0, 0.0, 0, 0
    for i in range(len(m)):
        loss += C[i] * max(0.0, 1 - m[i])
        hidden += C[i] * min(doubt[i], max(0.0, 1 - m[i] + doubt[i]))
        most = max(most, rank(doubt[i]) * (C[i] > 0))
        largest_C = max(largest_C, rank(C[i]))
    if unrank(largest_C) < np.inf:
        return squared_norm / 2 + loss, hidden, unrank(most)
    smallest = np.inf
    for i in range(len(m)):
        smallest = min(smallest, m[i] if C[i] > 0 else np.inf)
    return (squared_norm / (2 * smallest**2) if smallest > 0 else np.inf), 0.0, unrank(most)


@compiled
def kkt_measures(
    alpha: Array, m: Array, y: Array, C: Array
) -> tuple[Array, Array, float, float, int, int]:
    """Settled alpha, each point's residual, `kkt`, `kkt_pair`, `n_sv` and `n_bounded`.

    Interior-point multipliers never touch a bound. So alpha_i is settled at one when it is closer
    to it, relative to the largest alpha, than m_i is to 1.
    """
    key = 0
    for i in range(len(m)):
        key = max(key, rank(alpha[i]))
    largest = unrank(key) if key else 1.0
    settled, residuals, G = np.empty(len(m)), np.empty(len(m)), np.empty(len(m))
    kkt, n_sv, n_bounded = 0, 0, 0
    for i in range(len(m)):
        over, under = max(0.0, m[i] - 1), max(0.0, 1 - m[i])
        low, high = alpha[i] / largest, (C[i] - alpha[i]) / largest
        residuals[i] = max(min(low, over), min(high, under))
        value, bound = alpha[i], C[i]
        settled[i] = 0.0 if low <= over else bound if high <= under else value
        G[i] = y[i] * (1 - m[i])
    for i in range(len(m)):
        kkt = max(kkt, rank(residuals[i]))
        n_sv += settled[i] > 0
        n_bounded += (settled[i] > 0) & (settled[i] == C[i])
    top, bottom = violating_pair(settled, G, y, C)
    return settled, residuals, unrank(kkt), max(0.0, top - bottom), n_sv, n_bounded
