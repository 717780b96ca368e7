"""Solvers that misbehave."""

from pathlib import Path

import psutil
import pytest

import svmbench
from svmbench.study.workers import child, resources
from svmbench.study.workers.process import Worker

PLUGINS = """
import ctypes, os, subprocess, sys
import numpy as np
from svmbench import Solution, make_solver

def start(problem):
    return Solution(np.zeros(problem.n), iterations=1)

class Loops:
    def solve(self, problem, control):
        control.report(start(problem))
        while True:
            pass

class HoldsTheGil:
    def solve(self, problem, control):
        sum(range(10**15))

class HangsNatively:
    def solve(self, problem, control):
        control.report(start(problem))
        mutex = ctypes.create_string_buffer(128)
        for _ in range(2):
            ctypes.CDLL(None).pthread_mutex_lock(mutex)

class Segfaults:
    def solve(self, problem, control):
        ctypes.string_at(0)

class ForksAndDies:
    def solve(self, problem, control):
        if os.fork() == 0:
            os.read(os.pipe()[0], 1)
        os._exit(5)

class Asks:
    def solve(self, problem, control):
        input()

class Raises:
    def solve(self, problem, control):
        print("about to fail")
        raise KeyError("step")

class Exits:
    def solve(self, problem, control):
        sys.exit(3)

class Lies:
    def solve(self, problem, control):
        return Solution(np.zeros(problem.n), stopped="optimal")

class Writes:
    def solve(self, problem, control):
        ctypes.memset(problem.gram.X.ctypes.data, 0, 800)
        return make_solver("smo").solve(problem, control)

class Prints:
    def solve(self, problem, control):
        os.write(1, b"chatter " * 100_000)
        return make_solver("smo").solve(problem, control)

class Pauses:
    def solve(self, problem, control):
        import time
        from numba.core.compiler_lock import global_compiler_lock
        with global_compiler_lock:
            time.sleep(2.1)
        return start(problem)

class Large:
    def solve(self, problem, control):
        np.ones(10**7)
        return start(problem)

class Small:
    def solve(self, problem, control):
        return start(problem)
"""


@pytest.fixture
def run(here):
    Path("plugins.py").write_text(PLUGINS)

    def run(*names, **keys):
        solvers = [name if name.islower() else f"plugins.py:{name}" for name in names]
        table = svmbench.run(data="moons", solver=solvers, output="study", **keys)
        return table.set_index("solver")

    return run


def test_hangs_are_stopped_but_compiling_is_not(run):
    table = run("Loops", "HoldsTheGil", "HangsNatively", "Pauses", "smo", time_limit=0.2, jobs=2)
    assert table["status"].tolist() == [*["time_limit"] * 3, "inaccurate", "optimal"]
    # At alpha = 0 each of the 200 points has a hinge loss of 1.
    assert table.loc[["Loops", "HangsNatively"], "objective"].tolist() == [200, 200]
    assert "killed" in table.loc["HoldsTheGil", "message"]


def test_faults_spoil_no_other_run(run, capfd):
    table = run("smo", "Raises", "Exits", "Lies", "Writes", "Prints", "Segfaults", "osqp")
    assert table["status"].to_dict() == {
        **dict.fromkeys(["smo", "Prints", "osqp"], "optimal"),
        **dict.fromkeys(["Raises", "Exits", "Writes", "Segfaults"], "failed"),
        "Lies": "inaccurate",
    }
    assert table.loc["Prints", "objective"] == table.loc["smo", "objective"]
    assert table["gamma"].nunique(dropna=False) == 1
    assert table.loc["Raises", "message"] == "KeyError: 'step'"
    assert "Segmentation fault" in table.loc["Segfaults", "message"]
    assert "wrote to its inputs" in table.loc["Writes", "message"]
    logs = {name: Path("study/logs", f"{run}.txt") for name, run in table["run"].items()}
    assert "about to fail" in logs["Raises"].read_text()
    assert "plugins.py" in logs["Segfaults"].read_text()
    assert logs["Prints"].stat().st_size < 100_000
    assert capfd.readouterr() == ("", "")


def test_a_solver_cannot_hold_up_the_workers_pipes(run):
    table = run("ForksAndDies", "Asks", "smo")
    assert table["status"].tolist() == ["failed", "failed", "optimal"]
    assert "status 5" in table["message"].iloc[0] and "EOFError" in table["message"].iloc[1]


def test_python_may_print_as_it_starts(here, monkeypatch):
    Path("sitecustomize.py").write_text("print('welcome', end='', flush=True)")
    monkeypatch.setenv("PYTHONPATH", str(here))
    worker = Worker()
    try:
        assert worker.call("math:hypot", 3, 4) == 5
    finally:
        worker.stop()


def test_a_worker_exits_when_idle_but_not_while_it_works():
    worker = Worker()
    try:
        process = psutil.Process(worker.call("os:getpid"))
        source = f"import time, {child.__name__} as c; c.IDLE_SECONDS = 0.1; time.sleep(0.4)"
        worker.call("builtins:exec", source, {})
        process.wait(30)
        assert not process.is_running()
    finally:
        worker.stop()


def test_peak_memory_is_each_runs_own(run):
    peaks = run("Small", "Large", repeats=2)["peak_mb"]
    assert peaks["Large"].between(75, 110).all()
    assert peaks["Small"].iloc[1] < 5


def test_peak_memory_without_proc(monkeypatch, tmp_path):
    monkeypatch.setattr(resources, "_RESET", tmp_path / "absent" / "clear_refs")
    peak = resources.Peak()
    with peak.measuring():
        block = b"x" * 80_000_000
    assert peak.megabytes == pytest.approx(len(block) / 1e6, abs=15)
