"""Every feature through every interface, on generated inputs, beside a peer where there is one.

Usage: python -m svmbench.experiments.benchmarks.survey [PART ...]

The parts are fits, classes, features, machines, files, backends and growth.
"""

import pickle
import subprocess
import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import count, product
from pathlib import Path
from statistics import geometric_mean
from tempfile import TemporaryDirectory
from time import perf_counter, sleep
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat, savemat
from scipy.io.arff import loadarff
from sklearn import model_selection, svm

import svmbench
from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.lookup import solver_names
from svmbench.data import load_data

from .racing import SETTLE_SECONDS, race
from .shapes import SHAPES, generate, generate_classes, settings

_USUAL = {"kkt_tol": 1e-3, "gap_tol": None}
# A peer is stopped after this many iterations a row, so its time may be a lower bound.
_PEER_ITERATIONS = 50
_MACHINES: dict[str, tuple[str, dict[str, Any]]] = {
    "many classes": ("SVC", {}),
    "nu_svc": ("NuSVC", {"svm": "nu_svc"}),
    "one_class": ("OneClassSVM", {"svm": "one_class", "label": "label"}),
    "epsilon_svr": ("SVR", {"svm": "epsilon_svr"}),
    "nu_svr": ("NuSVR", {"svm": "nu_svr"}),
    "squared hinge": (
        "LinearSVC",
        {"kernel": "linear", "svm.loss": "squared_hinge", "svm.bias": "penalised"},
    ),
}
_PEER_FIT = """
import pickle, sys, pandas, sklearn.svm
table = pandas.read_csv(sys.argv[1])
model = sklearn.svm.SVC(cache_size=2000).fit(table.drop(columns="label").values, table["label"])
pickle.dump(model, open(sys.argv[2], "wb"))
"""
_PEER_PREDICT = """
import pickle, sys, pandas
rows = pandas.read_csv(sys.argv[1]).drop(columns="label").values
pandas.Series(pickle.load(open(sys.argv[2], "rb")).predict(rows)).to_csv(sys.argv[3])
"""


def fits(scratch: Path) -> None:
    """`SVC.fit` against the fastest of LIBSVM, LIBLINEAR and oneDAL."""
    for n in (300, 3000):
        for name, shape in SHAPES.items():
            X, y = generate(shape, n)
            ratios = {title: _fit_ratio(X, y, keys) for title, keys in settings(X)}
            slower = [f"{title} {ratio:.2f}x" for title, ratio in ratios.items() if ratio < 1]
            mean = geometric_mean(ratios.values())
            print(f"{name}, {n} rows: {mean:.1f}x; slower on: {', '.join(slower) or 'none'}")


