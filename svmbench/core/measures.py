"""The certificate's arithmetic, once the kernel has been applied. It is compiled, so that a small
problem, or a batch of thousands, is judged in microseconds.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.reductions import from_sort_key, sort_key
from svmbench.core.feasibility import breach
from svmbench.core.norms import EPSILON, Norms
from svmbench.core.optimality import Dual, find_ends

#: An optimum counts as zero below this share of the problem's own scale.
ZERO = 1e-13


class Point(NamedTuple):
    """An answer. `alpha` is `raw` made feasible; `scores` and `roots` have an entry a row."""

    raw: Array
    alpha: Array
    scores: Array
    offsets: Array
    #: sqrt(K_ii)
    roots: Array


class Figures(NamedTuple):
    """The numbers of a `Certificate`, which has fields of the same names."""

    objective: float
    dual_objective: float
    gap: float
    kkt: float
    kkt_pair: float
    kkt_feasibility: float
    kkt_stationarity: float
    b: float
    rho: float
    norm: float
    n_sv: int
    n_bounded: int
    gap_rounding: float
    margin_rounding: float
    mismatch: float
    from_zero: float


class _Sums(NamedTuple):
    loss: float
    #: What the loss would gain, were each slack higher by its rounding.
    hidden: float
    #: D without its term in K, and the size of what that sums.
    linear: float
    linear_size: float
    #: Of the variables that take part: the largest sqrt(K_ii), slack and bound.
    longest: float
    worst: float
    bound: float


@compiled
def measure(dual: Dual, point: Point, norms: Norms, out: Array) -> Figures:
    """`out` gets three rows: the settled multipliers, the margins and the KKT residuals."""
    (y, r, C, _, sums), (raw, alpha, scores, offsets, roots) = dual, point
    n, margins, slacks = len(scores), out[1], np.empty(len(y))
    plus, minus = (offsets[0], offsets[-1]) if len(sums) else (0.0, 0.0)
    for first in range(0, len(y), n):
        for i in range(n):
            j = np.uintp(first + i)
            signed = y[j] * (scores[i] + (plus if y[j] > 0 else minus))
            margins[j], slacks[j] = (1 - r[j]) + signed, r[j] - signed
    total = _sum_up(dual, alpha, slacks, roots, EPSILON * norms.spread)
    lower = total.linear - norms.dual / 2
    margin_rounding = EPSILON * norms.spread * total.longest
    # All of P but the norm. Only a nu machine can make it negative.
    rest = total.loss
    for group in range(len(sums)):
        rest += sums[group] * offsets[group]
    if total.bound == np.inf:
        least = 1 - total.worst
        upper = norms.model / (2 * least**2) if least > 0 else np.inf
        size, rounding = max(upper, abs(lower)), margin_rounding
    else:
        upper = norms.model / 2 + rest
        size = max(abs(upper), abs(lower))
        rounding = (total.hidden + norms.dual_rounding + EPSILON * total.linear_size) / size
    # Only an indefinite K makes a squared distance negative, and that must not hide a gap.
    gap = (upper - lower - min(norms.apart, 0.0)) / size if 0 < size < np.inf else np.inf
    norm, distance = np.sqrt(max(norms.model, 0.0)), np.sqrt(abs(norms.apart))
    stationarity = distance / norm if distance else 0.0
    kkt, kkt_pair, n_sv, n_bounded = _kkt_measures(dual, alpha, slacks, n, out[0], out[2])
    # One offset is a bias if its group's sum is zero, and otherwise minus rho.
    is_lone_rho = len(sums) == 1 and sums[0] != 0
    b, rho = (0.0, -plus) if is_lone_rho else ((plus + minus) / 2, (minus - plus) / 2)
    # Weak duality forbids a negative gap, so one is a measure of the rounding.
    gap_rounding = max(rounding, -gap) if size else np.inf
    mismatch = min(stationarity, distance * total.longest) if distance else 0.0
    from_zero = np.inf
    if _constant_is_free(dual):
        away = max(abs(lower), abs(norms.model) / 2)
        from_zero = np.sqrt(away / (ZERO * _own_scale(dual, alpha, roots))) if away else 0.0
        # If that is negative, a small multiple of this model has a negative P. A positive D
        # shows an indefinite K, and is no nearer to zero.
        from_zero = np.inf if (rest < 0 or lower > 0) and from_zero > 1 else from_zero
    return Figures(
        objective=upper,
        dual_objective=lower,
        gap=max(gap, 0.0),
        kkt=kkt,
        kkt_pair=kkt_pair,
        kkt_feasibility=breach(raw, y, C, sums)[0],
        kkt_stationarity=stationarity,
        b=b,
        rho=rho,
        norm=norm,
        n_sv=n_sv,
        n_bounded=n_bounded,
        gap_rounding=gap_rounding,
        margin_rounding=margin_rounding,
        mismatch=mismatch,
        from_zero=from_zero,
    )


@reassociated
def _sum_up(dual: Dual, alpha: Array, slacks: Array, roots: Array, blur: float) -> _Sums:
    _, r, C, d, _ = dual
    loss, hidden, linear, linear_size = 0.0, 0.0, 0.0, 0.0
    lowest = sort_key(-np.inf)
    longest, worst, bound = 0, lowest, 0
    for first in range(0, len(C), len(roots)):
        for i in range(len(roots)):
            j, doubt = np.uintp(first + i), blur * roots[i]
            slack, doubted = max(0.0, slacks[j]), max(0.0, slacks[j] + doubt)
            loss += slack * (slack / (2 * d[j]) if d[j] > 0 else C[j])
            hidden += min(doubt, doubted) * (doubted / d[j] if d[j] > 0 else C[j])
            linear += alpha[j] * (r[j] - d[j] * alpha[j] / 2)
            linear_size += alpha[j] * abs(r[j])
            longest = max(longest, sort_key(roots[i]) * (C[j] > 0))
            worst = max(worst, sort_key(slacks[j]) if C[j] > 0 else lowest)
            bound = max(bound, sort_key(C[j]) * (d[j] == 0))
    largest = from_sort_key(longest), from_sort_key(worst), from_sort_key(bound)
    return _Sums(loss, hidden, linear, linear_size, largest[0], largest[1], largest[2])


@compiled
def _kkt_measures(
    dual: Dual, alpha: Array, slacks: Array, n: int, settled: Array, residuals: Array
) -> tuple[float, float, int, int]:
    """`kkt`, `kkt_pair`, `n_sv` and `n_bounded`.

    Interior-point multipliers never touch a bound. So alpha_j is settled at one when it is closer
    to it, relative to the largest alpha, than its gradient is to 0.
    """
    (y, _, C, d, sums), key = dual, 0
    for j in range(len(y)):
        key = max(key, sort_key(alpha[j]))
    largest, G = from_sort_key(key) if key else 1.0, np.empty(len(y))
    for j in range(len(y)):
        value, bound, pull = alpha[j], C[j], slacks[j] - d[j] * alpha[j]
        over, under = max(0.0, -pull), max(0.0, pull)
        low, high = value / largest, (bound - value) / largest
        residuals[j] = max(min(low, over), min(high, under))
        settled[j] = 0.0 if low <= over else bound if high <= under else value
        G[j] = y[j] * pull
    kkt, n_sv, n_bounded = 0, 0, 0
    for j in range(len(y)):
        kkt = max(kkt, sort_key(residuals[j]))
    for i in range(n):
        net = abs(settled[i] - (settled[np.uintp(n + i)] if len(y) > n else 0.0))
        n_sv += net > 0
        n_bounded += (net > 0) & (net == C[i])
    violation = find_ends(settled, G, y, C, len(sums)).violation
    return from_sort_key(kkt), max(0.0, violation), n_sv, n_bounded


@compiled
def _constant_is_free(dual: Dual) -> bool:
    """Whether some constant model has P = 0, so that the optimum may be zero."""
    y, r, C, _, sums = dual
    plus, minus = -np.inf, -np.inf
    for j in range(len(y)):
        plus = max(plus, r[j] if C[j] > 0 and y[j] > 0 else -np.inf)
        minus = max(minus, r[j] if C[j] > 0 and y[j] < 0 else -np.inf)
        if plus + minus > 0:
            return False
    return len(sums) > 0 or max(plus, minus) <= 0


@compiled
def _own_scale(dual: Dual, alpha: Array, roots: Array) -> float:
    """How large the terms of D would be, did nothing cancel."""
    _, r, C, d, _ = dual
    length, linear, shortest = 0.0, 0.0, np.inf
    for root in roots:
        shortest = min(shortest, root if root > 0 else np.inf)
    for j in range(len(alpha)):
        # Samples at the origin may take up all of alpha, and would leave no scale.
        length += alpha[j] * max(roots[j % len(roots)], shortest if shortest < np.inf else 0.0)
        linear += abs(r[j]) * (abs(r[j]) / d[j] if d[j] > 0 else C[j])
    return length**2 + linear
