import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import svmbench
from svmbench import SVC, InputError, to_sklearn
from tests.estimator.samples import NAMES, dataset, task, values

KINDS = [(name, k) for name in NAMES for k in ((2, 4) if "SVC" in name else (0,))]


def through_onnx(estimator, X):
    skl2onnx, onnxruntime = map(pytest.importorskip, ("skl2onnx", "onnxruntime"))
    X = X.astype(np.float32)
    graph = skl2onnx.to_onnx(estimator, X).SerializeToString()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    return np.ravel(session.run(None, {"X": X})[0])


def assert_same(ours, theirs, X):
    stored = pickle.dumps(theirs)
    assert b"svmbench" not in stored
    theirs = pickle.loads(stored)
    np.testing.assert_allclose(values(theirs, X), values(ours, X), atol=1e-9, strict=True)
    if ours.predict(X).dtype.kind != "f":
        np.testing.assert_array_equal(theirs.predict(X), ours.predict(X))


@pytest.mark.parametrize("form", [np.array, csr_matrix, pd.DataFrame])
@pytest.mark.parametrize(("name", "classes"), KINDS)
@pytest.mark.filterwarnings("error")
def test_every_estimator(name, classes, form):
    X, y, new = task(name, classes)
    if form is pd.DataFrame:
        X, new = (pd.DataFrame(rows, columns=list("abcdef")) for rows in (X, new))
    ours = getattr(svmbench, name)(tol=0.002).fit(form(X), y)
    theirs = to_sklearn(ours)
    assert (type(theirs).__name__, theirs.tol) == (name, 0.002)
    assert_same(ours, theirs, form(new))


@pytest.mark.parametrize(("name", "classes"), [("SVC", 2), ("SVC", 4), ("SVR", 0)])
@pytest.mark.parametrize(
    "options",
    [
        {"kernel": "linear"},
        {"kernel": "linear", "solver": "newton"},
        {"kernel": "poly", "coef0": 1},
        {"kernel": "sigmoid"},
        {"kernel": "precomputed"},
        {"kernel": laplacian_kernel},
        {"kernel": svmbench.Gaussian(sigma=2)},
    ],
    ids=lambda options: getattr(options["kernel"], "__name__", str(options)),
)
def test_every_kernel(name, classes, options):
    X, y, new = task(name, classes)
    if options["kernel"] == "precomputed":
        X, new = rbf_kernel(X), rbf_kernel(new, X)
    ours = getattr(svmbench, name)(**options).fit(X, y)
    assert_same(ours, to_sklearn(ours), new)


@pytest.mark.parametrize("form", [np.array, csr_matrix])
def test_a_constant_model(form):
    X, _, new = dataset(2)
    with pytest.warns(UserWarning, match="constant"):
        ours = svmbench.SVR().fit(form(X), np.full(130, 3.0))
    np.testing.assert_allclose(to_sklearn(ours).predict(new), 3)


@pytest.mark.parametrize("classes", [2, 4])
def test_a_pipeline_with_probabilities(classes):
    X, y, new = dataset(classes)
    ours = make_pipeline(StandardScaler(), SVC(probability=True)).fit(X, y)
    assert_same(ours, to_sklearn(ours), new)
    stored = pickle.dumps(to_sklearn(ours, probability=True))
    assert b"svmbench" not in stored
    np.testing.assert_allclose(pickle.loads(stored).predict_proba(new), ours.predict_proba(new))


@pytest.mark.parametrize(
    ("name", "classes", "options"),
    [*((*kind, {}) for kind in KINDS), ("SVC", 4, {"kernel": "linear", "solver": "newton"})],
)
def test_onnx(name, classes, options):
    X, y, new = task(name, classes)
    ours = getattr(svmbench, name)(**options).fit(X, y)
    got = through_onnx(to_sklearn(ours), new)
    if "SVR" in name:
        np.testing.assert_allclose(got, ours.predict(new), atol=1e-4)
    else:
        assert got.tolist() == ours.predict(new).tolist()


@pytest.mark.parametrize(
    ("classes", "keys"),
    [
        (2, {"scale": "minmax", "missing": "impute", "positive": "apple"}),
        (2, {"kernel": "linear"}),
        (2, {"kernel": "precomputed", "test": 0.2}),
        (4, {"scale": "standard"}),
        (4, {"multiclass": "ovr"}),
        (4, {"multiclass": "ovr", "kernel": "linear"}),
        (0, {"svm": "nu_svr"}),
    ],
    ids=str,
)
def test_a_model_file(classes, keys, tmp_path):
    X, y, new = task("SVC" if classes else "SVR", classes)
    if "missing" in keys:
        X[3, 1] = new[0, 2] = np.nan
    if keys.get("kernel") == "precomputed":
        X, new = rbf_kernel(X), rbf_kernel(new, X)
    keys = {"kernel": "rbf", "solver": "auto", "debug": True} | keys
    svmbench.run(data=(X, y), output=tmp_path / "study", **keys)
    got = to_sklearn(tmp_path / "study").predict(new)
    expected = svmbench.load_model(tmp_path / "study").predict(new)
    assert got.tolist() == (expected.tolist() if classes else pytest.approx(expected.tolist()))
    if classes == 4:
        assert through_onnx(to_sklearn(tmp_path / "study"), new).tolist() == expected.tolist()


def test_refusals():
    with pytest.raises(InputError, match="fitted"):
        to_sklearn(SVC())
    with pytest.raises(InputError, match="string kernel"):
        to_sklearn(SVC(kernel="string").fit(["one text", "another"], [0, 1]))
    with pytest.raises(InputError, match="probability=True"):
        to_sklearn(SVC().fit([[0], [1]], [0, 1]), probability=True)


def test_a_tie_falls_to_the_same_class(tmp_path):
    X, y, middle = np.array([[-1.0], [1.0]]), np.array([3, 5]), np.zeros((1, 1))
    keys = {"kernel": "linear", "scale": "none", "solver": "smo", "output": tmp_path}
    run = svmbench.run(data=(X, y), **keys)["run"][0]
    for ours in (
        SVC(kernel="linear").fit(X, y),
        svmbench.load_model(tmp_path / f"models/{run}.npz"),
    ):
        assert ours.decision_function(middle) == 0
        assert to_sklearn(ours).predict(middle) == ours.predict(middle)
