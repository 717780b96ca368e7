"""A last touch to a dual solver's answer where C is so large that the margin is in effect hard."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.reductions import dot
from svmbench.core.norms import rounding_spread
from svmbench.core.problem import Problem

# Every multiplier must be this many times below its bound.
_FAR_BELOW = 100


def clearing_factor(
    problem: Problem, alpha: Array, scores: Array | None, w: Array | None = None
) -> float:
    """What to multiply alpha by, so that no margin is below 1; 1 where that would not pay.

    A margin that falls short by e costs the primal C e, so with C = 1e10 mere rounding spoils the
    gap. Scaling alpha by 1 + e costs only e |w|^2. `scores` is K beta; a model that is
    given by its `w` needs none. Only the hinge with a margin of 1 can be cleared so.
    """
    y, C = problem.y, problem.C
    if C.max() == np.inf or (alpha * _FAR_BELOW > C).any() or (problem.r != 1).any():
        return 1.0
    if (features := problem.gram.features()) and scores is None and w is not None:
        scores = features.scores(w)
    assert scores is not None
    safe = y * problem.spread(scores) - (1e-12 + cushions(problem, alpha, w))
    sides = [safe[(y == sign) & (C > 0)].min() for sign in (1, -1)]
    least_margin = sum(sides) / 2 if len(problem.sums) else min(sides)
    return 1 / least_margin if least_margin > 0.5 else 1.0


def cushions(problem: Problem, alpha: Array, w: Array | None = None) -> Array:
    """By how much each margin must pass its aim for rounding to leave no doubt that it does."""
    roots, roundings = problem.gram.lengths(), problem.gram.entry_roundings
    sizes = np.abs(problem.beta(alpha)) * roots
    spread = rounding_spread(sizes, roundings) if w is None else np.sqrt(dot(w, w))
    return problem.spread(4.5e-16 * spread * roots)
