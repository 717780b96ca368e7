"""The offsets that minimise P for given scores. They need no free support vector.

Each group has one, which is added to its rows' scores. With G = y r - f, the part of P that
depends on it is sum L_j(y_j (G_j - offset)) + offset * the group's sum.
"""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.core.optimality import Dual, sign_of

# Sums of bounds are equal but for rounding within this share a term, and at most the second.
_TIE, _WIDEST_TIE = 2.2e-16, 1e-11
_MOST_ROOT_STEPS = 200


@compiled
def best_offsets(dual: Dual, scores: Array) -> Array:
    """`scores` has an entry a row. Of a range of best offsets, the middle or the finite end."""
    (y, r, C, d, sums), n = dual, len(scores)
    offsets, gathered = np.empty(len(sums)), np.empty((3, len(y)))
    values, weights, signs = gathered[0], gathered[1], gathered[2]
    for group in range(len(sums)):
        sign, count, squared, finite = sign_of(group, len(sums)), 0, False, True
        for j in range(len(y)):
            place, G = np.uintp(count), y[j] * r[j] - scores[np.uintp(j - n * (j >= n))]
            values[place], weights[place], signs[place] = G, d[j] if d[j] > 0 else C[j], y[j]
            count += (C[j] > 0) & (y[j] * sign >= 0)
            squared, finite = squared | (d[j] > 0), finite & (abs(G) < np.inf)
        G, w, s = values[:count], weights[:count], signs[:count]
        if not finite:
            offsets[group] = np.nan
        elif squared or w[0] == np.inf:
            offsets[group] = _root(G, w, s)
        else:
            offsets[group] = hinge_offset(G, w, s, sums[group])
    return offsets


@compiled
def hinge_offset(values: Array, weights: Array, y: Array, total: float) -> float:
    """P's slope is the weight of the values below the offset, less `wanted`.

    By quickselect, which overwrites `values` and `weights`.
    """
    count, positive = len(values), _weigh(y, weights, 1.0)[1]
    slack = min(_TIE * count, _WIDEST_TIE) * max(positive, abs(total))
    wanted, above, pivot = positive - total, np.inf, 0.0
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
def _root(values: Array, d: Array, y: Array) -> float:
    """Under the squared loss the slope is piecewise linear: Newton's method inside a bracket.

    For the hard margin, whose d is inf here, the offset lies midway between the signs.
    """
    high, low = -np.inf, np.inf
    for j in range(len(values)):
        high = max(high, values[j] if y[j] > 0 else -np.inf)
        low = min(low, values[j] if y[j] < 0 else np.inf)
    offset = (low + high) / 2
    for _ in range(_MOST_ROOT_STEPS if low < high and d[0] < np.inf else 0):
        pull, curvature = 0.0, 0.0
        for j in range(len(values)):
            weight = (y[j] * (values[j] - offset) > 0) / d[j]
            pull, curvature = pull + weight * (values[j] - offset), curvature + weight
        low, high = (offset, high) if pull > 0 else (low, offset)
        step = pull / curvature
        if not abs(step) > _TIE * abs(offset) or not low < (low + high) / 2 < high:
            break
        offset = offset + step if low < offset + step < high else (low + high) / 2
    return offset
