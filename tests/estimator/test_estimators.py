import pickle
import signal
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmbench import SVC, SVR, InputError, LinearSVC, NuSVC, NuSVR, OneClassSVM, Subsequence

X, Y = load_iris(return_X_y=True)


def test_grid_search_over_a_pipeline_in_two_processes():
    grid = {"svc__C": [0.1, 10], "svc__kernel": ["linear", "rbf"]}
    ours, theirs = (
        GridSearchCV(make_pipeline(StandardScaler(), kind(tol=1e-6)), grid, n_jobs=jobs).fit(X, Y)
        for kind, jobs in ((SVC, 2), (svm.SVC, 1))
    )
    scores = [search.cv_results_["mean_test_score"] for search in (ours, theirs)]
    np.testing.assert_allclose(*scores)


def test_calibration():
    ours, theirs = (CalibratedClassifierCV(k(tol=1e-7)).fit(X, Y) for k in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)


def test_cross_validation_cuts_a_precomputed_matrix():
    scores = cross_val_score(SVC(kernel="precomputed"), rbf_kernel(X, gamma=0.25), Y)
    np.testing.assert_allclose(scores, cross_val_score(svm.SVC(gamma=0.25), X, Y))


def test_threads_share_nothing():
    def values(C):
        return SVC(C=C).fit(X, Y).decision_function(X)

    bounds = np.geomspace(0.1, 100, 12)
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(values, bounds)), list(map(values, bounds)))


@pytest.mark.parametrize("kernel", ["string", Subsequence(2, 0.8)])
def test_strings_survive_clone_and_pickle(kernel):
    texts = ["the cat sat", "a cat ran", "dogs bark", "dogs dig", "小鸟在唱歌", "小鸟在飞"]
    fitted = clone(SVC(kernel=kernel, C=10)).fit(texts, ["cat"] * 2 + ["dog"] * 2 + ["bird"] * 2)
    new = pd.Series(["my cat sat", "dogs", "小鸟在睡"])
    assert fitted.predict(new).tolist() == ["cat", "dog", "bird"]
    assert fitted.predict([]).tolist() == []
    assert pickle.loads(pickle.dumps(fitted)).predict(new).tolist() == ["cat", "dog", "bird"]


def test_the_hard_margin_example():
    fitted = SVC(kernel="linear", C=np.inf, gap_tol=1e-10).fit([[3, 3], [4, 3], [1, 1]], [1, 1, 0])
    assert fitted.support_.tolist() == [2, 0]
    np.testing.assert_allclose(fitted.dual_coef_, [[-0.25, 0.25]], atol=1e-6)
    np.testing.assert_allclose([*fitted.coef_[0], *fitted.intercept_], [0.5, 0.5, -2], atol=1e-6)
    assert fitted.certificate_.objective == pytest.approx(0.25)


@pytest.mark.parametrize("solver", ["auto", "smo", "cvxopt", "osqp"])
def test_any_backend_is_certified_for_each_pair(solver):
    fitted = SVC(solver=solver, tol=None, gap_tol=1e-8, decision_function_shape="ovo").fit(X, Y)
    assert [proof.gap <= 1e-8 for proof in fitted.certificate_] == [True] * 3
    expected = svm.SVC(tol=1e-7, decision_function_shape="ovo").fit(X, Y).decision_function(X)
    np.testing.assert_allclose(fitted.decision_function(X), expected, atol=2e-3)


def test_a_missed_tolerance_warns_with_the_gap():
    with pytest.warns(ConvergenceWarning, match="duality gap") as caught:
        fitted = SVC(solver="smo", max_iter=2).fit(X, Y == 1)
    assert f"{fitted.certificate_.gap:.2g}" in str(caught[0].message)
    assert fitted.fit_status_ == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_class_without_weight_is_never_predicted(kernel):
    fitted = SVC(kernel=kernel, gamma=0.3, tol=1e-6).fit(X, Y, sample_weight=Y > 0)
    expected = svm.SVC(kernel=kernel, gamma=0.3, tol=1e-6).fit(X[Y > 0], Y[Y > 0]).predict(X)
    np.testing.assert_array_equal(fitted.predict(X), expected)
    assert fitted.n_support_[0] == 0


def test_changing_the_data_after_a_fit_changes_nothing():
    mine = X.copy()
    fitted = SVC().fit(mine, Y)
    mine[:] = 0
    assert fitted.score(X, Y) == svm.SVC().fit(X, Y).score(X, Y)


