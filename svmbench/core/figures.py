"""The certificate's arithmetic, once the kernel has been applied. It is compiled, so that a small
problem, or a batch of thousands, is judged in microseconds.
"""

from typing import TypeAlias

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.core.multipliers import breach
from svmbench.core.optimality import rank, unrank, violating_pair

_EPSILON = float(np.finfo(np.float64).eps)

#: |w|^2 of the model; that of the multipliers; the squared distance between the two; how many
#: roundings of sqrt(K_ii) a decision value may be off by; and the doubt in the second.
Norms: TypeAlias = tuple[float, float, float, float, float]
#: The numbers of a `Certificate`, in the order of its fields.
Figures: TypeAlias = tuple[
    float, float, float, float, float, float, float, float, float, int, int, float, float, float
]


@reassociated
def dot(a: Array, b: Array) -> float:
    """Not BLAS: its threads would wake, then spin on the cores that the solver is using."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@reassociated
def norms_of_weights(w: Array, w_dual: Array, alpha: Array, roots: Array) -> Norms:
    """The model is w itself, so its margins carry no rounding from the sum over samples."""
    own, dual, apart = 0.0, 0.0, 0.0
    for k in range(len(w)):
        own += w[k] ** 2
        dual += w_dual[k] ** 2
        apart += (w[k] - w_dual[k]) ** 2
    blur = _EPSILON * dot(alpha, roots)
    return own, dual, apart, np.sqrt(own), blur * (np.sqrt(dual) + blur)


@reassociated
def norms_of_expansion(
    coef: Array, scores: Array, beta: Array, correction: Array, roots: Array, roundings: float
) -> Norms:
    """`scores` is K coef, and `correction` is K (beta - coef)."""
    own, dual, apart, weight = 0.0, 0.0, 0.0, 0.0
    sizes = np.empty(len(coef))
    for i in range(len(coef)):
        own += coef[i] * scores[i]
        dual += beta[i] * (scores[i] + correction[i])
        apart += (beta[i] - coef[i]) * correction[i]
        weight += abs(beta[i]) * roots[i]
        sizes[i] = max(abs(beta[i]), abs(coef[i])) * roots[i]
    spread = rounding_spread(sizes, roundings)
    return own, dual, apart, spread, _EPSILON * spread * weight


@reassociated
def rounding_spread(sizes: Array, entry_roundings: float) -> float:
    """How many roundings of sqrt(K_ii) a decision value may be off by.

    `sizes` is |coef_j| sqrt(K_jj). One rounding a term is counted in full. Those that an entry
    has beyond it are independent from one entry to the next, so they add up as squares.
    """
    return _total(sizes) + 2 * (entry_roundings - 1) * np.sqrt(dot(sizes, sizes))


@compiled
def measure(
    raw: Array, alpha: Array, m: Array, b: float, norms: Norms, rows: tuple[Array, Array, Array]
) -> tuple[Figures, Array, Array]:
    """The figures, the settled multipliers and each point's KKT residual.

    `alpha` is `raw` made feasible, `m` holds the functional margins, and `rows` is y, C and
    sqrt(K_ii).
    """
    y, C, roots = rows
    squared_norm, dual_squared_norm, squared_distance, spread, dual_rounding = norms
    loss, hidden, longest, hard = _hinge(m, C, roots, _EPSILON * spread)
    margin_rounding = _EPSILON * spread * longest
    if hard:
        least = np.inf
        for i in range(len(m)):
            least = min(least, m[i] if C[i] > 0 else np.inf)
        primal = squared_norm / (2 * least**2) if least > 0 else np.inf
        rounding = margin_rounding
    else:
        primal = squared_norm / 2 + loss
        rounding = (hidden + dual_rounding) / primal if primal > 0 else np.inf
    dual = _total(alpha) - dual_squared_norm / 2
    gap = (primal - dual) / primal if 0 < primal < np.inf else np.inf
    norm, distance = np.sqrt(max(squared_norm, 0.0)), np.sqrt(max(squared_distance, 0.0))
    stationarity = distance / norm if distance else 0.0
    mismatch = min(stationarity, distance * longest) if distance else 0.0
    settled, residuals, kkt, kkt_pair, n_sv, n_bounded = _kkt_measures(alpha, m, y, C)
    figures = (
        primal,
        dual,
        max(gap, 0.0),
        kkt,
        kkt_pair,
        breach(raw, y, C),
        stationarity,
        b,
        norm,
        n_sv,
        n_bounded,
        # Weak duality forbids a negative gap, so one is a measure of the rounding.
        max(rounding, -gap),
        margin_rounding,
        mismatch,
    )
    return figures, settled, residuals


@reassociated
def _total(values: Array) -> float:
    """numba's own sum does not vectorise."""
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@reassociated
def _hinge(m: Array, C: Array, roots: Array, blur: float) -> tuple[float, float, float, bool]:
    """The loss; what it would gain with each m_i lower by blur sqrt(K_ii); the largest such root;
    and whether the margin is hard.
    """
    loss, hidden, longest, largest_C = 0.0, 0.0, 0, 0
    for i in range(len(m)):
        doubt = blur * roots[i]
        loss += C[i] * max(0.0, 1 - m[i])
        hidden += C[i] * min(doubt, max(0.0, 1 - m[i] + doubt))
        longest = max(longest, rank(roots[i]) * (C[i] > 0))
        largest_C = max(largest_C, rank(C[i]))
    return loss, hidden, unrank(longest), unrank(largest_C) == np.inf


@compiled
def _kkt_measures(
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
