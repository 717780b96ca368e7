"""Cells of nearby samples, and which cells a narrow Gaussian kernel cannot reach across.

With a large gamma most entries of K are far below rounding. A product can leave them out, provided
that it can tell so for many entries at once.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.compute.jit import compiled, reassociated
from svmbench.kernels.layout import in_layout, squared_norms
from svmbench.kernels.panels import NEGLIGIBLE_SINGLE

_SMALLEST_CELL, _MOST_CELLS = 96, 4096
_FEWEST_ROWS, _MOST_FEATURES, _LEAST_APART = 5000, 128, 0.4
# Cells are cut from a dense copy, of at most this many entries.
_DENSE_ENTRIES = 5e7


class Neighbourhoods(NamedTuple):
    """Each sample's cell, and for two cells a k such that their kernel values are at most 2^-k.

    Cells are numbered along a tree of cuts, so that close numbers tend to be close in space.
    """

    cells: Array
    halvings: Array


NONE = Neighbourhoods(np.empty(0, np.uint16), np.empty((0, 0), np.uint8))


def find(X: Samples, rate: float) -> Neighbourhoods:
    """For the kernel 2^(-rate |x - z|^2); NONE where too little of K would be left out."""
    n, d = X.shape
    if n < _FEWEST_ROWS or d > _MOST_FEATURES or n * d > _DENSE_ENTRIES:
        return NONE
    spread = np.arange(0, n, n // 128)
    probe = in_layout(X[spread], False)
    norms = squared_norms(probe)
    distances = norms + norms[:, None] - 2 * np.einsum("ik,jk->ij", probe, probe)
    if np.median(rate * distances) < NEGLIGIBLE_SINGLE:
        return NONE
    size = max(_SMALLEST_CELL, 4 * n // _MOST_CELLS)
    cells, lows, highs = _cut(in_layout(X, False), size, _MOST_CELLS)
    halvings = _halvings(lows, highs, rate)
    apart = halvings[np.ix_(cells[spread], cells[spread])] >= NEGLIGIBLE_SINGLE
    return Neighbourhoods(cells, halvings) if apart.mean() >= _LEAST_APART else NONE


@compiled
def _cut(X: Array, size: int, most: int) -> tuple[Array, Array, Array]:
    """Halve the samples at the mean of their most varied feature, again and again."""
    n, d = X.shape
    order, cells = np.arange(n), np.empty(n, np.uint16)
    lows, highs = np.full((most, d), np.inf), np.full((most, d), -np.inf)
    ends = np.empty(most, np.intp)
    ends[0], waiting, start, cell = n, 1, 0, 0
    while waiting:
        members = order[start : ends[waiting - 1]]
        below = 0
        if len(members) > size and cell + waiting < most:
            feature, mean = _most_varied(X, members[:: 1 + len(members) // 256])
            for i in range(len(members)):
                if X[members[i], feature] <= mean:
                    members[i], members[below] = members[below], members[i]
                    below += 1
        if 0 < below < len(members):
            ends[waiting] = start + below
            waiting += 1
            continue
        for row in members:
            cells[row] = cell
            for k in range(d):
                lows[cell, k] = min(lows[cell, k], X[row, k])
                highs[cell, k] = max(highs[cell, k], X[row, k])
        start, cell, waiting = start + len(members), cell + 1, waiting - 1
    return cells, lows[:cell], highs[:cell]


@compiled
def _most_varied(X: Array, rows: Array) -> tuple[int, float]:
    sums, squares = np.zeros(X.shape[1]), np.zeros(X.shape[1])
    for row in rows:
        for k in range(len(sums)):
            deviation = X[row, k] - X[rows[0], k]
            sums[k] += deviation
            squares[k] += deviation * deviation
    feature, most = 0, 0.0
    for k in range(len(sums)):
        spread = squares[k] - sums[k] ** 2 / len(rows)
        if spread > most:
            feature, most = k, spread
    return feature, X[rows[0], feature] + sums[feature] / len(rows)


@reassociated
def _halvings(lows: Array, highs: Array, rate: float) -> Array:
    halvings = np.zeros((len(lows), len(lows)), np.uint8)
    for a in range(len(lows)):
        for b in range(a):
            distance = 0.0
            for k in range(lows.shape[1]):
                distance += max(0.0, lows[a, k] - highs[b, k], lows[b, k] - highs[a, k]) ** 2
            halvings[a, b] = halvings[b, a] = int(min(255.0, rate * distance))
    return halvings
