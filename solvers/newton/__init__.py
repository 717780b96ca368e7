"""The fast backend for the linear kernel."""

import math
from dataclasses import dataclass, replace

import numpy as np

from svmbench.compute.threads import single_threaded_blas
from svmbench.core.control import Control
from svmbench.core.multipliers import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported
from svmbench.kernels.linear import LinearGram

from ..huge_c import clearing_factor
from ..proximal import ProximalNewton
from .descent import Descent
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

    The bias is not penalised. The number of steps hardly depends on C or on the data's scale,
    and sparse data stays sparse. On wide data, where those steps are dear, passes of coordinate
    descent come first.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        if not isinstance(problem.gram, LinearGram):
            raise Unsupported("newton takes only the linear kernel; use solver=block_smo")
        with single_threaded_blas():
            return _iterate(problem, problem.gram, control)


def _iterate(problem: Problem, gram: LinearGram, control: Control) -> Solution:
    y, C = problem.y, problem.C
    start = np.zeros(problem.n) if control.warm_start is None else control.warm_start
    descent, shortfalls = Descent(problem, gram, start), np.ones(problem.n)
    if descent.affordable_passes:
        if solution := descent.run(control):
            return solution
        start = make_feasible(descent.alpha, y, C)
        w, b = descent.w, descent.b
        shortfalls -= y * (gram.scores(w) + b)
    else:
        w, b = np.zeros(gram.X.shape[1]), 0.0
    space = FeatureSpace(gram, y, control, w, b)
    unit = max(float(gram.diagonal().mean()), 1e-150)
    s = min(float(C.max()), _FIRST_S / unit)
    method = ProximalNewton(space, start, shortfalls, C, s, _LARGEST_S / unit)
    best, least = Solution(start, w=space.w.copy()), math.inf
    steps, idle, total, last = descent.passes, 0, 0.0, math.inf
    # On a classroom example, two more steps cost nothing and give the digits that one expects.
    spare_steps = 2 if problem.n <= _TINY else 0
    while not (stopped := control.limit_reached(steps, descent.passes + _MOST_STEPS)):
        steps += 1
        if (alpha := method.step()) is None:
            continue
        before, total = total, float(alpha.sum())
        if abs(total - before) > _TRAVELLING * total and problem.n > _MANY and not control.tracing:
            continue
        if method.s * unit > STIFF:
            method.reset(1 - y * (gram.scores(space.w) + space.b))
        scores = y * (1 - method.shortfalls) - space.b
        factor = clearing_factor(problem, alpha, scores, space.w) if control.gap_tol else 1.0
        solution = Solution(make_feasible(alpha, y, C), w=factor * space.w, iterations=steps)
        control.report(solution)
        shortfall = control.shortfall(solution, factor * scores, strict=True)
        if shortfall <= 1 and spare_steps:
            spare_steps -= 1
        elif shortfall <= 1:
            # The running margins drift from w's own, so confirm with those.
            if (shortfall := control.shortfall(solution, strict=True)) <= 1:
                return solution
            method.reset(1 - y * (gram.scores(space.w) + space.b))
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
        best = Solution(make_feasible(method.centre, y, C), w=space.w)
    return replace(best, iterations=steps, stopped=stopped)
