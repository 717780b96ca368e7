"""The arithmetic of the subsequence kernel: pair by pair, and as explicit features.

Both weight an occurrence by decay^gaps, the letters that it skips. The kernel's decay^span is
that times the constant decay^length, which is left to the caller and so cannot underflow here.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute import simd
from svmbench.compute.jit import compiled
from svmbench.compute.threads import parallel_map

# Cells of the recurrence in one compiled call: some milliseconds, so that threads share the work
# evenly and Ctrl-C is heard.
_CELLS_PER_CALL = 2e7
_LANES = simd.VECTOR_BYTES // 8
# The recurrence runs over strips of columns whose state fits this much of the first-level cache.
_STRIP_BYTES = 24 << 10


class Letters(NamedTuple):
    """Strings as code points: string i is codes[starts[i]:starts[i + 1]]."""

    codes: Array
    starts: Array

    @classmethod
    def of(cls, strings: Array) -> "Letters":
        text = "".join(strings).encode("utf-32-le", "surrogatepass")
        starts = np.cumsum([0, *map(len, strings)], dtype=np.intp)
        return cls(np.frombuffer(text, "<u4").astype(np.int32), starts)

    @property
    def lengths(self) -> Array:
        return np.diff(self.starts)


def pair_values(
    A: Letters, left: Array, B: Letters, right: Array, length: int, decay: float
) -> Array:
    """The kernel of A[left[k]] and B[right[k]] for each k."""
    if not len(left):
        return np.zeros(0)
    # A batch takes as long as its longest strings, so pairs of like lengths go together.
    sizes_A, sizes_B = ((16 * np.log2(side.lengths + 1)).astype(np.uint16) for side in (A, B))
    order = np.argsort(sizes_A[left] << 8 | sizes_B[right], kind="stable")
    left, right = left[order], right[order]
    cells = np.cumsum((length * (A.lengths[left] + 2) * (B.lengths[right] + 2))[::_LANES]) * _LANES
    cuts = (np.flatnonzero(np.diff(cells // _CELLS_PER_CALL)) + 1) * _LANES
    values = np.empty(len(order))

    def fill(part: slice) -> None:
        values[order[part]] = _pair_values(*A, left[part], *B, right[part], length, decay)

    parallel_map(fill, map(slice, [0, *cuts], [*cuts, len(order)]))
    return values


def features(text: Letters, alphabet: Array, length: int, decay: float) -> Array:
    """A row a string, and a column for each word of `length` letters of the sorted `alphabet`."""
    places = np.searchsorted(alphabet, text.codes)
    places[alphabet.take(places, mode="clip") != text.codes] = -1
    count, size = len(text.starts) - 1, len(alphabet)
    out = np.zeros((count, size**length))
    step = int(_CELLS_PER_CALL * count / max(1, len(places) * size ** (length - 1))) + 1

    def fill(i: int) -> None:
        _features(places, text.starts[i : i + step + 1], size, length, decay, out[i : i + step])

    parallel_map(fill, range(0, count, step))
    return out


@compiled
def _features(
    places: Array, starts: Array, size: int, length: int, decay: float, out: Array
) -> None:
    # prefixes[ends[k]:ends[k + 1]] weighs each word of k letters in the text read so far. Words
    # are ordered by their last letter first, so that appending a letter adds one run to another.
    ends = np.zeros(length + 1, np.intp)
    for k in range(length):
        ends[k + 1] = ends[k] + size**k
    prefixes = np.empty(ends[length])
    for i in range(len(out)):
        prefixes[:] = 0.0
        prefixes[0] = 1.0
        for letter in places[starts[i] : starts[i + 1]]:
            for k in range(length - 1, -1, -1):
                shorter = prefixes[ends[k] : ends[k + 1]]
                if letter >= 0:
                    longer = out[i] if k == length - 1 else prefixes[ends[k + 1] :]
                    target = longer[letter * len(shorter) :]
                    for word in range(len(shorter)):
                        target[word] += shorter[word]
                if k:
                    for word in range(len(shorter)):
                        shorter[word] *= decay


@compiled
def _pair_values(
    codes_A: Array,
    starts_A: Array,
    left: Array,
    codes_B: Array,
    starts_B: Array,
    right: Array,
    length: int,
    decay: float,
) -> Array:
    values = np.zeros(len(left) + _LANES)
    for first in range(0, len(left), _LANES):
        # The two sides are padded differently, so padding never matches.
        s = _side_by_side(codes_A, starts_A, left[first : first + _LANES], -1.0)
        t = _side_by_side(codes_B, starts_B, right[first : first + _LANES], -2.0)
        if min(len(s), len(t)) >= length * _LANES:
            _recurrence(s, t, length - 1, decay, values[first:])
    return values[: len(left)]


@compiled
def _recurrence(s: Array, t: Array, levels: int, decay: float, out: Array) -> None:
    """Lodhi's dynamic programme, for a pair of strings in each lane.

    At cell (i, j), level k of `above` weighs the common subsequences of k + 1 letters that end
    before row i and column j. `along` weighs those that end in row i, before column j.
    """
    zero, one, fading = simd.splat(s, 0.0), simd.splat(s, 1.0), simd.splat(s, decay)
    strip = max(1, _STRIP_BYTES // (simd.VECTOR_BYTES * (levels + 1))) * _LANES
    above, along = _aligned_zeros(strip * levels), _aligned_zeros(len(s) * levels)
    total = zero
    for start in range(0, len(t), strip):
        above[:] = 0.0
        in_strip = zero
        for i in range(0, len(s), _LANES):
            letters = simd.load(s, i)
            for j in range(0, min(strip, len(t) - start), _LANES):
                difference = letters - simd.load(t, start + j)
                match = simd.where_greater(one, difference * difference, one, zero)
                shorter = one
                for k in range(0, levels * _LANES, _LANES):
                    before = simd.load(above, j * levels + k)
                    in_row = simd.load(along, i * levels + k)
                    simd.store(above, j * levels + k, simd.fma(fading, before, in_row))
                    simd.store(along, i * levels + k, simd.fma(fading, in_row, match * shorter))
                    shorter = before
                in_strip = simd.fma(match, shorter, in_strip)
        total = total + in_strip
    simd.store(out, 0, total)


@compiled
def _side_by_side(codes: Array, starts: Array, chosen: Array, padding: float) -> Array:
    """A vector a position, with a chosen string in each lane."""
    longest = 0
    for i in chosen:
        longest = max(longest, starts[i + 1] - starts[i])
    packed = _aligned_zeros(longest * _LANES)
    packed[:] = padding
    for lane, i in enumerate(chosen):
        for position, code in enumerate(codes[starts[i] : starts[i + 1]]):
            packed[position * _LANES + lane] = code
    return packed


@compiled
def _aligned_zeros(count: int) -> Array:
    """Starts on a cache line: a vector that straddles two takes twice as long to store."""
    return simd.aligned(np.zeros(count + 8))[:count]
