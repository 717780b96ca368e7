"""Data comes in many forms, and each must reach the compiled code as types that are listed.

tests/signatures.py checks that for the whole session. Here the answers must agree too.
"""

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmbench
from svmbench.arrays import frozen

ESTIMATORS = ["SVC", "NuSVC", "LinearSVC", "SVR", "NuSVR", "LinearSVR", "OneClassSVM"]


def with_long_indices(X):
    X = sparse.csr_array(X)
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = [
    frozen,
    np.asfortranarray,
    lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    lambda X: X.astype(np.float32),
    lambda X: X.astype(np.uint8),
    pd.DataFrame,
    with_long_indices,
]


def sample(name, n, d, classes, filled=1.0):
    """Small whole numbers, which every form holds exactly."""
    random = np.random.default_rng(0)
    y = np.arange(n) % classes
    X = random.integers(0, 4, (n, d)) + 4.0 * (np.arange(d) % classes == y[:, None])
    X *= random.random((n, d)) < filled
    return X, y + 0.1 * random.normal(size=n) * name.endswith("R")


def outputs(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def check(model, X, y, forms, folder):
    weights = 1.0 + np.arange(len(y)) % 2
    expected = outputs(model.fit(X, y, sample_weight=weights), X)
    labels = model.predict(X)
    joblib.dump(model, folder / "model")
    for stored in (joblib.load(folder / "model"), joblib.load(folder / "model", mmap_mode="r")):
        assert stored.predict(X) == pytest.approx(labels)
        assert outputs(stored, X[:1]) == pytest.approx(expected[:1], abs=1e-6)
    for form in forms:
        model.fit(form(X), frozen(y), sample_weight=frozen(weights))
        assert outputs(model, form(X)) == pytest.approx(expected, abs=0.05)
        assert len(model.predict(form(X[:1]))) == 1


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("shape", [(40, 1, 2), (60, 6, 3), (120, 400, 3, 0.03)], ids=str)
def test_small_data(name, shape, tmp_path):
    check(getattr(svmbench, name)(), *sample(name, *shape), FORMS, tmp_path)


@pytest.mark.parametrize("name", ["SVC", "LinearSVC", "SVR", "OneClassSVM"])
@pytest.mark.parametrize(
    "shape", [(5200, 4, 2), (2400, 200, 2), (2400, 200, 3), (2400, 600, 3, 0.02)], ids=str
)
def test_data_large_enough_for_the_other_paths(name, shape, tmp_path):
    X, y = sample(name, *shape)
    check(getattr(svmbench, name)(), X, y, [lambda X: X + 1e-9 * (X > 0)], tmp_path)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("kernel", ["linear", "poly", "precomputed", np.inner])
def test_other_kernels(name, kernel, tmp_path):
    X, y = sample(name, 60, 6, 3)
    X = X @ X.T if kernel == "precomputed" else X
    check(getattr(svmbench, name)(kernel=kernel), X, y, FORMS[:4], tmp_path)


def test_a_kernel_so_narrow_that_only_neighbours_interact(tmp_path):
    X = np.random.default_rng(0).random((9000, 2))
    check(svmbench.SVC(gamma=2e4), X, np.arange(9000) % 2, [], tmp_path)


@pytest.mark.parametrize("name", ["SVC", "LinearSVC", "SVR"])
@pytest.mark.parametrize("shape", [(90, 6, 3), (1500, 200, 2)], ids=str)
def test_a_search(name, shape):
    X, y = sample(name, *shape)
    search = svmbench.GridSearchCV(getattr(svmbench, name)(), {"C": [0.1, 1]}, cv=2)
    expected = search.fit(X, y).best_score_
    for form in (np.asfortranarray, with_long_indices):
        assert search.fit(form(X), frozen(y)).best_score_ == pytest.approx(expected, abs=0.02)
