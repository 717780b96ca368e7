"""An example plug-in for every formulation: projected gradient, with a spectral step length."""

import numpy as np
from scipy.optimize import brentq

from svmbench import Control, Problem, Solution
from svmbench.arrays import Array


class SpectralGradient:
    takes = "all"

    def solve(self, problem: Problem, control: Control) -> Solution:
        alpha, step, t = project(np.zeros(problem.size), problem), 1.0, 0
        scores = problem.gram.product(problem.beta(alpha))
        while not (stopped := control.limit_reached(t, default_max_iter=10_000)):
            if control.accepts(Solution(alpha), scores):
                break
            gradient = problem.r - problem.y * problem.spread(scores) - problem.d * alpha
            move = project(alpha + step * gradient, problem) - alpha
            change = problem.gram.product(problem.beta(move))
            curvature = problem.beta(move) @ change + problem.d @ move**2
            # The slope along the move is at least |move|^2 / step, so this length always gains.
            best_step = move @ move / curvature if curvature > 0 else step
            length, step, t = min(1, best_step / step), min(best_step, 10 * step), t + 1
            alpha, scores = alpha + length * move, scores + length * change
            control.report(Solution(alpha, iterations=t), step=step)
        return Solution(alpha, iterations=t, stopped=stopped)


def project(point: Array, problem: Problem) -> Array:
    """The nearest feasible alpha: slide each group along y until, clipped, it has its sum."""

    def excess(slide: float, y: Array, total: float) -> float:
        return y @ (point - slide * y).clip(0, problem.C) - total * (1 - 1e-15)

    for y, total in zip(problem.y * problem.groups.T, problem.sums, strict=True):
        reach = 2 * (abs(point).max() + abs(total)) + 1e-300
        point = point - y * brentq(excess, -reach, reach, (y, total), 1e-16 * reach, disp=False)
    return point.clip(0, problem.C)
