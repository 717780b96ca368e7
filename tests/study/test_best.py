import math

import pytest

import svmbench
from svmbench.cli.summary import summary
from svmbench.study.best import best_settings, scores


def folds(accuracies, **keys):
    common = {"C": 1, "gamma": 1, "status": "optimal", "data": "a", "cv": 2} | keys
    return [common | {"fold": i, "test_accuracy": score} for i, score in enumerate(accuracies)]


def run(accuracy, **keys):
    return {"C": 1, "status": "optimal", "data": "a", "test_accuracy": accuracy} | keys


@pytest.mark.parametrize(
    ("rival", "wins"),
    [
        (folds([0.7, 1.0], gamma=2), True),
        (folds([0.6, 0.9], gamma=2), False),
        (folds([0.7, 0.9], gamma=2, C=0.5), True),
        (folds([0.7, 0.9], gamma=2), False),
        (folds([1.0, 1.0], gamma=2, status="time_limit"), False),
        (folds([1.0, 1.0], gamma=2, status="stationary"), True),
        (folds([1.0, None], gamma=2), False),
        (folds([1.0, math.nan], gamma=2), False),
        (folds([1.0], gamma=2), False),
        (folds([1.0, 1.0], gamma=2, data="b"), False),
        (folds([1.0, 1.0], gamma=2, positive="easy"), False),
    ],
)
def test_the_best_setting(rival, wins):
    assert (best_settings(folds([0.8, 0.8]) + rival)["a"].keys["gamma"] == 2) == wins


@pytest.mark.parametrize("key", ["seed", "solver_seed", "repeat"])
def test_one_lucky_sample_does_not_win(key):
    found = {1: [0.5, 1.0], 2: [0.8, 0.9]}
    rows = [run(score, C=C, **{key: i}) for C in found for i, score in enumerate(found[C])]
    best = best_settings(rows)["a"]
    assert (best.keys["C"], best.mean, best.spread) == pytest.approx((2, 0.85, 0.05))
    assert best.rows[0][key] == 0


@pytest.mark.parametrize(
    ("lucky", "sound"),
    [
        ({"gap_tol": 1e-2}, {"gap_tol": 1e-6}),
        ({"kkt_tol": 1e-1}, {"kkt_tol": 1e-3}),
        ({"solver": "rough", "status": "iteration_limit"}, {"solver": "smo"}),
        ({"status": "time_limit", "gap": 1, "max_iter": 1}, {"status": "time_limit", "gap": 0.1}),
        ({"gap_tol": 1e-2, "seed": 1, "problem": "q"}, {"gap_tol": 1e-6, "seed": 0}),
        ({"subsample": 20, "n": 18, "problem": "q"}, {"subsample": 200, "n": 180}),
        ({"test": 0.5, "n": 100, "problem": "q"}, {"test": 0.1, "n": 180}),
    ],
)
def test_a_rougher_answer_or_a_smaller_sample_is_not_chosen_for_its_score(lucky, sound):
    rows = [run(1.0, **{"problem": "p"} | lucky), run(0.7, **{"problem": "p"} | sound)]
    assert best_settings(rows)["a"].mean == 0.7


def test_a_column_of_the_users_own_does_not_split_a_setting():
    rows = [each | {"mine": i} for i, each in enumerate(folds([0.5, 1.0], setting="a"))]
    assert best_settings(rows)["a"].mean == 0.75


def test_fitted_values_do_not_split_a_setting_and_given_ones_do():
    rows = [
        run(0.5, seed=seed, gamma=gamma, C_times_n=rule, C=rule / n, n=n)
        for seed, n, default in [(0, 80, 0.51), (1, 81, 0.49)]
        for gamma in (default, 2)
        for rule in (10, 100)
    ]
    found = [(s.keys["gamma"], s.keys["C_times_n"], len(s.rows)) for s in scores(rows)]
    assert found == [(0.51, 10, 2), (0.51, 100, 2), (2, 10, 2), (2, 100, 2)]


def test_regression_takes_the_least_error_and_one_class_has_no_best():
    rows = [run(None, svm="nu_svr", C=C, test_rmse=error) for C, error in [(1, 3), (2, 1), (3, 2)]]
    assert best_settings(rows)["a"].keys["C"] == 2
    assert not best_settings([run(0.9, svm="one_class", C=None, nu=nu) for nu in (0.1, 0.2)])
    rows = [run(score, svm="nu_svc", C=None, nu=score) for score in (0.1, 0.2)]
    assert best_settings(rows)["a"].keys["nu"] == 0.2


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_study_of_seeds_gives_their_mean_and_the_first_seeds_model(tmp_path, kernel):
    keys = {"data": "moons", "kernel": kernel, "solver": "smo", "test": 0.1, "trace": False}
    table = svmbench.run(seed=list(range(6)), output=tmp_path, **keys)
    study, accuracies = svmbench.Study(tmp_path), table.test_accuracy
    assert accuracies[0] < accuracies.max()
    assert study.best_run()["seed"] == 0
    assert (
        f"Accuracy: {accuracies.mean():.2%} on the test rows, as the mean of 6 seeds "
        f"(standard deviation {accuracies.std(ddof=0):.2%})."
    ) in summary(study)
