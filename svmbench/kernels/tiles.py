"""The compiled heart of the vector kernels: entry = f(offset_x + offset_z + scale x.z).

One side, the "lanes", is cut into strips one vector wide. A strip is transposed into a panel that
stays in cache while the other side, the "stream", flows past it in chunks. A chunk's values are
stored or summed against coefficients straight away, so a product never writes K to memory.
Threads take strips as they go; each result is computed by one thread in a fixed order, so it does
not depend on their number. The one loop serves float64, float32, and words of int16 or bytes.
"""

from typing import NamedTuple, TypeAlias

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import MULTIPLY_ADDS_A_SECOND
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.simd import VECTOR_BYTES, aligned, item, width
from svmbench.compute.threads import claim, finish, join, share, team_size
from svmbench.kernels.neighbourhoods import NONE, Neighbourhoods
from svmbench.kernels.panels import (
    NEGLIGIBLE_DOUBLE,
    NEGLIGIBLE_SINGLE,
    Points,
    Words,
    dense_dots,
    mend,
    pack_dense,
    pack_sparse,
    rescale,
    sparse_dots,
)
from svmbench.kernels.profiles import add_chunk, add_columns, store_chunk

# Stream rows a tile: more leave the first cache, and round a float32 sum more.
_CHUNK = 32
# Multiply-adds between two returns to Python, which is when Ctrl-C is noticed.
_SLICE = 0.4 * MULTIPLY_ADDS_A_SECOND
_NO_SUMS = np.empty((0, 0))
_NO_SLOTS = np.empty((0, 0), np.int32)

Side: TypeAlias = Points | Words


class Form(NamedTuple):
    """f(t) = t^degree, 2^t or tanh t.

    `cancels` is for a Gaussian whose expanded square loses too many digits. Its offsets leave
    `scale` out, and what is not negligible is computed again from differences.
    """

    scale: float
    degree: int
    cancels: bool


class _Job(NamedTuple):
    """`coef` has a row for each sum of a lane, and none where the entries are stored."""

    form: Form
    stream: Points
    flowing: Array
    lanes: Points
    held: Array
    near: Neighbourhoods
    coef: Array
    squares: bool


def fill(
    form: Form, stream: Side, rows: Array, lanes: Side, cols: Array, out: Array, cost: float
) -> None:
    """out[i, j] = K(stream[rows[i]], lanes[cols[j]]); `out` is C-ordered."""
    step, no_coef = max(_CHUNK, int(_SLICE / (cost * len(cols)))), np.empty((0, 0), out.dtype)
    for i in range(0, len(rows), step):
        part, block = rows[i : i + step], out[i : i + step].reshape(-1)
        job = _Job(form, _points(stream), part, _points(lanes), cols, NONE, no_coef, False)
        _run(job, stream, lanes, _NO_SUMS, block, cost)


def multiply(
    form: Form,
    lanes: Side,
    rows: Array,
    stream: Side,
    cols: Array,
    coef: Array,
    cost: float,
    near: Neighbourhoods = NONE,
    squares: bool = False,
) -> tuple[Array, int]:
    """sums[i] = sum_j K(lanes[rows[i]], stream[cols[j]]) coef[j], and the entries computed.

    With `near`, a strip skips the stream's rows that are out of its reach. For words, `coef` may
    have several columns, and with `squares` the last is summed against K^2.
    """
    columns = np.array(coef.T, lanes.offsets.dtype, order="C", ndmin=2)
    sums, entries = np.empty((len(rows), len(columns))), 0
    step = VECTOR_BYTES * max(8, int(_SLICE / (cost * len(cols) * VECTOR_BYTES)))
    for i in range(0, len(rows), step):
        held = rows[i : i + step]
        job = _Job(form, _points(stream), cols, _points(lanes), held, near, columns, squares)
        entries += _run(job, stream, lanes, sums[i : i + step], columns[0, :0], cost)
    return sums if coef.ndim > 1 else sums.ravel(), entries


def _points(side: Side) -> Points:
    return side.points if isinstance(side, Words) else side


