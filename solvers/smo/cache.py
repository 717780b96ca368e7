"""A bounded cache of rows of K, which compiled code reads and its Python driver fills."""

from collections.abc import Callable

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.kernels.gram import Gram

NONE = -1
# A matrix of fewer multiply-adds than this is computed at once, and not row by row.
_SMALL_WORK = 3e7


class RowCache:
    """Row i of a square matrix is `K[slot[i]]`, unless `slot[i]` is NONE.

    The oldest row makes way for a new one, so reading a row needs no book-keeping.
    """

    def __init__(
        self, gram: Gram, n: int, size: float, fill: Callable[[Array, Array], object], cost: float
    ) -> None:
        """`fill(rows, out)` computes rows, at `cost` multiply-adds an entry; `size` is in bytes."""
        self._gram, self._fill = gram, fill
        self.K = np.empty((int(min(n, max(size / (8 * n), 2))), n))
        self.slot = np.full(n, NONE)
        self._owner = np.full(len(self.K), NONE)
        self._next = 0
        if len(self.K) == n and n * n * cost <= _SMALL_WORK:
            self.slot = np.arange(n)
            fill(self.slot, self.K)

    @classmethod
    def of(cls, gram: Gram, size: float) -> "RowCache":
        return cls(gram, gram.n, size, lambda rows, out: gram.rows(rows, out=out), gram.entry_cost)

    def part(self, among: Array, size: float) -> "RowCache":
        """A cache of K[among][:, among] that copies what this one already holds."""

        def fill(chosen: Array, out: Array) -> None:
            rows = among[chosen]
            _copy_held(self.K, self.slot[rows], among, out)
            if (absent := self.slot[rows] == NONE).any():
                out[absent] = self._gram.block(rows[absent], among)

        return RowCache(self._gram, len(among), size, fill, cost=1)

    def fetch(self, row: int) -> None:
        place, self._next = self._next, (self._next + 1) % len(self.K)
        if self._owner[place] != NONE:
            self.slot[self._owner[place]] = NONE
        self._fill(np.array([row]), self.K[place : place + 1])
        self._owner[place], self.slot[row] = row, place

    def product(self, coef: Array, rows: Array) -> Array:
        """coef @ K[rows], computing only the rows that are not held. Not for a `part`."""
        absent = self.slot[rows] == NONE
        total = np.zeros(self._gram.n)
        if absent.any():
            total = self._gram.product(coef[absent], cols=rows[absent])
        _add_held(self.K, self.slot[rows], coef, total)
        return total


@compiled
def _copy_held(K: Array, slots: Array, columns: Array, out: Array) -> None:
    for i, slot in enumerate(slots):
        if slot != NONE:
            for k, column in enumerate(columns):
                out[i, k] = K[slot, column]


@compiled
def _add_held(K: Array, slots: Array, coef: Array, total: Array) -> None:
    for i, slot in enumerate(slots):
        factor = coef[i]
        if slot != NONE and factor != 0:
            row = K[slot]
            for k in range(len(total)):
                total[k] += factor * row[k]
