"""Subgradient descent on the primal loss, with a dual bound of its own.

A subgradient of P at w is w - sum s_i y_i phi(x_i), where s_i is the slope of the i-th loss: under
the hinge, C_i on the margin's violators and 0 on the rest. So a step moves the expansion beta of w
towards the "pull" s * y. hinge.py and squared.py differ in the length of that step.
"""

import math
from dataclasses import dataclass, replace

from svmbench.core.certifying import certify
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported
from svmbench.kernels.stored import store

from ..convex import decline_if_indefinite
from .hinge import HingeDescent
from .squared import SquaredDescent

# Without max_iter, a run goes past the first count only if it looks set to end by the second.
_USUAL_STEPS, _MOST_STEPS = 50_000, 1_000_000
# A round multiplies the step count by a factor in this range: the less, the nearer the end is.
_LEAST_GROWTH, _MOST_GROWTH = 1.15, 1.5
_LARGEST_MATRIX = 512e6


@dataclass(frozen=True)
class Subgradient:
    """Minimises sum max(0, 1 - m_i) + lambda |w|^2, where lambda = 1/(2C), which is P/C.

    Each offset, such as the bias, is set to its best value at every step. That leaves a strongly
    convex function of w, and makes the slopes s a feasible alpha, which bounds the optimum from
    below. The steps come in ever longer rounds. It is slow for large C.
    """

    takes = "all"

    def solve(self, problem: Problem, control: Control) -> Solution:
        if problem.hard_margin:
            raise Unsupported("the hinge loss needs a finite C; use solver=smo for C=inf")
        decline_if_indefinite(problem.gram)
        room, limits = min(_LARGEST_MATRIX, control.memory_limit / 2), control.limits
        problem = Problem.on(store(problem.gram, room), problem.terms, problem.variant)
        descent: HingeDescent | SquaredDescent = (
            SquaredDescent(problem, control)
            if problem.is_squared
            else HingeDescent(problem, control, room)
        )
        solution, last = descent.round(1), control.max_iter or _USUAL_STEPS
        best, lowest, highest = solution, math.inf, -math.inf
        while True:
            proof, t = certify(problem, solution, limits=limits), solution.iterations
            if (shortfall := proof.shortfall(limits)) <= 1:
                return solution
            if proof.objective < lowest:
                best, lowest = replace(best, coef=solution.coef), proof.objective
            if not proof.dual_objective <= highest:  # It is NaN without a proof of convexity.
                best, highest = replace(best, alpha=solution.alpha), proof.dual_objective
            if control.max_iter is None:  # The gap falls about as 1/t.
                last = _MOST_STEPS if t * shortfall <= _MOST_STEPS else _USUAL_STEPS
            if stopped := control.limit_reached(t, last):
                return replace(best, iterations=t, stopped=stopped)
            control.report(solution)
            until = math.ceil(t * min(max(shortfall, _LEAST_GROWTH), _MOST_GROWTH))
            # The mean of a short round is poor, so none is left for the end.
            until = until if until * _LEAST_GROWTH < last else last
            if (solution := descent.round(until, proof.objective)).iterations == t:
                return solution
