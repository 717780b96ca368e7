"""Parquet, Excel, ARFF and MATLAB files give the table that a CSV file does."""

import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from svmbench.data import ReadOptions, load_data, load_rows
from svmbench.errors import InputError

FRAME = pd.DataFrame(
    {
        "id": [7, 3, 9, 4],
        "size": [0.1, 1e-20, np.nan, 1234.567],
        "town": ["Århus", "Rome, Lazio", "Århus", "Århus"],
        "label": ["no", "yes", "no", "yes"],
    }
)
KEYS = ReadOptions(categorical="auto", missing="drop")
ARFF = """% a remark
@RELATION toy
@attribute id integer
@attribute size real
@attribute town string
@attribute label {yes, no}
@data
7,0.1,Århus,no
3,1e-20,'Rome, Lazio',yes
9,?,Århus,no
4,1234.567,Århus,yes
"""
X, Y = np.array([[1.5, 0], [0, 2], [3, 4]]), np.array([2, 1, 2])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.parquet", FRAME.to_parquet),
        ("a.xlsx", lambda path: FRAME.to_excel(path, index=False)),
        ("a.XLSX", lambda path: FRAME.to_excel(path, engine="openpyxl", startrow=2, startcol=1)),
        ("a.arff", lambda path: path.write_text(ARFF, "utf-8")),
    ],
)
def test_a_table_is_that_of_a_csv_file(tmp_path, name, save):
    save(tmp_path / name)
    data = load_data(tmp_path / name, KEYS)
    assert data.X.tolist() == [[0.1, 0, 1], [1e-20, 1, 0], [1234.567, 0, 1]]
    assert (data.y.tolist(), data.labels) == ([-1, 1, 1], ("no", "yes"))
    assert np.array_equal(load_rows(tmp_path / name, data.schema, KEYS).X, data.X)


def test_a_sheet_may_have_a_title_and_its_faults_name_their_row(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME.to_excel(book, sheet_name="data", index=False, startrow=3)
        book.sheets["data"]["A2"] = "Survey of towns"
        FRAME.to_excel(book, sheet_name="copy")
    assert "read 'data', the first table of 2 sheets" in load_data(tmp_path / "a.xlsx", KEYS).notes
    with pytest.raises(InputError, match="line 7, column 'size'"):
        load_data(tmp_path / "a.xlsx", ReadOptions(categorical="auto"))


def test_hidden_sheets_and_notes_are_passed_over_and_a_refusal_names_the_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        FRAME[:2].to_excel(book, sheet_name="old", index=False)
        pd.DataFrame({"Read me": ["A survey"]}).to_excel(book, sheet_name="notes", index=False)
        FRAME.to_excel(book, sheet_name="data", index=False)
        book.sheets["old"].sheet_state, book.book.active = "hidden", 2
    assert load_data(tmp_path / "a.xlsx", KEYS).n == 3
    with pytest.raises(InputError, match="read 'data'"):
        load_data(tmp_path / "a.xlsx")


def test_a_named_index_of_parquet_is_a_column(tmp_path):
    FRAME.set_index("label").to_parquet(tmp_path / "a.parquet.gzip", compression="gzip")
    assert load_data(tmp_path / "a.parquet.gzip", KEYS).labels == ("no", "yes")


def test_sparse_arff_with_wekas_types(write):
    head = "@relation r\n@attribute 'a b' integer [1,9]\n@attribute on date 'yyyy'\n"
    rows = "@attribute class {p,q}\n@data\n{0 1.5}\n{1 '2020', 2 q}\n"
    data = load_data(write(head + rows, "a.arff"), ReadOptions(drop="on"))
    assert (data.X.tolist(), data.y.tolist()) == ([[1.5], [0]], [-1, 1])


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "y": Y, "note": "a remark"},
        {"x": sparse.csc_array(X), "Y": Y[:, None]},
        {"fea": X, "gnd": np.array(["long", "a", "long"], dtype=object)},
        {"X": X, "y": ["long", "a", "long"]},
        {"data": np.column_stack([X, Y])},
        {"X": X, "labels": Y, "names": np.array(["u", "v"], dtype=object)},
    ],
)
def test_matlab(tmp_path, arrays):
    io.savemat(tmp_path / "a.mat", arrays)
    data = load_data(tmp_path / "a.mat")
    assert sparse.csr_array(data.X).toarray().tolist() == X.tolist()
    assert data.y.tolist() == [1, -1, 1]


def test_matlab_with_a_column_a_sample_is_refused(tmp_path):
    io.savemat(tmp_path / "a.mat", {"X": np.ones((2, 5)), "y": [1, 2, 1, 2, 1]})
    with pytest.raises(InputError, match="a row a sample"):
        load_data(tmp_path / "a.mat")


def test_matlab_with_several_matrices_is_refused(tmp_path):
    io.savemat(tmp_path / "a.mat", {"train": X, "test": X})
    with pytest.raises(InputError, match="holds train, test; save one X"):
        load_data(tmp_path / "a.mat")


@pytest.mark.parametrize("ending", ["parquet", "xlsx", "xls", "arff", "mat"])
@pytest.mark.parametrize("content", ["", "a,b\n1,2\n" * 40])
def test_a_damaged_file_is_refused(write, ending, content):
    with pytest.raises(InputError, match=f"cannot be read as .{ending}"):
        load_data(write(content, f"a.{ending}"))
