"""The command as a whole: start-up, overhead a run, and a cross-validated grid.

Give the parts to run as arguments: `startup`, `overhead` or `grid` (which needs magic.npz).
"""

import subprocess
import sys
from collections.abc import Callable
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep

import numpy as np
import psutil

from svmbench.data import folds, load_data, subsample
from svmbench.study.best import best_settings
from svmbench.study.folder import Study, load

from .racing import race

_FIT = """
from sklearn.datasets import load_breast_cancer
from sklearn.svm import SVC
X, y = load_breast_cancer(return_X_y=True)
SVC().fit((X - X.mean(0)) / X.std(0), y)
"""
_SEARCH = """
import sys
import numpy as np
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC
data = np.load(sys.argv[1])
grid = {"C": [0.25, 1, 4, 16, 64, 256], "gamma": [1 / 128, 1 / 32, 1 / 8, 1 / 2]}
search = GridSearchCV(SVC(cache_size=2000), grid, cv=PredefinedSplit(data["fold"]), n_jobs=2)
print(f"GridSearchCV: best accuracy {search.fit(data['X'], data['y']).best_score_:.2%}")
"""
_GRID = (
    "data=magic.npz subsample=8000 solver=auto cv=5 reuse=true jobs=2 kkt_tol=1e-3 gap_tol=null "
    "C=0.25,1,4,16,64,256 kernel.gamma=1/128,1/32,1/8,1/2"
)
_RUNS = 10_000


def startup(scratch: Path) -> None:
    contenders = {
        "scikit-learn script": _script(_FIT),
        "solver=smo": _command("solver=smo kernel=rbf", scratch / "smo"),
        "four solvers": _command("", scratch / "four"),
    }
    race("start-up", contenders, rounds=5)


def overhead(scratch: Path) -> None:
    output = scratch / "sweep"
    keys = f"data=moons solver=auto seed=range({_RUNS // 100}) C=geomspace(0.01,10,100)"
    start, levels = perf_counter(), []
    command = psutil.Popen(_arguments(keys, output), stdout=subprocess.DEVNULL)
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


def grid(scratch: Path) -> None:
    """Both get the same rows and folds, and both refit their best setting."""
    data = load_data("magic.npz")
    data = data.take(subsample(data.y, 8000))
    fold = np.empty(data.n, int)
    for number, (_, test) in enumerate(folds(data.y, 5)):
        fold[test] = number
    np.savez(scratch / "rows.npz", X=data.X, y=data.y, fold=fold)
    search = _script(_SEARCH, str(scratch / "rows.npz"))
    race("grid", {"svmbench": _command(_GRID, scratch / "grid"), "GridSearchCV": search})
    best = best_settings(Study(scratch / "grid" / "0").rows)["magic.npz"]
    print(f"svmbench: best accuracy {best.mean:.2%}")


def _arguments(keys: str, output: Path) -> list[str]:
    return [sys.executable, "-m", "svmbench", *keys.split(), f"output={output}"]


def _command(keys: str, outputs: Path) -> Callable[[], object]:
    """Each call has a new folder, or it would resume the last."""
    calls = count()
    return lambda: subprocess.check_output(_arguments(keys, outputs / str(next(calls))))


def _script(source: str, *arguments: str) -> Callable[[], object]:
    return lambda: subprocess.check_call([sys.executable, "-c", source, *arguments])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (startup, overhead, grid)}
    with TemporaryDirectory() as folder:
        for name in sys.argv[1:] or parts:
            parts[name](Path(folder))
