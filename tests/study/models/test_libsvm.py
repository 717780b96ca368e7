import bz2
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file

import svmbench as sb
from svmbench.data import load_data

needs_libsvm = pytest.mark.skipif(not shutil.which("svm-predict"), reason="needs libsvm-tools")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def svm_predict(data):
    subprocess.run(["svm-predict", "-q", data, "model", "labels"], check=True)
    return np.loadtxt("labels")


def test_the_worked_example_as_text(tmp_path, train):
    saved = train(sb.Linear(), np.array([[3.0, 3], [4, 3], [1, 1]]), [1, 1, -1], labels=("a", "b"))
    saved = replace(saved, model=replace(saved.model, weights=np.array([0.5, 0.5]), b=-2.0))
    assert "1 is 'b' and -1 is 'a'" in sb.export_libsvm(saved, "model")[0]
    assert (tmp_path / "model").read_text() == (
        "svm_type c_svc\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 2.0\n"
        "label 1 -1\nnr_sv 1 0\nSV\n1.0 1:0.5 2:0.5\n"
    )


@needs_libsvm
@pytest.mark.parametrize("first_index", [0, 1])
@pytest.mark.parametrize(
    ("kernel", "scale"),
    [(sb.Linear(), "standard"), (sb.Gaussian(0.2), "none"), (sb.Polynomial(2, 0.1, 2), "none")],
)
def test_libsvm_gives_our_labels(raw, train, kernel, scale, first_index):
    saved = train(kernel, *raw, scale)
    sb.export_libsvm(replace(saved, schema=replace(saved.schema, index_base=first_index)), "model")
    dump_svmlight_file(*raw, "data", zero_based=first_index == 0)
    assert set(saved.predict(raw[0])) == {2, 4}
    np.testing.assert_array_equal(svm_predict("data"), saved.predict(raw[0]))


@needs_libsvm
@pytest.mark.parametrize("scale", ["standard", "minmax"])
def test_svm_scale_applies_our_scaling(raw, train, scale):
    saved = train(sb.Gaussian(), *raw, scale)
    assert "svm-scale -r ranges" in sb.export_libsvm(saved, "model", "ranges")[0]
    dump_svmlight_file(*raw, "data", zero_based=False)
    with open("scaled", "w") as scaled:  # noqa: PTH123
        subprocess.run(["svm-scale", "-r", "ranges", "data"], stdout=scaled, check=True)
    np.testing.assert_array_equal(svm_predict("scaled"), saved.predict(raw[0]))


@needs_libsvm
@pytest.mark.parametrize(
    ("keys", "kernels"),
    [
        ({}, ["rbf", "linear", "sigmoid"]),
        ({"multiclass": "ovr"}, ["poly", "linear"]),
        ({"svm": "nu_svc", "svm__nu": 0.3}, ["rbf"]),
        ({"svm": "nu_svc", "svm__nu": 0.3, "positive": 2}, ["rbf"]),
        ({"svm": "one_class"}, ["rbf"]),
        ({"svm": "epsilon_svr", "svm__epsilon": [0.1, 99]}, ["rbf", "linear"]),
        ({"svm": "nu_svr"}, ["poly"]),
    ],
)
def test_libsvm_runs_every_kind_of_model(keys, kernels):
    X, new = np.random.default_rng(1).normal(size=(2, 80, 3)).round(2)
    y = 2 + 3 * np.digitize(X[:, 0] + X[:, 1] ** 2 / 2, [-0.3, 0.4, 1.2])
    dump_svmlight_file(new, np.zeros(80), "data", zero_based=False)
    for kernel in kernels:
        scale = "standard" if kernel == "linear" else "none"
        table = sb.run(data=(X, y), kernel=kernel, scale=scale, solver="auto", output="s", **keys)
        for run in table["run"]:
            saved = sb.load_model(f"s/models/{run}.npz")
            sb.export_libsvm(saved, "model")
            coded = saved.answers(new)[0] if "positive" in keys else saved.predict(new)
            np.testing.assert_allclose(svm_predict("data"), coded, rtol=1e-9)


def test_a_scaled_gaussian_model_says_which_files_it_cannot_serve(raw, train):
    notes = sb.export_libsvm(train(sb.Gaussian(), *raw, "standard"), "model", "ranges")
    assert any("cannot serve a file with features past number 3" in note for note in notes)


def test_a_model_that_imputes_gives_its_medians_unscaled():
    X = np.array([[1, 10], [2, np.nan], [7, 30], [np.nan, 50.0]])
    keys = {"kernel": "linear", "solver": "smo", "scale": "standard", "missing": "impute"}
    sb.run(data=(X, [0, 0, 1, 1]), output="s", **keys)
    (note,) = sb.export_libsvm("s", "model")
    assert "cannot serve missing values" in note and note.endswith("1:2.0 2:30.0")


@needs_libsvm
def test_a_precomputed_kernel(raw, train):
    K = raw[0] @ raw[0].T
    saved = train(sb.Precomputed(), K, raw[1], layout="gram")
    sb.export_libsvm(saved, "model")
    dump_svmlight_file(np.c_[np.arange(1, 81), K], raw[1], "data")
    np.testing.assert_array_equal(svm_predict("data"), saved.predict(K))


@needs_libsvm
def test_adult(tmp_path, public_data):
    data = load_data(public_data / "a1a.bz2")
    model = sb.solve(sb.Problem.from_data(data.X, data.y, sb.Gaussian(0.05)), "smo").model
    saved = sb.SavedModel(model, data.schema)
    sb.export_libsvm(saved, "model")
    (tmp_path / "data").write_bytes(bz2.decompress((public_data / "a9a.t.bz2").read_bytes()))
    np.testing.assert_array_equal(svm_predict("data"), sb.predict(saved, "data").labels)


def test_what_libsvm_cannot_hold_is_refused(tmp_path, raw, train):
    with pytest.raises(sb.InputError, match=r"scale=standard.*ranges="):
        sb.export_libsvm(train(sb.Gaussian(), *raw, "standard"), "model")
    with pytest.raises(sb.InputError, match="no string kernel"):
        sb.export_libsvm(train(sb.Subsequence(1), np.array(["a", "b"]), [1, -1]), "model")
    assert not list(tmp_path.iterdir())


@needs_libsvm
def test_a_tie_of_one_against_the_rest_falls_to_the_same_class(tmp_path):
    X, y = np.eye(3), [4, 5, 6]
    keys = {"kernel": "linear", "scale": "none", "multiclass": "ovr", "solver": "smo"}
    saved = sb.load_model(f"s/models/{sb.run(data=(X, y), output='s', **keys)['run'][0]}.npz")
    saved = replace(saved, model=replace(saved.model, b=np.full(3, -0.5)))
    sb.export_libsvm(saved, "model")
    (tmp_path / "data").write_text("0 1:0\n")
    assert svm_predict("data") == saved.predict(np.zeros((1, 3)))[0] == 4
