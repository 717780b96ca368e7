"""The bias rule, the primal objective and the KKT measures, compiled for solvers to share.

G = y - K beta, and m = y (K beta + b) is the functional margin.
"""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined, reassociated

# Sums of bounds that differ by less than this share are equal but for rounding.
_TIE = 1e-11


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
    top, bottom = -np.inf, np.inf
    for i in range(len(alpha)):
        top = max(top, G[i] if can_rise(alpha[i], y[i], C[i]) else -np.inf)
        bottom = min(bottom, G[i] if can_fall(alpha[i], y[i], C[i]) else np.inf)
    return top, bottom


@compiled
def best_bias(G: Array, y: Array, C: Array) -> float:
    """The middle of the b that minimise P. It needs no free support vector.

    P's slope in b is the sum of C_i over G_i < b, less the sum of C_i over the positives; so b is
    a weighted quantile of G, found here by quickselect.
    """
    values, weights = np.empty(len(G)), np.empty(len(G))
    count, wanted = 0, 0.0
    for i in range(len(G)):
        values[count], weights[count] = G[i], C[i]
        count += C[i] > 0
        wanted += C[i] if y[i] > 0 else 0.0
        if not np.isfinite(G[i]):
            return np.nan
    if wanted == np.inf:
        top, bottom = violating_pair(np.zeros(len(G)), G, y, C)
        return (top + bottom) / 2
    slack, above, pivot = _TIE * wanted, np.inf, 0.0
    while count:
        a, b, c = values[count // 4], values[count // 2], values[3 * count // 4]
        pivot = max(min(a, b), min(max(a, b), c))
        less, equal = 0.0, 0.0
        for i in range(count):
            less += weights[i] if values[i] < pivot else 0.0
            equal += weights[i] if values[i] == pivot else 0.0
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
def objectives(m: Array, doubt: Array, C: Array, squared_norm: float) -> tuple[float, float, float]:
    """P; how much larger it could be with each m_i off by doubt_i; and the largest doubt."""
    loss, hidden, smallest, most, hard = 0.0, 0.0, np.inf, 0.0, False
    for i in range(len(m)):
        hinge = max(0.0, 1 - m[i])
        loss += C[i] * hinge
        hidden += C[i] * min(doubt[i], max(0.0, 1 - m[i] + doubt[i]))
        smallest = min(smallest, m[i] if C[i] > 0 else np.inf)
        most = max(most, doubt[i] if C[i] > 0 else 0.0)
        hard |= C[i] == np.inf
    if hard:
        return (squared_norm / (2 * smallest**2) if smallest > 0 else np.inf), 0.0, most
    return squared_norm / 2 + loss, hidden, most


@compiled
def kkt_measures(
    alpha: Array, m: Array, y: Array, C: Array
) -> tuple[Array, Array, float, float, int, int]:
    """Settled alpha, each point's residual, `kkt`, `kkt_pair`, `n_sv` and `n_bounded`.

    Interior-point multipliers never touch a bound. So alpha_i is settled at one when it is closer
    to it, relative to the largest alpha, than m_i is to 1.
    """
    largest = 0.0
    for value in alpha:
        largest = max(largest, value)
    largest = largest if largest > 0 else 1.0
    settled, residuals, G = np.empty(len(m)), np.empty(len(m)), np.empty(len(m))
    kkt, n_sv, n_bounded = 0.0, 0, 0
    for i in range(len(m)):
        over, under = max(0.0, m[i] - 1), max(0.0, 1 - m[i])
        low, high = alpha[i] / largest, (C[i] - alpha[i]) / largest
        residuals[i] = max(min(low, over), min(high, under))
        settled[i] = 0.0 if low <= over else C[i] if high <= under else alpha[i]
        G[i] = y[i] * (1 - m[i])
    for i in range(len(m)):
        kkt = max(kkt, residuals[i])
        n_sv += settled[i] > 0
        n_bounded += (settled[i] > 0) & (settled[i] == C[i])
    top, bottom = violating_pair(settled, G, y, C)
    return settled, residuals, kkt, max(0.0, top - bottom), n_sv, n_bounded
