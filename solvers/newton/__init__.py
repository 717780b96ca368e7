"""The fast backend for the linear kernel."""

from dataclasses import dataclass

import numpy as np

from svmbench.compute.threads import single_threaded_blas
from svmbench.core.ascent import Ascent
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported

from .descent import Descent
from .design import Design
from .iteration import TINY, iterate
from .small import is_small, solve_small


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
        design = Design(problem, features)
        start = np.zeros(problem.size) if control.warm_start is None else control.warm_start
        is_quick = problem.n > TINY and is_small(design.size, design.width) and not control.tracing
        if is_quick and (solution := solve_small(problem, design, control, start)):
            return solution
        with single_threaded_blas():
            descent = Descent(problem, design)
            w, b = np.zeros(design.width), np.zeros(len(problem.sums))
            if descent.is_worth_trying:
                ascent = Ascent(problem, features, start, seed=control.seed)
                if solution := descent.run(ascent, control):
                    return solution
                start, w, b = ascent.point()
                start = make_feasible(start, problem.y, problem.C, problem.sums)
            return iterate(problem, design, control, (start, w, b), descent.passes, descent.s)
