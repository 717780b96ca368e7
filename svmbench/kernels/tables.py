"""Blocks and products from kernel rows that are held in memory.

Indices are cast to unsigned: numba would otherwise test each for a negative value.
"""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated

_LONG_RUN = 16


@compiled
def gather(matrix: Array, rows: Array, cols: Array, out: Array) -> None:
    ends = np.append(np.flatnonzero(cols[1:] != cols[:-1] + 1) + 1, len(cols))
    for i in range(len(rows)):
        row, start = matrix[rows[i]], 0
        if len(ends) * _LONG_RUN > len(cols):
            for j in range(len(cols)):
                out[i, j] = row[np.uintp(cols[j])]
            continue
        for end in ends:  # Runs of neighbouring columns are copied a vector at a time.
            source, target = row[cols[start] :], out[i, start:end]
            for j in range(len(target)):
                target[j] = source[j]
            start = end


@reassociated
def sum_of_rows(matrix: Array, rows: Array, coef: Array) -> Array:
    total = np.zeros(matrix.shape[1])
    # Four rows at a time keep more loads in flight, and touch `total` less often.
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a, b, c, d = matrix[rows[i]], matrix[rows[i + 1]], matrix[rows[i + 2]], matrix[rows[i + 3]]
        p, q, r, s = coef[i], coef[i + 1], coef[i + 2], coef[i + 3]
        for j in range(len(total)):
            total[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(whole, len(rows)):
        row, weight = matrix[rows[i]], coef[i]
        for j in range(len(total)):
            total[j] += weight * row[j]
    return total


@reassociated
def sum_of_gathered_rows(matrix: Array, rows: Array, coef: Array, cols: Array) -> Array:
    total = np.zeros(len(cols))
    for i in range(len(rows)):
        row, weight = matrix[rows[i]], coef[i]
        for j in range(len(cols)):
            total[j] += weight * row[np.uintp(cols[j])]
    return total


@reassociated
def gathered_dots(matrix: Array, rows: Array, cols: Array, coef: Array) -> Array:
    dots = np.empty(len(rows))
    for i in range(len(rows)):
        row, total = matrix[rows[i]], 0.0
        for j in range(len(cols)):
            total += coef[j] * row[np.uintp(cols[j])]
        dots[i] = total
    return dots
