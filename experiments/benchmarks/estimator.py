"""Our estimators, certificate included, against scikit-learn's and oneDAL's.

Usage: python -m svmbench.experiments.benchmarks.estimator [PART ...] [CASE ...]

The parts are small, family, linear, precomputed, predict and mnist. With no names it runs
them all and every case, which takes about half an hour. The cases, predict and mnist need
SVMBENCH_DATA; the other parts generate their data.
"""

import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn import svm
from sklearn.datasets import make_classification, make_friedman1
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import normalize, scale

import svmbench
from svmbench.arrays import Array, Samples, is_sparse
from svmbench.data import ReadOptions, load_data, load_test

from .cases import CASES
from .racing import race

_PEER_CACHE_MB = 4000
_WARM_UP_ROWS = 3000
_FAMILY: dict[str, dict[str, Any]] = {
    "SVC": {"C": 10},
    "NuSVC": {"nu": 0.3},
    "SVR": {"C": 10},
    "NuSVR": {},
    "OneClassSVM": {"nu": 0.1},
}
_LINEAR = ("LinearSVC", "LinearSVR")

Entry = tuple[Any, Callable[[Samples], Samples]]


def entries(X: Samples, name: str = "SVC", libsvm: bool = True, **options: Any) -> dict[str, Entry]:
    """Each estimator, with the conversion of the data that suits it, which is not timed."""
    found: dict[str, Entry] = {"svmbench": (getattr(svmbench, name)(**options), lambda X: X)}
    if name not in _LINEAR:
        options["cache_size"] = _PEER_CACHE_MB
    if libsvm:
        convert = csr_matrix if is_sparse(X) else np.asarray
        found["scikit-learn"] = (getattr(svm, name)(**options), convert)
    if find_spec("sklearnex") and "kernel" not in options:
        import sklearnex.svm

        for dtype in ("float64", "float32") if hasattr(sklearnex.svm, name) else ():
            kind = getattr(sklearnex.svm, name)
            found[f"oneDAL {dtype}"] = (kind(**options), partial(_dense, dtype=dtype))
            if is_sparse(X):
                convert = partial(csr_matrix, dtype=dtype, copy=True)
                found[f"oneDAL {dtype} CSR"] = (kind(**options), convert)
    return found


def _dense(X: Samples, dtype: str) -> Array:
    return np.array(X.toarray() if is_sparse(X) else X, dtype)


def generated(name: str, rows: int, features: int, classes: int = 2) -> tuple[Array, Array]:
    """Standardised data for the estimator of this name."""
    if "SVR" in name:
        X, y = make_friedman1(rows, features, noise=1, random_state=0)
        return scale(X), scale(y)
    shape = {"n_informative": min(features // 2, 30), "n_classes": classes, "flip_y": 0.05}
    X, y = make_classification(rows, features, **shape, random_state=0)
    return scale(X), y


def text_like(name: str, rows: int, words: int, length: int = 80) -> tuple[Samples, Array]:
    """Rows of unit length, whose words follow Zipf's law, with a noisy linear target."""
    random = np.random.default_rng(0)
    places = (words ** random.random(rows * length)).astype(np.int32) - 1
    X = csr_matrix((np.log(2.0 + places), places, np.arange(rows + 1) * length), (rows, words))
    X.sum_duplicates()
    X = normalize(X)
    y = scale(X @ random.normal(size=words)) + 0.3 * random.normal(size=rows)
    return X, y if "SVR" in name else y > 0


def race_fits(title: str, X: Samples, y: Array, field: dict[str, Entry], calls: int = 1) -> float:
    """How many times as fast ours is as the fastest peer."""
    some = slice(None, None, max(1, len(y) // _WARM_UP_ROWS))
    first = field["svmbench"][0]
    first.fit(
        X[some, some] if first.get_params().get("kernel") == "precomputed" else X[some], y[some]
    )
    fits = {name: partial(model.fit, convert(X), y) for name, (model, convert) in field.items()}
    ours, *peers = race(title, fits, calls=calls).values()
    return min(peers) / ours


def race_predictions(title: str, X: Samples, field: dict[str, Entry], calls: int = 1) -> None:
    field["svmbench"][0].predict(X)
    jobs = {name: partial(model.predict, convert(X)) for name, (model, convert) in field.items()}
    race(title, jobs, calls=calls)


def summarise(title: str, ratios: list[float]) -> None:
    mean, least = geometric_mean(ratios), min(ratios)
    print(f"{title}, against the fastest peer: geometric mean {mean:.2f}x, least {least:.2f}x")


def small() -> None:
    for name in (*_FAMILY, *_LINEAR):
        X, y = generated(name, 200, 10)
        field = {peer: entry for peer, entry in entries(X, name).items() if "oneDAL" not in peer}
        race_fits(f"{name}, fit 200 rows", X, y, field, calls=100)
        race_predictions(f"{name}, predict one row", X[:1], field, calls=1000)


def family() -> None:
    for name, options in _FAMILY.items():
        ratios = []
        for rows, features in ((5000, 10), (15_000, 20), (50_000, 10)):
            X, y = generated(name, rows, features)
            # LIBSVM would take minutes on the largest, where oneDAL is the faster anyway.
            field = entries(X, name, rows < 50_000 or name == "OneClassSVM", **options)
            ratios.append(race_fits(f"{name}, {rows} x {features}", X, y, field))
        summarise(name, ratios)


def linear() -> None:
    for name in _LINEAR:
        sets = [generated(name, *shape) for shape in ((50_000, 20), (20_000, 200))]
        sets.append(text_like(name, 20_000, 50_000))
        ratios = []
        for X, y in sets:
            field = entries(X, name)
            ratios.append(race_fits(f"{name}, {X.shape[0]} x {X.shape[1]}", X, y, field))
            ours, theirs = (objective(model, X, y) for model, _ in field.values())
            print(f"  objectives {ours:.9g} and {theirs:.9g}")
        summarise(name, ratios)


def objective(fitted: Any, X: Samples, y: Array) -> float:
    """Of a linear estimator at its defaults."""
    if hasattr(fitted, "classes_"):
        losses = np.maximum(0, 1 - (2.0 * y - 1) * fitted.decision_function(X)) ** 2
    else:
        losses = abs(fitted.predict(X) - y)
    return float(np.sum(np.append(fitted.coef_, fitted.intercept_) ** 2) / 2 + losses.sum())


def precomputed() -> None:
    X, y = generated("SVC", 10_000, 20)
    K = rbf_kernel(X)
    race_fits("fit a precomputed matrix of 10,000 rows", K, y, entries(K, kernel="precomputed"))


def predict() -> None:
    """Every estimator is fitted on our support vectors, which is quick and gives the same model."""
    name, C, gamma = CASES["a9a"]
    data = load_data(name)
    test = load_test("a9a.t.bz2", data.schema, ReadOptions())
    support = svmbench.SVC(C=C, gamma=gamma).fit(data.X, data.y).support_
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
    parts = {p.__name__: p for p in (small, family, linear, precomputed, predict, mnist)}
    ratios = []
    for name in names or [*parts, *CASES]:
        if name in parts:
            parts[name]()
        else:
            ratios.append(large(name))
    if ratios:
        summarise("The cases", ratios)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="sklearn")
    main(sys.argv[1:])
