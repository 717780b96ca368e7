"""The quadratic terms of P and D, and how much rounding they may hold."""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import reassociated
from svmbench.compute.reductions import dot

EPSILON = float(np.finfo(np.float64).eps)


class Norms(NamedTuple):
    """Squared lengths in feature space: of the model, of the multipliers' w, and between them."""

    model: float
    dual: float
    apart: float
    #: How many roundings of sqrt(K_ii) a decision value may be off by.
    spread: float
    dual_rounding: float


@reassociated
def norms_of_weights(w: Array, w_dual: Array, beta: Array, roots: Array) -> Norms:
    """The model is w itself, so its margins carry no rounding from the sum over samples."""
    own, dual, apart, weight = 0.0, 0.0, 0.0, 0.0
    for k in range(len(w)):
        own += w[k] ** 2
        dual += w_dual[k] ** 2
        apart += (w[k] - w_dual[k]) ** 2
    for i in range(len(beta)):
        weight += abs(beta[i]) * roots[i]
    blur = EPSILON * weight
    return Norms(own, dual, apart, np.sqrt(own), blur * (np.sqrt(dual) + blur))


@reassociated
def norms_of_expansion(
    coef: Array, scores: Array, beta: Array, correction: Array, roots: Array, roundings: float
) -> Norms:
    """`scores` is K coef, and `correction` is K (beta - coef)."""
    own, dual, apart, weight = 0.0, 0.0, 0.0, 0.0
    sizes = np.empty(len(coef))
    for i in range(len(coef)):
        own += coef[i] * scores[i]
        dual += beta[i] * (scores[i] + correction[i])
        apart += (beta[i] - coef[i]) * correction[i]
        weight += abs(beta[i]) * roots[i]
        sizes[i] = max(abs(beta[i]), abs(coef[i])) * roots[i]
    spread = rounding_spread(sizes, roundings)
    return Norms(own, dual, apart, spread, EPSILON * spread * weight)


@reassociated
def rounding_spread(sizes: Array, entry_roundings: float) -> float:
    """How many roundings of sqrt(K_ii) a decision value may be off by.

    `sizes` is |coef_j| sqrt(K_jj). One rounding a term is counted in full. Those that an entry
    has beyond it are independent from one entry to the next, so they add up as squares.
    """
    total = 0.0
    for i in range(len(sizes)):
        total += sizes[i]
    return total + 2 * (entry_roundings - 1) * np.sqrt(dot(sizes, sizes))
