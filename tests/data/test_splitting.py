import numpy as np
import pytest

from svmbench.data import ReadOptions, folds, hold_out, load_data, subsample
from svmbench.errors import InputError

Y = np.random.default_rng(0).permutation([1.0] * 20 + [-1.0] * 80)
RARE = np.array([-1.0] * 99 + [1.0])


@pytest.mark.parametrize(
    ("size", "count"), [(30, 30), (0.25, 25), (1e1, 10), (1.0, 100), (500, 100)]
)
def test_a_subsample_keeps_the_class_shares(size, count):
    rows = subsample(Y, size)
    assert len(set(rows)) == len(rows) == count
    assert (Y[rows] > 0).sum() == count / 5


def test_a_rare_class_stays_in_training():
    assert RARE[subsample(RARE, 5)].max() == 1
    assert RARE[hold_out(RARE, 0.9)[0]].max() == 1


def test_hold_out_is_a_stratified_partition():
    training, test = hold_out(Y, 0.3)
    assert sorted([*training, *test]) == list(range(100))
    assert (len(test), (Y[test] > 0).sum()) == (30, 6)


@pytest.mark.parametrize("count", [2, 7, 100])
def test_folds_test_each_row_once_in_even_shares(count):
    parts = folds(Y, count)
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(100))
    assert all(sorted([*training, *test]) == list(range(100)) for training, test in parts)
    assert np.ptp([len(test) for _, test in parts]) <= 1
    assert np.ptp([(Y[test] > 0).sum() for _, test in parts]) <= 1


def test_the_rows_follow_the_seed_but_not_the_choice_of_positive():
    assert np.array_equal(subsample(Y, 30, 1), subsample(-Y, 30, 1))
    assert not np.array_equal(subsample(Y, 30, 1), subsample(Y, 30, 2))


@pytest.mark.parametrize(
    ("split", "arguments", "cause"),
    [
        (subsample, (Y, 1), "fewer than 2"),
        (subsample, (Y, 2.5), "subsample must be"),
        (subsample, (Y, "half"), "subsample must be"),
        (subsample, (Y, 9, -1), "seed must be"),
        (hold_out, (Y, 20), "between 0 and 1"),
        (hold_out, (np.array([1, -1]), 0.5), "too few"),
        (folds, (Y, 1), "cv must be"),
        (folds, (Y, 101), "cv must be"),
        (folds, (RARE, 5), "single row"),
    ],
)
def test_refusals(split, arguments, cause):
    with pytest.raises(InputError, match=cause):
        split(*arguments)


def test_a_gram_matrix_is_cut_by_rows_and_columns():
    X = np.random.default_rng(1).integers(9, size=(100, 3))
    data = load_data((X @ X.T, Y), ReadOptions(layout="gram"))
    kept = subsample(Y, 50)
    inner, outer = hold_out(Y[kept], 0.2)
    training, test = data.take(kept).split(inner, outer)
    A, B = X[kept[inner]], X[kept[outer]]
    assert np.array_equal(training.X, A @ A.T)
    assert np.array_equal(test.X, B @ A.T)
    assert training.schema.width == 40
