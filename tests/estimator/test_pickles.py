import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import rbf_kernel

import svmbench
from tests.estimator.samples import NAMES, task, values

HERE = Path(__file__).parent
# Beside each pickled estimator, what 0.2.0 itself read from it, as plain lists.
OLD = pickle.loads(gzip.decompress((HERE / "fitted_0.2.pickle.gz").read_bytes()))


def again(estimator):
    return pickle.loads(pickle.dumps(estimator))


@pytest.mark.parametrize("name", OLD)
def test_estimators_pickled_by_version_0_2_open(name):
    case = OLD[name]
    opened = pickle.loads(case["estimator"])
    for fitted in (opened, again(opened)):
        assert fitted.predict(case["new"]).tolist() == case["labels"]
        got = fitted.decision_function(case["new"])
        np.testing.assert_allclose(got, case["values"], atol=1e-12, strict=True)
        for attribute, expected in case["attributes"].items():
            got = getattr(fitted, attribute)
            assert np.asarray(got.toarray() if sparse.issparse(got) else got).tolist() == expected
        assert [proof.objective for proof in np.ravel(fitted.certificate_)] == case["objectives"]
        assert "objective" in repr(fitted.certificate_)


def test_estimators_pickled_by_version_0_1_open():
    """Each was fitted to iris: all three classes by default, and linearly against class 2."""
    X, y = load_iris(return_X_y=True)
    several, linear = pickle.loads((HERE / "iris_0.1.pickle").read_bytes())
    for ours, theirs in (
        (several, svm.SVC(tol=1e-7).fit(X, y)),
        (linear, svm.SVC(kernel="linear", tol=1e-7).fit(X, y == 2)),
    ):
        for rows in (X, X[:1]):
            expected = theirs.decision_function(rows)
            np.testing.assert_allclose(ours.decision_function(rows), expected, atol=2e-3)
        np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    assert max(proof.kkt_pair for proof in [*several.certificate_, linear.certificate_]) <= 1e-7


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
@pytest.mark.parametrize("name", NAMES)
def test_a_pickle_keeps_every_attribute(name, form):
    X, y, new = task(name, 4)
    fitted = getattr(svmbench, name)().fit(form(X), y)
    opened = again(fitted)
    assert {k: type(v) for k, v in vars(opened).items()} == {
        k: type(v) for k, v in vars(fitted).items()
    }
    np.testing.assert_array_equal(values(opened, new), values(fitted, new))


def text(rows, features, seed=0):
    random = np.random.default_rng(seed)
    places = (features * random.random((rows, 30)) ** 3).astype(np.int32)
    starts = np.arange(rows + 1, dtype=np.int32) * 30
    X = sparse.csr_matrix((random.random(rows * 30) / 3, places.ravel(), starts), (rows, features))
    X.sum_duplicates()
    return X


def points(rows, features, offset=0):
    return np.random.default_rng(0).normal(offset, size=(rows, features))


@pytest.mark.parametrize(
    ("name", "options", "X", "classes"),
    [
        ("SVC", {}, points(600, 20), 2),
        ("SVC", {"probability": True}, points(300, 20), 5),
        ("SVR", {"kernel": "precomputed"}, rbf_kernel(points(900, 5)), 7),
        ("SVC", {"kernel": "linear"}, text(600, 50_000), 20),
        ("SVC", {"kernel": "linear"}, text(10, 9000), 2),
        ("SVC", {"kernel": "linear"}, points(90, 500, offset=10), 30),
        ("NuSVR", {}, text(300, 5000), 7),
        ("LinearSVC", {}, points(2000, 5), 3),
        ("LinearSVR", {}, text(300, 5000), 7),
    ],
)
@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_pickles_are_about_as_small_as_those_of_scikit_learn(name, options, X, classes):
    y = np.arange(X.shape[0]) % classes
    ours, theirs = (getattr(module, name)(**options).fit(X, y) for module in (svmbench, svm))
    allowed = 2 * len(pickle.dumps(theirs)) + 10_000 + 500 * np.size(ours.certificate_)
    assert len(pickle.dumps(ours)) <= allowed


@pytest.mark.parametrize("estimator", [svmbench.SVC(kernel="linear"), svmbench.LinearSVC()])
@pytest.mark.parametrize("y", [[0, 1, 0], [0, 1, 2]])
def test_size_follows_the_non_zeros(estimator, y):
    X = sparse.csr_matrix(([2.0, 2.0, 2.0], [0, 1, 2_000_000], [0, 1, 2, 3]))
    stored = pickle.dumps(estimator.fit(X, y))
    assert len(stored) < 10_000
    assert pickle.loads(stored).predict(X).tolist() == y
