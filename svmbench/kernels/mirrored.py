"""K's symmetry: among samples that are both rows and columns, one triangle serves for both. That
of a product may be kept, as the checks of one run ask for much the same one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import READ_COST
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.threads import parallel_map
from svmbench.kernels.gram import Gram

# Storing an entry to use it twice pays once it costs about a write and a read.
_WORTH_MIRRORING = 1.8 * READ_COST
# Wider strips compute more beyond the triangle; below `_FEWEST` rows, that is most of the gain.
_STRIP, _STRIPS_AT_ONCE, _FEWEST = 128, 32, 512
_MIRROR_TILE = 32
#: The fresh pages for a triangle of more rows than this cost more than computing it again.
MOST_KEPT = 4500


def pays(entry_cost: float, rows: Array, cols: Array) -> bool:
    return entry_cost > _WORTH_MIRRORING and min(len(rows), len(cols)) > _FEWEST


def is_square(rows: Array, cols: Array) -> bool:
    """Whether the columns are the rows, but for some padding."""
    return len(cols) < len(rows) + _STRIP and np.array_equal(rows, cols[: len(rows)])


def fill(gram: Gram, rows: Array, out: Array) -> None:
    """The first columns of `out` become K of these rows."""

    def strip(start: int) -> None:
        end = start + _STRIP
        _place(gram.block(rows[:end], rows[start:end], out.dtype), out)

    # The longest strips first, so that the threads finish together.
    parallel_map(strip, range(0, len(rows), _STRIP)[::-1])


class Triangle:
    """The first triangle that is computed, if it fits `room` bytes, as strips of its columns."""

    def __init__(self, room: float = 0.0) -> None:
        self.room, self.members = room, np.empty(0, np.intp)
        self.strips: dict[int, Array] = {}


def product(
    gram: Gram,
    coef: Array,
    rows: Array,
    cols: Array,
    dtype: np.dtype[Any],
    plain: Callable[[Array, Array, Array], Array],
    kept: Triangle,
) -> Array:
    """K[rows][:, cols] @ coef, with `plain(coef, rows, cols)` for what lies off the triangles."""
    weights, sums = np.bincount(cols, coef, gram.n), np.zeros(gram.n)
    wanted, inside, used = np.zeros(gram.n, bool), np.zeros(gram.n, bool), weights != 0
    wanted[rows], inside[kept.members] = True, True
    if len(known := kept.members):
        sums[known] = _triangle_sums(weights[known], kept.strips.__getitem__)
    # The rest of the square of rows that are also columns: its strips reach across the kept part.
    fresh, shared = wanted & used & ~inside, wanted & used & inside
    both, skipped = np.append(shared.nonzero()[0], fresh.nonzero()[0]), int(shared.sum())
    fits = len(both) <= MOST_KEPT and 4 * len(both) * (len(both) + _STRIP) <= kept.room
    keeps = fits and not len(known)
    if keeps:
        kept.strips = {}  # An interrupted attempt may have left some.

    def strip(start: int) -> Array:
        K = gram.block(both[: start + _STRIP], both[start : start + _STRIP], dtype)
        return kept.strips.setdefault(start, K) if keeps else K

    sums[both] += _triangle_sums(weights[both], strip, skipped)
    kept.members = both if keeps else known
    for these, those in (
        (wanted & ~used & ~inside, used),
        (wanted & ~used & inside, used & ~inside),
        (fresh, used & ~wanted),
        (shared, used & ~wanted & ~inside),
    ):
        if these.any() and those.any():
            sums[these] += plain(weights[those], np.flatnonzero(these), np.flatnonzero(those))
    return sums[rows]


def _triangle_sums(weights: Array, strip: Callable[[int], Array], first: int = 0) -> Array:
    """K @ weights without K[:first, :first]; `strip` gives the columns from a start on."""
    # The longest strips first, so that the threads finish together.
    sums, starts = np.zeros(len(weights)), range(first, len(weights), _STRIP)[::-1]
    for k in range(0, len(starts), _STRIPS_AT_ONCE):
        some = starts[k : k + _STRIPS_AT_ONCE]
        for part in parallel_map(lambda start: _both_ways(strip(start), weights), some):
            sums[: len(part)] += part
    return sums


@reassociated
def _both_ways(strip: Array, weights: Array) -> Array:
    """What the columns that end at the diagonal, and their mirror image, add to each row's sum."""
    start, sums = len(strip) - strip.shape[1], np.zeros(len(strip))
    own, across = weights[start:], np.zeros(strip.shape[1])
    for i in range(len(strip)):
        total, weight = 0.0, weights[i] if i < start else 0.0
        for j in range(len(across)):
            total += strip[i, j] * own[j]
            across[j] += strip[i, j] * weight
        sums[i] = total
    for j in range(len(across)):
        sums[start + j] += across[j]
    return sums


@compiled
def _place(strip: Array, matrix: Array) -> None:
    """Write the columns that end at the diagonal, K[:end, start:end], and their mirror image."""
    start = len(strip) - strip.shape[1]
    # A few rows at a time, so that they are still in the cache when read column by column.
    for top in range(0, len(strip), _MIRROR_TILE):
        bottom = min(top + _MIRROR_TILE, len(strip))
        for i in range(top, bottom):
            source, target = strip[i], matrix[i, start:]
            for j in range(np.uintp(max(0, i - start)), np.uintp(len(source))):
                target[j] = source[j]
        for j in range(max(0, top - start), strip.shape[1]):
            for i in range(np.uintp(top), np.uintp(min(bottom, start + j))):
                matrix[start + j, i] = strip[i, j]
