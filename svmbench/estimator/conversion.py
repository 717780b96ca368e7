"""Our models as scikit-learn's own fitted estimators.

It has no public way to build one, so this sets the attributes that its `fit` would.
"""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import LabelBinarizer

from svmbench.arrays import Array, is_sparse
from svmbench.core.terms import Variant
from svmbench.errors import InputError
from svmbench.estimator.base import SVM
from svmbench.estimator.linear import LinearSVM
from svmbench.kernels.functions import Custom, Linear, Precomputed, Subsequence
from svmbench.learning.model import Model

_NAMES = {
    "c_svc": "SVC",
    "nu_svc": "NuSVC",
    "one_class": "OneClassSVM",
    "epsilon_svr": "SVR",
    "nu_svr": "NuSVR",
}
_CARRIED = ("feature_names_in_", "n_features_in_", "n_iter_", "class_weight_")


def from_estimator(fitted: Any, probability: bool) -> Any:
    """Of one of ours, a pipeline that ends in one, or a search's best."""
    if hasattr(fitted, "best_estimator_"):
        return from_estimator(fitted.best_estimator_, probability)
    if isinstance(fitted, Pipeline):
        *earlier, (name, last) = fitted.steps
        return Pipeline([*deepcopy(earlier), (name, from_estimator(last, probability))])
    if not isinstance(fitted, SVM) or not fitted.__sklearn_is_fitted__():
        raise InputError(
            "to_sklearn takes a fitted svmbench estimator, a pipeline or search that has one, "
            f"or a model file; not this {type(fitted).__name__}"
        )
    labels = getattr(fitted, "classes_", None)
    if isinstance(fitted, LinearSVM):
        theirs = _as_liblinear(fitted._model, labels)
        theirs.intercept_ = copy(fitted.intercept_)
    else:
        theirs = from_model(fitted._model, labels, is_sparse(fitted.dual_coef_))
    # The kernel's are set already, as the numbers that they came to.
    shared = theirs.get_params().keys() - {"kernel", "gamma", "degree", "coef0", "probability"}
    ours = fitted.get_params()
    theirs.set_params(**{name: ours[name] for name in shared if ours[name] is not None})
    vars(theirs).update({name: copy(vars(fitted)[name]) for name in _CARRIED & vars(fitted).keys()})
    return _calibrated(fitted, theirs) if probability else theirs


def from_model(model: Model, labels: Array | None, sparse: bool) -> Any:
    """scikit-learn's kernel estimators take sparse rows only if they are made `sparse`."""
    if isinstance(model.kernel, Subsequence):
        raise InputError("scikit-learn has no string kernel; keep the model as it is")
    if model.multiclass != "ovr":
        return _as_libsvm(model, labels, sparse)
    if isinstance(model.kernel, Linear):
        return _as_liblinear(model, labels)
    # Each class's score is a regressor's value: skl2onnx reads that of an SVC with the wrong sign.
    alone = (
        replace(model, coef=coef, b=b, multiclass=None, counts=None, variant=Variant("epsilon_svr"))
        for coef, b in zip(model.coef, model.b, strict=True)
    )
    each = [_as_libsvm(one, None, sparse) for one in alone]
    rest = OneVsRestClassifier(svm.SVR(**each[0].get_params()))
    rest.estimators_, rest.classes_ = each, labels
    rest.n_features_in_ = getattr(each[0], "n_features_in_", None)
    rest.label_binarizer_ = LabelBinarizer(sparse_output=True).fit(np.arange(len(each)))
    return rest


def _as_liblinear(model: Model, labels: Array | None) -> Any:
    w = np.array(model.w)
    theirs = svm.LinearSVR() if labels is None else svm.LinearSVC()
    theirs.coef_, theirs.intercept_ = w, np.array(model.b, ndmin=1)
    theirs.n_features_in_ = w.shape[-1]
    if labels is not None:
        theirs.coef_, theirs.classes_ = np.atleast_2d(w), labels.copy()
    return theirs


