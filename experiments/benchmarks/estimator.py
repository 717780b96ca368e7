"""`svmbench.SVC`, certificate included, against scikit-learn's SVC and oneDAL's.

Usage: python -m svmbench.experiments.benchmarks.estimator [small] [predict] [mnist] [CASE ...]

With no names it runs them all, which takes about 20 minutes. The data comes from SVMBENCH_DATA.
"""

import os
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import svm

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.data import ReadOptions, load_data, load_test
from svmbench.estimator import SVC

from .cases import CASES
from .racing import race

_PEER_CACHE_MB = 4000
_WARM_UP_ROWS = 3000

Entry = tuple[Any, Callable[[Samples], Samples]]


def entries(X: Samples, libsvm: bool = True, **parameters: Any) -> dict[str, Entry]:
    """Each estimator, with the conversion of the data that suits it, which is not timed."""
    found: dict[str, Entry] = {"svmbench": (SVC(**parameters), lambda X: X)}
    parameters["cache_size"] = _PEER_CACHE_MB
    if libsvm:
        found["scikit-learn"] = (svm.SVC(**parameters), csr_matrix if is_sparse(X) else np.array)
    if find_spec("sklearnex"):
        from sklearnex.svm import SVC as OneDal

        for dtype in ("float64", "float32"):
            found[f"oneDAL {dtype}"] = (OneDal(**parameters), partial(_dense, dtype=dtype))
            if is_sparse(X):
                convert = partial(csr_matrix, dtype=dtype, copy=True)
                found[f"oneDAL {dtype} CSR"] = (OneDal(**parameters), convert)
    return found


def _dense(X: Samples, dtype: str) -> Array:
    return np.array(X.toarray() if is_sparse(X) else X, dtype)


def race_fits(title: str, X: Samples, y: Array, field: dict[str, Entry], calls: int = 1) -> float:
    """How many times as fast ours is as the fastest peer."""
    some = slice(None, None, max(1, len(y) // _WARM_UP_ROWS))
    field["svmbench"][0].fit(X[some], y[some])
    fits = {name: partial(model.fit, convert(X), y) for name, (model, convert) in field.items()}
    ours, *peers = race(title, fits, calls=calls).values()
    return min(peers) / ours


def race_predictions(title: str, X: Samples, field: dict[str, Entry], calls: int = 1) -> None:
    field["svmbench"][0].predict(X)
    jobs = {name: partial(model.predict, convert(X)) for name, (model, convert) in field.items()}
    race(title, jobs, calls=calls)


def small() -> None:
    for name in ("breast_cancer", "magic.npz"):
        data = load_data(name)
        X, y = np.array(data.X[:200]), data.y[:200].astype(int)
        field = {name: entry for name, entry in entries(X).items() if "oneDAL" not in name}
        race_fits(f"fit 200 rows of {name}", X, y, field, calls=200)
        race_predictions("predict one row", X[:1], field, calls=1000)


def predict() -> None:
    """Every estimator is fitted on our support vectors, which is quick and gives the same model."""
    name, C, gamma = CASES["a9a"]
    data = load_data(name)
    test = load_test("a9a.t.bz2", data.schema, ReadOptions())
    support = SVC(C=C, gamma=gamma).fit(data.X, data.y).support_
    field = entries(data.X, C=C, gamma=gamma)
    for model, convert in field.values():
        model.fit(convert(data.X[support]), data.y[support])
    race_predictions(f"predict a9a.t from {len(support)} support vectors", test.X, field)


def mnist() -> None:
    table = np.loadtxt(Path(os.environ["SVMBENCH_DATA"], "mnist_5k.csv.gz"), delimiter=",")
    X, y = table[:, :-1] / 255, table[:, -1].astype(int)
    race_fits("fit ten-class mnist_5k", X, y, entries(X, C=10))


def large(case: str) -> float:
    name, C, gamma = CASES[case]
    data = load_data(name)
    # LIBSVM would take many minutes on covtype50k.
    field = entries(data.X, libsvm=case != "covtype50k", C=C, gamma=gamma)
    return race_fits(f"fit {case}", data.X, data.y, field)


def main(names: list[str]) -> None:
    parts = {part.__name__: part for part in (small, predict, mnist)}
    ratios = []
    for name in names or [*parts, *CASES]:
        if name in parts:
            parts[name]()
        else:
            ratios.append(large(name))
    if ratios:
        print(f"geometric mean against the fastest peer: {geometric_mean(ratios):.2f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
