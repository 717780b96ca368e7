"""Scores for a certificate, in float64 only for the rows that a figure can depend on.

A row whose multipliers are 0, and whose slack is provably below minus every violation, adds
nothing to P or to any residual. Any score within its bound then gives the same figures.
"""

import math

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.reductions import dot
from svmbench.core.feasibility import breach
from svmbench.core.offsets import best_offsets
from svmbench.core.problem import Problem

# Bounding the error costs about as much as this many float64 rows for each feature.
_ROWS_A_FEATURE = 0.75
# Rows that are taken on at least, where the best offsets lie in a range that they may end.
_NEAREST = 64


def screened_scores(problem: Problem, alpha: Array) -> Array | None:
    """K beta, or None where screening would save nothing."""
    gram, beta = problem.gram, problem.beta(alpha)
    rough = alpha.reshape(-1, problem.n).max(axis=0) == 0
    support, rest = np.flatnonzero(~rough), np.flatnonzero(rough)
    if (screen := gram.screen()) is None or screen.is_needless or not len(support):
        return None
    is_feasible = breach(alpha, problem.y, problem.C, problem.sums)[1]
    if not is_feasible or len(rest) < _ROWS_A_FEATURE * gram.entry_cost:
        return None
    coef, scores, errors = beta[support], np.empty(problem.n), np.zeros(problem.n)
    scores[support] = gram.product(coef, support, support)
    norm = math.sqrt(abs(dot(coef, scores[support])) + 1e-12 * np.abs(coef).sum() ** 2)
    values, blur, drift = screen.product(coef, rest, support)
    scores[rest], errors[rest] = values, blur + drift * norm
    doubt = ~np.isfinite(scores + errors)
    while True:
        scores[doubt] = gram.product(coef, doubt, support)
        errors[doubt], rough[doubt] = 0.0, False
        if not (doubt := _in_doubt(problem, alpha, scores, errors, rough)).any():
            return scores


def _in_doubt(problem: Problem, alpha: Array, scores: Array, errors: Array, rough: Array) -> Array:
    offsets = best_offsets(problem.dual, scores)
    pull, counts = problem.slacks(scores, offsets) - problem.d * alpha, problem.C > 0
    known = counts & ~problem.spread(rough)
    violation = np.maximum(-pull * (alpha > 0), pull * (alpha < problem.C))[known].max(initial=0.0)
    highest = np.where(counts & ~known, pull + problem.spread(errors), -np.inf)
    highest = highest.reshape(-1, problem.n).max(axis=0)
    doubt = rough & ~(highest < -violation)
    if not doubt.any() and rough.any():
        # The best offsets fall as any score rises, so these two hold the true ones between them.
        low, high = (best_offsets(problem.dual, scores + sign * errors) for sign in (1, -1))
        if not np.allclose(low, high, rtol=1e-14, atol=1e-14 * np.abs(scores).max()):
            doubt[np.argsort(-highest)[: max(_NEAREST, len(rough) // 64)]] = True
    return doubt & rough
