import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import psutil
import pytest
import yaml

import svmbench
from svmbench import InputError

pytestmark = pytest.mark.usefixtures("here")


def steady(table):
    return table.drop(columns=["seconds", "peak_mb", "jobs", "threads"])


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_wider_sweep_adds_only_its_new_runs(counting):
    keys = {"data": "moons", "solver": counting.name, "output": "study"}
    first = svmbench.run(C=[1, 2], **keys)
    pd.testing.assert_frame_equal(svmbench.run(C=[1.0, 2.0], **keys), first)
    assert svmbench.run(C=3, **keys)["C"].tolist() == [3]
    wider = svmbench.run(C=[1, 2, 3], time_limit=[300, 50], **keys)
    assert counting.values_of_C() == [1, 2, 3, 1, 2, 3]
    assert wider["time_limit"].tolist() == [300, 50] * 3
    assert wider["seconds"][[0, 2]].tolist() == first["seconds"].tolist()
    assert pd.read_csv("study/results.csv")["run"].tolist() == wider["run"].tolist()


def test_another_solver_joins_the_table_and_the_config(counting):
    keys = {"data": "moons", "C": [1, 2], "cv": 2, "output": "study"}
    first = svmbench.run(solver=counting.name, **keys)
    grown = svmbench.run(solver="smo", **keys)
    assert grown["solver"].tolist() == 4 * ["Counting"] + 4 * ["smo"]
    pd.testing.assert_frame_equal(grown[first.columns][:4], first, check_dtype=False)
    assert svmbench.Study("study").best_run()["fold"] is None
    calls = len(counting.calls())
    again = svmbench.run(experiment="study", output="study")
    assert set(again["run"]) == set(grown["run"]) and len(counting.calls()) == calls

    replaced = svmbench.run(solver="smo", solver__selection="second_order", **keys)
    assert replaced["selection"].tolist()[4:] == 4 * ["second_order"]
    assert svmbench.run(solver="osqp", **keys | {"C": 3})["solver"].tolist() == 2 * ["osqp"]


def test_runs_on_other_data_of_the_same_name_are_not_kept():
    for solver, far in [("smo", 3), ("osqp", 4)]:
        Path("pair.txt").write_text(f"-1 1:1\n+1 1:{far}\n")
        table = svmbench.run(data="pair.txt", solver=solver, output="study")
    assert table["solver"].tolist() == ["osqp"]
    assert "smo" not in Path("study/config.yaml").read_text()


RANDOM = """
import numpy as np
import yaml
from parts import SHARE
from svmbench import Solution
class Random:
    def solve(self, problem, control):
        return Solution(SHARE * np.random.default_rng(control.seed).random(problem.n))
"""


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_folder_runs_again_without_the_users_files(tmp_path_factory, monkeypatch):
    Path("mine.py").write_text(RANDOM)
    Path("parts.py").write_text("SHARE = 0.5")
    git = "git -c user.name=a -c user.email=a@example.org -c commit.gpgsign=false"
    steps = f"git init -q && git add . && {git} commit -qm a && git rev-parse HEAD"
    commit = subprocess.check_output(steps, shell=True, text=True).strip()
    table = svmbench.run(data="moons", solver="mine.py:Random", solver_seed=[0, 1], output="study")
    provenance = svmbench.Study("study").provenance
    assert (provenance["git"], provenance["versions"]["PyYAML"]) == (commit, yaml.__version__)

    shutil.copytree("study", (elsewhere := tmp_path_factory.mktemp("elsewhere")) / "copy")
    Path("mine.py").unlink()
    Path("parts.py").unlink()
    monkeypatch.chdir(elsewhere)
    again = svmbench.run(experiment="copy", output="again")
    assert again["objective"].tolist() == table["objective"].tolist()
    assert table["objective"].nunique() == 2


def test_changed_data_settings_and_source_are_run_again():
    def run(**keys):
        (row,) = svmbench.run(
            data="pair.txt", kernel="linear", solver="mine.py:Mine", output="study", **keys
        ).itertuples()
        return row.dual_objective, row.status

    source = (
        "from svmbench import Solution\n"
        "class Mine:\n"
        "    def solve(self, problem, control):\n"
        "        from parts.share import SHARE\n"
        "        return Solution(problem.C * SHARE * 1)\n"
    )
    Path("parts").mkdir()
    Path("parts/share.py").write_text("SHARE = 0.5")
    Path("mine.py").write_text(source)
    Path("pair.txt").write_text("-1 1:1\n+1 1:3\n")
    # With both multipliers at a and the points r apart, D = 2a - (a r)^2 / 2.
    assert run() == (0.5, "optimal")
    Path("pair.txt").write_text("-1 1:1\n+1 1:2\n")
    assert run() == (0.875, "inaccurate")
    assert run(gap_tol=0.9) == (0.875, "optimal")
    Path("mine.py").write_text(source.replace("* 1", "* 2"))
    assert run() == (1.5, "optimal")
    Path("parts/share.py").write_text("SHARE = 0.0")
    assert run() == (0, "inaccurate")


