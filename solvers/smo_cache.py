"""A bounded cache of rows of K, which compiled code reads and its Python driver fills."""

from collections.abc import Callable

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.kernels.gram import Gram

NONE = -1
#: Rows asked for at once. A row on its own costs about ten times as much as one in a batch.
BATCH = 32
# A matrix of fewer multiply-adds than this is computed at once.
_SMALL_WORK = 1e7


class RowCache:
    """Row i of a square matrix is `K[slot[i]]`, unless `slot[i]` is NONE.

    The oldest rows make way for new ones, so that a batch is written in place as one block.
    """

    def __init__(
        self, gram: Gram, n: int, size: float, fill: Callable[[Array, Array], object], cost: float
    ) -> None:
        """`fill(rows, out)` computes rows, at `cost` multiply-adds an entry; `size` is in bytes."""
        self._gram, self._fill = gram, fill
        self.K = np.empty((int(min(n, max(size / (8 * n), 4))), n))
        self.slot = np.full(n, NONE)
        self._owner = np.full(len(self.K), NONE)
        self._next = 0
        if len(self.K) == n and n * n * cost <= _SMALL_WORK:
            self._store(np.arange(n))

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

    def fetch(self, row: int, likely: Array) -> None:
        """Make `row` present, with some of the rows that are likely to be needed next."""
        likely = likely[(self.slot[likely] == NONE) & (likely != row)]
        # A quarter of the cache at most, or a pair's two rows could keep evicting each other.
        self._store(np.append(row, likely)[: max(1, min(BATCH, len(self.K) // 4))])

    def product(self, coef: Array, rows: Array) -> Array:
        """coef @ K[rows], computing only the rows that are not held. Not for a `part`."""
        absent = self.slot[rows] == NONE
        total = self._gram.product(coef[absent], cols=rows[absent])
        _add_held(self.K, self.slot[rows], coef, total)
        return total

    def _store(self, rows: Array) -> None:
        start = self._next if self._next + len(rows) <= len(self.K) else 0
        self._next = end = start + len(rows)
        evicted = self._owner[start:end]
        self.slot[evicted[evicted != NONE]] = NONE
        self._fill(rows, self.K[start:end])
        self._owner[start:end], self.slot[rows] = rows, np.arange(start, end)


@compiled
def _copy_held(K: Array, slots: Array, columns: Array, out: Array) -> None:
    for i, slot in enumerate(slots):
        if slot != NONE:
            for k, column in enumerate(columns):
                out[i, k] = K[slot, column]


@compiled
def _add_held(K: Array, slots: Array, coef: Array, total: Array) -> None:
    for i, slot in enumerate(slots):
        if slot != NONE:
            factor, row = coef[i], K[slot]
            for k in range(len(total)):
                total[k] += factor * row[k]
