import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmbench import SVC, InputError, Subsequence

X, Y = load_iris(return_X_y=True)
# scikit-learn's own SVC fails these two as well.
REPEATED_ROWS = {
    f"check_sample_weight_equivalence_on_{form}_data": "gamma='scale' ignores sample weights"
    for form in ("dense", "sparse")
}


@parametrize_with_checks([SVC()], expected_failed_checks=lambda _: REPEATED_ROWS)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


NO_KERNELS = {
    "check_estimators_dtypes": "truncating to integers makes the matrix indefinite",
    "check_positive_only_tag_during_fit": "subtracting the mean makes the matrix indefinite",
}


@parametrize_with_checks([SVC(kernel="precomputed")], expected_failed_checks=lambda _: NO_KERNELS)
def test_scikit_learn_checks_of_a_precomputed_kernel(estimator, check):
    check(estimator)


def test_estimators_pickled_by_version_0_1_open():
    """Each was fitted to iris: all three classes by default, and linearly against class 2."""
    several, linear = pickle.loads(Path(__file__).with_name("iris_0.1.pickle").read_bytes())
    for ours, theirs in (
        (several, svm.SVC(tol=1e-7).fit(X, Y)),
        (linear, svm.SVC(kernel="linear", tol=1e-7).fit(X, Y == 2)),
    ):
        for rows in (X, X[:1]):
            expected = theirs.decision_function(rows)
            np.testing.assert_allclose(ours.decision_function(rows), expected, atol=2e-3)
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert max(proof.kkt_pair for proof in [*several.certificate_, linear.certificate_]) <= 1e-7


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
    with pytest.raises(AttributeError, match="probability=False"):
        SVC().fit(X, Y).predict_proba(X)


def test_importing_the_package_is_light():
    code = "import svmbench, sys; sys.exit(len({'sklearn', 'numba', 'numpy'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
