"""A bounded cache of whole kernel rows, for kernels that cost more to compute than to read."""

from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.compute.costs import FRESH_PAGE_COST, READ_COST
from svmbench.kernels.gram import Gram
from svmbench.kernels.tables import combine_rows, combine_with_squares, fill_block, store_levels

# A kept entry is written once, and then both streamed and picked. Beyond `_MANY_ROWS` the table
# is too large to find its pages ready.
_WORTH_CACHING, _MANY_ROWS = 1.5 * READ_COST, 15_000
# Fewer new rows than the first cannot pay for a pass over the samples; more than the second, on
# their way to 16 bits, leave the processor's cache.
_BATCH, _LARGEST_BATCH = 64, 512
#: The steps that entries in [0, 1] are rounded to in 16 bits.
LEVELS = 2**16 - 1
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

    Float32 entries that are rough anyway, and lie in [0, 1], may be kept `in_levels`. That halves
    the memory, and the time to read it.
    """

    def __init__(
        self, source: Gram, dtype: np.dtype[Any], memory_limit: float, in_levels: bool = False
    ) -> None:
        super().__init__(source.kernel, source.X)
        self._source, self.workspace, self.convexity = source, source.workspace, source.convexity
        self.entry_cost, self.single_error = source.entry_cost, source.single_error
        self._dtype, kept = dtype, np.dtype(np.uint16) if in_levels else dtype
        #: What 1 in the table stands for.
        self._unit = 1 / LEVELS if in_levels else 1.0
        capacity = min(self.n, int(min(memory_limit, MOST_BYTES) / (self.n * kept.itemsize)))
        self._table = np.empty((capacity, self.n), kept)
        self._slots, self._filled = np.full(self.n, -1), 0

    def cross(self, Z: Samples) -> Array:
        return self._source.cross(Z)

    def sums_and_squares(self, coef: Array, rows: Array, cols: Array) -> tuple[Array, Array, float]:
        """K @ coef[:, 0] and K^2 @ coef[:, 1] over the kept `cols`; which are not kept; and how
        far a kept entry may be from the one that was computed.
        """
        slots = self._slots[cols]
        known = slots >= 0
        scaled = coef[known] * [self._unit, self._unit**2]
        sums = combine_with_squares(self._table, slots[known], scaled)[rows]
        return sums, ~known, self._unit / 2 if self._unit < 1 else 0.0

    def _diagonal(self) -> Array:
        return self._source.diagonal()

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        if out.dtype != self._dtype or not self._filled:
            self._source.block(rows, cols, out=out)
            return
        slots = self._slots[rows]
        fill_block(self._table, np.maximum(slots, 0), cols, out)
        if self._unit < 1:
            out *= self._unit
        if len(missing := (slots < 0).nonzero()[0]):
            out[missing] = self._source.block(rows[missing], cols, out.dtype)

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        if dtype != self._dtype:
            return self._source.product(coef, rows, cols, dtype)
        self._keep(cols, len(rows))
        slots = self._slots[cols]
        known = slots >= 0
        sums = combine_rows(self._table, slots[known], self._unit * coef[known], rows)
        if not known.all():
            sums += self._source.product(coef[~known], rows, cols[~known], dtype)
        return sums

    def _keep(self, wanted: Array, columns: int) -> None:
        new = wanted[self._slots[wanted] < 0][: len(self._table) - self._filled]
        # A few whole rows cost a pass over all the data; they can wait for company.
        if len(new) < _BATCH and 2 * columns < self.n:
            return
        start, end = self._filled, self._filled + len(new)
        if self._unit == 1:
            self._source.block(new, out=self._table[start:end])
        for first in range(0, len(new) if self._unit < 1 else 0, _LARGEST_BATCH):
            values = self._source.rows(new[first : first + _LARGEST_BATCH], self._dtype)
            store_levels(values, float(LEVELS), self._table[start + first :][: len(values)])
        self._slots[new], self._filled = np.arange(start, end), end
