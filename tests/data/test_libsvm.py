import bz2
import gzip
import lzma

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from svmbench.data import ReadOptions, load_data, load_rows, load_test
from svmbench.errors import InputError

CLEAN = "+1 1:0.5 3:-2\n-1 2:1e3\n-1\n"
X = [[0.5, 0, -2], [0, 1000, 0], [0, 0, 0]]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", " \t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.replace("-", "\u2212"),
        CLEAN.rstrip(),
        "# about, this; file\n" + CLEAN.replace("\n", " # 9:9 é\n"),
        "1.0 qid:1 1:.5 2:0 3:-2.\n0 qid:2 2:+1000\n0 qid:2\n",
        "spam 0:0.5 2:-2\nham 1:1000\nham\n",
    ],
)
@pytest.mark.parametrize("repeats", [1, 200])
def test_every_spelling_reads_alike(read, content, repeats):
    data = read("\n".join([content] * repeats))
    assert data.X.toarray().tolist() == X * repeats
    assert data.y.tolist() == [1, -1, -1] * repeats


@pytest.mark.parametrize(("ending", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files_read_and_truncated_ones_are_refused(write, ending, module):
    packed = module.compress(CLEAN.encode())
    assert load_data(write(packed, f"a.{ending}")).X.toarray().tolist() == X
    with pytest.raises(InputError, match="check that it is whole"):
        load_data(write(packed[:-9], f"b.{ending}"))


@pytest.mark.parametrize("zero_based", [True, False])
def test_a_long_file_written_by_scikit_learn_comes_back(tmp_path, zero_based):
    rng = np.random.default_rng(0)
    dense = rng.integers(-(10**9), 10**9, (3000, 40)) / 1e7 * (rng.random((3000, 40)) < 0.3)
    y = rng.choice([-1, 1], 3000)
    dump_svmlight_file(dense, y, str(tmp_path / "long"), zero_based=zero_based)
    data = load_data(tmp_path / "long")
    assert sparse.issparse(data.X)
    np.testing.assert_allclose(data.X.toarray(), dense, rtol=1e-15)
    assert np.array_equal(data.y, y)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 5:1 2:1", "index 2 follows 5"),
        ("1 2:1 2:1", "index 2 follows 2"),
        ("1,0 2:1", "multilabel"),
        ("1 2:x", "'2:x' is not a finite number"),
        ("1 2:0,5", "'2:0,5' is not a finite number"),
        ("1 2:1e999", "not a finite number"),
        ("1 2:nan", "missing=drop"),
        ("1 2:", "'2:'"),
        ("1 1: 2:3 4", "'1:'"),
        ("1 1:2:3 4", "'1:2:3'"),
        ("1 1:2 3", "'3' is not index:value"),
        ("1 -1:2", "'-1:2'"),
        ("1 1.5:2", "'1.5:2'"),
        ("1 4000000000:1", "limit of 100,000,000"),
        ("2:1 3:1", "no label"),
        ("end", "'end' is no number"),
    ],
)
@pytest.mark.parametrize("before", [3, 600])
def test_faults_name_their_line(refusal, line, cause, before):
    message = refusal("# top\n" + "-1 1:1 2:1 3:1\n" * before + line + "\n1 1:2\n")
    assert f"line {before + 2}" in message
    assert cause in message


def test_a_long_run_of_labels_alone(read):
    data = read(CLEAN * 20 + "-1\n" * 6000)
    assert (data.X.shape, data.X.nnz) == ((6060, 3), 60)


def test_a_narrower_test_file_lines_up(read, write):
    schema = read("1 0:1 3:1\n-1 1:1\n").schema
    test = load_test(write("1 1:7\n1 2:8\n", "test"), schema)
    assert test.X.toarray().tolist() == [[0, 7, 0, 0], [0, 0, 8, 0]]
    assert test.y.tolist() == [1, 1]


def test_features_past_the_training_data_are_kept_as_a_norm(read, write):
    test = load_test(write("1 1:7 4:3 9:4\n-1 2:8\n", "test"), read(CLEAN).schema)
    assert test.X.toarray().tolist() == [[7, 0, 0], [0, 8, 0]]
    assert test.unseen.tolist() == [25, 0]


@pytest.mark.parametrize(
    ("training", "test"), [(CLEAN, "1 0:1 2:1\n"), ("1 0:1\n-1 2:1\n", "1 1:1 3:1\n")]
)
def test_files_with_different_index_bases_are_refused(read, write, training, test):
    with pytest.raises(InputError, match="number both alike"):
        load_test(write(test, "test"), read(training).schema)


@pytest.mark.parametrize("content", ["1:1\n3:2\n", "0 1:1\n0 3:2\n", "? 1:1\n1 3:2\n"])
def test_rows_to_predict_need_no_real_labels(read, write, content):
    rows = load_rows(write(content, "new"), read(CLEAN).schema)
    assert rows.X.toarray().tolist() == [[1, 0, 0], [0, 0, 2]]
    assert rows.y is None


def test_the_precomputed_format_loses_its_serial_numbers(read, write):
    data = read("1 0:1 1:4 2:1\n-1 0:2 1:1 2:3\n", layout="gram")
    assert data.X.tolist() == [[4, 1], [1, 3]]
    assert load_test(write("1 0:? 1:5\n", "test"), data.schema).X.tolist() == [[5, 0]]
    assert read("1 0:1 1:2\n-1 0:2 1:4\n", layout="gram").X.tolist() == [[1, 2], [2, 4]]


def test_shuffled_serial_numbers_are_refused(refusal):
    assert "serial numbers" in refusal("1 0:2 1:1 2:3\n-1 0:1 1:4 2:1\n", layout="gram")


def test_table_keys_are_refused_and_missing_values_can_be_dropped(refusal, write):
    assert "drop= names a table's column" in refusal(CLEAN, drop=1)
    data = load_data(write(CLEAN + "1 1:nan\n"), ReadOptions(missing="drop"))
    assert data.X.toarray().tolist() == X
    assert "1 row with missing values (line 4)" in data.notes[-1]
