"""`metrics=`, `solver_seed`, traces and `debug`."""

import os
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics
from sklearn.svm import SVC

import svmbench
from svmbench import InputError, Study

pytestmark = pytest.mark.usefixtures("here")

rng = np.random.default_rng(0)
X, Z = rng.normal(size=(2, 60, 3))
y, labels = (np.where(rows[:, 0] + rng.normal(size=60) > 0.3, 1, -1) for rows in (X, Z))
KEYS = {"data": (X, y), "test": (Z, labels), "solver": "smo", "gap_tol": 1e-9, "output": "study"}
OWN = """
def errors(y, predicted): return (y != predicted).sum()
def top(model, X, y): return model.decision_function(X[:5]).max()
def broken(y, predicted): return 1 // 0
def odd(y): return 0
"""


def test_scorers_and_functions_of_ones_own():
    Path("own.py").write_text(OWN)
    asked = ["f1", "roc_auc", "own.py:errors", "own.py:top", "own.py:broken"]
    row = svmbench.run(metrics=asked, **KEYS).iloc[0]
    peer = SVC(tol=1e-9).fit(X, y)
    for side, rows, truth in [("train", X, y), ("test", Z, labels)]:
        predicted, values = peer.predict(rows), peer.decision_function(rows)
        assert row[f"{side}_f1"] == pytest.approx(metrics.f1_score(truth, predicted))
        assert row[f"{side}_roc_auc"] == pytest.approx(metrics.roc_auc_score(truth, values))
        assert row[f"{side}_errors"] == (truth != predicted).sum()
        assert row[f"{side}_top"] == pytest.approx(values[:5].max(), abs=1e-3)
    assert row["status"] == "optimal" and np.isnan(row["test_broken"])
    assert "the metric broken failed (ZeroDivisionError" in row["message"]
    expected = metrics.confusion_matrix(labels, peer.predict(Z)).tolist()
    assert Study("study").confusion(row["run"]) == expected
    assert Study("study").schema(row["run"]).labels == (-1, 1)


def test_a_trace_holds_each_measure_and_none_is_on_the_clock():
    def slow(y, predicted):
        time.sleep(0.05)
        return np.sum(predicted > 0)

    class TwoSteps:
        def solve(self, problem, control):
            start = svmbench.Solution(np.zeros(problem.n), b=1.0, iterations=1)
            control.report(start, step=0.5)
            problem.gram.rows(np.arange(2))
            return svmbench.Solution(np.zeros(problem.n), b=-1.0, iterations=2)

    row = svmbench.run(**KEYS | {"solver": TwoSteps}, metrics=slow, trace=True).iloc[0]
    trace = Study("study").traces()
    assert trace["test_accuracy"].tolist() == [np.mean(labels > 0), np.mean(labels < 0)]
    assert trace["train_slow"].tolist() == trace["test_slow"].tolist() == [60, 0]
    assert (trace["own_step"][0], trace["kernel_evals"].tolist()) == (0.5, [0, 120])
    assert row["seconds"] < 0.1


@pytest.mark.parametrize(("metric", "cause"), [("rocauc", "roc_auc"), ("own.py:odd", "predicted")])
def test_what_is_no_metric_is_refused(metric, cause):
    Path("own.py").write_text(OWN)
    with pytest.raises(InputError, match=cause):
        svmbench.run(metrics=metric, **KEYS)


def test_solver_seed_seeds_the_solver_alone():
    class Draws:
        def solve(self, problem, control):
            told = f"{control.seed} {np.random.randint(10**6)}"  # noqa: NPY002
            raise svmbench.Unsupported(told)

    table = svmbench.run(data="moons", test=0.2, solver=Draws, solver_seed=[3, 4])
    expected = [f"{seed} {np.random.RandomState(seed).randint(10**6)}" for seed in (3, 4)]
    assert table["message"].tolist() == expected
    assert table["problem"].nunique() == 1


def test_debug_solves_here_every_time_and_lets_errors_through():
    calls = []

    class Watched:
        def solve(self, problem, control):
            calls.append((os.getpid(), threading.get_ident()))
            if len(calls) == 3:
                raise KeyError("step")
            return svmbench.make_solver("smo").solve(problem, control)

    keys = KEYS | {"solver": Watched()}
    apart = svmbench.run(**keys)["objective"][0]
    environment, state = dict(os.environ), np.random.get_state()[1].copy()  # noqa: NPY002
    for _ in range(2):
        assert svmbench.run(debug=True, **keys)["objective"][0] == pytest.approx(apart)
    with pytest.raises(KeyError, match="step"):
        svmbench.run(debug=True, **keys)
    assert calls == 3 * [(os.getpid(), threading.get_ident())]
    assert dict(os.environ) == environment and (np.random.get_state()[1] == state).all()  # noqa: NPY002


def test_an_undefined_metric_is_explained_only_if_the_answer_has_it():
    def never(y, predicted):
        return np.nan

    def late(model, X, y):
        return 1.0 if np.ptp(model.decision_function(X)) > 2 else np.nan

    row = svmbench.run(**KEYS, metrics=[never, late], trace=True).iloc[0]
    assert Study("study").traces()["test_late"].isna().iloc[0] and row["test_late"] == 1
    assert "never is not defined on the test rows" in row["message"]
    assert "late" not in row["message"]
