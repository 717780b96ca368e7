"""A product that uses K's symmetry: among samples that are both rows and columns, one triangle
serves for both.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.kernels.gram import Gram

# Storing an entry to use it twice pays once it costs this many multiply-adds.
_WORTH_MIRRORING = 300
_STRIP = 256


def pays(entry_cost: float, rows: Array, cols: Array) -> bool:
    return entry_cost > _WORTH_MIRRORING and min(len(rows), len(cols)) > 2 * _STRIP


def product(
    gram: Gram,
    coef: Array,
    rows: Array,
    cols: Array,
    dtype: np.dtype[Any],
    plain: Callable[[Array, Array, Array], Array],
) -> Array:
    """K[rows][:, cols] @ coef, with `plain(coef, rows, cols)` for what lies off that square."""
    weights, wanted = np.bincount(cols, coef, gram.n), np.zeros(gram.n, bool)
    wanted[rows] = True
    used, sums = weights != 0, np.zeros(gram.n)
    both = np.flatnonzero(wanted & used)
    for these, those in ((wanted & ~used, used), (wanted & used, used & ~wanted)):
        if these.any() and those.any():
            sums[these] = plain(weights[those], np.flatnonzero(these), np.flatnonzero(those))
    for start in range(0, len(both), _STRIP):
        strip, earlier = both[start : start + _STRIP], both[: start + _STRIP]
        K = gram.block(strip, earlier, dtype)
        sums[strip] += np.einsum("ij,j->i", K, weights[earlier])
        sums[both[:start]] += np.einsum("ij,i->j", K[:, :start], weights[strip])
    return sums[rows]
