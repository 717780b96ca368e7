"""Proximal steps until the certificate is met, each on the variables that are likely to move."""

import math
from dataclasses import replace

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from ..proximal import ProximalNewton
from .design import Design
from .progress import forecast, solution_at, tolerances, unsettled
from .space import STIFF, FeatureSpace

#: On a classroom example, two more steps cost nothing and give the digits that one expects.
TINY = 30
_MOST_STEPS = 30_000
# The largest s, over the mean K_ii.
_LARGEST_S = 1e18
# Proximal steps that may pass without progress, once the multipliers or s have stopped growing.
_PATIENCE = 80
# While sum(alpha) changes by this share a step, a large problem is not worth a stopping test.
_TRAVELLING, _MANY = 0.1, 2000
# A sample takes one variable in 4 to 16, and needs this many rows: in all, and for each feature.
_LEAST_STRIDE, _MOST_STRIDE, _SAMPLE_ROWS, _ROWS_A_FEATURE = 4, 16, 1000, 50
# From a sample's w the first s may be larger: so many times C, and at most this over the mean K_ii.
_HEAD_START, _SAMPLED_S = 12, 400


def iterate(
    problem: Problem,
    design: Design,
    control: Control,
    point: tuple[Array, Array, Array],
    steps: int,
    s: float,
) -> Solution:
    """From `point`, which is alpha, w and the offsets, reached in so many `steps`. `s` is the
    first proximal step's.
    """
    alpha, space = (
        design.unscaled(point[0]).copy(),
        FeatureSpace(problem, design, control, *point[1:]),
    )
    C, unit, limits, everyone = problem.C, design.unit, tolerances(control, design), space.focus
    method = ProximalNewton(space, s, _LARGEST_S / unit, design.d)
    if not (steps or alpha.any() or problem.sums.any()):
        steps = _open_on_a_sample(problem, design, control, space, method)
    slacks = space.slacks() if steps else design.r.copy()
    best, least, most = None, math.inf, steps + _MOST_STEPS
    idle, total, last, expected = 0, 0.0, math.inf, math.inf
    spare_steps = 2 if problem.n <= TINY else 0
    while True:
        focus, centre, earlier = space.focus, None, slacks
        method.start(alpha[focus], slacks[focus], C if focus is everyone else C[focus])
        while centre is None and not (stopped := control.limit_reached(steps, most)):
            centre, steps = method.step(), steps + 1
        if centre is None:
            break
        alpha[focus], residual, space.focus = centre, space.residual(centre), everyone
        # The running slacks drift from w's own, which shows where s is large.
        is_running = focus is everyone and method.s * unit <= STIFF
        slacks = method.slacks if is_running else space.slacks()
        before, total = total, float(alpha.sum())
        hoped, expected = expected, forecast(limits, design.terms, alpha, slacks, space.w, residual)
        is_gaining = expected < 0.8 * hoped or abs(total - before) > _TRAVELLING * total
        if is_gaining and problem.n > _MANY:
            if not design.d:
                space.focus = unsettled(alpha, slacks, earlier, C)
            if expected > 2 and not control.tracing:
                continue
        solution = solution_at(problem, control, design.scaled(alpha), space.w, steps)
        if (shortfall := control.shortfall(solution, strict=True)) <= 1:
            if not spare_steps:
                return solution
            spare_steps -= 1
        elif expected <= 1 and is_running:
            slacks = space.slacks()
        arrived = abs(total - before) < 1e-6 * total
        idle = 0 if shortfall < 0.8 * least else idle + (arrived or method.s == method.largest_s)
        worse, last = shortfall > 1.1 * last, shortfall
        if abs(total - before) < 1e-4 * total and worse and method.s * unit > 100 * STIFF:
            # The multipliers are all but there, and a large s only magnifies the margins' rounding.
            method.s /= 1000
        if shortfall <= least:
            best, least = solution, shortfall
        if best and idle >= _PATIENCE:
            return replace(best, iterations=steps, message="rounding allows no more progress")
    latest = solution_at(problem, control, design.scaled(alpha), space.w, steps)
    if best is None or control.shortfall(latest, strict=True) <= least:
        best = latest
    return replace(best, iterations=steps, stopped=stopped)


def _open_on_a_sample(
    problem: Problem, design: Design, control: Control, space: FeatureSpace, method: ProximalNewton
) -> int:
    """Take the first proximal step on a few variables, each standing for its neighbours.

    Those are the Newton steps that move every multiplier. Returns how many were taken.
    """
    stride = min(problem.n // max(_SAMPLE_ROWS, _ROWS_A_FEATURE * design.width), _MOST_STRIDE)
    if stride < _LEAST_STRIDE:
        return 0
    everyone, count, steps = space.focus, problem.size // stride, 1
    draws = np.random.default_rng(control.seed % 2**32).integers(stride, size=count)
    space.focus = some = stride * np.arange(count) + draws
    if not design.is_sparse:  # A sample says little of a rare feature.
        reach = _HEAD_START * float(problem.C.max()) / design.aim
        method.s = min(reach, _SAMPLED_S / design.unit, method.largest_s)
    rough = ProximalNewton(space, stride * method.s, math.inf)
    rough.start(np.zeros(count), design.r[some], stride * problem.C[some])
    while rough.step() is None and not control.limit_reached(steps):
        steps += 1
    space.focus = everyone
    return steps
