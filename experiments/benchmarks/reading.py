"""Reading generated and public files, against pandas' and scikit-learn's readers.

Usage: python -m svmbench.experiments.benchmarks.reading [tables] [libsvm] [public]
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from svmbench.data import ReadOptions, load_data
from svmbench.data.files import find_file

from .racing import race

Keys = dict[str, Any]
Reader = Callable[[Path], Any]
_LIBSVM_PEER = {"load_svmlight_file": load_svmlight_file}


def tables(scratch: Path) -> None:
    for name, frame, form, keys in _tables():
        path = scratch / name
        frame.assign(label=np.arange(len(frame)) % 2).to_csv(path, index=False, **form)
        peer = partial(pd.read_csv, **{key: form[key] for key in form.keys() & {"sep", "decimal"}})
        peers = {"read_csv": peer, "read_csv and to arrays": partial(_to_arrays, peer, keys)}
        _race(f"{name}, {len(frame)} x {frame.shape[1]}", path, peers, **keys)


def _to_arrays(read: Reader, keys: Keys, path: Path) -> object:
    """The rest of the job that `load_data` does."""
    frame = read(path).dropna() if "missing" in keys else read(path)
    y = frame.pop("label").to_numpy()
    X = pd.get_dummies(frame, dtype=float) if "categorical" in keys else frame
    return np.ascontiguousarray(X.to_numpy(object if "layout" in keys else float)), y


def _tables() -> Iterator[tuple[str, pd.DataFrame, Keys, Keys]]:
    """A file's name and content, how pandas writes it, and the keys that it is read with."""
    rng = np.random.default_rng(0)

    def normal(n: int, d: int) -> pd.DataFrame:
        return pd.DataFrame(rng.normal(size=(n, d))).add_prefix("x")

    for shape in ((30, 4), (300, 25), (15_000, 25), (200_000, 2), (1000, 500), (50, 10_000)):
        yield "short.csv", normal(*shape).round(5), {}, {}
    for n in (300, 15_000):
        yield "17-digits.csv", normal(n, 25), {}, {}
    short = normal(15_000, 25).round(5)
    yield "short.csv.gz", short, {}, {}
    yield "whole.csv", (short * 50).astype(int), {}, {}
    yield "spaces.txt", short, {"sep": " "}, {}
    yield "commas.csv", short, {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}, {}
    yield "quoted.csv", short, {"quoting": 1}, {}
    yield "missing.csv", short.mask(rng.random(short.shape) < 0.01), {}, {"missing": "drop"}
    words = np.array(["north", "south", "east", "far, far west"])
    for n in (300, 50_000):
        towns = pd.DataFrame(rng.choice(words, (n, 5))).add_prefix("town")
        yield "categories.csv", normal(n, 5).round(2).join(towns), {}, {"categorical": "auto"}
    sentences = pd.DataFrame({"text": map(" ".join, rng.choice(words, (20_000, 20)))})
    yield "strings.csv", sentences, {}, {"layout": "strings"}


def libsvm(scratch: Path) -> None:
    rng, path = np.random.default_rng(0), scratch / "pairs.txt"
    for n, d, density in ((30, 4, 1), (300, 13, 1), (100_000, 3, 1), (3000, 50_000, 0.002)):
        X = sparse.random_array((n, d), density=density, format="csr", rng=rng)
        for name, values in (("ones", np.ceil(X.data)), ("16 digits", X.data)):
            X.data = values
            dump_svmlight_file(X, np.arange(n) % 2, str(path), zero_based=False)
            _race(f"{name}, {n} x {d}", path, _LIBSVM_PEER)


def public(scratch: Path) -> None:
    for name in ("covtype.data.gz", "mnist_5k.csv.gz"):
        _race(name, find_file(name), {"read_csv": partial(pd.read_csv, header=None)})
    for name in ("heart_scale", "a9a.bz2", "w8a.bz2", "ijcnn1.bz2", "reuters.bz2"):
        _race(name, find_file(name), _LIBSVM_PEER)


def _race(title: str, path: Path, peers: Mapping[str, Reader], **keys: Any) -> None:
    ours = partial(load_data, path, ReadOptions(**keys))
    calls = 20 if path.stat().st_size < 200_000 else 1
    theirs = {name: partial(peer, path) for name, peer in peers.items()}
    race(title, {"svmbench": ours, **theirs}, calls=calls)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (tables, libsvm, public)}
    with TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
