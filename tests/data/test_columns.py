"""What each column of a table is for."""

import numpy as np
import pandas as pd
import pytest

from svmbench.data import ReadOptions, load_data
from svmbench.errors import InputError

N = 24
A, B = np.arange(N) * 0.37 % 5, np.arange(N) ** 2 % 13
TWO, OTHER_TWO, THREE = np.arange(N) % 2, np.arange(N) // 12, np.arange(N) % 3


def csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"a": OTHER_TWO, "TARGET": TWO, "b": OTHER_TWO}, {}),
        ({"a": OTHER_TWO, "b": TWO}, {}),
        ({"a": B, "b": TWO, "c": A}, {}),
        ({"x": A, "y": B, "z": TWO}, {}),
        ({"y": OTHER_TWO, "label": TWO, "z": A}, {}),
        ({"a": TWO, "label": OTHER_TWO}, {"label": "a"}),
        ({"a b": TWO, "c": OTHER_TWO}, {"label": "A B"}),
        ({"a": TWO, "b": OTHER_TWO}, {"label": 0}),
        ({"a": TWO, "b": OTHER_TWO}, {"label": -2}),
        ({"a": A, "b": TWO, "c": OTHER_TWO}, {"drop": "c"}),
    ],
)
def test_the_label_column(read, columns, keys):
    assert np.array_equal(read(csv(**columns), **keys).y > 0, TWO)


@pytest.mark.parametrize(
    ("columns", "keys", "cause"),
    [
        ({"a": TWO, "b": OTHER_TWO, "c": A}, {}, "columns 'a', 'b' could each be the label"),
        ({"class": TWO, "target": OTHER_TWO, "c": A}, {}, "could each be the label"),
        ({"a": A, "b": [11, *TWO[1:]]}, {}, "3 values (0, 1, 11), and 11 is only on line 2"),
        ({"a": TWO, "b": A, "label": [None] * N}, {}, "column 'label': a value is missing"),
        ({"a": A, "label": [1] * N}, {}, "needs two classes"),
        ({"a": A, "b": TWO}, {"label": "c"}, "no column 'c'; use one of 'a', 'b'"),
        ({"a": A, "b": TWO}, {"positive": 7}, "positive names 7"),
        ({"a": A, "b": TWO}, {"label": "b", "drop": 1}, "both name column 'b'"),
        ({"a": A, "b": TWO}, {"label": "b", "drop": "a"}, "no column is left"),
        ({"a": A, "w": -B, "b": TWO}, {"weight": "w"}, "line 3 has the weight -1"),
        ({"a": ["$5"] * N, "b": TWO}, {}, "without units"),
        ({"a": ["s"] * N, "b": ["t"] * N, "c": TWO}, {}, "columns 'a', 'b', for categorical="),
        ({"a": ["s"] * N, "b": ["t"] * N, "c": TWO}, {"layout": "strings"}, "text="),
        ({"a": A, "b": B, "c": TWO}, {"layout": "strings"}, "needs a column of text"),
    ],
)
def test_refusals(refusal, columns, keys, cause):
    assert cause in refusal(csv(**columns), **keys)


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["10", "9", "10.0", "+9"], (9, 10)),
        (["Yes", "no", "yes ", "no", "yes"], ("no", "yes")),
        (["TRUE", "FALSE"], ("FALSE", "TRUE")),
        (["some", "none"], ("none", "some")),
        (["NA", "EU"], ("EU", "NA")),
        (["良性", "恶性"], ("恶性", "良性")),
    ],
)
def test_the_later_label_is_positive_unless_another_is_named(read, cells, labels):
    content = "a,y\n" + "".join(f"{i}.5,{cell}\n" for i, cell in enumerate(cells))
    data, swapped = read(content), read(content, positive=labels[0])
    assert (data.labels, swapped.labels) == (labels, labels[::-1])
    assert data.y[:2].tolist() == [1, -1] == (-swapped.y[:2]).tolist()


def test_positive_as_yaml_gives_it(read):
    assert read("a,y\n1,yes\n2,no\n", positive=False).y.tolist() == [-1, 1]
    assert read("a,y\n1,TRUE\n2,FALSE\n", positive=False).y.tolist() == [-1, 1]


def test_some_classes_against_the_rest(read):
    content = csv(a=TWO, b=OTHER_TWO, c=THREE)
    assert np.array_equal(read(content, positive=2).y > 0, THREE == 2)
    data = read(content, positive=[0, 2])
    assert np.array_equal(data.y > 0, THREE != 1)
    assert data.labels == ("not 0 or 2", "0 or 2")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", np.arange(N)[::-1] * 3),
        ("", [f"car {i}" for i in range(N)]),
        ("Unnamed: 0", np.arange(N)),
        ("ID", B),
        ("PassengerId", np.arange(N) * 7),
        ("tweet_id", np.arange(N) * 10**6 + 10**18),
        ("tweet_id", np.arange(N) + 10**18),
        ("No", np.arange(N) + 1),
        ("day", np.arange(N)),
    ],
)
def test_ids_are_left_out_with_a_note(read, name, values):
    data = read(csv(**{name: values}, a=A, y=TWO))
    assert data.X.tolist() == A[:, None].tolist()
    assert any("an id or row number" in note for note in data.notes)


