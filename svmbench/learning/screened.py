"""Labels from rough decision values, wherever their bounds leave only one label possible."""

from itertools import accumulate, pairwise, starmap
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, frozen
from svmbench.compute.jit import compiled
from svmbench.kernels.screen import Screen
from svmbench.learning import voting


class Expansion(NamedTuple):
    """The fields of a `Model` that its decision values are made of."""

    coef: Array
    b: Array
    norm: Array
    multiclass: str | None
    counts: Array | None


def rough_values(screen: Screen, X: Samples, model: Expansion) -> tuple[Array, Array]:
    """Decision values, and for each row whether the exact ones might give another label."""
    coef, b, norm = model.coef.T, model.b, model.norm
    if model.multiclass == "ovo" and model.counts is not None:
        runs = list(starmap(slice, pairwise([0, *accumulate(model.counts.tolist())])))
        parts = screen.cross_products(X, coef, runs)
        values = voting.join_sides(np.array([part.values for part in parts]), frozen(b))
        blurs = np.column_stack([part.blur for part in parts])
        return values, _contested(values, blurs, parts[0].drift, frozen(norm))
    ((values, blur, drift),) = screen.cross_products(X, coef, [slice(None)])
    values += b
    with np.errstate(invalid="ignore"):
        if model.multiclass is None:
            return values, ~(np.abs(values) > blur + drift * norm)
        errors = blur[:, None] + drift[:, None] * norm
        rivals = ~(values + errors < (values - errors).max(axis=1, keepdims=True))
    return values, rivals.sum(axis=1) != 1


@compiled
def _contested(values: Array, blurs: Array, drift: Array, norms: Array) -> Array:
    """Whether the votes in doubt could take the lead from the class with the most sure ones."""
    classes, contested = blurs.shape[1], np.zeros(len(values), np.bool_)
    sure, possible = np.empty(classes, np.intp), np.empty(classes, np.intp)
    for row in range(len(values)):
        sure[:], possible[:], pair, leader = 0, 0, 0, 0
        for i in range(classes):
            for j in range(i + 1, classes):
                value, error = values[row, pair], drift[row] * norms[pair]
                error += blurs[row, i] + blurs[row, j]
                sure[i] += value > error
                sure[j] += value < -error
                possible[i] += not value < -error
                possible[j] += not value > error
                pair += 1
            leader = i if sure[i] > sure[leader] else leader
        for i in range(classes):  # A tie goes to the earlier class.
            contested[row] |= i != leader and possible[i] + (i < leader) > sure[leader]
    return contested
