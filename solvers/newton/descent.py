"""Coordinate descent on the dual, as an opening where it is cheaper than Newton's first steps.

It finds the support vectors soon, and its last digits late. Newton's method is the reverse.
Work is counted in whole passes over the rows.
"""

import math

from svmbench.compute.costs import cholesky_nanoseconds
from svmbench.core.ascent import OVERHEAD, Ascent, prices
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from .design import Design
from .progress import excess, solution_at, tolerances

# Where no matrix is affordable, conjugate gradients take about this long.
_MOST_PASSES = 3000
# What Python adds to a Newton step.
_STEP_NANOSECONDS = 1e5
# Descent is given this share of Newton's whole cost to show that C does not matter, as on
# separable data. It must then be on course to gain two digits of the violation.
_TRIAL, _LEAST_TRIAL, _DIGITS = 0.05, 5, 2
# Below this violation the support vectors are known, and so many Newton steps would finish.
_SETTLED, _LAST_STEPS = 0.03, 10
# k passes that got there have done the work of proximal steps up to this s K_ii, times k^2.
_PASS_WORTH = 0.01


class Descent:
    def __init__(self, problem: Problem, design: Design) -> None:
        self._problem, self._design, self.passes = problem, design, 0
        #: With which Newton's method is to go on.
        self.s = design.first_s
        self._pass = problem.n * (20 + (1.5 if design.is_sparse else 0.5) * design.row_length)
        # Both forecasts are fits to generated data, and good to a factor of two.
        stiffness = prices(problem).max() * abs(design.unit - problem.terms.constant)
        needed = (7 + 6 * math.sqrt(stiffness)) * (1 + 3 * OVERHEAD / problem.n)
        steps = 8 if problem.is_squared else 4 * math.sqrt(min(problem.n, design.width))
        self._budget = self._newton_cost(steps, problem.n)
        # Any labels of up to twice as many rows as features are likely to be separable.
        is_hopeful = needed < self._budget or problem.size <= 2 * design.width
        self._trial = self._budget * (1 if is_hopeful else _TRIAL)
        self.is_worth_trying = self._trial > _LEAST_TRIAL and not problem.sums.any()

    def run(self, ascent: Ascent, control: Control) -> Solution | None:
        """A solution that meets the tolerances; None if the passes or a limit ran out first."""
        problem, limits = self._problem, tolerances(control, self._design)
        spent, end, least, target = 0.0, self._trial, math.inf, 1.0
        while spent < end and not control.limit_reached(self.passes):
            found, self.passes = ascent.step(), self.passes + 1
            spent = ascent.visits / problem.n
            if excess(limits, found.gap, ascent.linear / 2, found.violation) <= target:
                solution = solution_at(problem, control, *ascent.point()[:2], self.passes)
                if (shortfall := control.shortfall(solution, strict=True)) <= 1:
                    return solution
                target *= 0.8 / min(shortfall, 4)
                ascent.renew()
            if least > _SETTLED:
                least = min(least, found.violation / self._design.aim)
                if least <= _SETTLED:
                    end = spent + self._newton_cost(_LAST_STEPS, found.kept)
                else:
                    end = max(self._trial, -self._budget * math.log10(least) / _DIGITS)
        if least <= _SETTLED:
            self.s = max(self.s, _PASS_WORTH * self.passes**2 / self._design.unit)
        return None

    def _newton_cost(self, steps: float, rows: int) -> float:
        design = self._design
        step = _STEP_NANOSECONDS + cholesky_nanoseconds(min(rows, design.width))
        total = steps * step + min(1, rows / design.width) * design.building_nanoseconds(rows)
        return min(total / self._pass + 0.4 * steps, _MOST_PASSES)