@pytest.mark.parametrize(
    ("name", "values", "keys"),
    [
        ("Id", A, {}),
        ("acid", np.arange(N) * 2, {}),
        ("index", B, {}),
        ("day", np.arange(N), {"drop": "none"}),
        ("id", B, {"drop": "none"}),
    ],
)
def test_features_that_resemble_ids_stay(read, name, values, keys):
    assert np.array_equal(read(csv(**{name: values}, a=A, y=TWO), **keys).X[:, 0], values)


@pytest.mark.parametrize(
    "keys", [{"header": False}, {"index_label": False, "sep": " "}, {"sep": " "}]
)
def test_row_numbers_as_pandas_and_r_write_them(read, keys):
    data = read(pd.DataFrame({"a": A, "b": B, "c": TWO}).to_csv(**keys))
    assert np.array_equal(data.X, np.column_stack([A, B]))


def test_categories_become_indicators_in_sort_order(read):
    content = "size,zip,ok,y\nS,10,true,0\nL,9,False,1\nS,10,TRUE,1\n"
    data = read(content, categorical=["size", 1])
    assert data.X.tolist() == [[0, 1, 0, 1, 1], [1, 0, 1, 0, 0], [0, 1, 0, 1, 1]]
    assert data.schema.feature_names == ["size=L", "size=S", "zip=9", "zip=10", "ok"]
    assert read(content, categorical="auto").d == 4


@pytest.mark.parametrize("form", ["${}", "{}%", "({})", "{}-", "{} kg", "'{}'", "[{}"])
def test_numbers_with_units_or_marks_are_categories_only_by_name(read, refusal, form):
    content = csv(a=[form.format(value) for value in B + 0.5], y=TWO)
    assert f"line 2, column 'a': {form.format(0.5)!r}" in refusal(content, categorical="auto")
    assert read(content, categorical="a").d == len(set(B))


@pytest.mark.parametrize(
    "values",
    [["<5", ">5"], ["1st", "2nd"], ["10-19", "60+"], ["12:30", "14:05"], ["10.0.0.1", "10.0.0.2"]],
)
def test_ranges_ranks_times_and_addresses_are_categories(read, values):
    frame = pd.DataFrame({"a": values * 12, "b": values * 12, "y": OTHER_TWO})
    data = read(frame.to_csv(index=False, sep="\t"), categorical="auto")
    assert data.X[:2].tolist() == [[1, 0, 1, 0], [0, 1, 0, 1]]


def test_categories_differ_by_their_last_digit_but_not_by_their_kind_of_space(read):
    cells = [10**18, 10**18 + 1, "La Paz", "La\u00a0Paz"] * 6
    data = read(csv(a=cells, y=TWO), categorical="a")
    assert data.schema.columns[0].categories == (10**18, 10**18 + 1, "La Paz")


def test_many_categories_stay_sparse_up_to_a_limit():
    def frame(n):
        return pd.DataFrame(
            {"a": np.arange(n) / 2, "c": [*range(1, n), None], "y": np.arange(n) % 2}
        )

    data = load_data(frame(301), ReadOptions(categorical="c", missing="drop"))
    assert np.array_equal(data.X.toarray(), np.column_stack([np.arange(300) / 2, np.eye(300)]))
    with pytest.raises(InputError, match="limit of 10,000 categories"):
        load_data(frame(10_002), ReadOptions(categorical="c"))


def test_weights(read):
    content = "a,w,y\n1,2,no\n2,0,no\n3,4,no\n4,2,yes\n"
    assert read(content, drop="w").weights is None
    assert read(content, weight="w").weights.tolist() == [2, 0, 4, 2]
    assert read(content, weight="w", class_weight={"yes": 5}).weights.tolist() == [2, 0, 4, 10]
    balanced = read(content, drop="w", class_weight="balanced")
    assert balanced.weights == pytest.approx([2 / 3, 2 / 3, 2 / 3, 2])
    assert balanced.take(np.array([0, 3])).weights.tolist() == [1, 1]


def test_a_gram_matrix_keeps_a_column_that_looks_like_an_id(read, refusal):
    x = np.arange(1.0, N + 1)
    frame = pd.DataFrame(np.outer(x, x)).rename(columns={0: "id"}).assign(label=TWO)
    for keys in ({"index": False}, {"index": False, "header": False}, {}):
        assert np.array_equal(read(frame.to_csv(**keys), layout="gram").X, np.outer(x, x))
    assert "must be square" in refusal(frame.to_csv(header=False), layout="gram")


@pytest.mark.parametrize(
    "keys",
    [
        {"missing": "mean"},
        {"class_weight": "equal"},
        {"class_weight": {1: 0}},
        {"decimal": 3},
        {"header": 0},
    ],
)
def test_bad_options_name_their_key(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        ReadOptions(**keys)
