"""Solvers that misbehave."""

from pathlib import Path

import psutil
import pytest
from joblib import cpu_count

import svmbench
from svmbench.cli import main
from svmbench.study.workers import channel, process, resources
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

class Delegates:
    def solve(self, problem, control):
        work = "import time; block = b'x' * 10**8; time.sleep(0.3)"
        subprocess.run([sys.executable, "-S", "-c", work])
        return start(problem)

class Parallel:
    def solve(self, problem, control):
        import numba
        child = subprocess.check_output("echo $NUMBA_NUM_THREADS", shell=True, text=True)
        return Solution(np.zeros(problem.n), message=f"{numba.get_num_threads()} {int(child)}")

class Suspends:
    def solve(self, problem, control):
        import signal
        os.kill(os.getpid(), signal.SIGSTOP)

class Small:
    def solve(self, problem, control):
        return start(problem)
"""
SLOW_TO_CERTIFY = """
import time
from svmbench import Solution

pauses = []

def kernel(A, B):
    time.sleep(pauses.pop() if pauses else 0)
    return A @ B.T

class Quick:
    def solve(self, problem, control):
        pauses.append(0.8)
        return Solution(problem.C / 2)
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
        child = psutil.Process(worker.call("os:getpid"))
        source = f"import time, {channel.__name__} as c; c.IDLE_SECONDS = 0.1; time.sleep(0.4)"
        worker.call("builtins:exec", source, {})
        child.wait(30)
        assert not child.is_running()
    finally:
        worker.stop()


def test_peak_memory_is_each_runs_own(run):
    peaks = run("Small", "Large", repeats=2)["peak_mb"]
    assert peaks["Large"].between(75, 110).all()
    assert peaks["Small"].iloc[1] < 5


def test_child_processes_count_towards_the_peak_and_the_limit(run):
    table = run("Delegates", "Small", memory_limit=["1GB", "50MB"])
    assert table["status"].tolist() == ["inaccurate", "inaccurate", "unsupported", "inaccurate"]
    assert 100 < table["peak_mb"].iloc[0] < 140
    assert "memory_limit of 50 MB" in table["message"].iloc[2]


def test_threads_bind_a_plug_ins_numba_and_its_children(run):
    for threads in (1, min(2, cpu_count())):
        table = run("Parallel", threads=threads)
        assert table["message"].iloc[0].startswith(f"{threads} {threads};")


def test_a_suspended_worker_ends_its_run_alone(run, monkeypatch):
    monkeypatch.setattr(process, "_SUSPENDED_SECONDS", 0.2)
    table = run("Suspends", "smo")
    assert table["status"].tolist() == ["failed", "optimal"]
    assert "suspended" in table["message"].iloc[0]


def test_the_progress_line_says_what_is_running_past_the_limit(here, capsys, monkeypatch):
    Path("slow.py").write_text(SLOW_TO_CERTIFY)
    monkeypatch.setattr("svmbench.cli.progress._LINE_SECONDS", 0.05)
    main(["data=xor", "kernel=slow.py:kernel", "solver=slow.py:Quick", "trace=false"])
    assert "certifying: " in capsys.readouterr().err


@pytest.mark.parametrize("lacking", ["_RESET", "_STATUS"])
def test_peak_memory_without_linuxs_own_figure(monkeypatch, tmp_path, lacking):
    (tmp_path / "status").write_text("Name:\tpython\n")
    path = tmp_path / ("status" if lacking == "_STATUS" else "absent/clear_refs")
    monkeypatch.setattr(resources, lacking, path)
    peak = resources.Peak()
    with peak.measuring():
        block = b"x" * 80_000_000
    assert peak.megabytes == pytest.approx(len(block) / 1e6, abs=15)
