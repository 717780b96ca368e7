"""An example plug-in: accelerated projected gradient on the dual."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from svmbench import Control, Problem, Solution
from svmbench.arrays import Array


@dataclass
class ProjectedGradient:
    restart_every: int = 200

    def solve(self, problem: Problem, control: Control) -> Solution:
        control.require_memory(16 * problem.n**2)
        K, y, C = problem.gram.block(), problem.y, problem.C
        step = 1 / (np.linalg.eigvalsh(K)[-1] or 1.0)
        alpha = previous = np.zeros(problem.n) if control.warm_start is None else control.warm_start
        t = 0
        while not (stopped := control.limit_reached(t, default_max_iter=10_000)):
            age = t % self.restart_every
            ahead = alpha + age / (age + 3) * (alpha - previous)
            gradient = 1 - y * (K @ (ahead * y))
            alpha, previous, t = project(ahead + step * gradient, y, C), alpha, t + 1
            control.report(Solution(alpha, iterations=t))
            if t % 10 == 0 and control.accepts(Solution(alpha), K @ (alpha * y)):
                break
        return Solution(alpha, iterations=t, stopped=stopped)


def project(point: Array, y: Array, C: Array) -> Array:
    """The nearest feasible alpha: slide along y until the clipped point has y'alpha = 0."""
    reach = 2 * abs(point).max() + 1e-300
    slide = brentq(lambda s: y @ (point - s * y).clip(0, C), -reach, reach, xtol=1e-16 * reach)
    return (point - slide * y).clip(0, C)
