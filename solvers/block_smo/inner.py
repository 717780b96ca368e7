"""Second-order SMO on one block of K, in vector instructions and without branches."""

from typing import NamedTuple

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
from svmbench.core.optimality import can_fall, can_rise, centred, find_ends
from svmbench.kernels.pairs import PairBlocks, pair_row, pair_size

from ..smo.two_variable import RUNAWAY, two_variable_step

# Once steps start to zigzag, going this far past each pair's optimum saves a fifth of them.
_OVERSHOOT = 1.4


class Block(NamedTuple):
    """Some variables, and how many groups the problem has."""

    alpha: Array
    G: Array
    y: Array
    C: Array
    groups: int


class Source(NamedTuple):
    """Where the Hessian's rows come from when first needed, and the order in which they came."""

    blocks: PairBlocks
    pair: int
    d: Array
    slots: Array


@compiled
def step_nanoseconds(row_bytes: int) -> float:
    return 60 + row_bytes / 25


@compiled
def block_steps(
    K: Array,
    K_ii: Array,
    source: Source | None,
    state: Block,
    target: float,
    share: float,
    most: int,
) -> int:
    """Update alpha until the violation is `target`, or `share` of what it was at the start.

    K is the block's Hessian, its rows padded to whole vectors, and `K_ii` is its diagonal. With a
    `source`, K starts empty. Returns the steps taken, at most `most`.

    Two groups take turns. With none, a step moves a pair or one variable, whichever gains more.
    """
    (alpha, G, y, C, groups), (q, padded), W = state, K.shape, width(K)
    ends, turns = find_ends(alpha, G, y, C, groups), max(groups, 1)
    if not ends.violation > target:
        return 0
    target = max(target, share * ends.violation)
    scratch = aligned(np.zeros((2 + 2 * turns) * padded + W, K.dtype))
    g, diagonal = scratch[:padded], scratch[padded : 2 * padded]
    # Adding these to g rules out what cannot move that way, or is not of the group on turn.
    rising = scratch[2 * padded : (2 + turns) * padded]
    falling = scratch[(2 + turns) * padded : (2 + 2 * turns) * padded]
    rising[:], falling[:] = -np.inf, np.inf
    for k in range(q):
        # Centred, so that float32 spends its digits on the differences.
        g[k], diagonal[k] = centred(G[k], y[k], ends), K_ii[k]
        _mark(state, k, padded, rising, falling)

    # A curvature below the rounding of K is noise, and trusting it would overshoot.
    noise, tiny = 2 * np.finfo(K.dtype).eps, np.finfo(K.dtype).tiny
    # K is indefinite to rounding, and unbounded multipliers would run off along that.
    ceiling = min(max(ends.violation, 1.0) / noise, RUNAWAY)
    zero = splat(K, 0)
    row_i = row_j = _row_start(K, source, q - 1)
    drop_i, drop_j, steps, idle, turn = 0.0, 0.0, 0, 0, 0
    while steps < most and idle < turns:
        turn, idle = (turns - 1) * padded - turn, idle + 1
        best, where = splat(K, -np.inf), zero
        for k in range(0, padded, W):
            value = fma(load(K, row_i + k), splat(K, drop_i), load(g, k))
            value = fma(load(K, row_j + k), splat(K, drop_j), value)
            store(g, k, value)
            value = value + load(rising, turn + k)
            where = where_greater(value, best, splat(K, k), where)
            best = maximum(value, best)
        drop_i, drop_j, i = 0.0, 0.0, min(_position(best, where), q - 1)
        top: float = np.float64(g[i] + rising[turn + i])
        has_i = groups > 0 or top > 0
        top, own = (top, np.float64(diagonal[i])) if has_i else (0.0, 0.0)
        row_i = _row_start(K, source, i) if has_i else row_i

        least, minus_two = splat(K, 2 * noise * own + tiny), splat(K, -2 * has_i)
        best, where, violation = zero, zero, zero
        for k in range(0, padded, W):
            excess = maximum(splat(K, top) - (load(g, k) + load(falling, turn + k)), zero)
            eta = fma(load(K, row_i + k), minus_two, splat(K, own) + load(diagonal, k))
            gain = excess * excess / maximum(eta, least)
            violation = maximum(excess, violation)
            where = where_greater(gain, best, splat(K, k), where)
            best = maximum(gain, best)
        if max(largest(violation), 0.0 if groups else top) <= target:
            continue
        j = min(_position(best, where), q - 1)
        is_alone = not groups and has_i and top * top >= largest(best) * own
        if not (is_alone or top - g[j] - falling[turn + j] > 0):
            continue

        eagerness = _OVERSHOOT if steps > 16 + q // 4 else 1.0
        if has_i and not is_alone:
            both = own + diagonal[j]
            curvature = max(both - 2.0 * item(K, row_i + j), noise * abs(both)) / eagerness
            new_i, new_j, _, _ = two_variable_step(
                alpha[i], alpha[j], y[i], y[j], C[i], C[j], g[j] - top, curvature
            )
        else:
            i = j = i if is_alone else j
            step = eagerness * y[j] * g[j] / max(diagonal[j], tiny)
            new_i = new_j = min(max(alpha[j] + step, 0.0), C[j])
        if not max(new_i * abs(diagonal[i]), new_j * abs(diagonal[j])) <= ceiling:
            break
        drop_i, drop_j = y[i] * (alpha[i] - new_i) * (i != j), y[j] * (alpha[j] - new_j)
        if drop_i != 0 or drop_j != 0:
            alpha[i], alpha[j], row_j = new_i, new_j, _row_start(K, source, j)
            _mark(state, i, padded, rising, falling)
            _mark(state, j, padded, rising, falling)
            steps, idle = steps + 1, 0
    return steps


@inlined
def _mark(state: Block, k: int, padded: int, rising: Array, falling: Array) -> None:
    alpha, y, C = item(state.alpha, k), item(state.y, k), item(state.C, k)
    place = np.uintp(k + padded * ((state.groups == 2) & (y < 0)))
    rising[place] = 0.0 if can_rise(alpha, y, C) else -np.inf
    falling[place] = 0.0 if can_fall(alpha, y, C) else np.inf


@inlined
def _row_start(K: Array, source: Source | None, row: int) -> int:
    if source is None:
        return row * K.shape[1]
    # Rows are packed as they come, so only as much memory is touched as there are support vectors.
    slots = source.slots
    if not slots[row]:
        slots[-1] += 1
        slots[row], target = slots[-1], K[slots[-1] - 1]
        n = pair_size(source.blocks, source.pair)
        pair_row(source.blocks, source.pair, row % n, target)
        second = target[n:]
        for k in range(len(second)):
            second[k] = target[k] if n + k < len(K) else 0.0
        target[row] += source.d[row]
    return (slots[row] - 1) * K.shape[1]


@inlined
def _position(best: Vector, where: Vector) -> int:
    """The index of the largest value, from each lane's best and the offset that it came from."""
    places = where + lane_numbers(where)
    return int(largest(where_greater(splat(best, largest(best)), best, splat(best, 0), places)))
