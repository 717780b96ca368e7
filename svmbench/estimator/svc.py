"""A drop-in for `sklearn.svm.SVC` whose every fit is certified."""

import warnings
from dataclasses import replace
from numbers import Integral
from typing import Any, NoReturn, Self

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.jit import interruptible
from svmbench.core.backend import Solver
from svmbench.core.protocol import Limits, Status
from svmbench.errors import InputError
from svmbench.estimator.parameters import (
    NO_PROBABILITIES,
    check_parameters,
    kernel_kind,
    make_kernel,
)
from svmbench.kernels.build import make_gram
from svmbench.kernels.custom import as_samples
from svmbench.kernels.functions import Custom, Precomputed, Subsequence
from svmbench.kernels.gram import Gram
from svmbench.kernels.strings import as_strings
from svmbench.learning.result import Result
from svmbench.learning.training import train


class SVC(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """C-support vector classification, with the parameters and attributes of scikit-learn's.

    What differs:

    - `kernel` may also be "string", or a kernel object such as `Subsequence(length=5)`.
    - `tol` bounds the certified KKT violation, and `gap_tol`, if set, the relative duality gap.
    - `solver` is a backend's name or a solver object. `max_iter` counts its iterations.
    - `cache_size` (MB) caps the kernel values kept beside the backend's own cache.
    - `certificate_` is the fit's `Certificate`; with several classes, a list with one a pair.
    - `shrinking` has no effect. The sigmoid kernel and `probability=True` are refused.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float | None = 1e-3,
        cache_size: float = 200,
        class_weight: dict[Any, float] | str | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        solver: Solver | str = "auto",
        gap_tol: float | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.solver = solver
        self.gap_tol = gap_tol

    @interruptible()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train on X, with sample i's bound C * sample_weight[i] * its class's weight."""
        check_parameters(vars(self))
        max_iter = None if self.max_iter == -1 else self.max_iter
        limits = Limits(self.gap_tol, self.tol, time_limit=None, max_iter=max_iter)
        seed = int(self.random_state) if isinstance(self.random_state, Integral) else 0
        X = self._samples(X, kernel_kind(self.kernel), reset=True)
        labels, numbers = _classes(y, X.shape[0])
        class_weight = np.ones(len(labels))
        if self.class_weight is not None:
            class_weight = compute_class_weight(
                self.class_weight, classes=labels, y=labels[numbers]
            )
        weights = _weights(sample_weight, class_weight[numbers])

        kernel = make_kernel(self.kernel, self.degree, self.gamma, self.coef0, X)
        cache_bytes = self.cache_size * 2**20
        if isinstance(kernel, Custom) and 8 * len(numbers) ** 2 <= cache_bytes:
            # One call of the function then serves the check and every pair.
            gram = make_gram(kernel, X, check=False)
            matrix = make_gram(Precomputed(), gram.block())
        else:
            matrix = gram = make_gram(kernel, X)
        y = numbers if len(labels) > 2 else 2.0 * numbers - 1
        options = {
            "classes": len(labels),
            "seed": seed,
            "detailed": False,
            "cache_bytes": cache_bytes,
        }
        fit = train(matrix, y, None, self.C, weights, self.solver, limits, **options)
        if fit.model is None:
            raise InputError(f"the fit ended as {fit.status}: {fit.message}")

        self.classes_, self.class_weight_ = labels, class_weight
        self._publish(fit, gram, numbers)
        self._warn_of_misses(fit)
        return self

    def decision_function(self, X: Any) -> Array:
        """Two classes: g(x), positive for `classes_[1]`. More: a column a class or a pair."""
        X, count = self._new_samples(X), len(self.classes_)
        if count == 2 or self.decision_function_shape == "ovo":
            return self._model.decision_function(X)
        return self._model.apply(X, self._model.class_scores)

    def predict(self, X: Any) -> Array:
        """The class with the most votes. A tie goes to the first, unless `break_ties` is set."""
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(getattr(self, "classes_", ())) > 2:
            return self.classes_[self.decision_function(X).argmax(axis=1)]
        X, count = self._new_samples(X), len(self.classes_)
        numbers = self._model.predict(X)
        return self.classes_[(numbers > 0).astype(np.intp) if count == 2 else numbers]

    @property
    def coef_(self) -> Any:
        """w, a row a pair of classes. Only the linear kernel has it."""
        check_is_fitted(self)
        if self._model.w is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = frozen(np.atleast_2d(self._model.w))
        return _sparse(w) if is_sparse(self.dual_coef_) else w

    @property
    def predict_proba(self) -> NoReturn:
        raise AttributeError(NO_PROBABILITIES)

    predict_log_proba = predict_proba

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        kind = kernel_kind(self.kernel)
        tags.input_tags.pairwise = kind is Precomputed
        tags.input_tags.sparse = kind not in (Precomputed, Subsequence)
        tags.input_tags.string = kind is Subsequence
        return tags

    def _samples(self, X: Any, kind: type | None, reset: bool) -> Samples:
        if kind is Subsequence:
            return as_strings(X)
        if kind is Custom:
            samples = as_samples(X)
            if samples.ndim == 2:
                validate_data(self, X, reset=reset, skip_check_array=True)
            return samples
        if _is_text(X):
            raise InputError("the samples are strings; use kernel='string'")
        if type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype.kind in "fiu":
            # scikit-learn's conversion would take longer than a small prediction does.
            return validate_data(self, as_matrix(X), reset=reset, skip_check_array=True)
        sparse = False if kind is Precomputed else "csr"
        return validate_data(self, X, reset=reset, accept_sparse=sparse, dtype=np.float64)

    def _new_samples(self, X: Any) -> Samples:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._samples(X, type(self._model.kernel), reset=False)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_ensemble" in state:
            state["_model"] = state.pop("_ensemble").as_model(state["shape_fit_"][0])
        super().__setstate__(state)

    def _publish(self, fit: Result, gram: Gram, numbers: Array) -> None:
        model = fit.model
        assert model is not None
        if isinstance(gram.kernel, Custom):
            model = replace(model, kernel=gram.kernel, vectors=gram.given_samples(model.support))
        self._model = model
        order = numbers[model.support].argsort(kind="stable")
        support, coef = model.support[order], np.atleast_2d(model.coef)[:, order]
        vectors = None if model.vectors is None else model.vectors[order]
        if vectors is None or isinstance(gram.kernel, Custom):
            vectors = np.empty((0, 0))
        self.support_ = support.astype(np.int32)
        self.n_support_ = np.bincount(numbers[support], minlength=len(self.classes_)).astype(
            np.int32
        )
        self.support_vectors_ = _sparse(vectors) if is_sparse(vectors) else vectors
        self.dual_coef_ = _sparse(coef) if is_sparse(vectors) else coef
        self.intercept_ = np.atleast_1d(model.b)
        self.shape_fit_ = gram.X.shape
        # Code that converts a fitted SVC reads this, as scikit-learn has no public name for it.
        self._gamma = getattr(gram.kernel, "gamma", 0.0)
        self.n_iter_ = np.array([each.iterations if each else 0 for each in fit.answers])
        proofs = [each and each.certificate for each in fit.answers]
        self.certificate_ = proofs if len(proofs) > 1 else proofs[0]

    def _warn_of_misses(self, fit: Result) -> None:
        good, pairs = (Status.OPTIMAL, Status.STATIONARY), len(fit.answers)
        misses = [
            (a.certificate.gap, a.status, a.message)
            for a in fit.answers
            if a and a.certificate and a.status not in good
        ]
        self.fit_status_ = int(bool(misses))
        if misses:
            gap, status, message = max(misses)
            where = f" on {len(misses)} of {pairs} pairs of classes" if pairs > 1 else ""
            warnings.warn(
                f"The fit missed its tolerance{where}, with a relative duality gap of {gap:.2g} "
                f"({status}: {message.replace('scale=standard', 'StandardScaler')}).",
                ConvergenceWarning,
                stacklevel=4,  # Past fit and its decorator.
            )


def _is_text(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not is_sparse(X))
    return is_flat and isinstance(next(iter(X), None), str)


def _classes(y: Any, count: int) -> tuple[Array, Array]:
    """The sorted labels, and each sample's position among them."""
    if y is None:
        raise InputError("SVC requires y to be passed, but the target y is None")
    if not (type(y) is np.ndarray and y.ndim == 1):
        y = column_or_1d(y, warn=True)
    if len(y) != count:
        raise InputError(f"X has {count} samples, but y has {len(y)}")
    if y.dtype == object and any(isinstance(label, str) for label in y):
        for row, label in enumerate(y, 1):
            if not isinstance(label, str):
                raise InputError(f"the labels are text, but row {row} has {label!r}; fill it in")
    elif not (y.dtype.kind in "biuU" or (y.dtype.kind == "f" and _is_whole(y))):
        check_classification_targets(y)
    labels, classes = np.unique(y, return_inverse=True)
    if len(labels) < 2:
        raise InputError(f"an SVM needs at least two classes, but y has {len(labels)} class")
    return labels, classes


def _is_whole(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values == values.round()).all())


def _weights(sample_weight: Any, of_class: Array) -> Array:
    if sample_weight is None:
        return of_class
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape not in ((), of_class.shape):
        raise InputError(f"sample_weight has shape {weights.shape}, not {of_class.shape}")
    return weights * of_class


def _sparse(X: Samples) -> Any:
    return csr_array(X) if get_config().get("sparse_interface") == "sparray" else csr_matrix(X)
