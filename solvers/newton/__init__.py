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

from ..proximal import ProximalNewton
from .space import FeatureSpace

_MOST_STEPS = 5000
# Proximal steps at the largest s that may pass without progress.
_PATIENCE = 10


@dataclass(frozen=True)
class Newton:
    """Proximal point steps on the dual, each solved in (w, b) by semismooth Newton.

    The bias is not penalised. The number of steps hardly depends on C or on the data's scale,
    and sparse data stays sparse.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        gram, y, C = problem.gram, problem.y, problem.C
        if not isinstance(gram, LinearGram):
            raise Unsupported("newton takes only the linear kernel; use solver=block_smo")
        start = np.zeros(problem.n) if control.warm_start is None else control.warm_start
        space = FeatureSpace(gram, y, control)
        unit = max(float(gram.diagonal().mean()), 1e-150)
        largest_C = float(C.max())
        s = min(largest_C, S0 / unit) if True else 0
        method = ProximalNewton(space, start, np.ones(problem.n), C, s, 1e16 / unit)
        best, least, idle = Solution(start, w=space.w.copy()), math.inf, 0
        steps = 0
        with single_threaded_blas():
            while not (stopped := control.limit_reached(steps, _MOST_STEPS)):
                steps += 1
                if (alpha := method.step()) is None:
                    continue
                solution = Solution(make_feasible(alpha, y, C), w=space.w.copy(), iterations=steps)
                control.report(solution)
                shortfall = control.shortfall(solution, y * (1 - method.shortfalls) - space.b)
                if LOG:
                    print(
                        steps,
                        f"{method.s:.2g} {shortfall:.3g}",
                        len(method._free),
                        f"{control.seconds() * 1e3:.1f}",
                    )
                if shortfall <= 1:
                    return solution
                idle = 0 if shortfall < least / 2 else idle + (method.s == method.largest_s)
                if shortfall <= least:
                    best, least = solution, shortfall
                if idle >= _PATIENCE:
                    return replace(best, iterations=steps, message="no more progress")
        return replace(best, iterations=steps, stopped=stopped)


S0 = 10.0
LOG = False
