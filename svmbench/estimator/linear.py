"""The estimators that pose LIBLINEAR's problems, whose bias is penalised."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.terms import Terms
from svmbench.estimator import inputs
from svmbench.estimator.base import SVM, Classifier, Regressor
from svmbench.estimator.inputs import Targets
from svmbench.estimator.parameters import POSITIVE, RULES, Rule, one_of, with_init
from svmbench.learning.formulations import CSVC, EpsilonSVR, Formulation
from svmbench.learning.model import Model

# LIBLINEAR's default limit, in passes over the data.
_AMPLE = 1000
_TUBE_LOSSES = {"epsilon_insensitive": "hinge", "squared_epsilon_insensitive": "squared_hinge"}


@dataclass(frozen=True)
class _ScaledBias(Formulation):
    """A constant feature of value s adds s^2 to every entry of K."""

    scaling: float = 1.0

    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        terms = super().terms(y, C, weights)  # type: ignore[safe-super]
        return terms if self.scaling == 1 else replace(terms, constant=self.scaling**2)


@dataclass(frozen=True)
class _Classes(_ScaledBias, CSVC): ...


@dataclass(frozen=True)
class _Tube(_ScaledBias, EpsilonSVR): ...


@with_init
class LinearSVM(SVM):
    """As in scikit-learn, `coef_` and `intercept_` are the model, and may be edited."""

    C: float = 1.0
    tol: float | None = 1e-4
    fit_intercept: bool = True
    intercept_scaling: float = 1
    dual: bool | str = "auto"
    max_iter: int = _AMPLE
    verbose: bool | int = 0
    random_state: Any = None

    @property
    def _model(self) -> Model:
        b = np.zeros(np.shape(self._blank.b)) + self.intercept_
        w = self.coef_ if self._blank.multiclass or is_sparse(self.coef_) else np.ravel(self.coef_)
        return replace(self._blank, weights=w, b=b if self._blank.multiclass else b.item())

    def _bias(self) -> dict[str, Any]:
        scaled = {"bias": "penalised", "scaling": float(self.intercept_scaling)}
        return scaled if self.fit_intercept else {"bias": "none"}

    def _options(self, targets: Targets) -> dict[str, Any]:
        """`max_iter` counts passes over the data, which only newton's iterations are."""
        options: dict[str, Any] = super()._options(targets) | {"multiclass": "ovr"}
        if self.max_iter >= _AMPLE:
            options["limits"] = replace(options["limits"], max_iter=None)
        elif self.max_iter > 0 and self.solver == "auto":
            options["solver"] = "newton"
        return options | {"own_class_weights": targets.own_class_weights}

    def _keep(self, model: Model, X: Samples, targets: Targets, iterations: list[int]) -> None:
        w, nothing = np.asarray(model.w), np.empty(0)
        self._blank = replace(model, support=nothing, coef=nothing, vectors=None, weights=None)
        self.coef_: Any = np.atleast_2d(w) if model.classes else w
        has_bias = self.fit_intercept or np.any(model.b)  # A class with no weight has one.
        self.intercept_ = np.array(model.b, ndmin=1) if has_bias else 0.0
        self.n_iter_ = max(iterations)

    def __getstate__(self) -> dict[str, Any]:
        """The size follows the non-zero weights."""
        state = dict(super().__getstate__())
        if isinstance(w := state.get("coef_"), np.ndarray) and 2 * np.count_nonzero(w) < w.size:
            state["_packed"] = csr_array(np.atleast_2d(state.pop("coef_"))), w.shape
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_packed" in state:
            w, shape = state.pop("_packed")
            state["coef_"] = w.toarray().reshape(shape)
        super().__setstate__(state)


@with_init
class LinearSVC(LinearSVM, Classifier):
    """Linear classification: by default the squared hinge, and one class against the rest.

    See `SVC` for what differs from scikit-learn's. `dual` has no effect.
    """

    penalty: str = field(default="l2", kw_only=False)
    loss: str = field(default="squared_hinge", kw_only=False)
    multi_class: str = "ovr"

    _rules: ClassVar[dict[str, Rule]] = RULES | {"loss": one_of("hinge", "squared_hinge")}

    def sparsify(self) -> Self:
        """Make `coef_` a sparse matrix."""
        check_is_fitted(self)
        self.coef_ = inputs.as_sparse(self.coef_)
        return self

    def densify(self) -> Self:
        """Make `coef_` an array again."""
        check_is_fitted(self)
        self.coef_ = self.coef_.toarray() if is_sparse(self.coef_) else self.coef_
        return self

    def _formulation(self) -> Formulation:
        return _Classes(loss=self.loss, **self._bias())

    def _weighted(self, targets: Targets, labels: Array, numbers: Array) -> Targets:
        factors = inputs.class_weights(self.class_weight, labels, numbers, targets.weights)
        if len(labels) > 2:
            return targets._replace(own_class_weights=factors)
        return targets._replace(weights=targets.weights * factors[numbers])


@with_init
class LinearSVR(LinearSVM, Regressor):
    """Linear regression in which `C` prices each error beyond `epsilon`, or its square.

    See `SVC` for what differs from scikit-learn's. `dual` has no effect.
    """

    epsilon: float = 0.0
    loss: str = "epsilon_insensitive"
    intercept_scaling: float = 1.0

    _rules: ClassVar[dict[str, Rule]] = RULES | {"loss": one_of(*_TUBE_LOSSES), "C": POSITIVE}

    def _formulation(self) -> Formulation:
        return _Tube(epsilon=float(self.epsilon), loss=_TUBE_LOSSES[self.loss], **self._bias())
