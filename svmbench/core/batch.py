"""Many small problems at once: one by one, they would cost more in Python than in arithmetic."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise, repeat, starmap
from typing import Protocol

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.jit import compiled
from svmbench.core.certificate import Certificate
from svmbench.core.figures import Figures, measure, norms_of_expansion
from svmbench.core.multipliers import is_feasible
from svmbench.core.optimality import best_bias
from svmbench.core.protocol import Limits
from svmbench.kernels.gram import Gram
from svmbench.kernels.linear import LinearGram
from svmbench.kernels.pairs import PairBlocks, pair_product


@dataclass(frozen=True, eq=False)
class Batch:
    """Problems laid end to end: number p has the entries starts[p]:starts[p + 1] of each array.

    `rows` are samples of `gram`, and `blocks` holds their kernel values in float64.
    """

    gram: Gram
    blocks: PairBlocks
    starts: Array
    rows: Array
    y: Array
    C: Array

    def __post_init__(self) -> None:
        vars(self).update(y=frozen(self.y), C=frozen(self.C))


class BatchSolver(Protocol):
    """What a backend may offer beside `solve`."""

    def solve_batch(self, batch: Batch, limits: Limits) -> tuple[Array, Array]:
        """The multipliers, end to end, and each problem's iterations. It may give up on some."""
        ...


def certify_batch(batch: Batch, alpha: Array) -> list[Certificate | None]:
    """What `certify` says of each problem's multipliers; None where they are not feasible."""
    gram, coef = batch.gram, alpha * batch.y
    rows = batch.y, batch.C, frozen(gram.lengths()[batch.rows])
    ws: Iterable[Array | None] = repeat(None)
    offsets = np.zeros(len(batch.starts) - 1)
    if isinstance(gram, LinearGram):
        ws = weights = gram.weights_of_each(coef, batch.rows, batch.starts)
        offsets = np.einsum("pk,k->p", weights, gram.shift) if gram.shift.any() else offsets
    figures, valid, (settled, margins, residuals) = _measure_each(
        batch.blocks, batch.starts, alpha, coef, rows, offsets, gram.entry_roundings
    )
    parts = starmap(slice, pairwise(batch.starts.tolist()))
    return [
        Certificate(*numbers, coef[at], w, settled[at], margins[at], residuals[at]) if ok else None
        for numbers, ok, at, w in zip(figures, valid.tolist(), parts, ws, strict=False)
    ]


@compiled
def _measure_each(
    blocks: PairBlocks,
    starts: Array,
    alphas: Array,
    coef: Array,
    rows: tuple[Array, Array, Array],
    offsets: Array,
    roundings: float,
) -> tuple[list[Figures], Array, Array]:
    figures, valid, vectors = [], np.empty(len(offsets), np.bool_), np.empty((3, len(alphas)))
    for pair in range(len(offsets)):
        at = slice(starts[pair], starts[pair + 1])
        alpha, y, C, roots = alphas[at], rows[0][at], rows[1][at], rows[2][at]
        beta, G, margins = coef[at], np.empty(len(y)), vectors[1, at]
        scores = pair_product(blocks, pair, beta)
        for i in range(len(y)):
            G[i] = y[i] - scores[i]
        b = best_bias(G, y, C)
        for i in range(len(y)):
            margins[i] = y[i] * (scores[i] + b)
        norms = norms_of_expansion(beta, scores, beta, np.zeros(len(y)), roots, roundings)
        numbers, settled, residuals = measure(
            alpha, alpha, margins, b - offsets[pair], norms, (y, C, roots)
        )
        figures.append(numbers)
        valid[pair] = np.isfinite(b) and is_feasible(alpha, y, C, 0.0)
        for i in range(len(y)):
            vectors[0, at.start + i], vectors[2, at.start + i] = settled[i], residuals[i]
    return figures, valid, vectors
