"""Arrays, DataFrames, .npz files, built-in sets, and finding files."""

import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, sparse
from sklearn import datasets, preprocessing

from svmbench.data import ReadOptions, load_data
from svmbench.errors import InputError

X, Y = np.array([[1.0, 0], [0, 2], [3, 4]]), ["b", "a", "b"]


@pytest.mark.parametrize(
    "source",
    [
        (X, Y),
        (X.tolist(), np.array(Y)[:, None]),
        (X.astype(np.uint8), [True, False, True]),
        (np.asfortranarray(X, np.float32), pd.Series(Y, dtype="category")),
        (sparse.coo_matrix(X), [1.0, -1.0, 1.0]),
        (pd.DataFrame(X), pd.Series(Y)),
        pd.DataFrame({"id": [7, 8, 9], "u": X[:, 0], "Target": Y, "v": pd.array([0, 2, 4])}),
    ],
)
def test_python_data(source):
    data = load_data(source)
    assert np.array_equal(sparse.csr_array(data.X).toarray(), X)
    assert data.y.tolist() == [1, -1, 1]


def test_the_callers_arrays_are_not_shared():
    mine, weights = X.copy(), np.ones(3)
    data = load_data((mine, Y, weights))
    mine[0, 0] = weights[0] = 9
    assert (data.X[0, 0], data.weights[0]) == (1, 1)


def test_a_dataset_is_a_source_too():
    data = load_data((X, Y))
    assert load_data(data) is data
    assert load_data(data, ReadOptions(positive="a")).y.tolist() == [-1, 1, -1]


def test_python_strings_are_taken_exactly():
    strings = [" a ", "", "e\u0301\0"]
    assert load_data((strings, Y), ReadOptions(layout="strings")).X.tolist() == strings


def test_column_keys_apply_to_arrays_and_declared_categories_need_no_key():
    assert load_data((X, Y), ReadOptions(drop=0)).X.tolist() == [[0], [2], [4]]
    frame = pd.DataFrame({"c": pd.Categorical([5, 7, 5]), "y": Y})
    assert load_data(frame).X.tolist() == [[1, 0], [0, 1], [1, 0]]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ((X, Y[:2]), "3 samples, but the labels have shape"),
        ((X, ["a", None, "b"]), "row 2 has no label"),
        ((X, ["a", np.nan, "b"]), "row 2 has no label"),
        ((X, ["a"] * 3), "needs two classes"),
        ((X[:0], []), "no rows"),
        ((np.where(X == 2, np.nan, X), Y), "row 2 has a missing value"),
        ((np.ma.masked_equal(X, 2), Y), "row 2 has a missing value"),
        ((sparse.csr_array(np.where(X == 4, np.inf, X)), Y), "row 3 has an infinite value"),
        (pd.DataFrame({"a": pd.array([1, None, 2]), "y": Y}), "row 2, column 'a'"),
        (([[1], [2, 3], [4]], Y), "different lengths"),
        ((X[:, 0], Y), "reshape"),
        ((X * 1j, Y), "complex"),
        (([["u"], ["v"], ["w"]], Y), "categorical="),
        ((Y, Y), "kernel=string"),
        ((X, Y, [1, -1, 1]), "row 2 has the weight -1"),
        ((np.broadcast_to(0.0, (10**5, 10**5)), Y), "pass the limit"),
        ((sparse.csr_array((3, 10**9)), Y), "1,000,000,000 features"),
        (X, r"\(X, y\)"),
    ],
)
def test_refusals(source, cause):
    with pytest.raises(InputError, match=cause):
        load_data(source)