def classes(scratch: Path) -> None:
    """`SVC` on several classes against scikit-learn's: fit, predict, and predict one row."""
    sizes = (3, 50, 4), (10, 200, 64), (60, 20, 20), (200, 10, 50), (40, 10, 4096), (8, 2000, 30)
    for size, kernel in product(sizes, ("rbf", "linear")):
        X, y = generate_classes(*size)
        ours, theirs = (
            [
                _best_seconds(partial(model.fit, X, y)),
                _best_seconds(partial(model.predict, X[:: len(X) // 150])),
                _best_seconds(partial(model.predict, X[:1])),
            ]
            for model in (
                svmbench.SVC(kernel=kernel).fit(X, y),
                svm.SVC(kernel=kernel, cache_size=2000),
            )
        )
        ratios = ", ".join(f"{ratio:.2f}x" for ratio in np.divide(theirs, ours))
        print("{} classes of {} rows, {} features,".format(*size), f"{kernel}: {ratios}")


def _fit_ratio(X: Samples, y: Array, keys: dict[str, Any]) -> float:
    # The first fit may compile.
    ours = _best_seconds(partial(svmbench.SVC(**keys).fit(X, y).fit, X, y))
    theirs = []
    for peer, data in _peers(X, keys):
        seconds = _best_seconds(partial(peer.fit, data, y))
        # Stopped early, a peer has shown only that it takes at least this long.
        if np.max(peer.n_iter_) < peer.max_iter or seconds > ours:
            theirs.append(seconds)
    return min(theirs, default=ours) / ours


def _peers(X: Samples, keys: dict[str, Any]) -> Iterator[tuple[Any, Samples]]:
    n = X.shape[0]
    yield svm.SVC(**keys, cache_size=2000, max_iter=_PEER_ITERATIONS * n), X
    if keys.get("kernel") == "linear":
        yield svm.LinearSVC(loss="hinge", C=keys["C"], tol=1e-3), X
    elif find_spec("sklearnex") and n > 1000 and not is_sparse(X):
        from sklearnex.svm import SVC as OneDal

        yield OneDal(**keys, cache_size=2000, max_iter=100), X.astype(np.float32)


def _best_seconds(job: Callable[[], object]) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < 0.5:
        start = perf_counter()
        job()
        times.append(perf_counter() - start)
    sleep(min(SETTLE_SECONDS, 10 * min(times)))
    return min(times)


def features(scratch: Path) -> None:
    for n in (300, 15_000):
        for title, ours, peer in _features(scratch / str(n), n):
            ours()
            race(f"{title}, {n} rows", {"svmbench": ours} | ({"peer": peer} if peer else {}))


def _features(folder: Path, n: int) -> Iterator[tuple[str, Callable[[], object], Any]]:
    folder.mkdir()
    X, y = generate(SHAPES["plain"], n, seed=1)
    file, kept, fresh = folder / "rows.csv", folder / "kept", (folder / str(k) for k in count())
    pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y).to_csv(file, index=False)
    pickled, labels, Cs = folder / "peer.pickle", folder / "labels.csv", [0.01, 0.1, 1]
    words = f"data={file}", "solver=auto", "kkt_tol=1e-3", "gap_tol=null"
    peer = svm.SVC(cache_size=2000)

    def run(**keys: Any) -> object:
        return svmbench.run(
            **{"data": (X, y), "solver": "auto", "output": next(fresh)} | _USUAL | keys
        )

    yield "read a table", partial(load_data, file), partial(pd.read_csv, file)
    yield "fit: SVC", partial(svmbench.SVC().fit, X, y), partial(peer.fit, X, y)
    yield "fit: run", run, partial(peer.fit, X, y)
    yield (
        "fit: command",
        lambda: _python("-m", "svmbench", *words, f"output={next(fresh)}"),
        partial(_python, "-c", _PEER_FIT, file, pickled),
    )
    ours, theirs = svmbench.SVC().fit(X, y), pickle.loads(pickled.read_bytes())
    problem = svmbench.Problem.from_data(X, y, svmbench.Gaussian())
    answer = svmbench.Solution(ours.certify(X, y).alpha)
    yield "certify", partial(svmbench.certify, problem, answer), partial(theirs.predict, X)
    yield "predict: SVC", partial(ours.predict, X), partial(theirs.predict, X)
    _python("-m", "svmbench", *words, f"output={kept}")
    yield (
        "predict: command",
        partial(
            _python, "-m", "svmbench", "predict", f"model={kept}", words[0], f"output={labels}"
        ),
        partial(_python, "-c", _PEER_PREDICT, file, pickled, labels),
    )
    yield "sweep: run", partial(run, C=Cs), lambda: [svm.SVC(C=C).fit(X, y) for C in Cs]
    folds = partial(model_selection.cross_val_score, peer, X, y, cv=3, n_jobs=2)
    yield "cross-validate: run", partial(run, cv=3), folds
    yield "resume: command", partial(_python, "-m", "svmbench", *words, f"output={kept}"), None
    yield "report: command", partial(_python, "-m", "svmbench", "report", kept), None


def machines(scratch: Path) -> None:
    """Each kind of SVM through each interface, against the same fit with scikit-learn."""
    fresh = (scratch / f"machine{k}" for k in count())
    for n, (name, (estimator, keys)) in product((300, 12_000), _MACHINES.items()):
        X, y = generate_classes(5, n // 5, 25, seed=4)
        if name != "many classes":
            y = np.sin(X[:, 0]) + X[:, 1] / 2 if "SVR" in estimator else y % 2
        table, file = pd.DataFrame(X.round(5)).add_prefix("x"), scratch / f"{name}{n}.csv"
        table.assign(label=y).to_csv(file, index=False)
        keys = keys | {"solver": "auto", "trace": False} | _USUAL
        words = [f"{k}={'null' if v is None else v}" for k, v in (keys | {"data": file}).items()]
        script = _PEER_FIT.replace("SVC(cache_size=2000)", f"{estimator}()")
        theirs = partial(getattr(svm, estimator)().fit, X, y)
        jobs: dict[str, tuple[Callable[[], object], Callable[[], object]]] = {
            "estimator": (partial(getattr(svmbench, estimator)().fit, X, y), theirs),
            "run": (partial(_run, fresh, keys | {"data": (X, y), "label": None}), theirs),
            "command": (
                partial(_command, fresh, words),
                partial(_python, "-c", script, file, scratch / "peer.pickle"),
            ),
        }
        for interface, (ours, peer) in jobs.items():
            ours()
            race(f"{name}: {interface}, {n} rows", {"svmbench": ours, "peer": peer})


def _run(fresh: Iterator[Path], keys: dict[str, Any]) -> None:
    assert (svmbench.run(**keys, output=next(fresh))["status"] == "optimal").all()


def _command(fresh: Iterator[Path], words: list[str]) -> None:
    _python("-m", "svmbench", *words, f"output={next(fresh)}")


def files(scratch: Path) -> None:
    """Each kind of file, against the usual call that reads it and does no more."""
    for n in (300, 10_000):
        X, y = generate(SHAPES["plain"], n, seed=5)
        table = pd.DataFrame(X.round(5)).add_prefix("x").assign(label=y)
        header = [f"@attribute {name} numeric" for name in table.columns[:-1]]
        rows = table.to_csv(index=False, header=False)
        text = "\n".join(["@relation rows", *header, "@attribute label {-1,1}", "@data", rows])
        path = (scratch / f"rows{n}").with_suffix
        table.to_parquet(path(".parquet"))
        table.to_excel(path(".xlsx"), index=False)
        path(".arff").write_text(text, encoding="utf-8")
        savemat(path(".mat"), {"X": X, "y": y})
        peers = {
            ".parquet": pd.read_parquet,
            ".xlsx": pd.read_excel,
            ".arff": loadarff,
            ".mat": loadmat,
        }
        for ending, peer in peers.items():
            jobs = {
                "svmbench": partial(load_data, path(ending)),
                "peer": partial(peer, path(ending)),
            }
            jobs["svmbench"]()
            race(f"read {ending}, {n} rows", jobs)


def _python(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def backends(scratch: Path) -> None:
    """Seconds to the default tolerance, for each backend and kernel."""
    for n in (300, 3000):
        table = svmbench.run(
            data=generate(SHAPES["plain"], n, seed=2),
            solver=solver_names(),
            kernel=["linear", {"name": "poly", "gamma": 0.04}, "rbf"],
            time_limit=10,
            trace=False,
            output=scratch / f"backends{n}",
        )
        cells = (
            table["seconds"]
            .map("{:.3g}".format)
            .where(table["status"] == "optimal", table["status"])
        )
        print(
            table.assign(cell=cells).pivot(index="solver", columns=["n", "kernel"], values="cell")
        )


def growth(scratch: Path) -> None:
    """Ten times the rows should cost a linear solve ten times, and a kernel solve a hundred."""
    for name, kernel in (
        ("plain", "rbf"),
        ("sparse", "rbf"),
        ("plain", "linear"),
        ("text-like", "linear"),
    ):
        rows = [
            svmbench.run(
                data=generate(SHAPES[name], n, seed=3),
                solver="auto",
                kernel=kernel,
                output=scratch / f"{name}{kernel}{n}",
                **_USUAL,
            ).iloc[0]
            for n in (15_000, 150_000)
        ]
        steps = (
            f"{row.n} rows {row.status} {row.seconds:.3g} s {row.peak_mb:.0f} MB" for row in rows
        )
        print(f"{name} {kernel}: {', '.join(steps)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {
        part.__name__: part for part in (fits, classes, features, machines, files, backends, growth)
    }
    with TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
