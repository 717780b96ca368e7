"""Folds and Cs that are solved together are the cold fits, and see nothing of their test rows."""

import sys

import numpy as np
import pytest

import svmbench
from svmbench import Gaussian, Limits, Linear, Sigmoid, Solution, Status, make_gram, train
from svmbench.data import folds as splits
from svmbench.kernels.together import products
from svmbench.learning.formulations import CSVC, NuSVC, NuSVR
from svmbench.learning.grid import Fold, Grid
from svmbench.solvers import block_smo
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


@pytest.mark.parametrize("n", [300, 900])
@pytest.mark.parametrize("formulation", [CSVC(), CSVC(bias="penalised"), NuSVC(0.2)], ids=str)
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_many_classes(multiclass, formulation, n):
    X = noisy_data(n)[0]
    y, options = np.digitize(X.sum(axis=1), [-1, 0, 1]), {"classes": 4, "multiclass": multiclass}
    folds = folds_of(y, np.where((y == 2) & (np.arange(n) % 3 > 0), 0.0, 1.0))
    grid = Grid(make_gram(Gaussian(0.4), X), formulation, folds, limits=TIGHT, **options)
    for C, number in zip(CS, range(3), strict=True):  # The first fold lacks a class.
        fold, (result, held_out) = folds[number], grid.fit(C)[number]
        gram = make_gram(Gaussian(0.4), X[fold.train])
        cold = train(gram, fold.y, formulation, C, fold.weights, limits=TIGHT, **options)
        assert result.status == Status.OPTIMAL
        assert result.certificate.objective == pytest.approx(cold.certificate.objective, rel=1e-9)
        assert result.fitted == pytest.approx(cold.fitted, abs=1e-3)
        assert held_out == pytest.approx(result.model.decision_function(X[fold.test]), abs=1e-8)


@pytest.mark.parametrize("formulation", [CSVC(), CSVC("squared_hinge"), NuSVR()], ids=str)
@pytest.mark.parametrize("way", ["table", "small blocks", "no table"])
def test_every_way_through_the_memory(formulation, way, monkeypatch):
    X, y, weights = data_for(formulation, 1600)
    limits = Limits(1e-7, memory_limit=1e7 if way == "no table" else None)
    folds = folds_of(y, weights, 2)
    grid = Grid(make_gram(Gaussian(0.4), X), formulation, folds, limits=limits)
    monkeypatch.setattr(block_smo, "draft" if way == "no table" else "Search", None)
    if way == "small blocks":
        monkeypatch.setattr(sys.modules[f"{block_smo.__name__}.draft"], "_WHOLE", 200)
    for C in CS:
        result, fold = grid.fit(C)[0].result, folds[0]
        plain = primal(formulation, result.model, X[fold.train], fold.y, C, fold.weights)
        assert result.status == Status.OPTIMAL
        assert result.certificate.dual_objective == pytest.approx(plain, rel=1e-7)


def test_a_draft_that_falls_short_is_never_the_answer(monkeypatch):
    X, y = noisy_data(600)
    monkeypatch.setattr(block_smo, "draft", lambda problem, *_: Solution(np.zeros(problem.size)))
    grid = Grid(make_gram(Gaussian(0.4), X), CSVC(), folds_of(y, np.ones(600)))
    assert {fit.result.status for C in CS for fit in grid.fit(C)} == {Status.OPTIMAL}


@pytest.mark.parametrize(
    ("limits", "status"),
    [(Limits(max_iter=5), Status.ITERATION_LIMIT), (Limits(time_limit=1e-9), Status.TIME_LIMIT)],
)
def test_limits_hold(limits, status):
    X, y = noisy_data(600)
    grid = Grid(make_gram(Gaussian(0.4), X), CSVC(), folds_of(y, np.ones(600)), limits=limits)
    result = grid.fit(1.0)[0].result
    assert result.status == status and result.iterations <= 5


def test_an_indefinite_kernel_ends_where_a_cold_fit_does():
    (X, y), kernel = noisy_data(600), Sigmoid(0.5, -1.0)
    folds = folds_of(y, np.ones(600))
    grid, gram = Grid(make_gram(kernel, X), CSVC(), folds), make_gram(kernel, X[folds[0].train])
    for C in CS:
        cold = train(gram, folds[0].y, None, C).certificate.objective
        assert grid.fit(C)[0].result.certificate.objective == pytest.approx(cold, rel=1e-5)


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
    found = products(make_gram(Gaussian(0.4), X), coefs, np.arange(1001))
    assert found == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    "keys",
    [
        *({"data": "breast_cancer"}, {"data": "iris"}, {"data": "progression", "svm": "nu_svr"}),
        *({"data": name, "scale": "minmax"} for name in ("breast_cancer", "iris")),
    ],
    ids=str,
)
def test_a_study_with_reuse_has_the_rows_of_one_without(keys, tmp_path):
    keys = keys | {"solver": "auto", "cv": 3, "C": CS, "kernel__gamma": 0.05, "gap_tol": 1e-10}
    cold, warm = (svmbench.run(**keys, reuse=on, output=tmp_path / str(on)) for on in (False, True))
    assert warm.reused.all() and (warm.status == "optimal").all()
    score = "test_rmse" if "svm" in keys else "test_accuracy"
    for column in ("objective", score):
        assert list(warm[column]) == pytest.approx(list(cold[column]), rel=1e-5)


@pytest.mark.parametrize(
    "keys",
    [
        {"kernel__gamma": 0.3, "class_weight": "balanced"},
        {"kernel": "rbf"},
        {"kernel": "sigmoid"},
        {"kernel": "poly"},
        {"kernel__gamma": 0.3, "scale": "standard"},
        {"kernel__gamma": 0.3, "missing": "impute"},
    ],
    ids=str,
)
def test_a_studys_fold_learns_nothing_from_its_test_rows(keys, tmp_path):
    (X, y), objectives = noisy_data(630), []
    X[::7, 0] = np.nan if "missing" in keys else X[::7, 0]
    test = next(iter(splits(y, 3)))[1]
    keys = keys | {"solver": "auto", "cv": 3, "C": [0.1, 1], "reuse": True, "gap_tol": 1e-9}
    for name in ("before", "after"):
        table = svmbench.run(data=(X, y), **keys, debug=True, output=tmp_path / name)
        objectives.append(table.pivot(index="fold", columns="C", values="objective").to_numpy())
        X[test] = 2 * X[test] + 1
    before, after = objectives
    assert after[0] == pytest.approx(before[0], rel=1e-8)
    assert (abs(after[1:] / before[1:] - 1) > 1e-3).all()
