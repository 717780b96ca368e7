"""Data sets that need no download. Each takes a seed and gives X and y."""

from importlib.metadata import distribution

import numpy as np

from svmbench.arrays import Array
from svmbench.data.scaling import Scaler
from svmbench.data.splitting import generator

_POINTS = 200
_MOTIF = "GATTACA"


def breast_cancer(seed: int) -> tuple[Array, Array]:
    """Wisconsin diagnostic (Wolberg, Street and Mangasarian), standardised; 1 is benign."""
    X, y = _bundled("breast_cancer.csv", skip=1)
    return Scaler.fit("standard", X).transform(X), y


def digits(seed: int) -> tuple[Array, Array]:
    """Handwritten digits of 8 x 8 pixels (Alpaydin and Kaynak), even against odd."""
    X, digit = digits10(seed)
    return X, np.where(digit % 2, "odd", "even")


def digits10(seed: int) -> tuple[Array, Array]:
    """The same digits, in their ten classes."""
    return _bundled("digits.csv.gz", skip=0)


def iris(seed: int) -> tuple[Array, Array]:
    """Three species of iris (Anderson and Fisher), measured in centimetres."""
    X, y = _bundled("iris.csv", skip=1)
    return X, np.array(["setosa", "versicolor", "virginica"])[y.astype(int)]


def progression(seed: int) -> tuple[Array, Array]:
    """The progress of diabetes in a year (Efron and others); X and y are standardised."""
    parts = (_bundled(f"diabetes_{part}.csv.gz", 0, None) for part in ("data_raw", "target"))
    table = np.column_stack([columns for part in parts for columns in part])
    table = Scaler.fit("standard", table).transform(table)
    return table[:, :-1], table[:, -1]


def sinc(seed: int) -> tuple[Array, Array]:
    """sin(pi x) / (pi x) with noise: a regression on one feature."""
    rng = generator(seed)
    x = rng.uniform(-3, 3, _POINTS)
    return x[:, None], np.sinc(x) + rng.normal(scale=0.1, size=_POINTS)


def spirals(seed: int) -> tuple[Array, Array]:
    """Three arms of a spiral, a class each."""
    rng, y = generator(seed), np.arange(300) % 3
    radius = rng.uniform(0.2, 2, len(y))
    angle = 2 * np.pi * y / 3 + 2 * radius + rng.normal(scale=0.25, size=len(y))
    return radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), y


def textbook(seed: int) -> tuple[Array, Array]:
    """Three points whose hard margin is w = (1/2, 1/2), b = -2."""
    return np.array([[3.0, 3.0], [4.0, 3.0], [1.0, 1.0]]), np.array([1, 1, -1])


def blobs(seed: int) -> tuple[Array, Array]:
    """Two clouds that a line separates, whatever the seed."""
    y = _alternating(_POINTS)
    noise = generator(seed).normal(scale=0.7, size=(_POINTS, 2))
    noise /= np.maximum(1.0, np.linalg.norm(noise, axis=1, keepdims=True) / 1.9)
    return 1.5 * y[:, None] + noise, y


def moons(seed: int) -> tuple[Array, Array]:
    """Two interleaved half circles."""
    rng, y = generator(seed), _alternating(_POINTS)
    angle = rng.uniform(0, np.pi, _POINTS)
    arcs = y[:, None] * np.column_stack([0.5 - np.cos(angle), 0.25 - np.sin(angle)])
    return arcs + rng.normal(scale=0.15, size=(_POINTS, 2)), y


def xor(seed: int) -> tuple[Array, Array]:
    """Four clouds around (+-1, +-1), labelled by the sign of x1 x2."""
    y, first = _alternating(_POINTS), np.repeat(_alternating(_POINTS // 2), 2)
    noise = generator(seed).normal(scale=0.3, size=(_POINTS, 2)).clip(-0.9, 0.9)
    return np.column_stack([first, first * y]) + noise, y


def motifs(seed: int) -> tuple[Array, Array]:
    """DNA of 30 letters. Half hold a motif twice, with a stray letter in it.

    The others hold the same letters in random order, so counting letters tells nothing.
    """
    rng, y, strings = generator(seed), _alternating(_POINTS), []
    for label in y:
        pieces = list(rng.choice(list("ACGT"), 14))
        for _ in range(2):
            cut = rng.integers(1, len(_MOTIF))
            copy = _MOTIF[:cut] + str(rng.choice(list("ACGT"))) + _MOTIF[cut:]
            pieces.insert(rng.integers(len(pieces) + 1), copy)
        letters = list("".join(pieces))
        strings.append("".join(letters if label > 0 else rng.permutation(letters)))
    return np.array(strings, dtype=object), y


def _alternating(count: int) -> Array:
    return np.resize([1, -1], count)


def _bundled(name: str, skip: int, separator: str | None = ",") -> tuple[Array, Array]:
    """A file that scikit-learn ships, found without the second that importing it takes."""
    path = str(distribution("scikit-learn").locate_file(f"sklearn/datasets/data/{name}"))
    table = np.loadtxt(path, delimiter=separator, skiprows=skip, ndmin=2)
    return table[:, :-1], table[:, -1]


_TWO_CLASSES = breast_cancer, digits, textbook, blobs, moons, xor, motifs
BUILT_IN = {f.__name__: f for f in (*_TWO_CLASSES, iris, digits10, spirals, progression, sinc)}
