"""A last touch to a dual solver's answer where C is so large that the margin is in effect hard."""

import numpy as np

from svmbench.arrays import Array
from svmbench.core.problem import Problem

# Every multiplier must be this many times below its bound.
_FAR_BELOW = 100


def clearing_factor(problem: Problem, alpha: Array, scores: Array) -> float:
    """What to multiply alpha by, so that no margin is below 1; 1 where that would not pay.

    A margin that falls short by e costs the primal C e, so with C = 1e10 mere rounding spoils the
    gap. Scaling alpha by 1 + e costs only e |w|^2. `scores` is K beta.
    """
    y, C = problem.y, problem.C
    if problem.hard_margin or (alpha * _FAR_BELOW > C).any():
        return 1.0
    least_margin = (scores[(y > 0) & (C > 0)].min() - scores[(y < 0) & (C > 0)].max()) / 2
    roots = np.sqrt(np.abs(problem.gram.diagonal()))
    cushion = 1e-12 + 1e-14 * problem.gram.entry_roundings * roots.max() * (alpha * roots).sum()
    return (1 + cushion) / least_margin if least_margin > 0.5 and cushion < 1e-3 else 1.0