def test_columns_in_another_order_are_refused():
    frame = pd.DataFrame(X, columns=list("abcd"))
    with pytest.raises(ValueError, match="feature names"):
        SVC().fit(frame, Y).predict(frame[list("bacd")])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kernel": "gauss"}, "kernel must be one of"),
        ({"kernel": "linear", "C": np.inf}, "no hyperplane"),
        ({"kernel": "precomputed"}, "square"),
        ({"C": 0}, "C must be"),
        ({"gamma": -1}, "gamma must be"),
        ({"solver": "fastest"}, "no solver"),
        ({"class_weight": {0: 0, 1: 0}}, "zero weight"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        SVC(**options).fit(X, Y)


def test_text_in_the_wrong_place_is_explained():
    with pytest.raises(InputError, match="kernel='string'"):
        SVC().fit(pd.Series(["one text", "another"]), [0, 1])
    with pytest.raises(InputError, match="row 2 has"):
        SVC().fit(X[:3], pd.Series(["a", None, "b"]))


def test_unscaled_data_ends_with_advice():
    random = np.random.RandomState(0)
    far, labels = random.normal(loc=100, size=(80, 2)), random.randint(0, 2, 80)
    with pytest.warns(ConvergenceWarning, match="inaccurate.*StandardScaler"):
        SVC(kernel="poly", max_iter=20_000_000).fit(far, labels)


def test_no_probabilities():
    assert not hasattr(SVC().fit(X, Y), "predict_proba")


def test_probabilities_with_tiny_classes_and_rows_without_weight():
    rows = np.r_[0:50, 50:52, 100]
    fitted = SVC(probability=True, C=100).fit(X[rows], Y[rows], np.arange(53) > 0)
    chances = fitted.predict_proba(X[:50])
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert chances[:, 0].min() > 0.8


@pytest.mark.parametrize(
    ("estimator", "y", "cause"),
    [
        (SVR(), np.full(150, 2.0), "tube holds every target"),
        (NuSVR(), np.full(150, 2.0), "target is constant"),
        (NuSVC(kernel="linear", nu=0.05), np.arange(150) % 2, "nu is too small"),
        (OneClassSVM(kernel="linear"), None, "surround the origin"),
    ],
)
def test_a_zero_optimum_warns_and_still_fits(estimator, y, cause):
    with pytest.warns(ConvergenceWarning, match=cause) as caught:
        estimator.fit(X - X.mean(axis=0), y)
    assert caught[0].filename == __file__
    assert (estimator.status_, len(set(estimator.predict(X)))) == ("optimal", 1)


@pytest.mark.parametrize("options", [{"penalty": "l1"}, {"multi_class": "crammer_singer"}])
def test_other_problems_are_refused_by_name(options):
    with pytest.raises(InputError, match=f"'{next(iter(options.values()))}' poses another problem"):
        LinearSVC(**options).fit(X, Y)


def test_a_linear_model_follows_its_attributes():
    fitted = LinearSVC().fit(X, Y)
    fitted.coef_[:, 0], fitted.intercept_ = 0, np.arange(3.0)
    expected = X[:, 1:] @ fitted.coef_[:, 1:].T + [0, 1, 2]
    np.testing.assert_allclose(fitted.decision_function(X), expected)
    np.testing.assert_allclose(fitted.sparsify().decision_function(X), expected)
    assert isinstance(fitted.densify().coef_, np.ndarray)


def test_a_linear_fit_stops_at_a_small_max_iter():
    with pytest.warns(ConvergenceWarning, match="iteration_limit"):
        assert LinearSVC(max_iter=2).fit(X, Y == 1).n_iter_ == 2


@pytest.mark.parametrize("kernel", ["linear", "rbf", rbf_kernel])
@pytest.mark.parametrize("y", [Y == 1, Y], ids=["two", "many"])
def test_the_arrays_of_a_certificate_can_be_computed(y, kernel):
    weights = 1 + np.arange(150) % 3
    fitted = SVC(kernel=kernel, decision_function_shape="ovo").fit(X, y, weights)
    kept, whole = (
        np.ravel(each)[-1] for each in (fitted.certificate_, fitted.certify(X, y, weights))
    )
    assert kept.margins is None
    assert whole.objective == pytest.approx(kept.objective)
    values = fitted.decision_function(X)
    margins = values * (2 * y - 1) if y is not Y else (values[:, -1] * (3 - 2 * y))[50:]
    np.testing.assert_allclose(whole.margins, margins, atol=1e-9)


def test_dask_tells_two_fits_apart():
    tokenize = pytest.importorskip("dask.base").tokenize
    assert tokenize(SVC().fit(X, Y)) != tokenize(SVC().fit(X, Y == 1))


def test_only_scikit_learn_s_positional_parameters_are_positional():
    assert repr(LinearSVC("l2", "hinge", C=2)) == "LinearSVC(C=2, loss='hinge')"
    with pytest.raises(TypeError, match="positional"):
        SVC(1.0)


@pytest.mark.parametrize("solver", ["osqp", "libsvm"])
def test_a_fit_leaves_the_process_as_it_was(solver, capfd):
    def state():
        return sys.stdout, signal.getsignal(signal.SIGINT), list(warnings.filters)

    rows = np.random.default_rng(0).normal(size=(500, 2))
    SVC(solver=solver).fit(X, Y)  # Imports may add filters.
    before = state()
    SVC(solver=solver).fit(rows + np.arange(500)[:, None] % 5, np.arange(500) % 5)
    assert (state(), capfd.readouterr().out) == (before, "")


def test_importing_the_package_is_light():
    code = "import svmbench, sys; sys.exit(len({'sklearn', 'numba', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("name", "options"), [("SVC", {"kernel": "linear"}), ("LinearSVC", {})])
@pytest.mark.parametrize("density", [1, 0.1])
def test_a_linear_fit_puts_each_weight_back_among_the_empty_columns(
    name, options, classes, density
):
    random = np.random.default_rng(0)
    few = random.normal(size=(90, 40)) * (random.random((90, 40)) < density)
    places, y = random.permutation(50_000)[:40], np.arange(90) % classes
    wide = sparse.csr_matrix(few) @ sparse.eye(50_000, format="csr")[places]
    ours = {"SVC": SVC, "LinearSVC": LinearSVC}[name](tol=1e-8, **options).fit(wide, y)
    theirs = getattr(svm, name)(tol=1e-10, **options).fit(few, y)
    w = sparse.csr_matrix(ours.coef_)
    assert w.shape[1] == 50_000 and w[:, places].nnz == w.nnz
    np.testing.assert_allclose(w[:, places].toarray(), theirs.coef_, atol=1e-4)
    np.testing.assert_allclose(
        ours.decision_function(wide), theirs.decision_function(few), atol=1e-3
    )
    if name == "SVC":
        assert (ours.support_vectors_ != wide[ours.support_]).nnz == 0
