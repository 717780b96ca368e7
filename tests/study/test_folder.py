import csv
import json
import math
import shutil
from pathlib import Path

import pytest

import svmbench
from svmbench import InputError, Study
from svmbench.study.rows import to_frame

STORED = Path(__file__).parent / "stored" / "format-1"


def test_a_study_of_the_first_format_still_opens():
    study = Study(STORED)
    table = study.table()
    assert table["C"].tolist() == [0.1, math.inf]
    assert table["objective"][1] == pytest.approx(0.25)
    run = table["run"][1]
    assert svmbench.load_model(study.model_file(run)).model.w == pytest.approx([0.5, 0.5])
    assert study.training_data(run)[1].tolist() == [1, 1, -1]
    assert set(study.traces()["run"]) == set(table["run"])
    assert study.command.startswith("python -m svmbench")


def test_what_is_not_a_readable_study(tmp_path):
    with pytest.raises(InputError, match="no such folder"):
        svmbench.load(tmp_path / "absent")
    folder = shutil.copytree(STORED, tmp_path / "copy")
    manifest = json.loads((folder / "study.json").read_text())
    for text, cause in [
        (json.dumps(manifest | {"svmbench_study": 99}), "upgrade"),
        (json.dumps({"svmbench_study": 1}), "damaged"),
        ("{", "damaged"),
    ]:
        (folder / "study.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            svmbench.load(folder)


@pytest.mark.parametrize("name", ["=1+1", "@x", "-2+3", "'quoted", "NA", "007", '数据,"a"'])
def test_text_stays_text_in_a_spreadsheet_and_loads_back_whole(here, name):
    Path(name).write_text("-1 1:1\n+1 1:3\n")
    svmbench.run(data=name, solver="smo", kernel="linear", output="study")
    assert svmbench.load("study")["data"].tolist() == [name]
    with Path("study/results.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert row["data"][0] not in "=+-@"
    assert row["data"].removeprefix("'") == name
    assert float(row["b"]) == -2


def test_a_file_name_that_is_not_utf_8(here):
    Path("caf\udce9").write_text("-1 1:1\n+1 1:3\n")
    table = svmbench.run(data="caf\udce9", solver="smo", output="study")
    assert table["data"].tolist() == [r"caf\udce9"]
    assert svmbench.run(experiment="study/config.yaml")["run"].equals(table["run"])


def test_columns_have_their_natural_types():
    rows = [{"n": 3, "degree": 2, "reused": True, "C": 1}, {"n": 4, "reused": False, "C": 0.5}]
    table = to_frame(rows, ["n", "degree", "reused", "C", "gap", "sigma"])
    assert [dtype.kind for dtype in table.dtypes] == ["i", "f", "b", "f", "f", "O"]
