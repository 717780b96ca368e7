"""The command as a whole: start-up, and overhead a run.

Give the parts to run as arguments: `startup` or `overhead`.
"""

import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import psutil

from svmbench.study.folder import load

from .racing import race

_FIT = """
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC
X, y = load_breast_cancer(return_X_y=True)
SVC().fit((X - X.mean(0)) / X.std(0), y)
"""
_RUNS = 10_000


def startup(scratch: Path) -> None:
    contenders = {
        "scikit-learn script": _script(_FIT),
        "solver=smo": command_of("solver=smo kernel=rbf", scratch / "smo"),
        "four solvers": command_of("", scratch / "four"),
    }
    race("start-up", contenders, rounds=5)


def overhead(scratch: Path) -> None:
    output = scratch / "sweep"
    keys = f"data=moons solver=auto seed=range({_RUNS // 100}) C=geomspace(0.01,10,100)"
    start, levels = perf_counter(), []
    command = psutil.Popen(arguments_of(keys, output), stdout=subprocess.DEVNULL)
    while command.poll() is None:
        if (output / "runs.jsonl").exists():
            family = [command, *command.children()]
            levels.append(sum(process.memory_info().rss for process in family) / 1e6)
        sleep(0.5)
    wall, start = perf_counter() - start, perf_counter()
    table = load(output)
    loading = perf_counter() - start
    beyond = (wall - table["seconds"].sum()) / len(table)
    early, late = levels[len(levels) // 10], levels[-len(levels) // 5]
    print(
        f"{len(table):,} runs in {wall:.1f} s: {beyond * 1e3:.2f} ms a run beyond the solves, "
        f"{early:.0f} MB early and {late:.0f} MB late, loaded in {loading:.2f} s"
    )


def arguments_of(keys: str, output: Path) -> list[str]:
    return [sys.executable, "-m", "svmbench", *keys.split(), f"output={output}"]


def command_of(keys: str, outputs: Path) -> Callable[[], object]:
    """Each call has a new folder, or it would resume the last."""
    calls = count()
    return lambda: subprocess.check_output(arguments_of(keys, outputs / str(next(calls))))


def _script(source: str) -> Callable[[], object]:
    return lambda: subprocess.check_call([sys.executable, "-c", source])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (startup, overhead)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
