"""Cross-validated grids: 6 C by 4 gamma with 5 folds, against scikit-learn's search on two cores.

Usage: python -m svmbench.experiments.benchmarks.grids [CASE ...] [ours]

The cases are those of `CASES`, `long` (50 values of C by 10 folds) and `tall` (100,000 rows). The
peers take about 20 minutes in all; `ours` leaves them out.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np
import psutil
from sklearn import model_selection, svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale

import svmbench

from .racing import race
from .studies import arguments_of, command_of
from .wide import Case, generated

#: Rows, features and classes. No classes make it a regression.
CASES = {
    "narrow": (8000, 16, 2),
    "narrow-five": (8000, 16, 5),
    "narrow-regression": (8000, 16, 0),
    "wide": (5000, 512, 2),
    "wide-five": (5000, 512, 5),
    "wide-regression": (5000, 512, 0),
}
_CS, _GAMMAS_TIMES_D = [0.25, 1, 4, 16, 64, 256], np.array([1 / 16, 1 / 4, 1, 4])
_KEYS = "solver=auto kkt_tol=1e-3 gap_tol=null"
_PEER_CACHE_MB = 2000


def search(name: str, scratch: Path, with_peers: bool) -> None:
    """Each contender also refits its best setting. Only the command's time has a start-up in it."""
    X, y, kind = _saved(scratch, *CASES[name])
    grid = {"C": _CS, "gamma": (_GAMMAS_TIMES_D / X.shape[1]).tolist()}
    scaled = {f"{kind.lower()}__{key}": values for key, values in grid.items()}
    ours, theirs = svmbench.GridSearchCV, partial(model_selection.GridSearchCV, n_jobs=2)
    own, peer = getattr(svmbench, kind)(), getattr(svm, kind)(cache_size=_PEER_CACHE_MB)
    keys = f"data={scratch}/rows.npz {_KEYS} cv=5 reuse=true C={_listed(_CS)}"
    keys += f" kernel.gamma={_listed(grid['gamma'])}" + " svm=epsilon_svr" * (kind == "SVR")
    searches = {"svmbench": (ours(own, grid), X)}
    in_pipelines = {"svmbench": (ours(make_pipeline(StandardScaler(), own), scaled), X)}
    if with_peers:
        searches["scikit-learn"] = theirs(peer, grid), X
        in_pipelines["scikit-learn"] = theirs(make_pipeline(StandardScaler(), peer), scaled), X
    if with_peers and name.startswith("wide"):
        import sklearnex.svm

        peer = getattr(sklearnex.svm, kind)(cache_size=_PEER_CACHE_MB)
        searches["oneDAL"] = theirs(peer, grid), X.astype(np.float32)
    race(name, _fits(searches, y) | {"the command": command_of(keys, scratch / name)})
    print({who: (each.best_params_, each.best_score_) for who, (each, _) in searches.items()})
    if len(np.unique(y)) == 2:
        race(f"{name} with a scaler", _fits(in_pipelines, y))


def long(scratch: Path) -> None:
    _saved(scratch, 10_000, 1000, 2)
    _measure("long", "cv=10 reuse=true kernel.gamma=0.001 C=geomspace(0.001,1000,50)", scratch)


def tall(scratch: Path) -> None:
    """K would take 80 GB."""
    _saved(scratch, 100_000, 4, 2)
    for reuse in ("true", "false"):
        keys = f"cv=5 reuse={reuse} kernel.gamma=0.25 C=0.25,1,4 memory_limit=500MB"
        _measure(f"tall-reuse-{reuse}", keys, scratch)


def _saved(scratch: Path, n: int, d: int, classes: int) -> Case:
    X, y, kind = generated(n, d, classes)
    np.savez(scratch / "rows.npz", X=(X := scale(X[:n])), y=y)
    return Case(X, y, kind)


def _listed(values: list[float]) -> str:
    return ",".join(map(str, values))


def _fits(searches: dict[str, Any], y: Any) -> dict[str, Callable[[], object]]:
    return {who: partial(each.fit, X, y) for who, (each, X) in searches.items()}


def _measure(name: str, keys: str, scratch: Path) -> None:
    """Memory is that of all the command's processes together."""
    arguments = arguments_of(f"data={scratch}/rows.npz {_KEYS} {keys}", output := scratch / name)
    start, peak, command = perf_counter(), 0, psutil.Popen(arguments, stdout=subprocess.DEVNULL)
    while command.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(each.memory_info().rss for each in [command, *command.children()]))
        sleep(0.05)
    seconds, disk = perf_counter() - start, sum(f.stat().st_size for f in output.rglob("*"))
    statuses = svmbench.load(output)["status"].value_counts().to_dict()
    print(f"{name}: {seconds:.1f} s, {peak / 1e6:.0f} MB, {disk / 1e6:.0f} MB of disk, {statuses}")


if __name__ == "__main__":
    others = {"long": long, "tall": tall}
    with TemporaryDirectory() as folder:
        for case in [name for name in sys.argv[1:] if name != "ours"] or [*CASES, *others]:
            if case in others:
                others[case](Path(folder))
            else:
                search(case, Path(folder), "ours" not in sys.argv)
