"""Test and prediction data, read against what training saw."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import rbf_kernel

from svmbench import Gaussian, Model
from svmbench.data import ReadOptions, Schema, load_data, load_rows, load_test
from svmbench.errors import InputError
from svmbench.learning.points import NO_POINTS
from svmbench.study.models.saved import with_unseen

TRAINING = "id,age,city,w,bought\n11,30,Oslo,1,no\n12,40,Rome,2,yes\n13,50,Oslo,1,yes\n"


@pytest.fixture
def schema(read):
    schema = read(TRAINING, categorical="city", weight="w").schema
    stored = Schema.from_json(json.loads(json.dumps(schema.to_json())))
    assert stored == schema
    return stored


@pytest.mark.parametrize(
    ("content", "y"),
    [
        ("id,age,city,w,bought\n1,61,Rome,1,no\n2,22,Oslo,1,no\n", [-1, -1]),
        ("Bought;note;City;AGE\nYES;a b;rome;61,0\nno;;Oslo;22\n", [1, -1]),
        ("city,age,label\nRome,61,yes\nOslo,22,no\n", [1, -1]),
        ("1,61,Rome,1,yes\n2,22,Oslo,1,no\n", [1, -1]),
        ("61,Rome,yes\n22,Oslo,no\n", [1, -1]),
        ("city,age\nRome,61\nOslo,22\n", None),
        ("city,age,bought\nRome,61,\nOslo,22,\n", None),
        ("city,age,bought\nRome,61,?\nOslo,22,no\n", None),
        ("1,61,Rome,1\n2,22,Oslo,1\n", None),
        ("61,Rome\n22,Oslo\n", None),
        (",0,1\n0,61,Rome\n1,22,Oslo\n", None),
    ],
)
def test_columns_line_up(schema, write, content, y):
    rows = load_rows(write(content, "new.csv"), schema)
    assert rows.X.tolist() == [[61, 0, 1], [22, 1, 0]]
    assert (None if rows.y is None else rows.y.tolist()) == y


@pytest.mark.parametrize("content", ["age,city\n61,Rome\n", "61,Rome"])
def test_a_single_row(schema, write, content):
    assert load_rows(write(content), schema).X.tolist() == [[61, 0, 1]]


def test_python_rows_line_up_too(schema):
    for rows in (pd.DataFrame({"city": ["Rome"], "age": [61]}), [[61, "Rome"]]):
        assert load_rows(rows, schema).X.tolist() == [[61, 0, 1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("age,town,bought\n1,Rome,no\n", "the training data has 'city'"),
        ("age,age,city,bought\n1,2,Rome,no\n", "several columns are named 'age'"),
        ("1,2,3,4,5,6.5\n", "it has 6 columns"),
        ("age,city\n1,Rome\n", "there are no labels"),
        ("age,city,bought\n1,Rome,no\n2,Rome,maybe\n", "line 3 has the label 'maybe'"),
        ("age,city,bought\nold,Rome,no\n", "'old' is not a number"),
    ],
)
def test_misfits_are_refused(schema, write, content, cause):
    with pytest.raises(InputError, match=cause):
        load_test(write(content, "test.csv"), schema)


def test_new_categories_and_dropped_rows_are_reported(schema, write):
    path = write("age,city\n1,Bern\n?,Rome\n3,Rome\n")
    rows = load_rows(path, schema, ReadOptions(missing="drop"))
    assert rows.X.tolist() == [[1, 0, 0], [3, 0, 1]]
    assert rows.dropped == (1,)
    assert any("'Bern'" in note for note in rows.notes)


def test_long_codes_match_categories_that_were_kept_as_floats(write):
    codes = [1234567890123456789, 2234567890123456789]
    frame = pd.DataFrame({"code": np.array(codes, float), "y": [0, 1]})
    schema = load_data(frame, ReadOptions(categorical="code")).schema
    assert load_rows(write(f"code\n{codes[1]}\n"), schema).X.tolist() == [[0, 1]]


def test_unnamed_columns_that_fit_two_ways_are_refused(read, write):
    schema = read("id,a,b,y\n1,0.5,1,0\n2,1.5,0,1\n").schema
    assert load_rows(write("7,2.5,3\n8,3.5,4\n"), schema).X.tolist() == [[2.5, 3], [3.5, 4]]
    with pytest.raises(InputError, match="which is unclear"):
        load_rows(write("7,2.5,1\n8,3.5,0\n"), schema)


def test_one_feature_with_decimal_commas(read, write):
    schema = read("a;y\n0,5;0\n1,5;1\n").schema
    for content in ("2,5\n3,1\n", "a\n2,5\n3,1\n", "a,y\n2.5,0\n3.1,1\n"):
        assert load_rows(write(content), schema).X.tolist() == [[2.5], [3.1]]


def test_the_training_decimal_mark_settles_a_short_file(read, write):
    schema = read("a;b;y\n0,5;1;0\n1,5;2;1\n").schema
    assert load_rows(write("a;b\n1,234;2\n"), schema).X.tolist() == [[1.234, 2]]
    assert load_rows(write("a,b\n1.234,2\n"), schema).X.tolist() == [[1.234, 2]]


@pytest.mark.parametrize(
    "content", ["5,6,1\n7,8,-1\n", "1,5,6\n-1,7,8\n", ",a,b,y\n0,5,6,1\n1,7,8,-1\n"]
)
def test_a_table_lines_up_with_training_arrays(write, content):
    test = load_test(write(content), load_data("textbook").schema)
    assert (test.X.tolist(), test.y.tolist()) == ([[5, 6], [7, 8]], [1, -1])


def test_the_rest_includes_classes_that_training_never_saw(read, write):
    schema = read("a,y\n1,cat\n2,dog\n3,elk\n", positive="dog").schema
    assert load_test(write("a,y\n1,fox\n2,dog\n"), schema).y.tolist() == [-1, 1]
    with pytest.raises(InputError, match="spell the labels alike"):
        load_test(write("a,y\n1,0\n2,1\n"), schema)


@pytest.mark.parametrize("top", ["", "message\n"])
@pytest.mark.parametrize(
    "strings", [["call me", "free cash"], ["Hi, Bo", "a, b"], ['"No" he said', "x"]]
)
def test_one_string_a_line(read, write, top, strings):
    schema = read("message,y\nwin now,1\nsee you,0\n", layout="strings").schema
    assert load_rows(write(top + "\n".join(strings)), schema).X.tolist() == strings
    assert load_rows(strings, schema).X.tolist() == strings
    assert load_rows(write(top + "call me"), schema).X.tolist() == ["call me"]
    assert load_rows(write('"a, b",1\nc,0\n'), schema).X.tolist() == ["a, b", "c"]


def test_a_model_on_part_of_a_gram_matrix_takes_either_width(read, write):
    data = read("a,b,c,y\n1,2,3,0\n2,5,6,0\n3,6,10,1\n", layout="gram")
    schema = data.take(np.array([0, 2])).schema
    for content in ("a,b,c\n7,8,9\n", "7,8,9\n", "7,9\n"):
        assert load_rows(write(content), schema).X.tolist() == [[7, 9]]


def test_unseen_features_count_in_gaussian_distances(read, write):
    data = read("1 1:1\n-1 2:1\n")
    rows = load_rows(write("1 1:0.5 3:2\n", "new"), data.schema)
    coef = np.array([1.0, -1.0])
    model = Model(
        kernel=Gaussian(0.3),
        support=np.arange(2),
        coef=coef,
        vectors=data.X,
        weights=None,
        b=0.25,
        norm=1.0,
        n_train=2,
        **NO_POINTS,
    )
    expected = rbf_kernel([[0.5, 0, 2]], np.eye(2, 3), gamma=0.3) @ coef + 0.25
    assert with_unseen(model.decision_function(rows.X), model, rows.unseen) == pytest.approx(
        expected
    )
