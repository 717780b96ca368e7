"""What many problems on one kernel can share: a pass over K, and a float32 table of it."""

import threading
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.jit import compiled
from svmbench.compute.simd import VECTOR_BYTES, aligned, fma, item, load, splat, store, width
from svmbench.compute.threads import parallel_map
from svmbench.kernels.gram import Gram

# A tile stays in the cache between being computed and being multiplied.
_ROWS, _COLUMNS = 128, 480
# So many vectors of sums fit in the registers.
_AT_ONCE = 5
_STRIP = 256
# Up to so many products, each alone can leave out more of a narrow kernel than sharing saves.
_FEW = 10


class Table(NamedTuple):
    """K[i, j] is about matrix[places[i], places[j]]. Rows are aligned, and whole vectors long."""

    matrix: Array
    places: Array
    #: Shared by the tables of one grid.
    spare: threading.local

    def scratch(self, shape: tuple[int, int]) -> Array:
        """float32 memory that the calling thread gets each time, as fresh pages are slow."""
        if len(getattr(self.spare, "memory", ())) < (size := shape[0] * shape[1]):
            self.spare.memory = np.empty(size, np.float32)
        return self.spare.memory[:size].reshape(shape)


def single_matrix(gram: Gram, rows: Array) -> Array:
    """A `Table`'s matrix for some samples."""
    cols = np.concatenate([rows, rows[:1].repeat(-len(rows) % (VECTOR_BYTES // 4))])
    memory = aligned(np.empty(len(rows) * len(cols) + VECTOR_BYTES, np.float32))
    matrix = memory[: len(rows) * len(cols)].reshape(len(rows), len(cols))
    strips = [slice(start, start + _STRIP) for start in range(0, len(rows), _STRIP)]
    parallel_map(lambda strip: gram.block(rows[strip], cols, out=matrix[strip]), strips)
    return frozen(matrix)


def products(gram: Gram, coefs: Array, rows: Array) -> Array:
    """coefs @ K[rows] in float64. Each tile is computed once, and multiplies every row of coefs."""
    if len(coefs) == 1 or (len(coefs) <= _FEW and gram.cells() is not None):
        return np.array([gram.product(coef, None, rows) for coef in coefs])
    used, count = np.flatnonzero(coefs.any(axis=0)), len(coefs)
    weights = np.zeros((count + -count % _AT_ONCE, len(used)))
    weights[:count], rows, sums = coefs[:, used], rows[used], np.empty((count, gram.n))

    def fill(first: int) -> None:
        # The last sample is repeated to make whole vectors.
        cols = np.minimum(np.arange(first, first + _COLUMNS), gram.n - 1)
        total = np.zeros((len(weights), _COLUMNS))
        memory = aligned(np.empty((_ROWS + 1) * _COLUMNS))
        tile = memory[: _ROWS * _COLUMNS].reshape(_ROWS, _COLUMNS)
        for start in range(0, len(rows), _ROWS):
            some = rows[start : start + _ROWS]
            _add_products(gram.block(some, cols, out=tile[: len(some)]), weights, start, total)
        sums[:, first : first + _COLUMNS] = total[:count, : gram.n - first]

    parallel_map(fill, range(0, gram.n, _COLUMNS))
    return sums


@compiled
def _add_products(tile: Array, weights: Array, start: int, total: Array) -> None:
    """total += weights[:, start:] @ tile. BLAS is several times slower on so few vectors."""
    step = weights.shape[1]
    for j in range(0, _COLUMNS, width(tile)):
        for k in range(0, len(weights), _AT_ONCE):
            at, own = k * _COLUMNS + j, k * step + start
            a, b, c = load(total, at), load(total, at + _COLUMNS), load(total, at + 2 * _COLUMNS)
            d, e = load(total, at + 3 * _COLUMNS), load(total, at + 4 * _COLUMNS)
            for i in range(len(tile)):
                values = load(tile, i * _COLUMNS + j)
                a = fma(values, splat(tile, item(weights, own + i)), a)
                b = fma(values, splat(tile, item(weights, own + step + i)), b)
                c = fma(values, splat(tile, item(weights, own + 2 * step + i)), c)
                d = fma(values, splat(tile, item(weights, own + 3 * step + i)), d)
                e = fma(values, splat(tile, item(weights, own + 4 * step + i)), e)
            store(total, at, a)
            store(total, at + _COLUMNS, b)
            store(total, at + 2 * _COLUMNS, c)
            store(total, at + 3 * _COLUMNS, d)
            store(total, at + 4 * _COLUMNS, e)
