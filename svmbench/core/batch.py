"""Related problems laid end to end: one by one, small ones cost more in Python than in arithmetic.

They have the same coefficients and the same certificate as any other `Problem`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numba import literal_unroll

from svmbench.arrays import Array, frozen
from svmbench.compute.jit import compiled
from svmbench.core.certificate import Certificate
from svmbench.core.feasibility import breach
from svmbench.core.measures import Figures, Point, measure
from svmbench.core.norms import norms_of_expansion
from svmbench.core.offsets import best_offsets
from svmbench.core.optimality import Dual
from svmbench.core.protocol import Limits
from svmbench.core.terms import Terms
from svmbench.kernels.gram import Gram
from svmbench.kernels.pairs import PairBlocks, pair_product, pair_size

_FEW = 4
_FIGURES = len(Figures._fields)
_COUNTS = slice(Figures._fields.index("n_sv"), Figures._fields.index("n_bounded") + 1)


class Stack(NamedTuple):
    """For compiled code. Problem p has the variables starts[p]:starts[p + 1], and `sums[p]`."""

    blocks: PairBlocks
    starts: Array
    dual: Dual
    sums: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """`rows` has each variable's sample of `gram`, whose float64 values `blocks` holds."""

    gram: Gram
    blocks: PairBlocks
    starts: Array
    rows: Array
    terms: Terms

    @cached_property
    def stack(self) -> Stack:
        sums = frozen(self.terms.sums(self.starts[:-1]))
        return Stack(self.blocks, self.starts, Dual.of(self.terms, sums[0]), sums)


@runtime_checkable
class BatchSolver(Protocol):
    """What a backend may offer beside `solve`."""

    def solve_batch(self, batch: Batch, limits: Limits) -> tuple[Array, Array]:
        """The multipliers, end to end, and each problem's iterations. It may give up on some."""
        ...


def certify_batch(
    batch: Batch, alpha: Array, limits: Limits
) -> tuple[list[Certificate | None], Array]:
    """Each problem's figures, and the settled multipliers.

    A problem has None if it misses the limits, or where `certify` would have more to do: if its
    multipliers are not feasible, or its optimum may be zero. The caller sees to K's definiteness.
    """
    gram, terms, starts = batch.gram, batch.terms, batch.starts[:-1]
    roots = frozen(gram.lengths()[batch.rows])
    figures, valid, settled = _measure_each(batch.stack, alpha, roots, gram.entry_roundings)
    columns = figures.tolist()
    columns[_COUNTS] = figures[_COUNTS].astype(int).tolist()
    proofs = list(map(Certificate, *columns))
    # Mostly the worst of each figure meets the limits, which saves asking each problem.
    if len(proofs) < _FEW or not Certificate(*figures.max(axis=1).tolist()).meets(limits):
        valid &= [proof.meets(limits) for proof in proofs]
    features = gram.features()
    is_shifted = features is not None and features.shift.any()
    if terms.origin or terms.constant or is_shifted:
        in_bias = -features.scores(features.shift)[batch.rows] if features and is_shifted else 0.0
        moves = np.add.reduceat(alpha * terms.y * (terms.constant + in_bias), starts)
        for proof, move in zip(proofs, moves.tolist(), strict=True):
            proof.b += terms.origin + move
    return [p if ok else None for p, ok in zip(proofs, valid.tolist(), strict=True)], settled


@compiled
def dual_of(stack: Stack, number: int) -> Dual:
    (y, r, C, d, _), at = stack.dual, slice(stack.starts[number], stack.starts[number + 1])
    return Dual(y[at], r[at], C[at], d[at], stack.sums[number])


@compiled
def beta_and_scores(stack: Stack, number: int, alpha: Array) -> tuple[Array, Array]:
    n, y = pair_size(stack.blocks, number), stack.dual.y[stack.starts[number] :]
    beta = np.zeros(n)
    for j in range(len(alpha)):
        beta[np.uintp(j - n * (j >= n))] += alpha[j] * y[j]
    return beta, pair_product(stack.blocks, number, beta)


@compiled
def _measure_each(
    stack: Stack, alphas: Array, all_roots: Array, roundings: float
) -> tuple[Array, Array, Array]:
    """The figures have a column a problem: a tuple for each would cost more than measuring it."""
    valid, settled = np.empty(len(stack.sums), np.bool_), np.empty(len(alphas))
    figures = np.empty((_FIGURES, len(valid)))
    for number in range(len(valid)):
        start, dual = stack.starts[number], dual_of(stack, number)
        alpha, arrays = alphas[start : start + len(dual.y)], np.empty((3, len(dual.y)))
        beta, scores = beta_and_scores(stack, number, alpha)
        roots = all_roots[start : start + len(beta)]
        norms = norms_of_expansion(beta, scores, beta, np.zeros(len(beta)), roots, roundings)
        point = Point(alpha, alpha, scores, best_offsets(dual, scores), roots)
        numbers = measure(dual, point, norms, arrays)
        place = 0
        for figure in literal_unroll(numbers):
            figures[place, number] = figure
            place += 1  # noqa: SIM113
        is_feasible = breach(alpha, dual.y, dual.C, dual.sums)[1]
        valid[number] = is_feasible and np.isfinite(numbers.b) and numbers.from_zero == np.inf
        for j in range(len(alpha)):
            settled[start + j] = arrays[0, j]
    return figures, valid, settled
