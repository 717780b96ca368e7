"""K times several vectors at once: each tile is computed once, and multiplies them all."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.compute.simd import fma, load, splat, store, width
from svmbench.compute.threads import parallel_map, thread_count, using_threads
from svmbench.kernels.functions import Custom
from svmbench.kernels.gram import Gram

# A tile stays in the cache between being computed and being multiplied.
_ROWS, _COLUMNS = 192, 480


def products(gram: Gram, coefs: Array) -> Array:
    """coefs @ K in float64, for a row of coefficients each."""
    if len(coefs) == 1 or gram.features() or gram.cells() is not None:
        # These products never form a tile, or leave most of them out.
        return np.array([gram.product(coef) for coef in coefs])
    used = np.flatnonzero(coefs.any(axis=0))
    weights, sums = np.ascontiguousarray(coefs[:, used]), np.empty(coefs.shape)

    def fill(first: int) -> None:
        # The last sample is repeated to make whole vectors.
        cols = np.minimum(np.arange(first, first + _COLUMNS), gram.n - 1)
        total, tile = np.zeros((len(coefs), _COLUMNS)), np.empty((_ROWS, _COLUMNS))
        for start in range(0, len(used), _ROWS):
            rows = used[start : start + _ROWS]
            _add_products(gram.block(rows, cols, out=tile[: len(rows)]), weights, start, total)
        sums[:, first : first + _COLUMNS] = total[:, : gram.n - first]

    # A user's function may not be safe in threads.
    threads = 1 if isinstance(gram.kernel, Custom) else thread_count()
    with using_threads(threads):
        parallel_map(fill, range(0, gram.n, _COLUMNS))
    return sums


@compiled
def _add_products(tile: Array, weights: Array, start: int, total: Array) -> None:
    """total += weights[:, start:] @ tile. BLAS is several times slower on so few vectors."""
    for j in range(0, _COLUMNS, width(tile)):
        for k in range(len(weights)):
            own, sums = weights[k, start:], load(total, k * _COLUMNS + j)
            for i in range(len(tile)):
                sums = fma(load(tile, i * _COLUMNS + j), splat(tile, own[i]), sums)
            store(total, k * _COLUMNS + j, sums)
