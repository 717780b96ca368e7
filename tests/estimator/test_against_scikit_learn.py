import numpy as np
import pytest
from scipy.sparse import csr_matrix, issparse
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel, rbf_kernel

import svmbench
from svmbench import SVC
from tests.estimator.samples import NAMES, WEIGHTS, dataset, needs_weights_as_today, task, values

# LIBSVM keeps its kernel in float32, which bounds how closely it can agree.
TIGHT, CLOSE = 1e-7, 1e-4


def dense(X):
    return X.toarray() if issparse(X) else X


def both(name, **options):
    return [getattr(module, name)(**options) for module in (svmbench, svm)]


def assert_same_attributes(ours, theirs, atol):
    for name in {name for name in dir(theirs) if name[-1] == "_" and name[0] != "_"}:
        if name.startswith("prob") or not hasattr(theirs, name):
            assert not hasattr(ours, name)
            continue
        got, expected = getattr(ours, name), getattr(theirs, name)
        assert (type(got), np.shape(got)) == (type(expected), np.shape(expected)), name
        if name == "classes_":
            np.testing.assert_array_equal(got, expected)
        elif name != "n_iter_":
            np.testing.assert_allclose(dense(got), dense(expected), atol=atol, err_msg=name)


@pytest.mark.parametrize(("form", "weighted"), [(np.array, 0), (csr_matrix, 0), (np.array, 1)])
@pytest.mark.parametrize(
    "options",
    [{}, {"kernel": "linear"}, {"kernel": "poly", "coef0": 1}, {"gamma": "auto"}],
    ids=str,
)
@pytest.mark.parametrize(
    ("name", "classes"),
    [
        ("SVC", 2),
        ("SVC", 4),
        ("NuSVC", 2),
        ("NuSVC", 4),
        ("SVR", 0),
        ("NuSVR", 0),
        ("OneClassSVM", 0),
    ],
)
def test_decisions_and_attributes(name, classes, options, form, weighted):
    X, y, new = task(name, classes)
    X, new = form(X), form(new)
    if weighted and classes:
        options = {**options, "class_weight": "balanced" if classes == 2 else {"fig": 3}}
    if name == "NuSVC":
        options = {**options, "nu": 0.7}
    pair = both(name, tol=TIGHT, **options)
    ours, theirs = (each.fit(X, y, WEIGHTS if weighted else None) for each in pair)

    assert ours.status_ == "optimal"
    assert_same_attributes(ours, theirs, 5e-3)
    for shape in ("ovr", "ovo") if classes else ():
        got, expected = (values(e.set_params(decision_function_shape=shape), new) for e in pair)
        np.testing.assert_allclose(got, expected, atol=CLOSE, rtol=0, strict=True)
    got, expected = (values(each, new) for each in pair)
    np.testing.assert_allclose(got, expected, atol=CLOSE, rtol=0, strict=True)
    if "SVR" not in name:
        np.testing.assert_array_equal(ours.predict(new), theirs.predict(new), strict=True)


@pytest.mark.parametrize(("form", "weighted"), [(np.array, 0), (csr_matrix, 0), (np.array, 1)])
@pytest.mark.parametrize(
    "options", [{}, {"intercept_scaling": 3}, {"fit_intercept": False}], ids=str
)
@pytest.mark.parametrize(
    ("name", "classes", "loss"),
    [
        *(("LinearSVC", k, loss) for k in (2, 4) for loss in ("hinge", "squared_hinge")),
        ("LinearSVR", 0, "epsilon_insensitive"),
        ("LinearSVR", 0, "squared_epsilon_insensitive"),
    ],
)
def test_liblinear_problems(name, classes, loss, options, form, weighted):
    X, y, new = task(name, classes)
    if weighted:
        needs_weights_as_today()
        options = options | ({"class_weight": "balanced"} if classes else {"epsilon": 0.2})
    pair = both(name, tol=1e-8, loss=loss, max_iter=10**7, random_state=0, **options)
    ours, theirs = (each.fit(form(X), y, WEIGHTS if weighted else None) for each in pair)
    assert ours.status_ == "optimal"
    assert_same_attributes(ours, theirs, CLOSE)
    got, expected = (values(each, form(new)) for each in pair)
    np.testing.assert_allclose(got, expected, atol=CLOSE, rtol=0, strict=True)
    if classes:
        np.testing.assert_array_equal(ours.predict(new), theirs.predict(new))


@pytest.mark.parametrize("cache_size", [200, 0.01])
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("kernel", ["precomputed", laplacian_kernel, "rbf"])
def test_zero_weights_equal_leaving_the_rows_out(kernel, classes, cache_size):
    X, y, new = dataset(classes)
    weights = np.resize([1, 0, 2.5], 130)
    kept = weights > 0
    ours, theirs = both("SVC", kernel=kernel, gamma=0.5, tol=TIGHT)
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
    pair = both("SVC", tol=TIGHT, decision_function_shape="ovo")
    got, expected = (each.fit(X[:1200], y[:1200]).decision_function(X[1200:]) for each in pair)
    np.testing.assert_allclose(got, expected, atol=CLOSE, rtol=0)


