"""report, predict and export."""

import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import svmbench

rng = np.random.default_rng(1)
PEOPLE = pd.DataFrame({"age": rng.normal(40, 10, 60), "pay": rng.normal(3000, 900, 60)})
BUYS = np.where(PEOPLE["age"] * 90 + rng.normal(0, 300, 60) > PEOPLE["pay"], "yes", "no")


@pytest.fixture(autouse=True)
def people(command):
    PEOPLE.assign(id=range(60), buys=BUYS).to_csv("people.csv", index=False)
    PEOPLE[["pay", "age"]].to_csv("new.csv", index=False)


def test_predict_uses_the_best_setting_refitted(command):
    command("data=people.csv drop=id scale=standard solver=smo cv=3 C=0.001,10 output=study")
    status, out, err = command("predict model=study data=new.csv")
    assert status == 0 and "C=10" in err and "refitted" in err and "standard deviation" in err
    peer = make_pipeline(StandardScaler(), SVC(C=10, tol=1e-8)).fit(PEOPLE, BUYS)
    table = pd.read_csv(io.StringIO(out))
    assert table["label"].tolist() == peer.predict(PEOPLE).tolist()
    assert table["decision_value"].to_numpy() == pytest.approx(
        peer.decision_function(PEOPLE), abs=1e-2
    )

    out = command("predict model=study data=people.csv output=labels.csv").out
    assert f"Accuracy: {peer.score(PEOPLE, BUYS):.3%}" in out
    assert pd.read_csv("labels.csv").equals(table)


def test_a_sweep_without_held_out_rows_has_no_best_model(command):
    command("data=people.csv drop=id scale=standard solver=smo C=1,2 output=study")
    status, _, err = command("predict model=study data=new.csv")
    assert status == 2 and "cv= or test=" in err
    run = svmbench.load("study")["run"][1]
    assert command(f"predict model=study/models/{run}.npz data=new.csv").status == 0


def test_positive_and_weights_reach_the_reader(command):
    Path("pair.csv").write_text("x;w;class\n0;2;7\n1,0;2;9\n")
    line = "data=pair.csv solver=smo kernel=linear C=0.05 weight=w output=study"
    assert command(f"{line} positive=7").status == 0
    (row,) = svmbench.load("study").itertuples()
    assert (row.objective, row.b) == pytest.approx((0.195, 0.05))


def test_predicting_with_a_users_kernel(command):
    Path("mine.py").write_text("def dot(A, B, shift=0):\n return A @ B.T + shift")
    command("data=textbook solver=smo kernel=mine.py:dot kernel.shift=1 C=inf output=study")
    assert "custom kernel" in command("predict model=study data=textbook").err
    out = command("predict model=study data=textbook kernel=mine.py:dot kernel.shift=1").out
    assert pd.read_csv(io.StringIO(out))["decision_value"].tolist() == pytest.approx([1, 1.5, -1])
    Path("mine.py").write_text("def dot(A, B, shift=0):\n return 2 * A @ B.T + shift")
    status, _, err = command("predict model=study data=textbook kernel=mine.py:dot kernel.shift=1")
    assert status == 2 and "not the kernel" in err


@pytest.mark.parametrize(
    ("keys", "heading", "summary"),
    [
        ("data=iris", "row,label,score_setosa,score_versicolor,score_virginica", "Accuracy: 9"),
        ("data=sinc svm=epsilon_svr", "row,value", "RMSE: 0."),
        ("data=moons svm=one_class", "row,label,decision_value", "Outliers: "),
    ],
)
def test_predict_for_each_task_from_a_model_that_stands_alone(command, keys, heading, summary):
    command(f"{keys} solver=auto output=study")
    assert command("export model=study output=alone.npz").status == 0
    shutil.rmtree("study")
    status, out, err = command(f"predict model=alone.npz {keys.split()[0]}")
    assert (status, out.splitlines()[0]) == (0, heading) and summary in err


@pytest.mark.parametrize("word", ["kernel=linear", "kernel.gamma=2", "label.x=1"])
def test_predict_ignores_no_key(command, word):
    command("data=textbook solver=smo output=study")
    assert command(f"predict model=study data=textbook {word}").status == 2


def test_no_input_is_overwritten(command):
    command("data=people.csv drop=id scale=standard solver=smo output=study")
    (model,) = Path("study/models").iterdir()
    files = [model, *map(Path, ("new.csv", "people.csv", "study/results.csv", "study/runs.jsonl"))]
    before = [file.read_bytes() for file in files]
    for line in (
        "predict model=study data=new.csv output=./new.csv",
        "predict model=study data=new.csv output=study/runs.jsonl",
        "predict model=study data=new.csv output=people.csv",
        f"predict model=study data=new.csv output={model}",
        f"export model=study output=svm.txt ranges={model}",
    ):
        assert command(line).status == 2
    assert [file.read_bytes() for file in files] == before


def test_export(command):
    command("data=textbook solver=smo kernel.gamma=0.5 output=study")
    assert command("export model=study output=svm.txt").status == 0
    assert {"kernel_type rbf", "gamma 0.5"} <= set(Path("svm.txt").read_text().splitlines())
    svmbench.export_libsvm("study", "same.txt")
    assert Path("same.txt").read_text() == Path("svm.txt").read_text()


def test_a_report_implies_traces_and_repeats_no_run(command, monkeypatch):
    asked = []
    monkeypatch.setattr(
        "svmbench.results.report.write_report", lambda *given: asked.append(given) or "page.html"
    )
    line = "data=moons solver=osqp output=study"
    assert command(f"{line} report=true").out.endswith("Report: page.html\n")
    assert len(svmbench.Study("study").traces()) > 1
    assert "1 of 1 runs are finished" in command(line).out
    command("report study other output=both.html")
    assert asked == [(["study"], None), (["study", "other"], Path("both.html"))]
    command("data=moons solver=osqp trace=false report=true output=plain")
    assert svmbench.Study("plain").traces().empty
