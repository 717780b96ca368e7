"""Files that earlier releases wrote, with the values that those releases gave."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import svmbench as sb
from svmbench.cli import main
from svmbench.study.models import model_bytes

STORED = Path(__file__).parent / "format-1"
X = np.array([[0, 0], [1, 0], [0, 1], [1, 1], [2, 1], [0.5, 2]])
NEW = np.array([[0.2, 0.1], [1.5, 1.0], [3, -1]])
SPARSE = "2 1:1 40:1\n4 7:1 55:1\n"


def laplace(A, B, gamma=1.0):
    return np.exp(-gamma * np.abs(A[:, None] - B).sum(2))


@pytest.mark.parametrize(
    ("name", "rows", "labels", "values"),
    [
        ("sparse", SPARSE, [2, 4], [-0.4004732228801443, 0.5281302356320755]),
        ("linear", NEW, [0, 1, 1], [-2.4, 2, 1]),
        ("poly", NEW, [0, 1, 0], [-1.648571628996947, 2.2142856938480335, -1.2857152122224618]),
        ("strings", ["cast", "dig"], ["a", "b"], [-0.5175315770382622, 0.3209703730564005]),
        ("precomputed", NEW @ X.T, [0, 1, 1], [-1.5000001463717643, 2, 2.9999996747294126]),
        ("custom", NEW, [0, 1, 1], [-0.7476748782748904, 0.8095041564641609, 0.13043485412207256]),
    ],
)
def test_a_model_of_format_1_predicts_as_it_did(tmp_path, name, rows, labels, values):
    if isinstance(rows, str):
        (tmp_path / "rows.txt").write_text(rows)
        rows = tmp_path / "rows.txt"
    path = STORED / f"{name}.npz"
    for source in (path, model_bytes(sb.load_model(path))):
        saved = sb.load_model(source, laplace)
        prediction = sb.predict(saved, rows)
        assert prediction.labels.tolist() == labels
        np.testing.assert_allclose(prediction.decision_values, values, rtol=1e-12)
        np.testing.assert_array_equal(saved.model.alpha, np.load(path)["points"][2])


@pytest.mark.parametrize(("name", "rows"), [("linear", NEW), ("poly", NEW), ("strings", ["cast"])])
def test_a_model_pickled_by_version_0_2_is_that_of_its_file(name, rows):
    pickled = pickle.loads((STORED / "saved.pickle").read_bytes())[name]
    expected = sb.load_model(STORED / f"{name}.npz")
    for saved in (pickled, sb.load_model(model_bytes(pickled))):
        assert saved.decision_function(rows).tolist() == expected.decision_function(rows).tolist()
        assert saved.model.kinds.tolist() == expected.model.kinds.tolist()


def test_the_margins_of_format_1_show_a_changed_kernel():
    with pytest.raises(sb.InputError, match="not the kernel 'laplace'"):
        sb.load_model(STORED / "custom.npz", lambda A, B: laplace(A, B, 1.001))


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_study_opens_whole(version):
    study = sb.Study(Path(__file__).parents[1] / "stored" / f"format-{version}-folds")
    table = study.table()
    optima = [0.3820143681634421, 0.3727829773743218, 2.235087731242755, 1.4735468418844349]
    assert table["objective"].tolist() == pytest.approx(optima, rel=2e-6)
    kind = table[["svm", "loss", "bias", "classes", "solver_seed"]].drop_duplicates()
    assert kind.values.tolist() == [["c_svc", "hinge", "free", 2, 0]]
    assert set(study.traces()["run"]) == set(table["run"])
    assert study.schema(table["run"][0]).labels == ("no", "yes")
    new = pd.DataFrame({"age": [30, 68, 48], "town": ["a", "c", "b"]})
    prediction = sb.predict(study.folder, new)
    assert prediction.labels.tolist() == ["no", "yes", "yes"]
    values = [-0.1376077297957998, 0.14490345486609157, 0.025391585720881512]
    np.testing.assert_allclose(prediction.decision_values, values, rtol=1e-9)


def test_a_first_format_study_keeps_its_refit_and_says_if_another_setting_is_better(
    tmp_path, capsys
):
    folder = shutil.copytree(Path(__file__).parents[1] / "stored/format-1-folds", tmp_path / "s")
    refit = sb.Study(folder).best_run()["run"]
    export = ["export", f"model={folder}", f"output={tmp_path / 'alone.npz'}"]
    assert main(export) == 0 and "Chosen for its accuracy" in capsys.readouterr().err
    records = [json.loads(line) for line in (folder / "runs.jsonl").read_text().splitlines()]
    for row in (record["row"] for record in records):
        row["test_accuracy"] = float(row["C"] == 10)
    (folder / "runs.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in records))
    assert sb.Study(folder).best_run()["run"] == refit
    assert main(export) == 0 and "another is better in the mean" in capsys.readouterr().err
