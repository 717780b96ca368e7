"""Public data sets, and files exactly as their users saved them."""

import numpy as np
import pytest
from sklearn.datasets import load_svmlight_file

from svmbench.data import ReadOptions, load_data, load_test
from svmbench.errors import InputError

BANK_TEXT = "job marital education default housing loan contact month poutcome"


@pytest.fixture
def user_files(public_data):
    if not (folder := public_data.parent / "user-files").is_dir():
        pytest.skip("there is no user-files folder beside the public data")
    return folder


@pytest.mark.parametrize(
    ("name", "keys", "shape", "labels", "first"),
    [
        ("loans_semicolon_crlf.csv", {}, (300, 2), (0, 1), 2.747184012),
        ("toy_bom_noheader.csv", {}, (51, 2), (0, 1), 1.9643),
        ("otsvm_label_first.csv", {}, (861, 2), (1, 2), 162),
        ("svmguide1_numeric_header_label_first.csv", {}, (3089, 4), (0, 1), 26.173),
        ("wdbc_id_M-B_trailing_comma.csv", {}, (569, 30), ("B", "M"), 17.99),
        ("bcw_header_id_2-4_missing.data", {"missing": "drop"}, (683, 9), (2, 4), 5),
        ("bank_semicolon_quoted.csv", {"drop": BANK_TEXT.split()}, (99, 7), ("no", "yes"), 30),
        (
            "bank_semicolon_quoted.csv",
            {"categorical": BANK_TEXT.split()},
            (99, 48),
            ("no", "yes"),
            30,
        ),
        ("svmlight_classification.txt", {"positive": 1}, (6, 21), ("not 1", 1), 0),
    ],
)
def test_user_files_that_read(user_files, name, keys, shape, labels, first):
    data = load_data(user_files / name, ReadOptions(**keys))
    assert (data.X.shape, data.labels, data.X[0, 0]) == (shape, labels, first)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bcw_header_id_2-4_missing.data", r"line 25, column 'bare_nuclei'.*'\?'.*missing=drop"),
        ("bank_semicolon_quoted.csv", BANK_TEXT.replace(" ", "', '") + ".*categorical=.*drop="),
        ("svmlight_invalid_order.txt", "line 1: index 2 follows 5"),
        ("svmlight_multilabel.txt", "line 2: .*multilabel"),
    ],
)
def test_user_files_that_are_refused(user_files, name, cause):
    with pytest.raises(InputError, match=cause):
        load_data(user_files / name)


@pytest.mark.parametrize("name", ["heart_scale", "diabetes.bz2", "svmguide1.bz2", "w8a.bz2"])
def test_libsvm_text_equals_scikit_learns_reading(public_data, name):
    data, (X, y) = load_data(public_data / name), load_svmlight_file(public_data / name)
    assert (data.X != X).nnz == 0
    assert np.array_equal(data.y > 0, y == y.max())


def test_the_adult_test_file_lines_up(public_data):
    test = load_test(public_data / "a9a.t.bz2", load_data(public_data / "a9a.bz2").schema)
    X, _ = load_svmlight_file(public_data / "a9a.t.bz2", n_features=123)
    assert (test.X != X).nnz == 0


@pytest.mark.parametrize(
    ("name", "keys", "shape", "positives"),
    [
        ("promoters.data", {"layout": "strings", "text": 2, "positive": "+"}, (106,), 53),
        ("splice_dna.csv", {"layout": "strings", "positive": "junction"}, (3190,), 1535),
        ("mnist_5k.csv.gz", {"positive": 0}, (5000, 784), 500),
        ("covtype.data.gz", {"positive": 2}, (581_012, 54), 283_301),
    ],
)
def test_public_tables(public_data, name, keys, shape, positives):
    data = load_data(public_data / name, ReadOptions(**keys))
    assert (data.X.shape, (data.y > 0).sum()) == (shape, positives)
