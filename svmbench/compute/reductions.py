"""Sums and maxima that vectorise, which numba's own do not."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import inlined, reassociated

_MAGNITUDE = 2**63 - 1


@inlined
def sort_key(value: float) -> int:
    """An integer that sorts like the float. LLVM vectorises a running maximum of integers only."""
    bits = np.float64(value).view(np.int64)
    return int(bits ^ ((bits >> 63) & _MAGNITUDE))


@inlined
def from_sort_key(key: int) -> float:
    return float(np.int64(key ^ ((key >> 63) & _MAGNITUDE)).view(np.float64))


@reassociated
def dot(a: Array, b: Array) -> float:
    """Not BLAS: its threads would wake, then spin on the cores that the solver is using."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
