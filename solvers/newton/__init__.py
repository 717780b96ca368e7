"""The fast backend for the linear kernel."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmbench.compute.threads import single_threaded_blas
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported

from ..huge_c import clearing_factor
from ..proximal import ProximalNewton
from .descent import Descent
from .design import Design
from .space import STIFF, FeatureSpace

_MOST_STEPS = 30_000
# The first and the largest s, over the mean K_ii.
_FIRST_S, _LARGEST_S = 10.0, 1e18
# Proximal steps that may pass without progress, once the multipliers or s have stopped growing.
_PATIENCE = 80
# While sum(alpha) changes by this share a step, a large problem is not worth a stopping test.
_TRAVELLING = 0.1
_TINY, _MANY = 30, 2000


@dataclass(frozen=True)
class Newton:
    """Proximal point steps on the dual, each solved in (w, b) by semismooth Newton.

    The number of steps hardly depends on C or on the data's scale, and sparse data stays sparse.
    On wide data, where those steps are dear, passes of coordinate descent come first.
    """

    takes, thread_safe = "all", True

    def solve(self, problem: Problem, control: Control) -> Solution:
        if (features := problem.gram.features()) is None:
            raise Unsupported("newton takes only the linear kernel; use solver=block_smo")
        with single_threaded_blas():
            return _iterate(problem, Design(problem, features), control)


def _iterate(problem: Problem, design: Design, control: Control) -> Solution:
    y, C, sums = problem.y, problem.C, problem.sums
    start = np.zeros(problem.size) if control.warm_start is None else control.warm_start
    descent = Descent(problem, design.features, start)
    w, b = np.zeros(design.width), np.zeros(len(sums))
    if descent.affordable_passes:
        if solution := descent.run(control):
            return solution
        start, w, b = make_feasible(descent.alpha, y, C, sums), descent.w, b + descent.b
    space = FeatureSpace(problem, design, control, w, b)
    slacks = space.slacks() if descent.passes else design.scaled(problem.r).copy()
    unit = max(float(problem.gram.diagonal().mean()), 1e-150)
    # A first step need be no longer than takes a multiplier to its bound.
    s = min(float(C.max()) / (float(np.abs(problem.r).mean()) or 1.0), _FIRST_S / unit)
    centre = design.unscaled(start)
    method = ProximalNewton(space, centre, slacks, C, s, _LARGEST_S / unit, design.d)
    best, least = Solution(start, w=space.w.copy()), math.inf
    steps, idle, total, last = descent.passes, 0, 0.0, math.inf
    # On a classroom example, two more steps cost nothing and give the digits that one expects.
    spare_steps = 2 if problem.n <= _TINY else 0
    while not (stopped := control.limit_reached(steps, descent.passes + _MOST_STEPS)):
        steps += 1
        if (alpha := method.step()) is None:
            continue
        alpha = design.scaled(alpha)
        before, total = total, float(alpha.sum())
        if abs(total - before) > _TRAVELLING * total and problem.n > _MANY and not control.tracing:
            continue
        if method.s * unit > STIFF:
            method.reset(space.slacks())
        scores = space.scores(method.slacks)
        factor = clearing_factor(problem, alpha, scores, space.w) if control.gap_tol else 1.0
        solution = Solution(make_feasible(alpha, y, C, sums), w=factor * space.w, iterations=steps)
        control.report(solution)
        shortfall = control.shortfall(solution, factor * scores, strict=True)
        if shortfall <= 1 and spare_steps:
            spare_steps -= 1
        elif shortfall <= 1:
            # The running margins drift from w's own, so confirm with those.
            if (shortfall := control.shortfall(solution, strict=True)) <= 1:
                return solution
            method.reset(space.slacks())
        arrived = abs(total - before) < 1e-6 * total
        idle = 0 if shortfall < 0.8 * least else idle + (arrived or method.s == method.largest_s)
        worse, last = shortfall > 1.1 * last, shortfall
        if abs(total - before) < 1e-4 * total and worse and method.s * unit > 100 * STIFF:
            # The multipliers are all but there, and a large s only magnifies the margins' rounding.
            method.retry(method.s / 1000)
        if shortfall <= least:
            best, least = solution, shortfall
        if idle >= _PATIENCE:
            return replace(best, iterations=steps, message="rounding allows no more progress")
    if least == math.inf:
        best = Solution(make_feasible(design.scaled(method.centre), y, C, sums), w=space.w)
    return replace(best, iterations=steps, stopped=stopped)
