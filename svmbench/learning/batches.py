"""The pairs of small classes, gathered into batches."""

from collections.abc import Callable
from functools import partial
from itertools import accumulate, combinations, combinations_with_replacement, product
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.costs import READ_COST
from svmbench.compute.jit import compiled
from svmbench.kernels.gram import Gram
from svmbench.kernels.pairs import PairBlocks, own_block
from svmbench.learning.classes import Classes

# Small classes are joined into bands of up to this many rows, so that the blocks are not slivers.
_BAND = 400


class Gathered(NamedTuple):
    """Pairs of classes end to end, as `Classes.pair` gives each, with their kernel values."""

    pairs: list[tuple[int, int]]
    blocks: PairBlocks
    starts: Array
    rows: Array
    y: Array
    slots: Array


class _Band(NamedTuple):
    spans: dict[int, tuple[int, int]]
    rows: Array
    K: Array


class Plan(NamedTuple):
    """A function for each batch, so that its kernel values exist only while it is solved; and how
    many batches fit in memory together.
    """

    batches: list[Callable[[], Gathered]]
    at_once: int = 1


def plan_batches(gram: Gram, classes: Classes, memory_limit: float) -> Plan:
    largest = largest_class(gram)
    small = [i for i, size in enumerate(classes.sizes) if size <= largest and classes.has_weight[i]]
    if len(small) < 2:
        return Plan([])
    groups = _groups(small, classes.sizes)
    blocks = [8 * sum(classes.sizes[i] for i in group) ** 2 for group in groups]
    # A batch adds the block between its bands, and the solver up to a pair's whole K.
    each = max(blocks) + 8 * (2 * max(classes.sizes[i] for i in small)) ** 2
    if (at_once := int((memory_limit - sum(blocks)) / each)) < 1:
        return Plan([])
    bands = [_band(gram, classes, group) for group in groups]
    joined = combinations_with_replacement(bands, 2)
    with_pairs = ((a, b) for a, b in joined if a is not b or len(a.spans) > 1)
    return Plan([partial(_gathered, gram, *two) for two in with_pairs], at_once)


def largest_class(gram: Gram) -> int:
    """A batch computes all of a pair's K in float64, which stops paying past this many rows."""
    if features := gram.features():
        return 300 if is_sparse(features.packed) else 700  # Passes over sparse rows are cheap.
    return 1200 if gram.entry_cost > READ_COST else 700  # A search computes most entries twice.


def _groups(members: list[int], sizes: list[int]) -> list[list[int]]:
    groups: list[list[int]] = []
    rows = _BAND
    for number in members:
        if rows + sizes[number] > _BAND:
            groups.append([])
            rows = 0
        groups[-1].append(number)
        rows += sizes[number]
    return groups


def _band(gram: Gram, classes: Classes, group: list[int]) -> _Band:
    rows = np.concatenate([classes.members(number) for number in group])
    ends = [0, *accumulate(classes.sizes[number] for number in group)]
    spans = {number: (ends[k], ends[k + 1]) for k, number in enumerate(group)}
    return _Band(spans, rows, own_block(gram, rows))


def whole_problem(gram: Gram) -> PairBlocks:
    """The kernel values of a batch of one."""
    K = own_block(gram, np.arange(gram.n))
    return PairBlocks(K, K, K, np.array([[0, gram.n, gram.n, gram.n]]))


def _gathered(gram: Gram, first: _Band, second: _Band) -> Gathered:
    if first is second:
        pairs, between = list(combinations(first.spans, 2)), first.K
    else:
        pairs = list(product(first.spans, second.spans))
        between = gram.block(first.rows, second.rows)
    spans = np.array([first.spans[i] + second.spans[j] for i, j in pairs])
    layout = _laid_out(np.array(pairs), spans, first.rows, second.rows)
    return Gathered(pairs, PairBlocks(first.K, between, second.K, spans), *layout)


@compiled
def _laid_out(
    pairs: Array, spans: Array, first: Array, second: Array
) -> tuple[Array, Array, Array, Array]:
    starts = np.zeros(len(spans) + 1, np.intp)
    for pair, (start, end, rival_start, rival_end) in enumerate(spans):
        starts[pair + 1] = starts[pair] + end - start + rival_end - rival_start
    rows, slots = np.empty(starts[-1], np.intp), np.empty(starts[-1], np.intp)
    y, place = np.empty(starts[-1]), 0
    for pair, (start, end, rival_start, rival_end) in enumerate(spans):
        own = first[start:end], 1.0, pairs[pair, 1] - 1
        for side, label, slot in (own, (second[rival_start:rival_end], -1.0, pairs[pair, 0])):
            for row in side:
                rows[place], y[place], slots[place] = row, label, slot
                place += 1
    return starts, rows, y, slots
