"""Novelty detection."""

from typing import Any, Self

from sklearn.base import OutlierMixin

from svmbench.arrays import Array
from svmbench.estimator.inputs import Targets
from svmbench.estimator.kernel_svm import KernelSVM
from svmbench.estimator.parameters import with_init
from svmbench.learning.formulations import Formulation, OneClass


@with_init
class OneClassSVM(OutlierMixin, KernelSVM):  # type: ignore[misc]
    """A region that leaves out at most a share `nu` of the rows.

    See `SVC` for what differs from scikit-learn's.
    """

    nu: float = 0.5

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the region of X. `y` is ignored."""
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: Any) -> Array:
        """Positive inside the region."""
        model, X = self._ready(X)
        return model.decision_function(X)

    def score_samples(self, X: Any) -> Array:
        """`decision_function` without its offset."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Array:
        """+1 inside the region, and -1 for an outlier."""
        model, X = self._ready(X)
        return model.predict(X)

    @property
    def offset_(self) -> Array:
        return -self.intercept_

    def _formulation(self) -> Formulation:
        return OneClass(float(self.nu))

    def _targets(self, y: Any, weights: Array) -> Targets:
        return Targets(None, weights)
