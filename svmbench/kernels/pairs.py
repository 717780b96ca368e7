"""K of each pair of groups of samples. A group's own block serves all of its pairs, and the block
between two groups serves one alone, so no entry is computed twice and K is never held whole.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import READ_COST
from svmbench.compute.jit import inlined, reassociated
from svmbench.compute.threads import thread_count
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import StoredGram, whole_matrix


def pair_grams(
    gram: Gram, groups: Mapping[int, Array], memory_limit: float
) -> Callable[[int, int], Gram]:
    """A function from two groups' numbers to the Gram of their rows, the first group's first.

    It reads from stored blocks where that pays.
    """
    sizes = sorted(map(len, groups.values()))
    entries = sum(size**2 for size in sizes) + thread_count() * sum(sizes[-2:]) ** 2
    if gram.features() or gram.entry_cost <= READ_COST or 8 * entries > memory_limit:
        return lambda i, j: gram.subset(np.concatenate([groups[i], groups[j]]))
    own = {number: whole_matrix(gram, rows) for number, rows in groups.items()}

    def joined(i: int, j: int) -> Gram:
        between = gram.block(groups[i], groups[j])
        matrix = np.ascontiguousarray(np.block([[own[i], between], [between.T, own[j]]]))
        return StoredGram(gram, np.concatenate([groups[i], groups[j]]), matrix)

    return joined


def own_block(gram: Gram, rows: Array) -> Array:
    """K of some rows, from one triangle where an entry costs more than its mirror image."""
    return whole_matrix(gram, rows) if gram.entry_cost > READ_COST else gram.block(rows, rows)


class PairBlocks(NamedTuple):
    """K of many small pairs, for compiled code: of two bands of samples, and between them.

    Pair p joins the rows spans[p, 0]:spans[p, 1] of the first band with spans[p, 2]:spans[p, 3]
    of the second. The two bands may be the same.
    """

    first: Array
    between: Array
    second: Array
    spans: Array


@inlined
def pair_size(blocks: PairBlocks, pair: int) -> int:
    start, end, rival_start, rival_end = _span(blocks, pair)
    return end - start + rival_end - rival_start


@inlined
def pair_row(blocks: PairBlocks, pair: int, row: int, out: Array) -> None:
    """One row of a pair's K."""
    start, end, rival_start, rival_end = _span(blocks, pair)
    size = end - start
    if row < size:
        ours, theirs = blocks.first[start + row, start:end], blocks.between[start + row]
        for k in range(size):
            out[k] = ours[k]
    else:
        place = rival_start + row - size
        column, theirs = blocks.between[start:end, place], blocks.second[place]
        for k in range(size):
            out[k] = column[k]
    theirs, rest = theirs[rival_start:rival_end], out[size:]
    for k in range(len(theirs)):
        rest[k] = theirs[k]


@reassociated
def pair_product(blocks: PairBlocks, pair: int, coef: Array) -> Array:
    """A pair's K times coef."""
    sums, row = np.zeros(len(coef)), np.empty(len(coef))
    for j in range(len(coef)):
        if coef[j] != 0:
            pair_row(blocks, pair, j, row)
            weight = coef[j]
            for i in range(len(coef)):
                sums[i] += weight * row[i]
    return sums


@inlined
def _span(blocks: PairBlocks, pair: int) -> tuple[int, int, int, int]:
    spans = blocks.spans
    return spans[pair, 0], spans[pair, 1], spans[pair, 2], spans[pair, 3]
