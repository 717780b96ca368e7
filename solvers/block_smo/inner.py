"""Second-order SMO on one block of K, in vector instructions and without branches."""

from typing import NamedTuple, TypeAlias

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.simd import (
    Vector,
    aligned,
    fma,
    item,
    lane_numbers,
    largest,
    load,
    maximum,
    splat,
    store,
    where_greater,
    width,
)
from svmbench.core.optimality import can_fall, can_rise, violating_pair
from svmbench.kernels.pairs import PairBlocks, pair_row

from ..two_variable import two_variable_step

# Once steps start to zigzag, going this far past each pair's optimum saves a fifth of them.
_OVERSHOOT = 1.4


#: A block's alpha, G, y and C.
State: TypeAlias = tuple[Array, Array, Array, Array]


class Source(NamedTuple):
    """Where K's rows come from when first needed, and the order in which they came."""

    blocks: PairBlocks
    pair: int
    slots: Array


@compiled
def step_nanoseconds(row_bytes: int) -> float:
    return 60 + row_bytes / 25


@compiled
def block_steps(
    K: Array,
    K_ii: Array,
    source: Source | None,
    state: State,
    target: float,
    share: float,
    most: int,
) -> int:
    """Update alpha until the violation is `target`, or `share` of what it was at the start.

    K's rows are padded to whole vectors, and `K_ii` is its diagonal. With a `source`, K starts
    empty. Returns the steps taken, at most `most`.
    """
    (alpha, G, y, C), (q, padded), W = state, K.shape, width(K)
    top, bottom = violating_pair(alpha, G, y, C)
    if not top - bottom > target:
        return 0
    target = max(target, share * (top - bottom))
    scratch = aligned(np.zeros(4 * padded + W, K.dtype))
    g, diagonal = scratch[:padded], scratch[padded : 2 * padded]
    # Adding these to g rules out the multipliers that cannot move that way.
    rising, falling = scratch[2 * padded : 3 * padded], scratch[3 * padded : 4 * padded]
    rising[:], falling[:] = -np.inf, np.inf
    for k in range(q):
        # Centred, so that float32 spends its digits on the differences.
        g[k], diagonal[k] = G[k] - (top + bottom) / 2, K_ii[k]
        rising[k] = 0.0 if can_rise(alpha[k], y[k], C[k]) else -np.inf
        falling[k] = 0.0 if can_fall(alpha[k], y[k], C[k]) else np.inf

    # A curvature below the rounding of K is noise, and trusting it would overshoot.
    noise, tiny = 2 * np.finfo(K.dtype).eps, np.finfo(K.dtype).tiny
    # K is indefinite to rounding, and unbounded multipliers would run off along that.
    ceiling = 1 / noise
    zero = splat(K, 0)
    row_i = row_j = _row_start(K, source, q - 1)
    drop_i, drop_j = 0.0, 0.0
    for steps in range(most):
        best, where = splat(K, -np.inf), zero
        for k in range(0, padded, W):
            value = fma(load(K, row_i + k), splat(K, drop_i), load(g, k))
            value = fma(load(K, row_j + k), splat(K, drop_j), value)
            store(g, k, value)
            value = value + load(rising, k)
            where = where_greater(value, best, splat(K, k), where)
            best = maximum(value, best)
        i = _position(best, where)
        row_i = _row_start(K, source, i)

        top_value, own = splat(K, g[i] + rising[i]), splat(K, diagonal[i])
        least = splat(K, 2 * noise * diagonal[i] + tiny)
        best, where, violation = zero, zero, zero
        for k in range(0, padded, W):
            excess = maximum(top_value - (load(g, k) + load(falling, k)), zero)
            eta = fma(load(K, row_i + k), splat(K, -2), own + load(diagonal, k))
            gain = excess * excess / maximum(eta, least)
            violation = maximum(excess, violation)
            where = where_greater(gain, best, splat(K, k), where)
            best = maximum(gain, best)
        if largest(violation) <= target:
            return steps
        j = _position(best, where)
        if j >= q or not g[i] - g[j] - falling[j] > 0:
            return steps

        both = np.float64(diagonal[i]) + diagonal[j]
        curvature = max(both - 2.0 * item(K, row_i + j), noise * both)
        if steps > 16 + q // 4:
            curvature /= _OVERSHOOT
        new_i, new_j, _, _ = two_variable_step(
            alpha[i], alpha[j], y[i], y[j], C[i], C[j], np.float64(g[j]) - g[i], curvature
        )
        if max(new_i * diagonal[i], new_j * diagonal[j]) > ceiling:
            return steps
        drop_i, drop_j = y[i] * (alpha[i] - new_i), y[j] * (alpha[j] - new_j)
        if drop_i == 0 and drop_j == 0:
            return steps
        alpha[i], alpha[j], row_j = new_i, new_j, _row_start(K, source, j)
        for k in (i, j):
            rising[k] = 0.0 if can_rise(alpha[k], y[k], C[k]) else -np.inf
            falling[k] = 0.0 if can_fall(alpha[k], y[k], C[k]) else np.inf
    return most


@inlined
def _row_start(K: Array, source: Source | None, row: int) -> int:
    if source is None:
        return row * K.shape[1]
    # Rows are packed as they come, so only as much memory is touched as there are support vectors.
    slots = source.slots
    if not slots[row]:
        slots[-1] += 1
        slots[row], target = slots[-1], K[slots[-1] - 1]
        pair_row(source.blocks, source.pair, row, target)
        for k in range(len(K), len(target)):
            target[k] = 0.0
    return (slots[row] - 1) * K.shape[1]


@inlined
def _position(best: Vector, where: Vector) -> int:
    """The index of the largest value, from each lane's best and the offset that it came from."""
    places = where + lane_numbers(where)
    return int(largest(where_greater(splat(best, largest(best)), best, splat(best, 0), places)))
