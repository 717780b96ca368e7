"""The classifiers that have a kernel."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from svmbench.arrays import Array, Samples
from svmbench.core.certificate import Certificate
from svmbench.core.certifying import certify
from svmbench.core.protocol import Solution
from svmbench.errors import InputError
from svmbench.estimator import inputs
from svmbench.estimator.base import Classifier
from svmbench.estimator.inputs import Targets
from svmbench.estimator.kernel_svm import KernelSVM
from svmbench.estimator.parameters import with_init
from svmbench.learning.classes import Classes
from svmbench.learning.formulations import CSVC, Formulation
from svmbench.learning.formulations import NuSVC as NuProblem
from svmbench.learning.model import Model
from svmbench.learning.voting import pair_matrix


def _has_probabilities(estimator: "KernelClassifier") -> bool:
    if not estimator._calibrates:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@with_init
class KernelClassifier(Classifier, KernelSVM):
    probability: bool = False
    decision_function_shape: str = "ovr"
    break_ties: bool = False

    def decision_function(self, X: Any) -> Array:
        """Two classes: g(x), positive for `classes_[1]`. More: a column a class or a pair."""
        if self.decision_function_shape == "ovr":
            return super().decision_function(X)
        model, X = self._ready(X)
        return model.decision_function(X)

    def predict(self, X: Any) -> Array:
        """The class with the most votes. A tie goes to the first, unless `break_ties` is set."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(getattr(self, "classes_", ())) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        return super().predict(X)

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """A column a class, from sigmoids fitted to cross-validated decision values."""
        scores = super().decision_function(X)
        if (calibration := vars(self).get("_calibration")) is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return calibration.predict_proba(scores.reshape(len(scores), -1))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    @property
    def _calibrates(self) -> bool:
        return bool(self.probability) and not isinstance(self.probability, str)

    def _weighted(self, targets: Targets, labels: Array, numbers: Array) -> Targets:
        factors = inputs.class_weights(self.class_weight, labels, numbers, None)
        return targets._replace(weights=targets.weights * factors[numbers], class_weight=factors)

    def _keep(self, model: Model, X: Samples, targets: Targets, iterations: list[int]) -> None:
        super()._keep(model, X, targets, iterations)
        self.class_weight_ = targets.class_weight
        self.__dict__.pop("_calibration", None)

    def _finish(self, X: Samples, y: Any, sample_weight: Any) -> None:
        if self._calibrates:
            from svmbench.estimator.calibration import calibrate

            weights = inputs.row_weights(sample_weight, X.shape[0])
            self._calibration = calibrate(self, X, np.ravel(y), weights)


@with_init
class SVC(KernelClassifier):
    """C-support vector classification, with the parameters and attributes of scikit-learn's.

    What differs, here and in the other estimators:

    - `kernel` may also be "string", or a kernel object such as `Subsequence(length=5)`.
    - `tol` bounds the certified KKT violation, and `gap_tol`, if set, the relative duality gap.
    - `solver` is a backend's name or a solver object. `max_iter` counts its iterations.
    - `certificate_` is the fit's `Certificate`; with several classes, a list with one a problem.
    - `status_` and `message_` say how the fit ended.
    """

    C: float = 1.0

    def certify(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        """`certificate_` with its arrays of an entry a row, from the data that `fit` was given."""
        model, X = self._ready(X)
        targets = self._targets(y, inputs.row_weights(sample_weight, X.shape[0]))
        if X.shape != self.shape_fit_ or targets.classes != model.classes or targets.y is None:
            raise InputError("certify needs the data that fit was given")
        gram, limits = self._gram(model.kernel, X), self._options(targets)["limits"]
        coef = np.atleast_2d(model.coef)
        if model.counts is not None:
            coef = pair_matrix(coef, model.counts)

        def of_problem(place: int, rows: Array, signs: Array) -> Certificate:
            beta = np.zeros(gram.n)
            beta[model.support] = (np.arange(len(self.intercept_)) == place) @ coef
            problem = CSVC().pose(gram.subset(rows), signs, self.C, targets.weights[rows])
            w = None if model.weights is None else np.atleast_2d(np.asarray(model.w))[place]
            return certify(problem, Solution(abs(beta[rows]), w=w), limits=limits)

        if model.classes == 2:
            return of_problem(0, np.arange(gram.n), targets.y)
        classes = Classes(targets.y, self.classes_, targets.weights)
        return [
            proof and of_problem(place, *classes.pair(*pair)[:2])
            for place, (pair, proof) in enumerate(
                zip(classes.pairs(), self.certificate_, strict=True)
            )
        ]

    def _formulation(self) -> Formulation:
        return CSVC()

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_ensemble" in state:
            state["_model"] = state.pop("_ensemble").as_model(state["shape_fit_"][0])
        super().__setstate__(state)


@with_init
class NuSVC(KernelClassifier):
    """Classification in which at most a share `nu` of the rows lies inside the margin.

    See `SVC` for what differs from scikit-learn's. As there, `class_weight` has no effect.
    """

    nu: float = 0.5

    def _formulation(self) -> Formulation:
        return NuProblem(float(self.nu))

    def _weighted(self, targets: Targets, labels: Array, numbers: Array) -> Targets:
        return super()._weighted(targets, labels, numbers)._replace(weights=targets.weights)
