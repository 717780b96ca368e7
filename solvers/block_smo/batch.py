"""Many small problems, each as a single block, without a return to Python between them."""

import math

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.compute.simd import aligned, width
from svmbench.core.batch import Batch
from svmbench.core.protocol import Limits
from svmbench.kernels.pairs import PairBlocks

from .inner import Source, block_steps, step_nanoseconds

# The gap is about proportional to the violation, and seldom this many times larger.
_GAP_OVER_VIOLATION = 100
# The pairs that are left by then go unsolved, so that Ctrl-C is soon noticed.
_BATCH_NANOSECONDS = 1e8


def solve_blocks(batch: Batch, limits: Limits, nanoseconds: Array) -> tuple[Array, Array]:
    """The multipliers and the steps taken. A problem is left once its `nanoseconds` are spent."""
    target = min(limits.kkt_tol or math.inf, (limits.gap_tol or math.inf) / _GAP_OVER_VIOLATION)
    rows = batch.y, batch.C, batch.gram.diagonal()[batch.rows]
    return _solve_each(batch.blocks, batch.starts, rows, 0.9 * min(target, 0.1), nanoseconds)


@compiled
def _solve_each(
    blocks: PairBlocks,
    starts: Array,
    rows: tuple[Array, Array, Array],
    target: float,
    nanoseconds: Array,
) -> tuple[Array, Array]:
    y, C, diagonal = rows
    alpha, steps, W = np.zeros(len(y)), np.zeros(len(starts) - 1, np.intp), width(y)
    largest, left = 0, _BATCH_NANOSECONDS
    for pair in range(len(steps)):
        largest = max(largest, starts[pair + 1] - starts[pair])
    memory = aligned(np.empty(largest * (largest + W) + W))
    for pair in range(len(steps)):
        part = slice(starts[pair], starts[pair + 1])
        size = starts[pair + 1] - starts[pair]
        padded = size + -size % W
        K = memory[: size * padded].reshape(size, padded)
        source = Source(blocks, pair, np.zeros(size + 1, np.intp))
        most = int(min(nanoseconds[pair], left) / step_nanoseconds(8 * size))
        state = alpha[part], y[part], y[part], C[part]
        steps[pair] = block_steps(K, diagonal[part], source, state, target, 0.0, most)
        left -= steps[pair] * step_nanoseconds(8 * size)
    return alpha, steps
