"""What every estimator does: put its parameters to `train`, and keep the result."""

import warnings
from abc import ABC, abstractmethod
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from svmbench.arrays import Array, Samples
from svmbench.compute.jit import interruptible
from svmbench.core.backend import Solver
from svmbench.core.protocol import Limits, Status
from svmbench.errors import InputError
from svmbench.estimator import inputs
from svmbench.estimator.columns import narrowed, widened
from svmbench.estimator.inputs import Targets
from svmbench.estimator.parameters import RULES, Rule, check_parameters, with_init
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Kernel, Linear, Precomputed, Subsequence
from svmbench.kernels.gram import Gram
from svmbench.learning.formulations import Formulation
from svmbench.learning.model import Model
from svmbench.learning.result import Result
from svmbench.learning.training import train

_MET = (Status.OPTIMAL, Status.STATIONARY)


@with_init
class SVM(BaseEstimator, ABC):  # type: ignore[misc]
    """The annotated names are the parameters. A search calls the steps of `fit` one by one."""

    tol: float | None = 1e-3
    gap_tol: float | None = None
    solver: Solver | str = "auto"
    max_iter: int = -1
    verbose: bool | int = False

    _rules: ClassVar[dict[str, Rule]] = RULES

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X. A sample's weight multiplies its share of the loss."""
        return self._fit(X, y, sample_weight)

    def _fit(self, X: Any, y: Any, sample_weight: Any) -> Self:
        with interruptible():
            X, targets = self._checked(X, y, sample_weight)
            used, columns = narrowed(X) if self._kind() is Linear else (X, None)
            gram, C = self._gram(self._kernel(X), used), getattr(self, "C", 1.0)
            options = self._options(targets)
            result = train(gram, targets.y, self._formulation(), C, targets.weights, **options)
            if columns is not None and result.model is not None:
                result.model = widened(result.model, columns, X.shape[1])
            self._adopt(result, X, targets)
            self._finish(X, y, sample_weight)
        return self

    @abstractmethod
    def _formulation(self) -> Formulation: ...

    @abstractmethod
    def _keep(self, model: Model, X: Samples, targets: Targets, iterations: list[int]) -> None:
        """Set `_model`, and scikit-learn's attributes."""

    def _checked(self, X: Any, y: Any, sample_weight: Any) -> tuple[Samples, Targets]:
        check_parameters(vars(self), self._rules)
        X = inputs.samples(self, X, self._kind(), reset=True)
        return X, self._targets(y, inputs.row_weights(sample_weight, X.shape[0]))

    def _targets(self, y: Any, weights: Array) -> Targets:
        return Targets(inputs.column(y, len(weights)), weights)

    def _kind(self) -> type | None:
        return Linear

    def _kernel(self, X: Samples) -> Kernel:
        return Linear()

    def _gram(self, kernel: Kernel, X: Samples) -> Gram:
        return make_gram(kernel, X)

    def _options(self, targets: Targets) -> dict[str, Any]:
        """The remaining arguments of `train`."""
        seed = getattr(self, "random_state", None)
        most = None if self.max_iter == -1 else self.max_iter
        return {
            "solver": self.solver,
            "limits": Limits(self.gap_tol, self.tol, time_limit=None, max_iter=most),
            "seed": int(seed) if seed and isinstance(seed, Integral) else 0,
            "classes": targets.classes,
            "labels": targets.labels,
            "detailed": False,
        }

    def _adopt(self, result: Result, X: Samples, targets: Targets) -> None:
        """Become the estimator that `result` is the fit of."""
        message = _in_own_words(result.message)
        if result.model is None:
            raise InputError(f"the fit ended as {result.status}: {message}")
        if targets.labels is not None:
            self.classes_ = targets.labels
        self._keep(result.model, X, targets, [a.iterations if a else 0 for a in result.answers])
        proofs = [each and each.certificate for each in result.answers]
        self.certificate_: Any = proofs if len(proofs) > 1 else proofs[0]
        self.status_, self.message_ = str(result.status), message
        self.fit_status_ = int(result.status not in _MET)
        for trouble in _troubles(result):
            warnings.warn(_in_own_words(trouble), ConvergenceWarning, stacklevel=4)

    def _finish(self, X: Samples, y: Any, sample_weight: Any) -> None:
        """Learn whatever is not part of the SVM itself."""

    def _ready(self, X: Any) -> tuple[Model, Samples]:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        model: Model = self._model
        return model, inputs.samples(self, X, type(model.kernel), reset=False)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "intercept_")

    def __sklearn_tags__(self) -> Tags:
        tags, kind = super().__sklearn_tags__(), self._kind()
        tags.input_tags.pairwise = kind is Precomputed
        tags.input_tags.sparse = kind not in (Precomputed, Subsequence)
        tags.input_tags.string = kind is Subsequence
        return tags


@with_init
class Classifier(ClassifierMixin, SVM):  # type: ignore[misc]
    class_weight: dict[Any, float] | str | None = None
    random_state: Any = None

    def decision_function(self, X: Any) -> Array:
        """Two classes: g(x), positive for `classes_[1]`. More: a column a class."""
        model, X = self._ready(X)
        return model.apply(X, model.class_scores)

    def predict(self, X: Any) -> Array:
        """The class of each row."""
        model, X = self._ready(X)
        found = model.predict(X)
        return self.classes_[found if model.multiclass else (found > 0).astype(np.intp)]

    def _targets(self, y: Any, weights: Array) -> Targets:
        labels, numbers = inputs.classes(inputs.column(y, len(weights)))
        coded = numbers if len(labels) > 2 else 2.0 * numbers - 1
        targets = self._weighted(Targets(coded, weights, labels), labels, numbers)
        if np.count_nonzero(np.bincount(numbers, targets.weights)) < 2:
            raise InputError(
                "under sample_weight and class_weight, all classes but at most one have zero "
                "weight; an SVM needs two"
            )
        return targets

    @abstractmethod
    def _weighted(self, targets: Targets, labels: Array, numbers: Array) -> Targets:
        """With `class_weight`, which each of scikit-learn's classifiers applies in its own way."""


class Regressor(RegressorMixin, SVM):  # type: ignore[misc]
    def predict(self, X: Any) -> Array:
        """The fitted function's value at each row."""
        model, X = self._ready(X)
        return model.predict(X)


def _troubles(result: Result) -> list[str]:
    if result.status in _MET and not result.message:  # A constant model has a message.
        return []
    certified = [(each, each.certificate) for each in result.answers if each and each.certificate]
    misses = [
        (proof.unproved[0] if proof.unproved else proof.gap, each.status, each.message)
        for each, proof in certified
        if each.status not in _MET
    ]
    zeros = [each.message for each, proof in certified if proof.is_zero and each.status in _MET]

    def where(some: list[Any]) -> str:
        return f" on {len(some)} of {len(certified)} problems" if len(certified) > 1 else ""

    troubles = [f"The fit learnt nothing{where(zeros)} ({zeros[0]})."] if zeros else []
    if misses:
        gap, status, message = max(misses)
        troubles.append(
            f"The fit missed its tolerance{where(misses)}, with a relative duality gap of "
            f"{gap:.2g} ({status}: {message})."
        )
    return troubles


def _in_own_words(message: str) -> str:
    """Advice names the command's keys."""
    return message.replace("scale=standard", "StandardScaler")