def test_tied_votes():
    X, y, _ = dataset(4)
    new = np.random.default_rng(1).uniform(-1, 1, (500, 6))
    answers = []
    for break_ties in (False, True):
        ours, theirs = (each.fit(X, y) for each in both("SVC", tol=TIGHT, break_ties=break_ties))
        answers.append(theirs.predict(new))
        np.testing.assert_array_equal(ours.predict(new), answers[-1])
    assert (answers[0] != answers[1]).any()


@pytest.mark.parametrize(("name", "winner"), [("SVC", 1), ("NuSVC", 1), ("LinearSVC", 0)])
def test_a_decision_value_of_zero(name, winner):
    for each in both(name, **{} if name == "LinearSVC" else {"kernel": "linear"}):
        each.fit([[-1], [1]], [0, 1])
        if name == "LinearSVC":
            each.intercept_[:] = 0
        assert each.predict([[0]]).tolist() == [winner]


def test_a_kernel_function_that_needs_writable_arrays():
    X, y, new = dataset(2)
    pair = both("SVC", kernel=chi2_kernel, tol=TIGHT)
    got, expected = (each.fit(abs(X), y).decision_function(abs(new)) for each in pair)
    np.testing.assert_allclose(got, expected, atol=CLOSE, rtol=0)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES[:5])
def test_an_indefinite_kernel_fits_without_a_bound(name):
    X, y, new = task(name, 4)
    options = {"kernel": "sigmoid", "gamma": 0.05} | ({"nu": 0.8} if name == "NuSVC" else {})
    ours, theirs = (each.fit(X, y) for each in both(name, **options))
    assert (ours.status_, ours.fit_status_) == ("stationary", 0)
    assert np.isnan(np.ravel(ours.certificate_)[0].dual_objective)
    np.testing.assert_allclose(values(ours, new), values(theirs, new), atol=0.05)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_a_negative_margin_of_an_indefinite_kernel_turns_the_model_round(load):
    X, y = load(return_X_y=True)
    ours, theirs = (each.fit(X, y) for each in both("NuSVC", kernel="sigmoid"))
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.95


@pytest.mark.filterwarnings("error")
def test_a_matrix_is_proved_where_that_is_cheap_or_a_gap_is_asked_for():
    X, y, _ = dataset(2)
    K = rbf_kernel(X)
    assert SVC(kernel="precomputed").fit(K, y).status_ == "optimal"
    assert SVC(kernel="precomputed").fit(K - 0.1 * np.eye(130), y).status_ == "stationary"
    X, y = np.random.default_rng(0).normal(size=(1400, 3)), np.arange(1400) % 2
    unproved = SVC(kernel="precomputed").fit(rbf_kernel(X), y)
    assert (unproved.status_, "set gap_tol" in unproved.message_) == ("stationary", True)
    assert unproved.set_params(gap_tol=1e-4).fit(rbf_kernel(X), y).status_ == "optimal"


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(("classes", "kernel"), [(2, "rbf"), (4, "rbf"), (4, "precomputed")])
def test_probabilities(classes, kernel, weights):
    X, y, new = dataset(classes)
    if kernel == "precomputed":
        X, new = rbf_kernel(X), rbf_kernel(new, X)
    ours = SVC(kernel=kernel, tol=TIGHT, probability=True).fit(X, y, weights)
    theirs = CalibratedClassifierCV(svm.SVC(kernel=kernel, tol=TIGHT), ensemble=False)
    expected = theirs.fit(X, y, sample_weight=weights).predict_proba(new)
    np.testing.assert_allclose(ours.predict_proba(new), expected, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_defaults_are_the_same(name):
    ours, theirs = (each.get_params() for each in both(name))
    if "probability" in theirs:
        theirs["probability"] = False
    assert ours == theirs | {"solver": "auto", "gap_tol": None}


@pytest.mark.parametrize("name", NAMES)
def test_parameters_are_refused_where_scikit_learn_refuses_them(name):
    X, y = np.arange(8.0)[:, None], np.arange(8) // 4
    for parameter in getattr(svm, name)().get_params():
        for value in ("no", -2, 1.5, 1, [1], np.nan):
            ours, theirs = both(name, **{parameter: value})
            try:
                theirs.fit(X, y)
            except TypeError:  # Its refusal of a parameter is both this and a ValueError.
                with pytest.raises(svmbench.InputError, match=parameter):
                    ours.fit(X, y)
            except ValueError:
                continue
