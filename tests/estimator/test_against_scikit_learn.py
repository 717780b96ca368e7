import numpy as np
import pytest
from scipy.sparse import csr_matrix, issparse
from sklearn import svm
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

from svmbench import SVC

# LIBSVM keeps its kernel in float32, which bounds how closely it can agree.
TIGHT, CLOSE = 1e-7, 1e-4


def dataset(classes):
    X, y = make_classification(
        170, 6, n_informative=4, n_redundant=0, n_classes=classes, flip_y=0.1, random_state=classes
    )
    X = np.where(np.abs(X) < 0.3, 0, X) / 2
    return X[:130], np.array(["pear", "apple", "fig", "date"])[y[:130]], X[130:]


def dense(X):
    return X.toarray() if issparse(X) else X


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("form", [np.array, csr_matrix])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}, {"gamma": "auto", "C": 10}],
    ids=str,
)
def test_decisions_and_attributes(options, classes, form, weighted):
    X, y, new = dataset(classes)
    X, new, weights = form(X), form(new), None
    if weighted:
        weights = np.random.default_rng(0).uniform(0.2, 3, 130)
        options = {**options, "class_weight": "balanced" if classes == 2 else {"fig": 3}}
    ours, theirs = (kind(tol=TIGHT, **options).fit(X, y, weights) for kind in (SVC, svm.SVC))

    for name in ("classes_", "support_", "n_support_", "class_weight_", "shape_fit_"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in ("support_vectors_", "dual_coef_", "intercept_", "coef_"):
        if hasattr(theirs, name):
            got, expected = getattr(ours, name), getattr(theirs, name)
            assert type(got) is type(expected)
            np.testing.assert_allclose(dense(got), dense(expected), atol=5e-3)
    for shape in ("ovr", "ovo"):
        got, expected = (
            fit.set_params(decision_function_shape=shape).decision_function(new)
            for fit in (ours, theirs)
        )
        np.testing.assert_allclose(got, expected, atol=CLOSE, rtol=0, strict=True)
    np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))


@pytest.mark.parametrize("cache_size", [200, 0.01])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["precomputed", laplacian_kernel, "rbf"])
def test_zero_weights_equal_leaving_the_rows_out(kernel, classes, cache_size):
    X, y, new = dataset(classes)
    weights = np.resize([1, 0, 2.5], 130)
    kept = weights > 0
    ours, theirs = (k(kernel=kernel, gamma=0.5, tol=TIGHT) for k in (SVC, svm.SVC))
    fit_on, new_kept = X[kept], new
    if kernel == "precomputed":
        X, new = rbf_kernel(X), rbf_kernel(new, X)
        fit_on, new_kept = X[np.ix_(kept, kept)], new[:, kept]
    ours.set_params(cache_size=cache_size).fit(X, y, weights)
    theirs.fit(fit_on, y[kept], weights[kept])
    expected = theirs.decision_function(new_kept)
    np.testing.assert_allclose(ours.decision_function(new), expected, atol=CLOSE, rtol=0)
    np.testing.assert_array_equal(ours.support_, kept.nonzero()[0][theirs.support_])
    assert ours.support_vectors_.shape == theirs.support_vectors_.shape


def test_ten_classes_solved_in_parallel():
    X, y = load_digits(return_X_y=True)
    options = {"tol": TIGHT, "decision_function_shape": "ovo"}
    ours, theirs = (k(**options).fit(X[:1200], y[:1200]) for k in (SVC, svm.SVC))
    expected = theirs.decision_function(X[1200:])
    np.testing.assert_allclose(ours.decision_function(X[1200:]), expected, atol=CLOSE, rtol=0)


def test_tied_votes():
    X, y, _ = dataset(4)
    new = np.random.default_rng(1).uniform(-1, 1, (500, 6))
    answers = []
    for break_ties in (False, True):
        ours, theirs = (k(tol=TIGHT, break_ties=break_ties).fit(X, y) for k in (SVC, svm.SVC))
        answers.append(theirs.predict(new))
        np.testing.assert_array_equal(ours.predict(new), answers[-1])
    assert (answers[0] != answers[1]).any()


def test_defaults_are_the_same():
    theirs = svm.SVC().get_params() | {"probability": False}
    assert SVC().get_params() == theirs | {"solver": "auto", "gap_tol": None}
