"""SMO on a float32 table of K, for a caller who certifies the answer and can ask again.

A grid solves thousands of problems on a few tables, so nothing here returns to Python for long.
"""

import math
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.compute.simd import VECTOR_BYTES, aligned, width
from svmbench.core.control import Control, Known
from svmbench.core.optimality import find_ends
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.kernels.tables import add_rows

from ..huge_c import clearing_factor
from .inner import Block, block_steps, step_nanoseconds
from .selection import clearances, fill_up, working_set

# Between two returns to Python, which is when Ctrl-C and the time limit are noticed.
_SLICE_NANOSECONDS = 1e8
_MOST_STEPS_A_ROW = 30
# What is left of the tolerance pays for the table's rounding.
_AIM, _FIRST_TARGET = 0.9, 1e-3
# The variables in play are copied as one block up to this many. Of more, a working set is chosen.
_WHOLE, _WORKING_SET = 5000, 1536
# Copying an entry costs as much as carrying this many through a step. A round is expected to take
# as many steps as all before it, and so many more.
_COPY_COST, _FIRST_STEPS = 1.5, 500
# A block is solved to this share of its violation. Less would polish what the rest then undo.
_SHARE = 0.05
# Newton's method takes about this many nanoseconds for each entry of K, on a hard problem.
_NEWTON_NANOSECONDS = 40


class _Hessian(NamedTuple):
    """Variable j has the row places[j] of K, and d[j] more on the diagonal."""

    K: Array
    places: Array
    d: Array
    #: Room for a block of one row less than it has.
    scratch: Array


def draft(problem: Problem, control: Control, known: Known) -> Solution | None:
    """None where SMO crawls. `control.warm_start` then holds what it has reached."""
    assert known.table
    y, r, C, d, sums = problem.dual
    most = min(_WHOLE, problem.size, max(64, math.isqrt(int(control.memory_limit / 8))))
    scratch = known.table.scratch((most + 1, most + VECTOR_BYTES))
    hessian = _Hessian(known.table.matrix, problem.spread(known.table.places), d, scratch)
    alpha = np.zeros(problem.size) if control.warm_start is None else control.warm_start.copy()
    if control.warm_start is None:
        fill_up(alpha, y, C, sums.copy(), np.arange(problem.size))
    G = y * (r - d * known.alpha) - problem.spread(known.scores)
    state, before = Block(alpha, G, y, C, len(sums)), known.alpha.copy()
    target = _AIM * min(control.kkt_tol or _FIRST_TARGET * (abs(r).mean() or 1.0), 0.1)
    left, steps = 1e6 + _NEWTON_NANOSECONDS * problem.n**2, 0
    while left > 0 and not (stopped := control.limit_reached(steps)):
        steps, spent, violation = _descend(
            hessian, state, before, target, min(left, _SLICE_NANOSECONDS), steps
        )
        left -= spent
        if violation > target:
            continue
        if not control.gap_tol:
            return Solution(alpha, iterations=steps)
        scores = (y * (r - d * alpha) - G)[: problem.n]
        factor = clearing_factor(problem, alpha, scores)
        solution = Solution(factor * alpha, iterations=steps)
        if (shortfall := control.shortfall(solution, factor * scores) / _AIM) <= 1:
            return solution
        # The gap is about proportional to the violation.
        target, left = 0.8 * violation / shortfall, left if violation > 0 else 0.0
    control.warm_start = alpha
    return Solution(alpha, iterations=steps, stopped=stopped) if stopped else None


@compiled
def _descend(
    hessian: _Hessian, state: Block, before: Array, target: float, allowed: float, steps: int
) -> tuple[int, float, float]:
    """The steps so far, the nanoseconds taken, and the violation left. G is that of `before`."""
    (K, places, d, scratch), (alpha, G, y, C, groups) = hessian, state
    spent, chosen = 0.0, places[:0]
    while True:
        _catch_up(hessian, state, before)
        ends = find_ends(alpha, G, y, C, groups)
        if not ends.violation > target or spent >= allowed:
            return steps, spent, ends.violation
        room = clearances(alpha, G, y, C, ends)
        in_play = np.flatnonzero(room <= 0)
        size, expected = len(in_play), steps + _FIRST_STEPS
        is_few = size < len(scratch) and _COPY_COST * size**2 < expected * (len(K) - size)
        if not is_few and 3 * size > len(K) and not d.any():  # The table itself is the block.
            chosen = _one_a_row(places, room, len(K))
            seats, H, most = places[chosen], K, 4 * expected
        else:
            wanted = size if is_few else min(_WORKING_SET, len(scratch) - 1)
            chosen = in_play if size <= wanted else working_set(state, ends, chosen, wanted, 0.5)
            seats, H = np.arange(len(chosen)), _gathered(hessian, chosen)
            most = 2000 + _MOST_STEPS_A_ROW * len(H)
        each = step_nanoseconds(4 * len(H))
        most = int(min((allowed - spent) / each + 1, most))
        more = _solve_block(H, state, chosen, seats, target, most)
        steps, spent = steps + more, spent + more * each if more else math.inf


@compiled
def _catch_up(hessian: _Hessian, state: Block, before: Array) -> None:
    (K, places, d, _), (alpha, G, y, _, _) = hessian, state
    change, sums = np.zeros(len(K)), np.zeros(len(K))
    for j in range(len(y)):
        moved = y[j] * (alpha[j] - before[j])
        change[np.uintp(places[j])] += moved
        G[j], before[j] = G[j] - d[j] * moved, alpha[j]
    rows = np.flatnonzero(change)
    add_rows(K, rows, change[rows], 0, sums)
    for j in range(len(y)):
        G[j] -= sums[np.uintp(places[j])]


@compiled
def _one_a_row(places: Array, room: Array, rows: int) -> Array:
    """Of a regression's two variables for a row, the one that is nearer to violating."""
    best = np.full(rows, -1)
    for j, place in enumerate(places):
        if best[place] < 0 or room[j] < room[best[place]]:
            best[place] = j
    return best[best >= 0]


@compiled
def _gathered(hessian: _Hessian, chosen: Array) -> Array:
    (K, places, d, _), size = hessian, len(chosen)
    padded, cols = size + -size % width(K), places[chosen]
    H = aligned(hessian.scratch.reshape(-1))[: size * padded].reshape(size, padded)
    for i in range(size):
        row, target = K[cols[i]], H[i]
        for j in range(size):
            target[j] = row[np.uintp(cols[j])]
        for j in range(size, padded):
            target[j] = 0.0
        target[i] += d[chosen[i]]
    return H


@compiled
def _solve_block(
    H: Array, state: Block, chosen: Array, seats: Array, target: float, most: int
) -> int:
    """The variables `chosen` have the rows `seats` of H. Any other row is held at zero."""
    size, diagonal = len(H), np.empty(len(H), H.dtype)
    alpha, G, y, C = np.zeros(size), np.zeros(size), np.ones(size), np.zeros(size)
    for k in range(len(chosen)):
        j, seat = chosen[k], seats[k]
        alpha[seat], G[seat], y[seat], C[seat] = state.alpha[j], state.G[j], state.y[j], state.C[j]
    for seat in range(size):
        diagonal[seat] = H[seat, seat]
    steps = block_steps(
        H, diagonal, None, Block(alpha, G, y, C, state.groups), target, _SHARE, most
    )
    for k in range(len(chosen)):
        state.alpha[chosen[k]] = alpha[seats[k]]
    return steps