def test_a_failed_run_is_tried_again():
    class NeedsFile:
        def solve(self, problem, control):
            Path("licence").read_text()
            return svmbench.make_solver("smo").solve(problem, control)

    keys = {"data": "xor", "solver": NeedsFile(), "output": "study"}
    assert svmbench.run(**keys)["status"].tolist() == ["failed"]
    Path("licence").touch()
    assert svmbench.run(**keys)["status"].tolist() == ["optimal"]
    assert not list(Path("study/logs").iterdir())


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_a_stopped_command_resumes(counting, stop, status):
    counting.hold.touch()
    words = ["data=moons", f"solver={counting.name}", "solver.stall=3", "C=1,2,3,4", "output=study"]
    command = subprocess.Popen(
        [sys.executable, "-m", "svmbench", *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    keys = {"data": "moons", "solver": counting.name, "solver__stall": 3, "C": [1, 2, 3, 4]}
    try:
        wait_for(lambda: len(counting.calls()) == 3 and Path("study/runs.jsonl").exists())
        wait_for(lambda: len(svmbench.load("study")) == 2)
        with pytest.raises(InputError, match="another command"):
            svmbench.run(**keys, output="study")
        family = psutil.Process(command.pid).children(recursive=True)
        command.send_signal(stop)
        errors = command.communicate(timeout=30)[1].decode()
    finally:
        command.kill()
    assert command.returncode == status
    assert "Traceback" not in errors
    assert ("output=study resumes" in errors) == (stop == signal.SIGINT)
    wait_for(lambda: not any(map(is_alive, family)), seconds=10)

    counting.hold.unlink()
    resumed = svmbench.run(**keys, output="study")
    assert counting.values_of_C() == [1, 2, 3, 3, 4]
    pd.testing.assert_frame_equal(steady(resumed), steady(svmbench.run(**keys)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_line_cut_short_costs_one_run(counting):
    keys = {"data": "moons", "solver": counting.name, "C": [1, 2], "output": "study"}
    svmbench.run(**keys)
    journal = Path("study/runs.jsonl")
    journal.write_bytes(journal.read_bytes()[:-100])
    assert svmbench.load("study")["C"].tolist() == [1]
    assert svmbench.run(**keys)["C"].tolist() == [1, 2]
    assert counting.values_of_C() == [1, 2, 2]


@pytest.mark.parametrize("lose", [Path.unlink, lambda path: path.write_bytes(b"")])
def test_a_run_whose_model_is_gone_is_done_again(counting, lose):
    keys = {"data": "moons", "solver": counting.name, "C": [1, 2], "output": "study"}
    lose(model := Path("study/models", svmbench.run(**keys)["run"][0] + ".npz"))
    svmbench.run(**keys)
    assert counting.values_of_C() == [1, 2, 1]
    assert svmbench.predict(model, "moons").accuracy > 0.9


@pytest.mark.parametrize("field", ["row", "split", "run", "status", "setting"])
def test_a_line_that_lacks_a_field_is_named(field):
    keys = {"data": "xor", "solver": "smo", "C": [1, 2], "output": "study"}
    svmbench.run(**keys)
    first, second = Path("study/runs.jsonl").read_text().splitlines()
    Path("study/runs.jsonl").write_text(f"{first}\n" + second.replace(f'"{field}":', '"other":'))
    for use in (lambda: svmbench.load("study"), lambda: svmbench.run(**keys)):
        with pytest.raises(InputError, match=rf"line 2 of study.runs.jsonl .* no '{field}'"):
            use()


KILLED_WHILE_WRITING = """
import os, pathlib
from svmbench.study.paths import write_output
pathlib.Path.replace = lambda *_: os._exit(9)
write_output("labels.csv", b"half")
"""


def test_the_next_command_removes_what_a_killed_one_was_writing():
    keys = {"data": "xor", "solver": "smo", "output": "study"}
    svmbench.run(**keys)
    subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING])
    for name in ("study/.0123456789abcdef.part", "study/models/.0123456789abcdef.part", ".my.part"):
        Path(name).touch()
    assert len(list(Path().rglob("*.part"))) == 4
    svmbench.run(**keys)
    svmbench.predict("study", "xor").write("labels.csv")
    assert list(Path().rglob("*.part")) == [Path(".my.part")]


def test_a_full_disk_leaves_earlier_runs_readable():
    keys = {"data": "textbook", "solver": "smo", "trace": False, "output": "study"}
    svmbench.run(C=range(1, 11), **keys)
    journal = Path("study/runs.jsonl")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(journal.stat().st_size * 1.25), before[1]))
    try:
        with pytest.raises(InputError, match=r"cannot write to study: .*finished runs are kept"):
            svmbench.run(C=range(1, 21), **keys)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert svmbench.load("study")["C"].tolist() == list(range(1, 13))
    assert journal.read_bytes().endswith(b"}\n")
    assert len(pd.read_csv("study/results.csv")) == 12
    assert len(svmbench.run(C=range(1, 21), **keys)) == 20


@pytest.mark.parametrize("name", ["results.csv", "study.json", "config.yaml"])
def test_a_folder_that_is_not_a_study_is_left_alone(name):
    Path("thesis").mkdir()
    Path("thesis", name).write_text("{}")
    for output in ("thesis", f"thesis/{name}", f"thesis/{name}/inside"):
        with pytest.raises(InputError, match=r"not a study|is a file|cannot write"):
            svmbench.run(data="xor", solver="smo", output=output)
    assert [(path.name, path.read_text()) for path in Path("thesis").iterdir()] == [(name, "{}")]


SCRIPT = """
import svmbench
from counting import Counting

class Mine:
    def solve(self, problem, control):
        return Counting().solve(problem, control)

print(*svmbench.run(data="xor", solver=Mine(), output="study")["status"])
"""


def test_a_script_needs_no_main_guard_and_resumes(counting):
    Path("script.py").write_text(SCRIPT)
    for _ in range(2):
        assert subprocess.check_output([sys.executable, "script.py"], text=True) == "optimal\n"
    assert len(counting.calls()) == 1
    assert [path.read_text() for path in Path("study/plugins").rglob("script.py")] == [SCRIPT]
