"""The estimators that have a kernel, and LIBSVM's attributes."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from svmbench.arrays import Array, Samples, frozen, is_sparse
from svmbench.estimator.base import SVM
from svmbench.estimator.inputs import Targets, as_sparse
from svmbench.estimator.parameters import kernel_kind, make_kernel, with_init
from svmbench.kernels.build import make_gram
from svmbench.kernels.convexity import Check
from svmbench.kernels.functions import Custom, Kernel, Precomputed
from svmbench.kernels.gram import Gram
from svmbench.learning.model import Model

# These repeat the model's arrays, so a pickle leaves them out.
_VIEWS = ("support_", "support_vectors_", "dual_coef_")
_FEW_WEIGHTS, _UNNOTICED = 1000, 1e-10


@with_init
class KernelSVM(SVM):
    kernel: Any = "rbf"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    cache_size: float = 200

    @property
    def coef_(self) -> Any:
        """w, a row a problem. Only the linear kernel has it."""
        check_is_fitted(self)
        if (w := self._model.compact_w) is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        w = w.reshape(len(self.intercept_), -1)
        return as_sparse(w.copy()) if is_sparse(self.dual_coef_) else frozen(w)

    def _kind(self) -> type | None:
        return kernel_kind(self.kernel)

    def _kernel(self, X: Samples) -> Kernel:
        return make_kernel(self.kernel, self.degree, self.gamma, self.coef0, X)

    def _gram(self, kernel: Kernel, X: Samples) -> Gram:
        if isinstance(kernel, Custom) and 8 * X.shape[0] ** 2 <= self.cache_size * 2**20:
            # One call of the function then serves the proof and every problem.
            kernel, X = Precomputed(), make_gram(kernel, X, check=False).block()
        return make_gram(kernel, X, Check.lenient(thorough=self.gap_tol is not None))

    def _options(self, targets: Targets) -> dict[str, Any]:
        return super()._options(targets) | {"cache_bytes": self.cache_size * 2**20}

    def _keep(self, model: Model, X: Samples, targets: Targets, iterations: list[int]) -> None:
        counts, changes = model.counts, {}
        if self._kind() is Custom:
            changes = {"kernel": self._kernel(X), "vectors": X[model.support]}
        if model.classes == 2 and targets.y is not None:
            changes, counts = _as_in_libsvm(model, changes, targets.y[model.support] > 0)
        if _can_spare_its_weights(model):
            changes["weights"] = None
        self._model = model = replace(model, **changes) if changes else model
        self.n_support_ = np.array([len(model.support)] if counts is None else counts, np.int32)
        self.intercept_ = np.array(model.b, ndmin=1)
        self.n_iter_ = np.array(iterations) if model.classes else iterations[0]
        self.shape_fit_ = X.shape
        # Code that converts a fitted SVM reads this, as scikit-learn has no public name for it.
        self._gamma = getattr(model.kernel, "gamma", 0.0)
        self.__dict__.update(_views(model))

    def __getstate__(self) -> dict[str, Any]:
        return {name: kept for name, kept in super().__getstate__().items() if name not in _VIEWS}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(_views(state["_model"]) | state if "_model" in state else state)


def _as_in_libsvm(
    model: Model, changes: dict[str, Any], is_second: Array
) -> tuple[dict[str, Any], Array]:
    """The changes that group two classes' vectors and give the second a tie; and their counts."""
    order, vectors = is_second.argsort(kind="stable"), changes.get("vectors", model.vectors)
    grouped = {
        "support": model.support[order],
        "coef": model.coef[order],
        "vectors": None if vectors is None else vectors[order],
        "tie_is_positive": True,
    }
    return changes | grouped, np.bincount(is_second, minlength=2)


def _can_spare_its_weights(model: Model) -> bool:
    """Whether w would outweigh the support vectors, which give the same decision values."""
    w, vectors = model.weights, model.vectors
    if w is None or vectors is None or 2 * w.size < vectors.size + _FEW_WEIGHTS:
        return False
    if is_sparse(w) and w.size <= vectors.size:  # Its check would take as long as the fit.
        return False
    apart = abs(replace(model, weights=None).compact_w.reshape(w.shape) - w)  # type: ignore[union-attr]
    return not vectors.size or bool(apart.max() * abs(vectors).sum(axis=1).max() < _UNNOTICED)


def _views(model: Model) -> dict[str, Any]:
    vectors, coef = model.vectors, np.atleast_2d(model.coef)
    if vectors is None or isinstance(model.kernel, Custom):
        vectors = np.empty((0, 0))
    elif is_sparse(vectors):
        vectors, coef = as_sparse(vectors), as_sparse(coef)
    return dict(zip(_VIEWS, (model.support.astype(np.int32), vectors, coef), strict=True))