def _as_libsvm(model: Model, labels: Array | None, sparse: bool) -> Any:
    kernel = model.kernel
    options = {k: v for k, v in vars(kernel).items() if k in ("gamma", "degree", "coef0")}
    named = kernel.function if isinstance(kernel, Custom) else kernel.name
    theirs = getattr(svm, _NAMES[model.variant.svm])(kernel=named, **options)
    support, vectors, coef, counts = _expansion(model)
    shape = (model.n_train, model.n_train if vectors is None else vectors.shape[-1])
    if isinstance(kernel, Custom):  # scikit-learn calls the function on all that it has kept.
        theirs._BaseLibSVM__Xfit, support, shape = vectors, np.arange(len(support)), vectors.shape
    else:
        theirs.n_features_in_ = shape[1]
    if isinstance(kernel, Custom | Precomputed):
        vectors, sparse = np.empty((0, 0)), False
    elif sparse:
        vectors = csr_matrix(vectors, copy=True)
    else:
        vectors = vectors.toarray() if is_sparse(vectors) else np.array(vectors, order="C")
    b, sign = np.array(model.b, ndmin=1), -1.0 if model.classes == 2 else 1.0
    if model.classes == 2 and not model.tie_is_positive:  # Theirs always is.
        b[b == 0] = -np.finfo(float).tiny
    vars(theirs).update(
        support_=support.astype(np.int32),
        support_vectors_=vectors,
        dual_coef_=_with_its_zeros(coef) if sparse else coef,
        intercept_=b,
        shape_fit_=shape,
        fit_status_=0,
        _dual_coef_=_with_its_zeros(sign * coef) if sparse else sign * coef,
        _intercept_=sign * b,
        _n_support=np.array(counts, np.int32),
        _gamma=options.get("gamma", 0.0),
        _sparse=sparse,
        _probA=np.empty(0),
        _probB=np.empty(0),
        _effective_probability=False,
    )
    if labels is not None:
        theirs.classes_, theirs.class_weight_ = labels.copy(), np.ones(len(labels))
    if model.task == "novelty":
        theirs.offset_ = -b
    return theirs


def _expansion(model: Model) -> tuple[Array, Any, Array, Any]:
    """The support, vectors, coefficients and counts, in LIBSVM's layout."""
    support, vectors, coef = model.support, model.vectors, np.array(model.coef, ndmin=2)
    counts: Any = model.counts
    if (w := model.weights) is not None:  # Each problem's w stands in for its support vectors.
        vectors = w.reshape(np.size(model.b), -1)
        support = np.arange(vectors.shape[0])
        first, second = np.triu_indices(max(model.classes, 2), 1)
        coef, counts = (
            np.zeros((second.max(), len(support))),
            np.bincount(first, None, second.max() + 1),
        )
        coef[second - 1, support] = 1.0
    elif not len(support):  # LIBSVM needs a vector.
        if isinstance(model.kernel, Custom):
            raise InputError("the model is a constant, with no sample to call its kernel on")
        support, coef = np.zeros(1, np.intp), np.zeros((len(coef), 1))
        vectors = None if vectors is None else np.zeros((1, vectors.shape[1]))
        counts = np.arange(max(model.classes, 2)) == 0
    elif model.classes == 2:
        order = (coef[0] > 0).argsort(kind="stable")
        support, coef = support[order], coef.take(order, axis=1)
        vectors = None if vectors is None else vectors[order]
        counts = np.bincount(coef[0] > 0, minlength=2)
    return support, vectors, coef, counts if model.classes else [len(support)] * 2


def _with_its_zeros(coef: Array) -> Any:
    """LIBSVM is handed the stored values alone, as a whole table."""
    rows, width = coef.shape
    places = np.tile(np.arange(width), rows), np.arange(rows + 1) * width
    return csr_matrix((coef.ravel(), *places), coef.shape)


def _calibrated(fitted: Any, theirs: Any) -> Any:
    if "_calibration" not in vars(fitted):
        raise InputError("to_sklearn(probability=True) needs a fit that had probability=True")
    calibration = deepcopy(fitted._calibration)
    (only,) = calibration.calibrated_classifiers_
    calibration.estimator = only.estimator = theirs.set_params(decision_function_shape="ovr")
    calibration.classes_ = only.classes = theirs.classes_
    vars(calibration).update(
        {name: vars(theirs)[name] for name in _CARRIED[:2] & vars(theirs).keys()}
    )
    return calibration
