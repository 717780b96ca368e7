"""Blocks and products from kernel rows that are held in memory.

Indices are cast to unsigned: numba would otherwise test each for a negative value.
"""

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.costs import STREAM_COST
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.simd import prefetch
from svmbench.compute.threads import parallel_map, team_size
from svmbench.kernels.profiles import LEAST_SQUARED

# Neighbouring columns are copied as runs if those are this long, and else picked one by one.
_LONG_RUN = 16
_LEAST_SQUARE = LEAST_SQUARED**2


def fill_block(table: Array, rows: Array, cols: Array, out: Array) -> None:
    """out = table[rows][:, cols]"""
    table, parts = frozen(table), _parts(len(rows), out.size)
    parallel_map(lambda part: _gather(table, rows[part], cols, out[part]), parts)


def combine_rows(table: Array, rows: Array, coef: Array, cols: Array) -> Array:
    """coef' table[rows][:, cols]"""
    # Streaming whole rows is several times faster, an entry, than picking from them.
    streamed = 3 * len(cols) >= table.shape[1]
    total = np.zeros(table.shape[1] if streamed else len(cols))
    table, parts = frozen(table), _parts(len(total), len(rows) * len(total))
    if streamed:
        parallel_map(lambda part: add_rows(table, rows, coef, part.start, total[part]), parts)
        return total[cols]
    parallel_map(lambda part: _add_gathered_rows(table, rows, coef, cols[part], total[part]), parts)
    return total


def combine_with_squares(table: Array, rows: Array, coef: Array) -> Array:
    """Two columns: coef[:, 0]' table[rows], and coef[:, 1]' of its squares."""
    sums, squares = totals = np.zeros((2, table.shape[1]))

    def add(part: slice) -> None:
        _add_with_squares(table, rows, coef, part.start, sums[part], squares[part])

    parallel_map(add, _parts(len(sums), len(rows) * len(sums)))
    return totals.T


def store_levels(values: Array, top: float, table: Array) -> None:
    """table = values * top, to the nearest whole number"""
    parts = _parts(len(values), values.size)
    parallel_map(lambda part: _nearest(values[part], top, table[part]), parts)


def _parts(length: int, entries: int) -> list[slice]:
    threads = team_size(length, STREAM_COST * entries)
    return [slice(k * length // threads, (k + 1) * length // threads) for k in range(threads)]


@compiled
def _nearest(values: Array, top: float, table: Array) -> None:
    for i in range(len(values)):
        for j in range(values.shape[1]):
            table[i, j] = np.int32(values[i, j] * top + 0.5)


@compiled
def _gather(table: Array, rows: Array, cols: Array, out: Array) -> None:
    ends = np.append(np.flatnonzero(cols[1:] != cols[:-1] + 1) + 1, len(cols))
    for i in range(len(rows)):
        row, start = table[rows[i]], 0
        if len(ends) * _LONG_RUN > len(cols):
            later = table[rows[min(i + 1, len(rows) - 1)]]
            for j in range(len(cols)):
                prefetch(later, cols[j])
                out[i, j] = row[np.uintp(cols[j])]
            continue
        for end in ends:  # Runs of neighbouring columns are copied a vector at a time.
            source, target = row[cols[start] :], out[i, start:end]
            for j in range(len(target)):
                target[j] = source[j]
            start = end


@compiled
def add_rows(table: Array, rows: Array, coef: Array, start: int, total: Array) -> None:
    # Four rows at a time keep more loads in flight, and touch `total` less often.
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a, b = table[rows[i], start:], table[rows[i + 1], start:]
        c, d = table[rows[i + 2], start:], table[rows[i + 3], start:]
        p, q, r, s = coef[i], coef[i + 1], coef[i + 2], coef[i + 3]
        for j in range(len(total)):
            total[j] += (p * a[j] + q * b[j]) + (r * c[j] + s * d[j])
    for i in range(whole, len(rows)):
        row, weight = table[rows[i], start:], coef[i]
        for j in range(len(total)):
            total[j] += weight * row[j]


@reassociated
def _add_with_squares(
    table: Array, rows: Array, coef: Array, start: int, sums: Array, squares: Array
) -> None:
    # Two rows at a time touch the totals less often. An odd one out is paired with no weight.
    for i in range(0, len(rows), 2):
        k = min(i + 1, len(rows) - 1)
        first, second = table[rows[i], start:], table[rows[k], start:]
        p, pp, q, qq = coef[i, 0], coef[i, 1], coef[k, 0] * (k > i), coef[k, 1] * (k > i)
        floor = (pp + qq) * _LEAST_SQUARE
        for j in range(len(sums)):
            a, b = np.float64(first[j]), np.float64(second[j])
            sums[j] += p * a + q * b
            squares[j] += pp * a * a + qq * b * b + floor


@compiled
def _add_gathered_rows(table: Array, rows: Array, coef: Array, cols: Array, total: Array) -> None:
    for i in range(len(rows)):
        row, weight, later = table[rows[i]], coef[i], table[rows[min(i + 1, len(rows) - 1)]]
        for j in range(len(cols)):
            prefetch(later, cols[j])
            total[j] += weight * row[np.uintp(cols[j])]


@reassociated
def gathered_dots(table: Array, rows: Array, cols: Array, coef: Array) -> Array:
    """table[rows][:, cols] @ coef"""
    dots = np.empty(len(rows))
    for i in range(len(rows)):
        row, total = table[rows[i]], 0.0
        for j in range(len(cols)):
            total += coef[j] * row[np.uintp(cols[j])]
        dots[i] = total
    return dots
