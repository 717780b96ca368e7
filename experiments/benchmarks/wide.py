"""Wide dense data: `fit`, certificate included, and `predict`, against oneDAL in float32.

Usage: python -m svmbench.experiments.benchmarks.wide [CASE ...]

With no names it runs them all, which takes about 10 minutes. The first five need Fashion-MNIST:
Debian's dataset-fashion-mnist, or its four files in the folder that FASHION_MNIST names.

The limit is the time that a float32 matrix product takes for each problem's rows against its
support vectors, which any fit must have seen. Integers may beat it.
"""

import gzip
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

import svmbench
from svmbench.arrays import Array
from svmbench.study.workers.resources import Peak

from .racing import matrix_product_rate, race

_C, _NEW_ROWS, _PEER_CACHE_MB = 10, 10_000, 4000
_SHIRT = 6


class Case(NamedTuple):
    """The last rows of X are new ones, to predict."""

    X: Array
    y: Array
    estimator: str = "SVC"


@cache
def _fashion() -> tuple[Array, Array]:
    folder = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

    def read(kind: str, header: int) -> Array:
        files = (folder / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        parts = (gzip.decompress(file.read_bytes()) for file in files)
        return np.concatenate([np.frombuffer(part, np.uint8, offset=header) for part in parts])

    return read("images-idx3", 16).reshape(-1, 784), read("labels-idx1", 8)


def images(n: int, labels: Callable[[Array], Array], features: str = "pixels") -> Case:
    pixels, classes = _fashion()
    X = np.concatenate([pixels[:n], pixels[-_NEW_ROWS:]]) / 255
    if features == "embeddings":
        X = np.maximum(0, X @ np.random.default_rng(0).normal(size=(784, 512)))
    elif features == "standardised":
        X = (X - X[:n].mean(axis=0)) / X[:n].std(axis=0)
    return Case(X, labels(classes[:n]).astype(int))


def generated(n: int, d: int, classes: int) -> Case:
    """A network's view of 24 hidden factors, with noise. No classes make it a regression."""
    random = np.random.default_rng(d + classes)
    hidden = random.normal(size=(n + _NEW_ROWS, 24))
    X = np.maximum(0, hidden @ random.normal(size=(24, d)) / 5 + random.normal(size=d) / 2)
    X += 0.1 * random.normal(size=X.shape)
    inner = np.tanh(hidden[:n] @ random.normal(size=(24, 16)) / 5)
    scores = inner @ random.normal(size=(16, max(1, classes)))
    scores = scores / scores.std() + 0.1 * random.normal(size=scores.shape)
    return Case(X, scores.argmax(axis=1)) if classes else Case(X, scores[:, 0], "SVR")


CASES: dict[str, Callable[[], Case]] = {
    "fashion-ten": partial(images, 60_000, np.asarray),
    "fashion-even": partial(images, 20_000, lambda y: y % 2),
    "fashion-shirt": partial(images, 20_000, lambda y: y == _SHIRT),
    "embedded-ten": partial(images, 20_000, np.asarray, "embeddings"),
    "embedded-shirt": partial(images, 20_000, lambda y: y == _SHIRT, "embeddings"),
    "standardised-shirt": partial(images, 20_000, lambda y: y == _SHIRT, "standardised"),
    "30000x256": partial(generated, 30_000, 256, 2),
    "10000x1024": partial(generated, 10_000, 1024, 2),
    "5000x2048": partial(generated, 5000, 2048, 2),
    "15000x768-five": partial(generated, 15_000, 768, 5),
    "10000x384-regression": partial(generated, 10_000, 384, 0),
}


def ratios(name: str) -> list[float]:
    """How many times as fast we fit, and predict unless it is a regression."""
    from sklearnex import svm

    X, y, estimator = CASES[name]()
    field: dict[str, tuple[Any, Array]] = {
        "svmbench": (getattr(svmbench, estimator)(C=_C), X),
        "oneDAL": (getattr(svm, estimator)(C=_C, cache_size=_PEER_CACHE_MB), X.astype(np.float32)),
    }
    n, ours = len(y), field["svmbench"][0]
    ours.fit(X[:4000], y[:4000]).predict(X[n:])
    fits = {who: partial(model.fit, data[:n], y) for who, (model, data) in field.items()}
    with (peak := Peak()).measuring():
        ours.fit(X[:n], y)
    seconds = [race(f"fit {name}", fits)]
    over = seconds[0]["svmbench"] * matrix_product_rate() / (_entries(ours, y) * X.shape[1])
    print(f"  {over:.1f}x the limit; adds {peak.megabytes:.0f} MB", flush=True)
    if estimator == "SVC":
        jobs = {who: partial(model.predict, data[n:]) for who, (model, data) in field.items()}
        seconds.append(race(f"predict {name}", jobs))
    return [times["oneDAL"] / times["svmbench"] for times in seconds]


def _entries(fitted: Any, y: Array) -> int:
    """Rows times support vectors, over all problems."""
    if len(fitted.dual_coef_) == 1:
        return len(y) * len(fitted.support_)
    sizes, own = np.bincount(y), y[fitted.support_]
    rivals = np.arange(len(fitted.dual_coef_))[:, None]
    rows = sizes[own] + sizes[rivals + (rivals >= own)]
    return int(rows[fitted.dual_coef_ != 0].sum())


def main(names: list[str]) -> None:
    found = [ratios(name) for name in names or CASES]
    for place, job in enumerate(("fit", "predict")):
        if each := [case[place] for case in found if len(case) > place]:
            print(f"{job}: {geometric_mean(each):.1f}x in the mean, and at least {min(each):.1f}x")


if __name__ == "__main__":
    main(sys.argv[1:])
