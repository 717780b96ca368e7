"""Folds and Cs that are solved together are the cold fits, and see nothing of their test rows."""

import numpy as np
import pytest

import svmbench
from svmbench import Gaussian, Limits, Linear, Status, make_gram, train
from svmbench.kernels.together import products
from svmbench.learning.formulations import CSVC
from svmbench.learning.grid import Fold, Grid
from tests.core.plain import kernel_matrix, noisy_data
from tests.learning.family import FAMILY, data_for, primal

TIGHT, CS = Limits(1e-10), [0.1, 1.0, 10.0]


def folds_of(y, weights, count=3):
    sides = [np.arange(len(y)) % count == fold for fold in range(count)]
    return [Fold(np.flatnonzero(~s), np.flatnonzero(s), y[~s], weights[~s]) for s in sides]


@pytest.mark.parametrize("formulation", FAMILY, ids=str)
@pytest.mark.parametrize("kernel", [Gaussian(0.4), Linear()], ids=lambda kernel: kernel.name)
def test_every_fit_is_the_cold_one(formulation, kernel):
    X, y, weights = data_for(formulation, 450)
    folds = folds_of(y, weights)
    grid = Grid(make_gram(kernel, X), formulation, folds, limits=TIGHT)
    for C in CS:
        (result, held_out), fold = grid.fit(C)[1], folds[1]
        own = X[fold.train]
        cold = train(make_gram(kernel, own), fold.y, formulation, C, fold.weights, limits=TIGHT)
        assert result.status == Status.OPTIMAL
        plain = primal(formulation, result.model, own, fold.y, C, fold.weights)
        assert result.certificate.objective == pytest.approx(plain, rel=1e-9)
        assert plain == pytest.approx(cold.certificate.objective, rel=1e-9)
        assert held_out == pytest.approx(result.model.decision_function(X[fold.test]), abs=1e-8)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_many_classes(multiclass):
    X = noisy_data(600)[0]
    y, options = np.digitize(X.sum(axis=1), [-1, 0, 1]), {"classes": 4, "multiclass": multiclass}
    folds = folds_of(y, np.ones(600))
    grid = Grid(make_gram(Gaussian(0.4), X), CSVC(), folds, limits=TIGHT, **options)
    for C in CS:
        gram, fold = make_gram(Gaussian(0.4), X[folds[0].train]), folds[0]
        cold = train(gram, fold.y, None, C, limits=TIGHT, **options).model
        assert grid.fit(C)[0].held_out == pytest.approx(
            cold.decision_function(X[fold.test]), abs=1e-3
        )


def test_a_folds_test_rows_do_not_change_its_model():
    (X, y), values = noisy_data(600), []
    for spoil in (0, 1):
        test = np.arange(600) % 3 == 0
        X, y = X + spoil * test[:, None] * X[::-1], np.where(spoil & test, -y, y)
        grid = Grid(make_gram(Gaussian(0.4), X), CSVC(), folds_of(y, np.ones(600)), limits=TIGHT)
        values.append([[fit.result.certificate.objective for fit in grid.fit(C)] for C in CS])
    before, after = np.array(values)
    assert after[:, 0] == pytest.approx(before[:, 0], rel=1e-9)
    assert (abs(after[:, 1:] / before[:, 1:] - 1) > 0.01).all()


def test_once_no_bound_is_reached_a_larger_C_costs_no_step():
    X, y = noisy_data(600, 20)
    grid = Grid(make_gram(Gaussian(0.2), X), CSVC(), folds_of(y, np.ones(600)))
    assert [grid.fit(C)[0].result.iterations > 0 for C in (1e3, 1e4)] == [True, False]


def test_products_are_those_of_the_whole_matrix():
    X, random = noisy_data(1001)[0], np.random.default_rng(0)
    coefs = random.normal(size=(3, 1001)) * (random.random((3, 1001)) < 0.3)
    expected = coefs @ kernel_matrix(Gaussian(0.4), X, X)
    assert products(make_gram(Gaussian(0.4), X), coefs) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    "keys",
    [{"data": "breast_cancer"}, {"data": "iris"}, {"data": "progression", "svm": "nu_svr"}],
    ids=str,
)
def test_a_study_with_reuse_has_the_rows_of_one_without(keys, tmp_path):
    keys = keys | {"solver": "auto", "cv": 3, "C": CS, "kernel__gamma": 0.05, "gap_tol": 1e-10}
    cold, warm = (svmbench.run(**keys, reuse=on, output=tmp_path / str(on)) for on in (False, True))
    assert warm.reused.all() and (warm.status == "optimal").all()
    score = "test_rmse" if "svm" in keys else "test_accuracy"
    for column in ("objective", score):
        assert list(warm[column]) == pytest.approx(list(cold[column]), rel=1e-5)
