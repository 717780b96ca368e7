"""Mehrotra's interior-point method: `auto`'s last resort where rounding stops the fast backends.

Their models sit exactly on the margin, where a large C magnifies each rounding into the gap, and
are tied to multipliers that may have few digits left. Here w is a variable of its own, and every
iterate keeps clear of the margin.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status

from .qp import PrimalQP
from .watch import Watch

# Multiply-adds of a step at most, so that a run that fails all the same loses a few seconds.
_DEAREST_STEP = 2e9
_TO_THE_EDGE = 0.99


def finish_from_inside(problem: Problem, control: Control, stalled: Solution) -> Solution | None:
    """None if no answer that meets the tolerances is to be had at a small price."""
    gram, n = problem.gram, problem.n
    room = control.memory_limit / 8 - 50 * problem.size
    rank = int(min(math.sqrt(_DEAREST_STEP / n), room / (5 * n)))
    if not gram.convexity.proved or rank < 1:
        return None
    has_features = gram.features() and gram.X.shape[1] <= min(n, rank)
    factor = None if has_features else gram.factor(rank)
    if not (has_features or factor):
        return None
    qp = PrimalQP(problem, factor)
    watch, (x, s, z) = Watch(qp, control, stalled.iterations), qp.starting_point()
    with qp.blas(), suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
        while not watch.is_over(x, z):
            x, s, z = _step(qp, x, s, z)
    answer = watch.answer()
    if control.certificate(answer).meets(control.limits):
        return answer
    is_cut_short = answer.stopped == Status.TIME_LIMIT
    return replace(stalled, stopped=answer.stopped) if is_cut_short else None


def _step(qp: PrimalQP, x: Array, s: Array, z: Array) -> tuple[Array, Array, Array]:
    """Newton's step towards s z = 0 shows how far to aim, and what its products will leave."""
    direction = _directions(qp, x, s, z)
    _, ds, dz = direction(-s * z)
    length = min(1.0, _reach(s, ds), _reach(z, dz))
    centring = ((s + length * ds) @ (z + length * dz) / (s @ z)) ** 3
    dx, ds, dz = direction(centring * (s @ z) / len(s) - s * z - ds * dz)
    length = min(1.0, _TO_THE_EDGE * min(_reach(s, ds), _reach(z, dz)))
    return x + length * dx, s + length * ds, z + length * dz


def _directions(
    qp: PrimalQP, x: Array, s: Array, z: Array
) -> Callable[[Array], tuple[Array, Array, Array]]:
    """From a change of s z to the step that makes it, and meets the equations."""
    solve_in_place = qp.kkt_solver(np.sqrt(s / z))
    gradient, breach = qp.curvature * x + qp.q + qp.G_transposed(z), qp.G(x) + s - qp.h

    def direction(change: Array) -> tuple[Array, Array, Array]:
        dx, dz = -gradient, -breach - change / z
        solve_in_place(dx, dz)
        return dx, (change - s * dz) / z, dz

    return direction


def _reach(values: Array, step: Array) -> float:
    """The length at which the first value turns negative."""
    steepest = float((-step / values).max())
    return 1 / steepest if steepest > 0 else math.inf
