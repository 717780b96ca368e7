"""The first steps of a tile, in vector instructions: pack a panel, and take dot products.

A panel has a row a feature, each one vector wide; its row 0 holds the lanes' offsets. A tile has a
row for each stream sample of a chunk, and one to spare.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.integers import load_as, multiply_add
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.simd import (
    fma,
    item,
    largest,
    load,
    splat,
    square_side,
    store,
    transpose_square,
    width,
)

#: Entries below 2 to the minus this are left out, far below the rounding of K_ii = 1.
NEGLIGIBLE_SINGLE, NEGLIGIBLE_DOUBLE = 28, 65


class Points(NamedTuple):
    """Samples in one precision: row after row, or CSR where `starts` is not empty."""

    values: Array
    features: Array
    starts: Array
    offsets: Array
    d: int
    longest: int


class Words(NamedTuple):
    """Samples as packed integers. Two rows' sum stands for offset + offset' + unit unit' sum."""

    points: Points
    units: Array
    offsets: Array


@compiled
def pack_dense(points: Points, strip: Array, scale: float, panel: Array) -> None:
    W, d, values = width(panel), points.d, points.values
    factor = panel.dtype.type(scale)
    for k in range(d + 1 if len(strip) < W else 0):
        store(panel, k * W, splat(panel, 0))
    for lane in range(len(strip)):
        panel[lane] = points.offsets[strip[lane]]
    side = square_side(panel)
    if d < side:
        for lane in range(len(strip)):
            for k in range(d):
                panel[np.uintp((k + 1) * W + lane)] = factor * item(values, strip[lane] * d + k)
        return
    starts = np.empty(W, np.intp)
    for lane in range(W):
        starts[lane] = strip[min(lane, len(strip) - 1)] * d
    for lane in range(0, W, side):
        for low in range(0, d, side):
            k = min(low, d - side)  # The last square overlaps the one before it.
            transpose_square(values, starts[lane:], k, factor, panel, (k + 1) * W + lane)


@inlined
def pack_sparse(
    points: Points, strip: Array, scale: float, panel: Array, slots: Array, occupants: Array
) -> int:
    """Give each feature of the strip a panel row, so that the panel is small however wide X is."""
    W, values, features, starts = width(panel), points.values, points.features, points.starts
    factor = panel.dtype.type(scale)
    used = 0
    for row in strip:
        for p in range(item(starts, row), item(starts, row + 1)):
            feature = item(features, p)
            slot = item(slots, feature)
            used += slot == 0
            slot = used if slot == 0 else slot
            slots[np.uintp(feature)] = slot
            occupants[np.uintp(slot)] = feature
    for k in range(used + 2):
        store(panel, k * W, splat(panel, 0))
    for lane in range(len(strip)):
        row = strip[lane]
        panel[lane] = points.offsets[row]
        for p in range(item(starts, row), item(starts, row + 1)):
            place = (item(slots, item(features, p)) + 1) * W + lane
            panel[np.uintp(place)] = factor * item(values, p)
    return used


@inlined
def dense_dots(
    points: Points, chosen: Array, start: int, count: int, panel: Array, tile: Array
) -> None:
    """Four stream rows at a time, so that each panel load feeds four multiply-adds."""
    W, d, values, offsets = width(panel), points.d, points.values, points.offsets
    last = start + count - 1
    for j in range(0, count, 4):
        r0, r1 = item(chosen, start + j), item(chosen, min(start + j + 1, last))
        r2, r3 = item(chosen, min(start + j + 2, last)), item(chosen, min(start + j + 3, last))
        base = load(panel, 0)
        t0, t1 = base + splat(base, item(offsets, r0)), base + splat(base, item(offsets, r1))
        t2, t3 = base + splat(base, item(offsets, r2)), base + splat(base, item(offsets, r3))
        for k in range(d):
            x = load(panel, (k + 1) * W)
            t0 = multiply_add(x, splat(x, item(values, r0 * d + k)), t0)
            t1 = multiply_add(x, splat(x, item(values, r1 * d + k)), t1)
            t2 = multiply_add(x, splat(x, item(values, r2 * d + k)), t2)
            t3 = multiply_add(x, splat(x, item(values, r3 * d + k)), t3)
        store(tile, j * W, t0)
        store(tile, (j + 1) * W, t1)
        store(tile, (j + 2) * W, t2)
        store(tile, (j + 3) * W, t3)


@inlined
def sparse_dots(
    points: Points, chosen: Array, start: int, count: int, panel: Array, slots: Array, tile: Array
) -> None:
    W, values, features, starts = width(panel), points.values, points.features, points.starts
    offsets = points.offsets
    for j in range(count):
        row = item(chosen, start + j)
        t = load(panel, 0) + splat(panel, item(offsets, row))
        for p in range(item(starts, row), item(starts, row + 1)):
            x = load(panel, (item(slots, item(features, p)) + 1) * W)
            t = fma(x, splat(x, item(values, p)), t)
        store(tile, j * W, t)


@inlined
def rescale(stream: Words, rows: Array, dots: Array, first: int, lanes: Array, tile: Array) -> None:
    """From integer sums to t, for a vector of lanes from `first` on.

    `lanes` has the units of the whole strip, and then its offsets.
    """
    W, strip = width(tile), width(dots)
    units, offsets = load(lanes, first), load(lanes, strip + first)
    for j in range(len(rows)):
        row = item(rows, j)
        product = load_as(dots, j * strip + first, tile) * units
        both = offsets + splat(tile, item(stream.offsets, row))
        store(tile, j * W, fma(product, splat(tile, item(stream.units, row)), both))


@inlined
def mend(
    stream: Points,
    rows: Array,
    lanes: Points,
    strip: Array,
    scale: float,
    panel: Array,
    tile: Array,
) -> None:
    """From an expanded -|x - z|^2 / 2 to t, by differences wherever 2^t may not be negligible."""
    W, d, values = width(tile), stream.d, stream.values
    floor = -NEGLIGIBLE_SINGLE if tile.itemsize == 4 else -NEGLIGIBLE_DOUBLE
    doubt = (lanes.longest + stream.longest + 4) * np.finfo(tile.dtype).eps
    lane_doubts = load(panel, 0) * splat(panel, -doubt)
    for j in range(len(rows)):
        t = load(tile, j * W) + lane_doubts - splat(tile, doubt * stream.offsets[rows[j]])
        t = t * splat(t, scale)
        store(tile, j * W, t)
        if largest(t) < floor:
            continue
        if len(stream.starts):
            for lane in range(len(strip)):
                if not tile[j * W + lane] < floor:
                    tile[j * W + lane] = -scale / 2 * _distance(stream, rows[j], lanes, strip[lane])
        else:
            t, start = splat(t, 0), rows[j] * d
            for k in range(d):
                difference = load(panel, (k + 1) * W) - splat(t, item(values, start + k))
                t = fma(difference, difference, t)
            store(tile, j * W, t * splat(t, -scale / 2))


@inlined
def _distance(A: Points, a: int, B: Points, b: int) -> float:
    """|A[a] - B[b]|^2 of sparse rows."""
    total, x, z = 0.0, A.values, B.values
    p, q = np.intp(A.starts[a]), np.intp(B.starts[b])
    p_end, q_end = A.starts[a + 1], B.starts[b + 1]
    while p < p_end or q < q_end:
        ours = A.features[p] if p < p_end else A.d
        theirs = B.features[q] if q < q_end else A.d
        total += ((x[p] if ours <= theirs else 0.0) - (z[q] if theirs <= ours else 0.0)) ** 2
        p, q = p + (ours <= theirs), q + (theirs <= ours)
    return total
