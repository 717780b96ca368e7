"""Coordinate descent on the dual, as an opening for wide data.

There a Newton system is dear, while the problem is often so well conditioned that a few dozen
passes over the rows solve it.
"""

import math

from svmbench.core.ascent import Ascent, prices
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from .design import Design
from .progress import excess, solution_at, tolerances

_MOST_PASSES = 1000
# Descent may take as long as this many factorisations of Newton's system.
_FACTORISATIONS = 30
# While C K_ii / sqrt(row length) is below this, descent is the quicker on data of any shape.
_EASY, _EASY_PASSES, _FEW_ROWS = 0.3, 30, 1000
_PASS_OVERHEAD_NANOSECONDS = 4000
# Digits of the violation that the passes must be on course to gain.
_DIGITS = 2


class Descent:
    def __init__(self, problem: Problem, design: Design) -> None:
        self._problem, self._design, X, n = problem, design, design.features.packed, problem.n
        pass_nanoseconds = 20 * n + (1.5 if design.is_sparse else 0.5) * X.size
        self._overhead = n * _PASS_OVERHEAD_NANOSECONDS / pass_nanoseconds
        factorisation = min(X.shape) ** 3 / 100 / pass_nanoseconds
        passes = min(_FACTORISATIONS * factorisation, _MOST_PASSES) if factorisation > 1 else 0.0
        stiffness = prices(problem).max() * (design.unit - problem.terms.constant)
        is_easy = stiffness < _EASY * (X.size / n) ** 0.5 and n > _FEW_ROWS
        self._free_passes = _EASY_PASSES if is_easy else 0.1 * passes
        #: Zero where Newton's method is cheap from the start, or there are sums to hold.
        self.affordable_passes = 0.0 if problem.sums.any() else max(passes, self._free_passes)
        self.passes = 0

    def run(self, ascent: Ascent, control: Control) -> Solution | None:
        """A solution that meets the tolerances; None if the passes or a limit ran out first."""
        problem, limits = self._problem, tolerances(control, self._design)
        spent, least, target, failures = 0.0, math.inf, 1.0, 0
        while spent < self.affordable_passes and not control.limit_reached(self.passes):
            found, self.passes = ascent.step(), self.passes + 1
            spent = (ascent.visits + self.passes * self._overhead) / problem.n
            least = min(least, found.violation / self._design.aim)
            if excess(limits, found.gap, ascent.linear / 2, found.violation) <= target:
                solution = solution_at(problem, control, *ascent.point()[:2], self.passes)
                if (shortfall := control.shortfall(solution, strict=True)) <= 1:
                    return solution
                failures += 1
                target *= 0.8 / min(shortfall, 3.0 ** min(failures, 5))
                ascent.renew()
            is_on_course = least <= 0.1 ** (_DIGITS * spent / self.affordable_passes)
            if spent > self._free_passes and not is_on_course:
                break
        return None
