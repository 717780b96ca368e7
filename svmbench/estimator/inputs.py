"""Samples, targets and weights, as scikit-learn's users give them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d, validate_data

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.terms import checked_weights
from svmbench.errors import InputError
from svmbench.kernels.custom import as_samples
from svmbench.kernels.functions import Custom, Precomputed, Subsequence
from svmbench.kernels.strings import as_strings


class Targets(NamedTuple):
    """What is to be learnt of each row. `y` and the weights are as `train` takes them."""

    y: Array | None
    weights: Array
    labels: Array | None = None
    class_weight: Array | None = None
    own_class_weights: Array | None = None

    @property
    def classes(self) -> int:
        return 2 if self.labels is None else len(self.labels)


def samples(estimator: Any, X: Any, kind: type | None, reset: bool) -> Samples:
    """X for a kernel of this kind. A plain array's NaN are left for the kernel to refuse."""
    if kind is Subsequence:
        return as_strings(X)
    if kind is Custom:
        if (rows := as_samples(X)).ndim == 2:
            validate_data(estimator, X, reset=reset, skip_check_array=True)
        return rows
    if kind is Precomputed and is_sparse(X):
        raise TypeError("Sparse precomputed matrices are not taken; give K.toarray()")
    if _is_plain(X) and not hasattr(estimator, "feature_names_in_"):
        # scikit-learn's checks would take longer than a small prediction does.
        if reset:
            estimator.n_features_in_ = X.shape[0 if kind is Precomputed else 1]
        if X.shape[1] == estimator.n_features_in_:
            return X
    if _is_text(X):
        raise InputError("the samples are strings; use kernel='string', or a vectoriser")
    return validate_data(estimator, X, reset=reset, accept_sparse="csr", dtype=np.float64)


def column(y: Any, count: int) -> Array:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind != "c"):
        y = column_or_1d(y, warn=True)
    if len(y) != count:
        raise InputError(f"X has {count} samples, but y has {len(y)}")
    return y


def classes(y: Array) -> tuple[Array, Array]:
    """The sorted labels, and each sample's position among them."""
    if y.dtype == object and any(isinstance(label, str) for label in y):
        for row, label in enumerate(y, 1):
            if not isinstance(label, str):
                raise InputError(f"the labels are text, but row {row} has {label!r}; fill it in")
    elif not (y.dtype.kind in "biuU" or (y.dtype.kind == "f" and _is_whole(y))):
        check_classification_targets(y)
    labels = np.unique(y)
    if len(labels) < 2:
        raise InputError(f"an SVM needs at least two classes, but y has {len(labels)} class")
    return labels, labels.searchsorted(y)


def row_weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is not None and np.isscalar(sample_weight):
        sample_weight = np.full(count, sample_weight)
    return checked_weights(sample_weight, count)


def class_weights(chosen: Any, labels: Array, numbers: Array, counted: Array | None) -> Array:
    """A factor a class. "balanced" evens out the `counted` weights, or else the rows."""
    if chosen is None:
        return np.ones(len(labels))
    if chosen == "balanced":
        totals = np.bincount(numbers, counted, len(labels))
        return totals.sum() / (len(labels) * np.where(totals > 0, totals, np.inf))
    factors = compute_class_weight(chosen, classes=labels, y=labels[numbers])
    if not (np.isfinite(factors) & (factors >= 0)).all():
        raise InputError(f"class_weight must hold finite numbers from 0, not {chosen!r}")
    return factors


def as_sparse(X: Samples) -> Any:
    """In the sparse class that scikit-learn is set to return."""
    return csr_array(X) if get_config().get("sparse_interface") == "sparray" else csr_matrix(X)


def _is_plain(X: Any) -> bool:
    is_known = type(X) in (np.ndarray, csr_array, csr_matrix)
    return is_known and X.ndim == 2 and 0 not in X.shape and X.dtype.kind in "fiu"


def _is_text(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and not is_sparse(X))
    return is_flat and isinstance(next(iter(X), None), str)


def _is_whole(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values == values.round()).all())