def _run(job: _Job, stream: Side, lanes: Side, sums: Array, block: Array, cost: float) -> int:
    points = job.lanes
    strips = -(-len(job.held) * points.values.itemsize // VECTOR_BYTES)
    threads = team_size(strips, cost * len(job.held) * (len(job.flowing) + _CHUNK))
    if isinstance(lanes, Words):
        return share(_sweep, threads, strips, job, sums, block, None, (stream, lanes))
    slots = np.zeros((threads, points.d), np.int32) if len(points.starts) else _NO_SLOTS
    return share(_sweep, threads, strips, job, sums, block, slots, None)


@compiled
def _sweep(
    tally: Array,
    job: _Job,
    sums: Array,
    block: Array,
    team_slots: Array | None,
    words: tuple[Words, Words] | None,
) -> None:
    """Floats come with `team_slots` and integers with `words`; the other's code is not compiled."""
    form, stream, flowing, lanes, held, near, coef, _ = job
    W, sparse = width(lanes.values), len(lanes.starts) > 0
    factor = form.scale if words is None and not form.cancels else 1.0
    depth = min(lanes.d, W * lanes.longest) + 1
    # Beside its features, a panel holds the offsets and, if sparse, a row of zeros.
    scratch = aligned(np.empty((_CHUNK + depth + 4) * W, lanes.values.dtype))
    dots, panel = scratch[: (_CHUNK + 1) * W], scratch[(_CHUNK + 1) * W :]
    totals, used, weights = np.empty((len(coef), W)), 0, coef.reshape(-1)
    if team_slots is not None:
        slots = team_slots[join(tally)] if sparse else np.empty(0, np.int32)
        occupants = np.empty(depth if sparse else 0, np.int32)
        within_reach = np.empty(len(flowing) if len(near.cells) else 0, np.intp)
        their_coef = np.empty(len(within_reach), coef.dtype)
    if words is not None:
        tile = aligned(np.empty((_CHUNK + 2) * width(coef), coef.dtype))
        scales = np.empty(2 * W, coef.dtype)
    while True:
        first = claim(tally) * W
        if first >= len(held):
            return
        strip = held[first : first + W]
        if team_slots is not None:
            if len(near.cells):
                count = _keep_within_reach(job, strip, within_reach, their_coef)
                flowing, weights = within_reach[:count], their_coef[:count]
            used = 0
            if len(flowing) and sparse:
                used = pack_sparse(lanes, strip, factor, panel, slots, occupants)
        if len(flowing) and not sparse:
            pack_dense(lanes, strip, factor, panel)
        if words is not None:
            for lane in range(W):
                row = strip[min(lane, len(strip) - 1)]
                scales[lane], scales[W + lane] = words[1].units[row], words[1].offsets[row]
        totals[:] = 0.0
        for start in range(0, len(flowing), _CHUNK):
            count, corner = min(_CHUNK, len(flowing) - start), start * len(held) + first
            if not sparse:
                dense_dots(stream, flowing, start, count, panel, dots)
            if words is not None:
                _end_words(
                    job, words[0], start, len(strip), dots, scales, tile, totals, block, corner
                )
            if team_slots is not None:
                if sparse:
                    sparse_dots(stream, flowing, start, count, panel, slots, dots)
                if form.cancels:
                    chunk = flowing[start : start + count]
                    mend(stream, chunk, lanes, strip, form.scale, panel, dots)
                if len(coef):
                    add_chunk(dots, count, form.degree, weights, start, totals, 0)
                else:
                    store_chunk(dots, count, form.degree, block, corner, len(held), len(strip))
        for column in range(len(coef)):
            for lane in range(len(strip)):
                sums[first + lane, column] = totals[column, lane]
        if team_slots is not None:
            for slot in range(1, used + 1):
                slots[occupants[slot]] = 0
        finish(tally, len(strip) * len(flowing))


@inlined
def _end_words(
    job: _Job,
    stream: Words,
    start: int,
    filled: int,
    dots: Array,
    scales: Array,
    tile: Array,
    totals: Array,
    block: Array,
    corner: int,
) -> None:
    """Sum or store a chunk of integer sums. A strip of words is two vectors of float64."""
    rows, W, degree = job.flowing[start : start + _CHUNK], width(tile), job.form.degree
    for first in range(0, filled, W):
        rescale(stream, rows, dots, first, scales, tile)
        if len(job.coef):
            add_columns(tile, len(rows), degree, job.coef, start, job.squares, totals, first)
        else:
            lanes = min(W, filled - first)
            store_chunk(tile, len(rows), degree, block, corner + first, len(job.held), lanes)


@compiled
def _keep_within_reach(job: _Job, strip: Array, rows: Array, coef: Array) -> int:
    cells, halvings = job.near
    least = halvings[cells[strip[0]]].copy()
    for lane in range(1, len(strip)):
        if cells[strip[lane]] != cells[strip[lane - 1]]:
            others = halvings[cells[strip[lane]]]
            for cell in range(len(least)):
                least[cell] = min(least[cell], others[cell])
    negligible = NEGLIGIBLE_SINGLE if coef.itemsize == 4 else NEGLIGIBLE_DOUBLE
    count, flowing, given = 0, job.flowing, job.coef[0]
    for j in range(len(flowing)):
        rows[np.uintp(count)], coef[np.uintp(count)] = flowing[j], given[j]
        count += item(least, item(cells, flowing[j])) < negligible
    return count
