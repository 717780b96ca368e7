import numpy as np
import pytest
from sklearn import datasets

from svmbench.data import (
    ReadOptions,
    Schema,
    folds,
    hold_out,
    load_data,
    load_rows,
    load_test,
    subsample,
)
from svmbench.errors import InputError

REGRESSION, NOVELTY = ReadOptions(task="regression"), ReadOptions(task="novelty")
HOUSES = "rooms,area,price\n2,50,101.5\n3,70,150.25\n4,90,210\n5,120,305.5\n"
KINDS = "a,b,label\n1,2,ok\n2,1,ok\n9,9,worn\n2,2,ok\n8,1,bent\n7,9,worn\n"


@pytest.fixture
def saved(tmp_path):
    def write(text, name="file.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def test_a_regression_takes_the_last_column_and_matches_new_rows(saved):
    data = load_data(saved(HOUSES), REGRESSION)
    assert data.y.tolist() == [101.5, 150.25, 210, 305.5]
    schema = Schema.from_json(data.schema.to_json())
    assert (schema, schema.task, schema.labels) == (data.schema, "regression", ())
    test = load_test(saved("price,area,rooms\n99.5,40,1\n"), schema)
    assert (test.X.tolist(), test.y.tolist()) == ([[1, 40]], [99.5])
    assert load_rows(saved("1,40\n"), schema).y is None
    assert load_rows(saved("1,40,7.5\n"), schema).y.tolist() == [7.5]


def test_regression_targets_of_libsvm_text_and_arrays(saved):
    assert load_data(saved("0.5 1:1 2:1\n-2 1:2 2:3\n"), REGRESSION).y.tolist() == [0.5, -2]
    for bad in ("high", np.inf):
        with pytest.raises(InputError, match="row 2"):
            load_data((np.eye(2), [1.5, bad]), REGRESSION)


def test_measurements_are_no_classes(saved):
    for source in (saved(HOUSES), "sinc", (np.eye(6), [120, 95, 310, 150, 88, 240])):
        with pytest.raises(InputError, match="svm=epsilon_svr"):
            load_data(source)


def test_many_classes_are_numbered_and_weighed(saved):
    data = load_data(saved(KINDS), ReadOptions(class_weight="balanced"))
    assert (data.labels, data.y.tolist()) == (("bent", "ok", "worn"), [1, 1, 2, 1, 0, 2])
    assert data.weights == pytest.approx([2 / 3, 2 / 3, 1, 2 / 3, 2, 1])
    assert data.schema.decode(data.y[2:5]).tolist() == ["worn", "ok", "bent"]
    named = load_data(saved(KINDS), ReadOptions(class_weight={"worn": 4}))
    assert named.weights.tolist() == [1, 1, 4, 1, 1, 4]
    assert load_test(saved("a,b,label\n1,1,worn\n"), data.schema).y.tolist() == [2]


def test_novelty_takes_no_label_unless_told(saved):
    data = load_data(saved(HOUSES), NOVELTY)
    assert (data.d, data.y.tolist()) == (3, [1, 1, 1, 1])
    assert load_data(np.eye(3), NOVELTY).n == load_test(np.eye(3), data.schema).n == 3
    labelled = load_data(saved(KINDS), ReadOptions(task="novelty", label="label"))
    assert (labelled.d, labelled.y.tolist()) == (2, [1] * 6)
    assert load_rows(saved(KINDS), labelled.schema).y is None


def test_novelty_learns_the_positive_class_and_is_scored_on_all(saved):
    data = load_data(saved(KINDS), ReadOptions(task="novelty", positive="ok"))
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 2], [2, 1], [2, 2]], [1, 1, 1])
    assert load_test(saved(KINDS), data.schema).y.tolist() == [1, 1, -1, 1, -1, -1]


def test_splits_keep_many_classes_in_proportion_and_ignore_targets():
    y = np.repeat([0.0, 1, 2], [60, 30, 10])
    assert np.bincount(y[hold_out(y, 0.2)[1]].astype(int)).tolist() == [12, 6, 2]
    assert np.bincount(y[subsample(y, 4)].astype(int)).tolist() == [2, 1, 1]
    assert all(np.bincount(y[test].astype(int)).tolist() == [12, 6, 2] for _, test in folds(y, 5))
    strata = load_data("sinc", REGRESSION).strata
    assert [len(test) for _, test in folds(strata, 4)] == [50] * 4


def test_built_in_sets_are_those_of_scikit_learn():
    for name, load in (("iris", datasets.load_iris), ("digits10", datasets.load_digits)):
        data, (X, y) = load_data(name), load(return_X_y=True)
        assert np.array_equal(data.X, X) and np.array_equal(data.y, y)
    data, (X, y) = load_data("progression", REGRESSION), datasets.load_diabetes(return_X_y=True)
    assert data.X == pytest.approx(X * np.sqrt(len(X)))
    assert data.y == pytest.approx((y - y.mean()) / y.std())
    assert (load_data("spirals").d, len(load_data("spirals").labels)) == (2, 3)
