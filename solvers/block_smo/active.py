"""The rows still in play, packed together, and the kernel values kept for them."""

from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.simd import VECTOR_BYTES
from svmbench.core.control import Control
from svmbench.core.problem import Problem

# Recomputing an entry beats reading it from memory unless it costs more multiply-adds than this.
_WORTH_CACHING = 150
_CACHE_BYTES = 6e8


class ActiveSet:
    """`alpha`, `G`, `y` and `C` of the problem's `rows`. Blocks are positions among them."""

    def __init__(
        self,
        problem: Problem,
        rows: Array,
        alpha: Array,
        G: Array,
        dtype: np.dtype[Any],
        control: Control,
    ) -> None:
        self.rows, self.previous = rows, rows[:0]
        self.alpha, self.G, self.y, self.C = alpha[rows], G[rows], problem.y[rows], problem.C[rows]
        self._gram, self._dtype = problem.gram, dtype
        self._whole: Array | None = None
        self._cache: _RowCache | None = None
        if problem.gram.entry_cost > _WORTH_CACHING:
            self._cache = _RowCache(len(rows), dtype, min(_CACHE_BYTES, control.memory_limit / 2))

    def keep(self, stay: Array) -> None:
        """Drop the rows where `stay` is false."""
        self.previous = (np.cumsum(stay) - 1)[self.previous[stay[self.previous]]]
        kept = stay.nonzero()[0]
        self.rows, self.alpha, self.G = self.rows[kept], self.alpha[kept], self.G[kept]
        self.y, self.C = self.y[kept], self.C[kept]
        self._whole = None
        if self._cache:
            self._cache.keep(kept)

    def block(self, block: Array) -> Array:
        """K of a block, its rows aligned and padded to whole vectors. K of all rows is kept."""
        if len(block) == len(self.rows) and self._whole is not None:
            return self._whole
        rows, lanes = self.rows[block], VECTOR_BYTES // self._dtype.itemsize
        padded = np.concatenate([rows, rows[:1].repeat(-len(rows) % lanes)])
        memory = np.empty(len(rows) * len(padded) + lanes, self._dtype)
        start = -memory.ctypes.data % 64 // memory.itemsize
        K = memory[start : start + len(rows) * len(padded)].reshape(len(rows), len(padded))
        self._gram.block(rows, padded, out=K)
        self._whole = K if len(block) == len(self.rows) else None
        return K

    def move(self, block: Array, alpha: Array, dtype: np.dtype[Any]) -> bool:
        """Give a block new multipliers and update G. False if none of them changed."""
        change = (alpha - self.alpha[block]) * self.y[block]
        moved = (change != 0).nonzero()[0]
        self.alpha[block] = alpha
        block, change = block[moved], change[moved]
        if dtype == self._dtype and self._whole is not None:
            _subtract_rows(self.G, self._whole, block, change)
        elif dtype == self._dtype and self._cache and len(block) <= len(self._cache.owners):
            for slots, missing in self._cache.make_room(block):
                self._gram.block(self.rows[missing], self.rows, out=slots)
            _subtract_rows(self.G, self._cache.table, self._cache.slots[block], change)
        else:
            self.G -= self._gram.product(change, self.rows, self.rows[block], dtype)
        return len(moved) > 0


class _RowCache:
    """Rows of K over the active set, overwritten in the order that they were filled."""

    def __init__(self, n: int, dtype: np.dtype[Any], limit: float) -> None:
        self._memory = np.empty(int(min(n * n, limit / dtype.itemsize)), dtype)
        self._lay_out(n, np.empty(0, np.intp))

    def _lay_out(self, n: int, owners: Array) -> None:
        capacity = min(n, len(self._memory) // n)
        self.table = self._memory[: capacity * n].reshape(capacity, n)
        self.owners, self.slots = np.full(capacity, -1), np.full(n, -1)
        self.owners[: len(owners)], self.slots[owners] = owners, np.arange(len(owners))
        self._next = len(owners)

    def keep(self, kept: Array) -> None:
        slots = self.slots[kept]
        owners = (slots >= 0).nonzero()[0]
        owners = owners[np.argsort(slots[owners])]
        _compact(self._memory, self.table.shape[1], slots[owners], kept)
        self._lay_out(len(kept), owners)

    def make_room(self, wanted: Array) -> list[tuple[Array, Array]]:
        """Stretches of the table, each with the rows that the caller must compute into it."""
        stretches = []
        while len(missing := wanted[self.slots[wanted] < 0]):
            start = self._next % len(self.owners)
            missing = missing[: len(self.owners) - start]
            self._next = start + len(missing)
            evicted = self.owners[start : self._next]
            self.slots[evicted[evicted >= 0]] = -1
            evicted[:], self.slots[missing] = missing, np.arange(start, self._next)
            stretches.append((self.table[start : self._next], missing))
        return stretches


@reassociated
def _subtract_rows(G: Array, table: Array, rows: Array, coef: Array) -> None:
    """G -= coef' table[rows], four rows at a time to keep more loads in flight."""
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a, b, c, d = table[rows[i]], table[rows[i + 1]], table[rows[i + 2]], table[rows[i + 3]]
        p, q, r, s = coef[i], coef[i + 1], coef[i + 2], coef[i + 3]
        for j in range(len(G)):
            G[j] -= p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(whole, len(rows)):
        row, weight = table[rows[i]], coef[i]
        for j in range(len(G)):
            G[j] -= weight * row[j]


@compiled
def _compact(memory: Array, stride: int, slots: Array, columns: Array) -> None:
    """Keep these rows and columns, in place: both are sorted, so nothing unread is overwritten."""
    for i in range(len(slots)):
        source, target = memory[slots[i] * stride :], memory[i * len(columns) :]
        for j in range(len(columns)):
            target[j] = source[np.uintp(columns[j])]
