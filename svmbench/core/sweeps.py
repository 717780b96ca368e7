"""A pass of coordinate ascent over the rows, in beta: a regression row's two variables move as one.

Rows come in random order, which the processor cannot foresee. So all that a step needs of a row,
but its features, lies in one cache line of a table, and is fetched ahead.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, frozen, is_sparse
from svmbench.compute.jit import compiled, inlined, reassociated
from svmbench.compute.simd import aligned, item, prefetch
from svmbench.core.optimality import Dual

#: The table's columns. D's slope in beta is _ABOVE or _BELOW zero, less the score and d beta.
BETA, _LOW, _HIGH, _ABOVE, _BELOW, _RIDGE, _CURVATURE = range(7)
_COLUMNS = 8
_NO_INDICES = frozen(np.empty(0, np.int32))
# Going this far past each coordinate's optimum saves a tenth of the passes or more.
_OVERSHOOT = 1.25


class Swept(NamedTuple):
    """`violation` and `gap`, which is P - D, are of each row as it was met."""

    kept: int
    violation: float
    gap: float
    #: What sum(beta) and r'alpha have gained.
    total: float
    linear: float


def flattened(X: Samples) -> tuple[Array, Array, Array]:
    """Values, features and starts. A dense X has only the first."""
    return (X.data, X.indices, X.indptr) if is_sparse(X) else (X.ravel(), _NO_INDICES, _NO_INDICES)


@compiled
def tabulate(dual: Dual, beta: Array, diagonal: Array) -> Array:
    (y, r, C, d, _), n = dual, len(beta)
    table = aligned(np.empty((n + 1) * _COLUMNS))[: n * _COLUMNS].reshape(n, _COLUMNS)
    for i in range(n):
        last = i + len(y) - n
        table[i, BETA], table[i, _RIDGE], table[i, _CURVATURE] = beta[i], d[i], diagonal[i] + d[i]
        table[i, _LOW], table[i, _HIGH] = min(y[last] * C[last], 0.0), max(y[i] * C[i], 0.0)
        table[i, _ABOVE], table[i, _BELOW] = y[i] * r[i], y[last] * r[last]
    return table


@inlined
def _pulls(table: Array, i: int, value: float) -> tuple[float, float]:
    """How fast D gains as beta rises, and as it falls; -inf where it cannot."""
    beta = table[i, BETA]
    value += table[i, _RIDGE] * beta
    rise = (table[i, _ABOVE] if beta >= 0 else table[i, _BELOW]) - value
    fall = value - (table[i, _ABOVE] if beta > 0 else table[i, _BELOW])
    return rise if beta < table[i, _HIGH] else -np.inf, fall if beta > table[i, _LOW] else -np.inf


@compiled
def near_rows(table: Array, scores: Array, b: float, reach: float) -> Array:
    """The rows that would move, were their decision value off by `reach`."""
    rows, count = np.empty(len(table), np.intp), 0
    for i in range(len(table)):
        rise, fall = _pulls(table, i, scores[i] + b)
        rows[np.uintp(count)] = i
        count += max(rise, fall) >= -reach
    return rows[:count]


@inlined
def _shuffle(rows: Array, seed: int) -> None:
    """By a linear congruential generator: numpy's takes as long as a narrow pass."""
    draw = np.uint64(seed)
    for last in range(len(rows) - 1, 0, -1):
        draw = draw * np.uint64(6364136223846793005) + np.uint64(1)
        other = (draw >> np.uint64(32)) * np.uint64(last + 1) >> np.uint64(32)
        rows[last], rows[other] = rows[other], rows[last]


@reassociated
def sweep(
    X: tuple[Array, Array, Array],
    table: Array,
    rows: Array,
    seed: int,
    w: Array,
    skipped: int,
    b: float,
    penalty: float,
    reach: float,
) -> Swept:
    """Maximise over each row in turn, while b follows sum(beta) at the rate `penalty`.

    Each row's last `skipped` features are left out. Those that are not within `reach` of moving
    are dropped from `rows`, and the others move to its front.
    """
    (values, features, starts), d, last = X, len(w), len(rows) - 1
    kept, violation, gap, change, linear = 0, 0.0, 0.0, 0.0, 0.0
    _shuffle(rows, seed)
    for position in range(len(rows)):
        i, score = np.uintp(item(rows, position)), 0.0
        later, soon = item(rows, min(position + 8, last)), item(rows, min(position + 3, last))
        prefetch(table, later * _COLUMNS)
        if len(starts):
            prefetch(starts, later)
            for p in range(item(starts, soon), item(starts, soon + 1), 8):
                prefetch(values, p)
                prefetch(features, p)
            first, end = np.uintp(starts[i]), np.uintp(item(starts, np.intp(i) + 1) - skipped)
            for p in range(first, end):
                score += values[p] * w[np.uintp(features[p])]
        else:
            for p in range(soon * d, soon * d + min(d, 64), 8):
                prefetch(values, p)
            first, end = i * np.uintp(d), np.uintp(d - skipped)
            for k in range(end):
                score += values[first + k] * w[k]
        beta, ridge, value = table[i, BETA], table[i, _RIDGE], score + b + penalty * change
        rise, fall = _pulls(table, i, value)
        pull = max(rise, fall)
        rows[np.uintp(kept)] = i
        kept += pull >= -reach
        if pull <= 0:
            continue
        rate, value = _OVERSHOOT / (table[i, _CURVATURE] + penalty), value + ridge * beta
        above = min(max(beta + rate * (table[i, _ABOVE] - value), 0.0), table[i, _HIGH])
        below = max(min(beta + rate * (table[i, _BELOW] - value), 0.0), table[i, _LOW])
        room = table[i, _HIGH] - beta if rise > 0 else beta - table[i, _LOW]
        violation = max(violation, pull)
        gap += pull * (pull / (2 * ridge) if ridge else room)
        step, table[i, BETA] = above + below - beta, above + below
        change += step
        linear += (above - max(beta, 0.0)) * table[i, _ABOVE]
        linear += (below - min(beta, 0.0)) * table[i, _BELOW]
        if len(starts):
            for p in range(first, end):
                w[np.uintp(features[p])] += step * values[p]
        else:
            for k in range(end):
                w[k] += step * values[first + k]
    return Swept(kept, violation, gap, change, linear)
