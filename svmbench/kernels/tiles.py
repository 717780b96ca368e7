"""The compiled heart of the vector kernels: entry = f(offset_x + offset_z + scale x.z).

One side, the "lanes", is cut into strips one vector wide. A strip is transposed into a panel that
stays in cache while the other side, the "stream", flows past it in chunks. A chunk's values are
stored or summed against coefficients straight away, so a product never writes K to memory.
Threads take strips as they go; each result is computed by one thread in a fixed order, so it does
not depend on their number.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.simd import (
    VECTOR_BYTES,
    Vector,
    exp2,
    fma,
    item,
    load,
    splat,
    square_side,
    store,
    transpose_square,
    where_greater,
    width,
)
from svmbench.compute.threads import claim, finish, join, share, team_size
from svmbench.kernels.neighbourhoods import (
    NEGLIGIBLE_DOUBLE,
    NEGLIGIBLE_SINGLE,
    NONE,
    Neighbourhoods,
)

_CHUNK = 32
# Multiply-adds between two returns to Python, which is when Ctrl-C is noticed.
_SLICE = 2e10
_NO_SUMS = np.empty(0)
_NO_SLOTS = np.empty((0, 0), np.int32)

#: The `degree` that stands for f(t) = 2^t.
EXPONENTIAL = 0


class Points(NamedTuple):
    """Samples in one precision: row after row, or CSR where `starts` is not empty."""

    values: Array
    features: Array
    starts: Array
    offsets: Array
    d: int
    longest: int


class Form(NamedTuple):
    """f(t) = t^degree or 2^t. With `by_differences` (dense only), t = -scale |x - z|^2 / 2."""

    scale: float
    degree: int
    by_differences: bool


class _Job(NamedTuple):
    form: Form
    stream: Points
    flowing: Array
    lanes: Points
    held: Array
    near: Neighbourhoods
    coef: Array


def fill(
    form: Form, stream: Points, rows: Array, lanes: Points, cols: Array, out: Array, cost: float
) -> None:
    """out[i, j] = K(stream[rows[i]], lanes[cols[j]]); `out` is C-ordered."""
    step = max(_CHUNK, int(_SLICE / (cost * len(cols))))
    for i in range(0, len(rows), step):
        part, block = rows[i : i + step], out[i : i + step].reshape(-1)
        _run(_Job(form, stream, part, lanes, cols, NONE, block[:0]), _NO_SUMS, block, cost)


def multiply(
    form: Form,
    lanes: Points,
    rows: Array,
    stream: Points,
    cols: Array,
    coef: Array,
    cost: float,
    near: Neighbourhoods = NONE,
) -> tuple[Array, int]:
    """sums[i] = sum_j K(lanes[rows[i]], stream[cols[j]]) coef[j], and the entries computed.

    With `near`, a strip skips the stream's rows that are out of its reach.
    """
    sums, coef, entries = np.empty(len(rows)), coef.astype(lanes.values.dtype), 0
    step = VECTOR_BYTES * max(8, int(_SLICE / (cost * len(cols) * VECTOR_BYTES)))
    for i in range(0, len(rows), step):
        job = _Job(form, stream, cols, lanes, rows[i : i + step], near, coef)
        entries += _run(job, sums[i : i + step], coef[:0], cost)
    return sums, entries


def _run(job: _Job, sums: Array, block: Array, cost: float) -> int:
    lanes = job.lanes
    strips = -(-len(job.held) * lanes.values.itemsize // VECTOR_BYTES)
    threads = team_size(strips, cost * len(job.held) * (len(job.flowing) + _CHUNK))
    slots = np.zeros((threads, lanes.d), np.int32) if len(lanes.starts) else _NO_SLOTS
    return share(_sweep, threads, strips, job, sums, block, slots)


@compiled
def _sweep(tally: Array, job: _Job, sums: Array, block: Array, team_slots: Array) -> None:
    form, stream, flowing, lanes, held, near, coef = job
    W = width(coef)
    sparse = len(lanes.starts) > 0
    depth = min(lanes.d, W * lanes.longest) + 1
    # Row 0 of a panel holds the strip's offsets; a sparse panel keeps its zero row in row 1.
    scratch = np.empty((_CHUNK + depth + 3) * W, coef.dtype)
    scratch = scratch[(-np.intp(scratch.ctypes.data) % 64) // scratch.itemsize :]
    tile, panel = scratch[: _CHUNK * W], scratch[_CHUNK * W :]
    slots = team_slots[join(tally)] if sparse else np.empty(0, np.int32)
    occupants = np.empty(depth if sparse else 0, np.int32)
    totals = np.empty(W)
    within_reach = np.empty(len(flowing) if len(near.cells) else 0, np.intp)
    their_coef = np.empty(len(within_reach), coef.dtype)
    while True:
        first = claim(tally) * W
        if first >= len(held):
            return
        strip = held[first : first + W]
        if len(near.cells):
            count = _keep_within_reach(job, strip, within_reach, their_coef)
            flowing, coef = within_reach[:count], their_coef[:count]
        used = 0
        if len(flowing) and sparse:
            used = _pack_sparse(lanes, strip, form.scale, panel, slots, occupants)
        elif len(flowing):
            _pack_dense(lanes, strip, 1.0 if form.by_differences else form.scale, panel)
        totals[:] = 0.0
        for start in range(0, len(flowing), _CHUNK):
            count = min(_CHUNK, len(flowing) - start)
            if sparse:
                _sparse_dots(stream, flowing, start, count, panel, slots, tile)
            elif form.by_differences:
                _distances(stream, flowing, start, count, panel, form.scale, tile)
            else:
                _dense_dots(stream, flowing, start, count, panel, tile)
            if len(sums):
                _add_chunk(tile, count, form.degree, coef, start, totals)
            else:
                corner = start * len(held) + first
                _store_chunk(tile, count, form.degree, block, corner, len(held), len(strip))
        for lane in range(len(strip) if len(sums) else 0):
            sums[first + lane] = totals[lane]
        for slot in range(1, used + 1):
            slots[occupants[slot]] = 0
        finish(tally, len(strip) * len(flowing))


@inlined
def _keep_within_reach(job: _Job, strip: Array, rows: Array, coef: Array) -> int:
    cells, halvings = job.near
    least = halvings[cells[strip[0]]].copy()
    for lane in range(1, len(strip)):
        if cells[strip[lane]] != cells[strip[lane - 1]]:
            others = halvings[cells[strip[lane]]]
            for cell in range(len(least)):
                least[cell] = min(least[cell], others[cell])
    negligible = NEGLIGIBLE_SINGLE if coef.itemsize == 4 else NEGLIGIBLE_DOUBLE
    count, flowing, given = 0, job.flowing, job.coef
    for j in range(len(flowing)):
        rows[np.uintp(count)], coef[np.uintp(count)] = flowing[j], given[j]
        count += item(least, item(cells, flowing[j])) < negligible
    return count


@inlined
def _pack_dense(points: Points, strip: Array, scale: float, panel: Array) -> None:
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
def _pack_sparse(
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
def _dense_dots(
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
            t0 = fma(x, splat(x, item(values, r0 * d + k)), t0)
            t1 = fma(x, splat(x, item(values, r1 * d + k)), t1)
            t2 = fma(x, splat(x, item(values, r2 * d + k)), t2)
            t3 = fma(x, splat(x, item(values, r3 * d + k)), t3)
        store(tile, j * W, t0)
        store(tile, (j + 1) * W, t1)
        store(tile, (j + 2) * W, t2)
        store(tile, (j + 3) * W, t3)


@inlined
def _distances(
    points: Points, chosen: Array, start: int, count: int, panel: Array, scale: float, tile: Array
) -> None:
    """Slower than expanding the square, but nothing cancels."""
    W, d, values = width(panel), points.d, points.values
    for j in range(count):
        row = item(chosen, start + j) * d
        t = splat(panel, 0)
        for k in range(d):
            difference = load(panel, (k + 1) * W) - splat(t, item(values, row + k))
            t = fma(difference, difference, t)
        store(tile, j * W, t * splat(t, -scale / 2))


@inlined
def _sparse_dots(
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
def profile(t: Vector, degree: int) -> Vector:
    if degree == EXPONENTIAL:
        zero = splat(t, 0)
        return exp2(where_greater(zero, t, t, zero))
    power = t
    for _ in range(degree - 1):
        power = power * t
    return power


@inlined
def _add_chunk(
    tile: Array, count: int, degree: int, coef: Array, start: int, totals: Array
) -> None:
    """Only one chunk is summed in the working precision; the totals are float64."""
    W = width(tile)
    total = splat(tile, 0)
    for j in range(count):
        total = fma(profile(load(tile, j * W), degree), splat(tile, item(coef, start + j)), total)
    store(tile, 0, total)
    for lane in range(W):
        totals[lane] += tile[lane]


@inlined
def _store_chunk(
    tile: Array, count: int, degree: int, block: Array, corner: int, stride: int, filled: int
) -> None:
    W = width(tile)
    for j in range(count):
        values = profile(load(tile, j * W), degree)
        if filled == W:
            store(block, corner + j * stride, values)
        else:
            store(tile, j * W, values)
            for lane in range(filled):
                block[np.uintp(corner + j * stride + lane)] = item(tile, j * W + lane)