def test_the_digest_follows_the_content():
    same = [load_data(source).digest for source in ((X, Y), (X.astype(int), [1, 0, 1]))]
    others = ((X + 1, Y), (X, ["a", "a", "b"]), (X, Y, [1, 2, 1]))
    assert same[0] == same[1]
    assert len({same[0], *(load_data(source).digest for source in others)}) == 4


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_npz_dense_and_sparse(tmp_path, form):
    np.savez_compressed(tmp_path / "a.npz", X=X, y=Y, weights=[1, 2, 3])
    data = load_data(tmp_path / "a.npz")
    assert (data.X.tolist(), data.labels, data.weights[2]) == (X.tolist(), ("a", "b"), 3)
    sparse.save_npz(tmp_path / "b.npz", form(X))
    np.savez(tmp_path / "c.npz", **np.load(tmp_path / "b.npz"), y=Y)
    assert load_data(tmp_path / "c.npz").X.toarray().tolist() == X.tolist()


def test_npz_of_bare_csr_arrays(tmp_path):
    parts = {"data": [1, 2, 3, 4], "indices": [0, 1, 0, 1], "indptr": [0, 1, 2, 4]}
    np.savez(tmp_path / "a.npz", **parts, shape=(3, 2), y=Y)
    assert load_data(tmp_path / "a.npz").X.toarray().tolist() == X.tolist()


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"a": X}, "holds a, but no X"),
        ({"X": X}, "no labels"),
        ({"X": X.astype(object)}, "pickled"),
    ],
)
def test_npz_refusals(tmp_path, arrays, cause):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=cause):
        load_data(tmp_path / "a.npz")


def test_a_huge_npz_is_refused_from_its_header(tmp_path):
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive, archive.open("X.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(InputError, match="pass the limit"):
        load_data(tmp_path / "a.npz")


def test_the_bundled_sets_are_scikit_learns():
    cancer, digits = datasets.load_breast_cancer(), datasets.load_digits()
    np.testing.assert_allclose(
        load_data("breast_cancer").X, preprocessing.scale(cancer.data), atol=1e-12
    )
    assert np.array_equal(load_data("breast_cancer").y > 0, cancer.target)
    assert np.array_equal(load_data("digits").X, digits.data)
    assert np.array_equal(load_data("digits").y > 0, digits.target % 2)


@pytest.mark.parametrize("name", ["blobs", "moons", "xor", "motifs"])
def test_generated_sets_follow_the_seed(name):
    layout = "strings" if name == "motifs" else "features"
    a, b, c = (load_data(name, ReadOptions(layout=layout, seed=s)).digest for s in (0, 0, 1))
    assert a == b != c


@pytest.mark.parametrize("seed", range(10))
def test_only_blobs_is_linearly_separable(seed):
    for name in ("blobs", "moons", "xor"):
        data = load_data(name, ReadOptions(seed=seed))
        rows = -data.y[:, None] * np.column_stack([data.X, np.ones(data.n)])
        found = optimize.linprog(np.zeros(3), rows, -np.ones(data.n), bounds=(None, None))
        assert found.success == (name == "blobs")


def test_names_are_looked_up_in_the_data_folder(tmp_path, monkeypatch):
    np.savez(tmp_path / "数据 1.npz", X=X, y=Y)
    monkeypatch.setenv("SVMBENCH_DATA", str(tmp_path))
    assert load_data("数据 1").n == load_data("数据 1.npz").n == 3


def test_unknown_names_folders_and_formats(tmp_path, write):
    causes = {
        "moon": "did you mean moons",
        "qqq.csv": "check the path, or use one of breast_cancer",
        "q" * 5000: "cannot open",
        tmp_path: "is a folder",
        write("{}", "rows.json"): "save it as CSV",
    }
    for source, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            load_data(source)


def test_loading_imports_nothing_slow(tmp_path, write):
    np.savez(tmp_path / "a.npz", X=X, y=Y)
    files = [tmp_path / "a.npz", write("1 1:1\n0 2:1\n" * 400, "a.txt"), write("1,a\n2,b\n" * 400)]
    script = (
        "import sys; from svmbench.data import load_data; [*map(load_data, sys.argv[1:])];"
        "assert not {'sklearn', 'pandas', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, "breast_cancer", "digits", *files], check=True)
