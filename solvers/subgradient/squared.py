"""Steps on the squared loss. It is smooth, so its subgradient is its gradient."""

import math
from collections import deque

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.reductions import dot
from svmbench.core.control import Control
from svmbench.core.offsets import best_offsets
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

# P may rise, as long as it stays below the highest of this many last values.
_MEMORY = 30
_ROUNDING = 1e-14


class SquaredDescent:
    """Barzilai and Borwein's length, which the curvature along the last step suggests."""

    def __init__(self, problem: Problem, control: Control) -> None:
        self.problem, self.control = problem, control
        self._softness = np.divide(1, problem.d, out=np.zeros(problem.size), where=problem.C > 0)
        self.t, self.length, self.beta = 0, 1.0, np.zeros(problem.n)

    def round(self, until: int, objective: float = math.inf) -> Solution:
        """Step until t is `until`, time is up or nothing moves. Gives the flattest iterate."""
        problem, beta = self.problem, self.beta
        scores = problem.gram.product(beta)
        objective, slopes = self._measure(beta, scores)
        recent, best, least = deque([objective], _MEMORY), (slopes, beta), math.inf
        while self.t < until:
            move = problem.beta(slopes) - beta
            change = problem.gram.product(move)
            # This is |gradient|^2, and twice P - D.
            if (steepness := dot(move, change)) < least:
                best, least = (slopes, beta), steepness
            if not steepness > 0:
                break
            length, ceiling = 2 * self.length, max(recent) * (1 + _ROUNDING)
            objective = math.inf
            while not objective <= ceiling and length > 0:
                length /= 2
                objective, after = self._measure(beta + length * move, scores + length * change)
            if not 0 <= objective <= ceiling:  # Only an indefinite K makes P negative.
                break
            curvature = 1 + dot(problem.beta(slopes - after), change) / (length * steepness)
            beta, scores, slopes = beta + length * move, scores + length * change, after
            self.t, self.length = self.t + 1, 1 / max(curvature, 1.0)
            recent.append(objective)
            if self.control.seconds_left() <= 0:
                break
        self.beta = beta
        return Solution(*best, iterations=self.t)

    def _measure(self, beta: Array, scores: Array) -> tuple[float, Array]:
        """P, and the slope of each loss."""
        slacks = self.problem.slacks(scores, best_offsets(self.problem.dual, scores))
        slopes = np.maximum(slacks, 0) * self._softness
        return (dot(beta, scores) + dot(slopes, slacks)) / 2, slopes
