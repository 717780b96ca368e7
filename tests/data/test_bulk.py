"""Long tables take a quicker road, which must end where reading row by row does."""

import random

import numpy as np
import pytest

from svmbench.data import ReadOptions, load_rows
from svmbench.data.tables.delimited import _Reader
from svmbench.errors import InputError

X = np.random.default_rng(0).normal(size=(1500, 3)) * [1, 1e4, 1e-7]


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


@pytest.mark.parametrize(
    ("separator", "mark"), [(",", "."), (", ", "."), (";", ","), ("\t", ","), ("   ", ",")]
)
@pytest.mark.parametrize("line", [4, 1400])
def test_every_digit_is_kept_beside_a_missing_value(read, in_bulk, separator, mark, line):
    data = read("\n".join(with_cell(lines(separator, mark), line, "NA", separator)), missing="drop")
    assert np.array_equal(data.X, np.delete(X, line - 2, axis=0))
    assert f"(line {line})" in data.notes[-1]


@pytest.mark.parametrize(
    "cell",
    [
        "9007199254740993",
        "9007199254740993.0000000001",
        "1.00000000000000011102230246251565404236316680908203125",
        "1.00000000000000011102230246251565404236316680908203126",
        "2.2250738585072011e-308",
        "2.4703282292062328e-324",
        "1.7976931348623158e308",
        "1e23",
        "+.5",
        '"4"',
    ],
)
def test_numbers_are_rounded_correctly(read, in_bulk, cell):
    assert read("\n".join(with_cell(lines(), 1400, cell))).X[1398, 0] == float(cell.strip('"'))


def test_text_keeps_its_commas_and_points_among_decimal_commas(read, in_bulk):
    words = ["a,b", "St. Paul"]
    data = read("x;label\n" + "".join(f"{i},5;{words[i % 2]}\n" for i in range(700)))
    assert data.X[:, 0].tolist() == [i + 0.5 for i in range(700)]
    assert set(data.labels) == set(words)


def test_quoted_line_breaks_may_fall_between_blocks(read, in_bulk):
    strings = [f'{i}\n\nsaid "no", then\nleft' for i in range(700)]
    cells = (text.replace('"', '""') for text in strings)
    content = "".join(f'"{cell}",{i % 2}\n' for i, cell in enumerate(cells))
    assert read("text,y\n" + content, layout="strings").X.tolist() == strings


@pytest.mark.parametrize(("mark", "cell"), [(",", "1,234"), (".", "1.234")])
def test_new_rows_follow_the_decimal_mark_of_a_long_file(read, write, mark, cell):
    data = read("\n".join(lines(";", mark)))
    new = load_rows(write(f"x;y1;z\n{cell};2;3\n", "new.csv"), data.schema, ReadOptions())
    assert new.X.tolist() == [[1.234, 2, 3]]


def test_a_late_thousand_among_decimal_commas(read):
    assert read("\n".join(with_cell(lines(";", ","), 1400, "1.234", ";"))).X[1398, 0] == 1234


@pytest.mark.parametrize("row", [",,,", "# the end,,,", '"","","",""', " ", ""])
def test_a_late_row_without_data_is_no_missing_value(read, row):
    rows = lines()
    rows.insert(1400, row)
    assert np.array_equal(read("\n".join(rows)).X, X)


def test_empty_rows_of_a_spreadsheet_stay_on_the_quick_road(read, in_bulk):
    rows = lines()
    rows[700:700] = [",,,"] * 3
    assert np.array_equal(read("\n".join(rows)).X, X)


def test_whole_blocks_may_hold_no_row(read, in_bulk):
    rows = ["# a long note about the data"] * 400 + lines() + [",,,"] * 2000
    assert np.array_equal(read("\n".join(rows)).X, X)


def test_a_header_of_years_may_come_again(read):
    rows = ["2019,2020,2021,label", *lines()[1:]]
    assert np.array_equal(read("\n".join(rows * 2)).X, np.vstack([X, X]))


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("?", "line 1401, column 'x': a value is missing ('?')"),
        ("1_0", "line 1401, column 'x': '1_0' is not a number"),
        ('"1"2', "line 1401 opens a quote"),
    ],
)
def test_a_late_fault_is_named_by_its_line(refusal, cell, cause):
    rows = with_cell(lines(), 1400, cell)
    rows.insert(50, "")
    assert cause in refusal("\n".join(rows))


def damaged_table(rng):
    separator, mark = rng.choice(",,;\t |"), rng.choice("..,")
    draws = [
        lambda: str(rng.randint(-5, 99)),
        lambda: f"{rng.uniform(1, 9):.2f}".replace(".", mark),
        lambda: f"{rng.uniform(1, 9):.3f}".replace(".", mark),
        lambda: rng.choice(["aa", "b b", "c,d"]),
    ]
    columns = [*rng.choices(draws, k=rng.randint(1, 3)), lambda: rng.choice("01")]
    rows = [[draw() for draw in columns] for _ in range(320)]
    rows = [[f'"{cell}"' if separator in cell else cell for cell in row] for row in rows]
    odd = ["", "?", " NA", "None", "1,234", "1.234", "1,5", '"a\nb"', '"', 'a"b', "# c", "true"]
    for row in rng.choices(rows, k=rng.randint(0, 2)):
        row[rng.randrange(len(row))] = rng.choice(odd)
    return "\n".join(map(separator.join, rows))


@pytest.mark.parametrize("seed", range(4))
def test_both_roads_give_the_same_data_or_refusal(read, monkeypatch, seed):
    def outcome(content):
        try:
            data = read(content, categorical="auto", missing="drop")
        except InputError as error:
            return str(error)
        return data.digest, data.notes

    rng = random.Random(seed)
    tables = [damaged_table(rng) for _ in range(40)]
    quick = list(map(outcome, tables))
    monkeypatch.setattr(_Reader, "_read_in_bulk", lambda reader, usual: (None, None))
    assert quick == list(map(outcome, tables))
    assert sum(isinstance(found, tuple) for found in quick) > 10
