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
from svmbench.compute.jit import compiled
from svmbench.compute.simd import VECTOR_BYTES, aligned, item, width
from svmbench.compute.threads import claim, finish, join, share, team_size
from svmbench.kernels.neighbourhoods import NONE, Neighbourhoods
from svmbench.kernels.panels import (
    NEGLIGIBLE_DOUBLE,
    NEGLIGIBLE_SINGLE,
    Points,
    add_chunk,
    dense_dots,
    mend,
    pack_dense,
    pack_sparse,
    sparse_dots,
    store_chunk,
)

_CHUNK = 32
# Multiply-adds between two returns to Python, which is when Ctrl-C is noticed.
_SLICE = 2e10
_NO_SUMS = np.empty(0)
_NO_SLOTS = np.empty((0, 0), np.int32)


class Form(NamedTuple):
    """f(t) = t^degree, 2^t or tanh t.

    `cancels` is for a Gaussian whose expanded square loses too many digits. Its offsets leave
    `scale` out, and what is not negligible is computed again from differences.
    """

    scale: float
    degree: int
    cancels: bool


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
    sparse, factor = len(lanes.starts) > 0, 1.0 if form.cancels else form.scale
    depth = min(lanes.d, W * lanes.longest) + 1
    # Beside its features, a panel holds the offsets and, if sparse, a row of zeros.
    scratch = aligned(np.empty((_CHUNK + depth + 3) * W, coef.dtype))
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
            used = pack_sparse(lanes, strip, factor, panel, slots, occupants)
        elif len(flowing):
            pack_dense(lanes, strip, factor, panel)
        totals[:] = 0.0
        for start in range(0, len(flowing), _CHUNK):
            count = min(_CHUNK, len(flowing) - start)
            if sparse:
                sparse_dots(stream, flowing, start, count, panel, slots, tile)
            else:
                dense_dots(stream, flowing, start, count, panel, tile)
            if form.cancels:
                mend(stream, flowing[start : start + count], lanes, strip, form.scale, panel, tile)
            if len(sums):
                add_chunk(tile, count, form.degree, coef, start, totals)
            else:
                corner = start * len(held) + first
                store_chunk(tile, count, form.degree, block, corner, len(held), len(strip))
        for lane in range(len(strip) if len(sums) else 0):
            sums[first + lane] = totals[lane]
        for slot in range(1, used + 1):
            slots[occupants[slot]] = 0
        finish(tally, len(strip) * len(flowing))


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
    count, flowing, given = 0, job.flowing, job.coef
    for j in range(len(flowing)):
        rows[np.uintp(count)], coef[np.uintp(count)] = flowing[j], given[j]
        count += item(least, item(cells, flowing[j])) < negligible
    return count
