"""Long tables take a quicker road, which must end at the same numbers."""

import numpy as np
import pytest

from svmbench.data import ReadOptions, load_rows
from svmbench.data.tables.delimited import _Reader

X = np.random.default_rng(0).normal(size=(1500, 3)) * [1, 1e4, 1e-7]
WORDS = ["a,b", "St. Paul"]


def lines(separator=",", mark="."):
    rows = [[repr(value).replace(".", mark) for value in row] for row in X.tolist()]
    rows = [["x", "y1", "z", "label"], *([*row, "pn"[i % 2]] for i, row in enumerate(rows))]
    return [separator.join(row) for row in rows]


def with_cell(rows, line, cell, separator=","):
    rows[line - 1] = cell + rows[line - 1][rows[line - 1].index(separator) :]
    return rows


@pytest.fixture
def in_bulk(monkeypatch):
    monkeypatch.delattr(_Reader, "_read_row_by_row")


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ","), (" ", ",")])
@pytest.mark.parametrize("line", [4, 1400])
def test_every_digit_is_kept_beside_a_missing_value(read, in_bulk, separator, mark, line):
    text = "\n".join(with_cell(lines(separator, mark), line, "NA", separator))
    assert np.array_equal(read(text, missing="drop").X, np.delete(X, line - 2, axis=0))


def test_text_keeps_its_commas_and_points_among_decimal_commas(read, in_bulk, write):
    data = read("x;label\n" + "".join(f"{i},5;{WORDS[i % 2]}\n" for i in range(700)))
    assert data.X[:, 0].tolist() == [i + 0.5 for i in range(700)]
    assert set(data.labels) == set(WORDS)
    assert data.schema.decimal == "comma"


def test_new_rows_follow_the_decimal_commas_of_a_long_file(read, write):
    data = read("\n".join(lines(";", ",")))
    new = load_rows(write("x;y1;z\n1,234;2;3\n", "new.csv"), data.schema, ReadOptions())
    assert new.X.tolist() == [[1.234, 2, 3]]


def test_a_late_thousand_among_decimal_commas(read):
    assert read("\n".join(with_cell(lines(";", ","), 1400, "1.234", ";"))).X[1398, 0] == 1234


@pytest.mark.parametrize("row", [",,,", "# the end,,,", ""])
def test_a_late_row_without_data_is_no_missing_value(read, row):
    rows = lines()
    rows.insert(1400, row)
    assert np.array_equal(read("\n".join(rows)).X, X)


@pytest.mark.parametrize(("cell", "cause"), [("?", "missing ('?')"), ("1_0", "not a number")])
def test_a_late_fault_is_named_by_line_and_column(refusal, cell, cause):
    message = refusal("\n".join(with_cell(lines(), 1400, cell)))
    assert "line 1400, column 'x'" in message and cause in message
