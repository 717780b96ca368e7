"""The keys that choose a formulation, and the identifiers that tie runs together."""

from pathlib import Path

import pytest

from svmbench import InputError
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.overrides import from_arguments, from_values
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.request import resolve


def plan(line):
    return Plan(resolve(from_arguments(f"solver=smo data=xor {line}".split()), Configs()), print)


def planned(line, *columns):
    whole = plan(line)
    return [tuple(whole.describe(run).get(column) for column in columns) for run in whole.runs]


def distinct(line, column):
    return len(set(planned(line, column)))


def test_a_key_multiplies_only_the_formulations_that_have_it():
    line = "svm=c_svc,nu_svc C=1,10 svm.nu=0.2,0.4 svm.bias=none multiclass=ovo,ovr"
    assert planned(line, "svm", "C", "nu", "loss", "bias", "classes", "multiclass") == [
        ("c_svc", 1, None, "hinge", "none", 2, None),
        ("c_svc", 10, None, "hinge", "none", 2, None),
        ("nu_svc", None, 0.2, None, None, 2, None),
        ("nu_svc", None, 0.4, None, None, 2, None),
    ]


def test_many_classes_sweep_their_strategy():
    line = "data=iris multiclass=ovo,ovr"
    assert planned(line, "classes", "multiclass") == [(3, "ovo"), (3, "ovr")]
    assert distinct(line, "problem") == 2


def test_one_file_is_read_for_each_task(here):
    Path("a.csv").write_text("x,z\n1,0\n2,1\n3,0\n4,1\n")
    line = "data=a.csv svm=c_svc,epsilon_svr,one_class"
    assert planned(line, "data", "d", "classes") == [
        ("a.csv", 1, 2),
        ("a.csv", 1, None),
        ("a.csv", 2, None),
    ]


def test_lambda_stands_for_c():
    assert planned("lambda=0.25,5", "C", "lambda") == [(2, 0.25), (0.1, 5)]
    assert planned("lambda=0.25", "problem") == planned("C=2", "problem")
    assert resolve(from_values({"lambda_": 2}), Configs()).cases[0]["lambda"] == [2]


def test_either_of_c_and_lambda_replaces_an_experiments(here):
    Path("e.yaml").write_text("{C: 7, cases: [{seed: 1}, {lambda: 5}]}")
    assert planned("experiment=e.yaml", "C") == [(7,), (0.1,)]
    assert planned("experiment=e.yaml lambda=1", "C") == [(0.5,), (0.5,)]
    assert planned("experiment=e.yaml C=3", "C", "lambda") == [(3, None), (3, None)]


def test_c_over_n_follows_each_runs_training_rows():
    assert planned("C=100/n,2", "C", "C_times_n") == [(0.5, 100), (2, None)]
    folds = plan("C=100/n cv=3")
    assert sorted(folds.job(run).C for run in folds.runs) == [100 / 134, 100 / 133, 100 / 133]


def test_a_solver_seed_repeats_one_setting_of_one_problem():
    line = "solver_seed=range(3) test=0.25"
    assert [distinct(line, column) for column in ("problem", "setting", "run")] == [1, 1, 3]
    assert planned("seed=4,5", "solver_seed") == [(4,), (5,)]


def test_a_problem_is_its_contents_and_not_its_names_or_tolerance(here):
    Path("a.csv").write_text("x,label\n1,0\n2,1\n")
    Path("b.csv").write_text("width,class\n1,0\n2,1\n")
    Path("c.csv").write_text("x,label\n1,0\n3,1\n")
    assert distinct("data=a.csv,b.csv gap_tol=1e-2,1e-3 solver=smo,osqp", "problem") == 1
    assert distinct("data=a.csv,c.csv svm.loss=hinge,squared_hinge C=1,2", "problem") == 8


@pytest.mark.parametrize(
    ("keys", "shares"),
    [
        *[("kernel=linear", True), ("kernel.sigma=1", True), ("kernel=rbf", False)],
        *[("kernel=sigmoid", False), ("kernel=linear missing=impute", False)],
    ],
)
def test_folds_share_a_gram_matrix_only_where_nothing_is_fitted_to_them(keys, shares):
    folds = plan(f"cv=2 reuse=true {keys}")
    assert folds.job(folds.runs[0]).shares_folds == shares


def test_metrics_add_columns(here):
    Path("mine.py").write_text("def cost(y, predicted): ...")
    scored = plan("metrics=f1,accuracy,mine.py:cost")
    assert len(scored.runs) == 1
    assert {"train_f1", "test_f1", "train_cost", "test_cost"} <= set(scored.columns.all)
    assert scored.columns.all.count("test_accuracy") == 1
    assert scored.runs[0].id != plan("").runs[0].id


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("C=1 lambda=1", "not both"),
        ("lambda=0", "lambda must be"),
        ("C=-1/n", "C must be"),
        ("svm=svr", "did you mean epsilon_svr"),
        ("svm=nu_svc nu=0.1", r"did you mean svm\.nu"),
        ("svm.nu=0.1", "no chosen svm has 'nu'"),
        ("svm=nu_svc svm.nu=2", "at most 1"),
        ("svm=epsilon_svr C=inf", "finite C"),
        ("multiclass=all", "ovo or ovr"),
        ("metrics=f1,f1", "each once"),
    ],
)
def test_refusals(line, message):
    with pytest.raises(InputError, match=message):
        plan(line)
