"""The variables still in play, packed together."""

import math
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import reassociated
from svmbench.compute.reductions import from_sort_key, sort_key
from svmbench.compute.simd import VECTOR_BYTES, aligned
from svmbench.core.optimality import Ends, find_ends
from svmbench.core.problem import Problem
from svmbench.kernels.gram import Gram
from svmbench.kernels.tables import combine_rows

from .inner import Block


class Scratch:
    """Memory for one block at a time. Fresh pages would cost about as much as the entries do."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.dtype, self._memory = dtype, np.empty(0, dtype)

    def matrix(self, rows: int, cols: int) -> Array:
        if len(self._memory) < rows * cols:
            self._memory = np.empty(0, self.dtype)  # So that the two are never held at once.
            self._memory = aligned(np.empty(rows * cols + VECTOR_BYTES, self.dtype))
        return self._memory[: rows * cols].reshape(rows, cols)


class ActiveSet:
    """`alpha`, `G`, `y` and `C` of the variables `rows`. Blocks are positions among them.

    `grams` are the Hessian as it is, and as the search computes it in the precision of `scratch`.
    """

    def __init__(
        self,
        problem: Problem,
        grams: tuple[Gram, Gram],
        scratch: Scratch,
        rows: Array,
        alpha: Array,
        G: Array,
    ) -> None:
        self.exact, self._gram = grams
        self.groups, cells = len(problem.sums), self.exact.cells()
        if cells is not None:
            rows = rows[cells[rows].argsort(kind="stable")]
        self.is_local = cells is not None
        self.rows, self.previous = rows, rows[:0]
        self.alpha, self.G, self.y, self.C = alpha[rows], G[rows], problem.y[rows], problem.C[rows]
        self._scratch, self.dtype, self._roots = scratch, scratch.dtype, self.exact.lengths()[rows]
        self._largest_aim = float(np.abs(problem.r[rows]).max())
        self._whole: Array | None = None

    def ends(self) -> Ends:
        return find_ends(self.alpha, self.G, self.y, self.C, self.groups)

    def noise(self, eps: float) -> tuple[float, float]:
        """The typical and the worst rounding error of G, if an entry's is `eps`."""
        reach, squares, total = _sizes(self.alpha, self._roots)
        return eps * (self._largest_aim + reach * math.sqrt(squares)), eps * reach * total

    @property
    def everyone(self) -> Block:
        return Block(self.alpha, self.G, self.y, self.C, self.groups)

    def copy_of(self, block: Array) -> Block:
        return Block(self.alpha[block], self.G[block], self.y[block], self.C[block], self.groups)

    def keep(self, stay: Array) -> None:
        """Drop the rows where `stay` is false."""
        kept = stay.nonzero()[0]
        self.previous = np.searchsorted(kept, self.previous[stay[self.previous]])
        self.rows, self.alpha, self.G = self.rows[kept], self.alpha[kept], self.G[kept]
        self.y, self.C, self._roots = self.y[kept], self.C[kept], self._roots[kept]
        self._whole = None

    def block(self, block: Array) -> Array:
        """K of a block, its rows aligned and padded to whole vectors. K of all rows is kept."""
        if len(block) == len(self.rows) and self._whole is not None:
            return self._whole
        rows, lanes = self.rows[block], VECTOR_BYTES // self.dtype.itemsize
        padded = np.concatenate([rows, rows[:1].repeat(-len(rows) % lanes)])
        K = self._scratch.matrix(len(rows), len(padded))
        self._gram.block(rows, padded, out=K)
        self._whole = K if len(block) == len(self.rows) else None
        return K

    def move(self, block: Array, alpha: Array, dtype: np.dtype[Any]) -> bool:
        """Give a block new multipliers and update G. False if none of them changed."""
        change = (alpha - self.alpha[block]) * self.y[block]
        moved = (change != 0).nonzero()[0]
        self.alpha[block] = alpha
        block, change = block[moved], change[moved]
        if dtype == self.dtype and self._whole is not None:
            self.G -= combine_rows(self._whole, block, change, np.arange(len(self.G)))
        else:
            self.G -= self._gram.product(change, self.rows, self.rows[block], dtype)
        return len(moved) > 0


@reassociated
def _sizes(alpha: Array, roots: Array) -> tuple[float, float, float]:
    reach, squares, total = 0, 0.0, 0.0
    for i in range(len(alpha)):
        reach = max(reach, sort_key(roots[i]))
        squares += (alpha[i] * roots[i]) ** 2
        total += alpha[i] * roots[i]
    return from_sort_key(reach), squares, total
