"""A bounded cache of whole kernel rows, for kernels that cost more to compute than to read."""

from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.compute.costs import FRESH_PAGE_COST, READ_COST
from svmbench.kernels.gram import Gram
from svmbench.kernels.tables import combine_rows, combine_with_squares, fill_block

# A kept entry is written once, and then both streamed and picked. Beyond `_MANY_ROWS` the table
# is too large to find its pages ready.
_WORTH_CACHING, _MANY_ROWS = 1.5 * READ_COST, 15_000
_BATCH = 64
MOST_BYTES = 8e8


def is_worth_caching(gram: Gram, has_draft: bool = False) -> bool:
    """A search without a cache may begin on a draft, whose entries cost half."""
    if gram.n <= _MANY_ROWS:
        return gram.entry_cost > _WORTH_CACHING
    is_costly = gram.entry_cost / (1 + has_draft) > _WORTH_CACHING + FRESH_PAGE_COST
    return is_costly and (cache_lasts(gram) or not has_draft)


def cache_lasts(gram: Gram) -> bool:
    """Whether it has room for an eighth of the rows, a usual share of support vectors."""
    return 4 * gram.n**2 < 8 * MOST_BYTES


class CachedGram(Gram):
    """Keeps the row of each sample that gets a coefficient in a product, in one precision.

    Nothing is evicted: a solver revisits its support vectors in a cycle, the worst case for
    eviction. Once the cache is full, further rows are computed each time, on the wanted
    columns only. Evaluations are counted by the source.
    """

    def __init__(self, source: Gram, dtype: np.dtype[Any], memory_limit: float) -> None:
        super().__init__(source.kernel, source.X)
        self._source, self.workspace, self.convexity = source, source.workspace, source.convexity
        self.entry_cost, self.single_error = source.entry_cost, source.single_error
        capacity = min(self.n, int(min(memory_limit, MOST_BYTES) / (self.n * dtype.itemsize)))
        self._table = np.empty((capacity, self.n), dtype)
        self._slots, self._filled = np.full(self.n, -1), 0

    def cross(self, Z: Samples) -> Array:
        return self._source.cross(Z)

    def sums_and_squares(self, coef: Array, rows: Array, cols: Array) -> tuple[Array, Array]:
        """K @ coef[:, 0] and K^2 @ coef[:, 1] over the kept `cols`; and which are not kept."""
        slots = self._slots[cols]
        known = slots >= 0
        return combine_with_squares(self._table, slots[known], coef[known])[rows], ~known

    def _diagonal(self) -> Array:
        return self._source.diagonal()

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        if out.dtype != self._table.dtype or not self._filled:
            self._source.block(rows, cols, out=out)
            return
        slots = self._slots[rows]
        fill_block(self._table, np.maximum(slots, 0), cols, out)
        if len(missing := (slots < 0).nonzero()[0]):
            out[missing] = self._source.block(rows[missing], cols, out.dtype)

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        if dtype != self._table.dtype:
            return self._source.product(coef, rows, cols, dtype)
        self._keep(cols, len(rows))
        slots = self._slots[cols]
        known = slots >= 0
        sums = combine_rows(self._table, slots[known], coef[known], rows)
        if not known.all():
            sums += self._source.product(coef[~known], rows, cols[~known], dtype)
        return sums

    def _keep(self, wanted: Array, columns: int) -> None:
        new = wanted[self._slots[wanted] < 0][: len(self._table) - self._filled]
        # A few whole rows cost a pass over all the data; they can wait for company.
        if len(new) < _BATCH and 2 * columns < self.n:
            return
        start, end = self._filled, self._filled + len(new)
        self._source.block(new, out=self._table[start:end])
        self._slots[new], self._filled = np.arange(start, end), end
