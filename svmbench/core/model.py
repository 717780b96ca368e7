"""A trained classifier, and where each training point stands."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix
from svmbench.core.certificate import Certificate
from svmbench.core.problem import Problem
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Kernel, Precomputed
from svmbench.kernels.gram import Gram

# Slacks this close to 0 or 1 count as exactly that when points are named.
_SLACK_TOLERANCE = 1e-6


class Kind(StrEnum):
    NOT_SUPPORT = "not a support vector"
    ON_MARGIN = "on the margin"
    INSIDE_MARGIN = "inside the margin"
    ON_HYPERPLANE = "on the hyperplane"
    MISCLASSIFIED = "misclassified"


@dataclass(frozen=True, eq=False)
class Model:
    """g(x) = sum_j coef_j K(vectors_j, x) + b, or w.x + b for the linear kernel.

    `support` holds the training rows behind `coef`. `vectors` is None where they are not needed:
    for the linear kernel, which has `w`, and for a precomputed one. `norm` is |w|. The remaining
    arrays have an entry a training point; `alpha` is exactly 0 or C where it counts as such.
    """

    kernel: Kernel
    support: Array
    coef: Array
    vectors: Samples | None
    w: Array | None
    b: float
    norm: float
    y: Array
    C: Array
    alpha: Array
    functional_margins: Array
    kkt_residuals: Array

    @classmethod
    def from_certificate(cls, problem: Problem, proof: Certificate) -> "Model":
        gram, support = problem.gram, proof.coef.nonzero()[0]
        needs_vectors = proof.w is None and not isinstance(gram.kernel, Precomputed)
        return cls(
            kernel=gram.kernel,
            support=support,
            coef=proof.coef[support],
            vectors=gram.given_samples(support) if needs_vectors else None,
            w=proof.w,
            b=proof.b,
            norm=proof.norm,
            y=problem.y,
            C=problem.C,
            alpha=proof.alpha,
            functional_margins=proof.margins,
            kkt_residuals=proof.residuals,
        )

    def decision_function(self, X: Any) -> Array:
        """g(x) for each row. For a precomputed kernel, X is K(new, training)."""
        if self.w is not None:
            return _with_columns(X, len(self.w)) @ self.w + self.b
        if self.vectors is None:
            return _with_columns(X, len(self.y))[:, self.support] @ self.coef + self.b
        if not len(self.support):
            return np.full(X.shape[0] if hasattr(X, "shape") else len(X), self.b)
        return self._gram.cross_product(X, self.coef) + self.b

    def predict(self, X: Any) -> Array:
        """-1 or +1 for each row."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    @property
    def geometric_margins(self) -> Array:
        """Each training point's signed distance from the hyperplane."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.functional_margins / self.norm

    @property
    def slacks(self) -> Array:
        return np.maximum(0.0, 1.0 - self.functional_margins)

    @property
    def kinds(self) -> Array:
        """Each training point's `Kind`, as text."""
        slacks = self.slacks
        first_that_holds = {
            Kind.NOT_SUPPORT: self.alpha == 0,
            Kind.ON_MARGIN: (self.alpha < self.C) | (slacks <= _SLACK_TOLERANCE),
            Kind.INSIDE_MARGIN: slacks < 1 - _SLACK_TOLERANCE,
            Kind.ON_HYPERPLANE: slacks <= 1 + _SLACK_TOLERANCE,
        }
        names = [kind.value for kind in first_that_holds]
        return np.select(list(first_that_holds.values()), names, Kind.MISCLASSIFIED.value)

    @property
    def train_accuracy(self) -> float:
        return float(np.mean((self.functional_margins * self.y > 0) == (self.y > 0)))

    @cached_property
    def _gram(self) -> Gram:
        return make_gram(self.kernel, self.vectors, check=False)


def _with_columns(X: Any, expected: int) -> Samples:
    X = as_matrix(X)
    if X.shape[1] != expected:
        raise InputError(f"the model expects {expected} columns, but the data has {X.shape[1]}")
    return X
