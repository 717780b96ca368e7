"""Where each training point of one problem stands."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.core.terms import Variant

# Slacks this close to 0 or 1 count as exactly that when points are named.
_SLACK_TOLERANCE = 1e-6


class Kind(StrEnum):
    NOT_SUPPORT = "not a support vector"
    ON_MARGIN = "on the margin"
    INSIDE_MARGIN = "inside the margin"
    ON_HYPERPLANE = "on the hyperplane"
    MISCLASSIFIED = "misclassified"


# Where there are no classes, a support vector is on the edge or beyond it.
_EDGES = {
    "regression": ("on the tube", "outside the tube"),
    "novelty": ("on the boundary", "an outlier"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class TrainingPoints:
    """An entry a training point; all empty in a model of many classes, or one kept small.

    `y` is the label or target, and `C` the bound. `alpha` is exactly 0 or C where it counts as
    such. A functional margin is y g(x) for classes, and in general 1 less the loss's argument.
    """

    y: Array
    C: Array
    alpha: Array
    functional_margins: Array
    kkt_residuals: Array

    @property
    def slacks(self) -> Array:
        return np.maximum(0.0, 1.0 - self.functional_margins)

    def _kinds(self, task: str, variant: Variant) -> Array:
        slacks = self.slacks
        is_free = (self.alpha < self.C) & (variant.loss == "hinge")
        on_edge = is_free | (slacks <= _SLACK_TOLERANCE)
        if task in _EDGES:
            edge, beyond = _EDGES[task]
            return np.select([self.alpha == 0, on_edge], [Kind.NOT_SUPPORT.value, edge], beyond)
        first_that_holds = {
            Kind.NOT_SUPPORT: self.alpha == 0,
            Kind.ON_MARGIN: on_edge,
            Kind.INSIDE_MARGIN: slacks < 1 - _SLACK_TOLERANCE,
            Kind.ON_HYPERPLANE: slacks <= 1 + _SLACK_TOLERANCE,
        }
        names = [kind.value for kind in first_that_holds]
        return np.select(list(first_that_holds.values()), names, Kind.MISCLASSIFIED.value)


NO_POINTS: dict[str, Any] = dict.fromkeys(TrainingPoints.__dataclass_fields__, np.empty(0))
