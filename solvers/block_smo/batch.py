"""Many small problems, each as a single block, without a return to Python between them."""

import math

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.compute.simd import aligned, width
from svmbench.core.batch import Batch, Stack, beta_and_scores, dual_of
from svmbench.core.protocol import Limits

from .inner import Block, Source, block_steps, step_nanoseconds
from .selection import fill_up

# The gap is about proportional to the violation, and seldom this many times larger.
_GAP_OVER_VIOLATION = 100
# The problems that are left by then go unsolved, so that Ctrl-C is soon noticed.
_BATCH_NANOSECONDS = 1e8


def solve_blocks(batch: Batch, limits: Limits, nanoseconds: Array) -> tuple[Array, Array]:
    """The multipliers and the steps taken. A problem is left once its `nanoseconds` are spent."""
    target = min(limits.kkt_tol or math.inf, (limits.gap_tol or math.inf) / _GAP_OVER_VIOLATION)
    diagonal = batch.gram.diagonal()[batch.rows] + batch.stack.dual.d
    return _solve_each(batch.stack, diagonal, 0.9 * min(target, 0.1), nanoseconds)


@compiled
def _solve_each(
    stack: Stack, diagonal: Array, target: float, nanoseconds: Array
) -> tuple[Array, Array]:
    starts, W = stack.starts, width(diagonal)
    alphas, steps = np.zeros(len(diagonal)), np.zeros(len(starts) - 1, np.intp)
    largest, left = 0, _BATCH_NANOSECONDS
    for number in range(len(steps)):
        largest = max(largest, starts[number + 1] - starts[number])
    memory = aligned(np.empty(largest * (largest + W) + W))
    for number in range(len(steps)):
        (y, r, C, d, sums), part = dual_of(stack, number), slice(starts[number], starts[number + 1])
        size, alpha, G = len(y), alphas[part], np.empty(len(y))
        for j in range(size):
            G[j] = y[j] * r[j]
        if len(sums) and sums[0]:
            fill_up(alpha, y, C, sums, np.arange(size))
            scores = beta_and_scores(stack, number, alpha)[1]
            for j in range(size):
                G[j] -= scores[j % len(scores)]
        padded = size + -size % W
        K = memory[: size * padded].reshape(size, padded)
        source = Source(stack.blocks, number, d, np.zeros(size + 1, np.intp))
        most = int(min(nanoseconds[number], left) / step_nanoseconds(8 * size))
        state = Block(alpha, G, y, C, len(sums))
        steps[number] = block_steps(K, diagonal[part], source, state, target, 0.0, most)
        left -= steps[number] * step_nanoseconds(8 * size)
    return alphas, steps
