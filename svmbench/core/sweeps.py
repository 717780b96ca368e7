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
BETA, _LOW, _HIGH, _ABOVE, _BELOW, _RIDGE, _DIAGONAL, _VELOCITY = range(8)
_COLUMNS = 8
_NO_INDICES = frozen(np.empty(0, np.int32))


class Swept(NamedTuple):
    """`violation` and `gap`, which is P - D, are of each row as it was met."""

    kept: int
    violation: float
    gap: float
    #: What sum(beta) and r'alpha have gained, and D to first order.
    total: float
    linear: float
    gain: float


class Stride(NamedTuple):
    """How a pass moves. b follows sum(beta) at the rate `penalty`.

    Each beta first coasts on by `momentum` times its last move, which w and b must hold already.
    It then steps as if K_ii were `relaxation` times smaller.
    """

    b: float
    penalty: float
    momentum: float
    relaxation: float
    #: A row that rests, and is not this near to moving, is set aside.
    reach: float


def flattened(X: Samples) -> tuple[Array, Array, Array]:
    """Values, features and starts. A dense X has only the first."""
    return (X.data, X.indices, X.indptr) if is_sparse(X) else (X.ravel(), _NO_INDICES, _NO_INDICES)


@compiled
def tabulate(dual: Dual, beta: Array, diagonal: Array) -> Array:
    (y, r, C, d, _), n = dual, len(beta)
    table = aligned(np.empty((n + 1) * _COLUMNS))[: n * _COLUMNS].reshape(n, _COLUMNS)
    for i in range(n):
        last = i + len(y) - n
        table[i, BETA], table[i, _RIDGE], table[i, _DIAGONAL] = beta[i], d[i], diagonal[i]
        table[i, _LOW], table[i, _HIGH] = min(y[last] * C[last], 0.0), max(y[i] * C[i], 0.0)
        table[i, _ABOVE], table[i, _BELOW] = y[i] * r[i], y[last] * r[last]
        table[i, _VELOCITY] = 0.0
    return table


@inlined
def _pulls(table: Array, i: int | np.uintp, beta: float, value: float) -> tuple[float, float]:
    """How fast D gains as beta rises, and as it falls; -inf where it cannot."""
    value += table[i, _RIDGE] * beta
    rise = (table[i, _ABOVE] if beta >= 0 else table[i, _BELOW]) - value
    fall = value - (table[i, _ABOVE] if beta > 0 else table[i, _BELOW])
    return rise if beta < table[i, _HIGH] else -np.inf, fall if beta > table[i, _LOW] else -np.inf


@compiled
def near_rows(table: Array, scores: Array, b: float, reach: float) -> Array:
    """The rows that are moving, or would were their decision value off by `reach`."""
    rows, count = np.empty(len(table), np.intp), 0
    for i in range(len(table)):
        rise, fall = _pulls(table, i, table[i, BETA], scores[i] + b)
        rows[np.uintp(count)] = i
        count += (max(rise, fall) >= -reach) | (table[i, _VELOCITY] != 0)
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
    stride: Stride,
) -> Swept:
    """Maximise over each row in turn, leaving out its last `skipped` features.

    The rows that are not set aside move to the front of `rows`.
    """
    b, penalty, momentum, relaxation, reach = stride
    (values, features, starts), d, last = X, len(w), len(rows) - 1
    kept, violation, gap, total, linear, gain = 0, 0.0, 0.0, 0.0, 0.0, 0.0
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
        old, velocity, ridge = table[i, BETA], table[i, _VELOCITY], table[i, _RIDGE]
        beta, value = old + momentum * velocity, score + b
        rise, fall = _pulls(table, i, beta, value)
        pull = max(rise, fall)
        rows[np.uintp(kept)] = i
        kept += (pull >= -reach) | (velocity != 0)
        if pull <= 0 and not velocity:
            continue
        rate = 1 / ((table[i, _DIAGONAL] + penalty) / relaxation + ridge)
        value += ridge * beta
        above = min(max(beta + rate * (table[i, _ABOVE] - value), 0.0), table[i, _HIGH])
        below = max(min(beta + rate * (table[i, _BELOW] - value), 0.0), table[i, _LOW])
        room = table[i, _HIGH] - old if rise > 0 else old - table[i, _LOW]
        violation, pull, new = max(violation, pull), max(pull, 0.0), above + below
        gap += pull * (pull / (2 * ridge) if ridge else room)
        table[i, BETA], table[i, _VELOCITY], step = new, new - old, new - beta
        own = (above - max(old, 0.0)) * table[i, _ABOVE]
        own += (below - min(old, 0.0)) * table[i, _BELOW]
        total, linear, gain = total + (new - old), linear + own, gain + own - (new - old) * value
        b += penalty * step
        if len(starts):
            for p in range(first, end):
                w[np.uintp(features[p])] += step * values[p]
        else:
            for k in range(end):
                w[k] += step * values[first + k]
    return Swept(kept, violation, gap, total, linear, gain)


@compiled
def coast(w: Array, columns: Array, before: Array, momentum: float) -> None:
    """Move w[columns] on by `momentum` times its move since `before`, which takes its place."""
    for place in range(len(columns)):
        k = np.uintp(columns[place])
        w[k], before[place] = w[k] + momentum * (w[k] - before[place]), w[k]
