"""Generated problems of shapes that the speed cases do not have."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from svmbench.arrays import Array, Samples


class Shape(NamedTuple):
    d: int
    density: float = 1.0
    positives: float = 0.5
    noise: float = 0.3
    unscaled: bool = False


SHAPES = {
    "plane": Shape(2),
    "plain": Shape(25),
    "noisy": Shape(12, noise=3.0),
    "rare class": Shape(40, positives=0.02),
    "unscaled": Shape(8, unscaled=True),
    "wide": Shape(1500),
    "sparse": Shape(400, density=0.03),
    "text-like": Shape(200_000, density=0.0003),
}


def generate(shape: Shape, n: int, seed: int = 0) -> tuple[Samples, Array]:
    """Labels follow a curved function of the features, with noise."""
    rng, d = np.random.default_rng(seed), shape.d
    X: Samples
    if shape.density < 1:
        # Features are drawn with a heavy tail, as words are.
        count = int(n * d * shape.density)
        places = rng.integers(n, size=count), (d * rng.random(count) ** 4).astype(int)
        places = places[0].astype(np.int32), places[1].astype(np.int32)
        X = sparse.csr_array((rng.random(count), places), shape=(n, d))
    else:
        X = rng.normal(size=(n, d))
    first, second = (part / part.std() for part in (X @ rng.normal(size=(d, 2))).T)
    signal = first + np.sin(2 * second) + shape.noise * rng.normal(size=n)
    y = np.where(signal > np.quantile(signal, 1 - shape.positives), 1, -1)
    if shape.unscaled:
        X = (X + rng.uniform(0, 10, d)) * 10 ** rng.uniform(-2, 3, d)
    return X, y


def generate_classes(count: int, rows: int, d: int, seed: int = 0) -> tuple[Array, Array]:
    """Gaussian clouds of `rows` samples each, whose neighbours overlap a little."""
    rng, y = np.random.default_rng(seed), np.repeat(np.arange(count), rows)
    return 4 / d**0.5 * rng.normal(size=(count, d))[y] + rng.normal(size=(len(y), d)), y


def settings(X: Samples) -> Iterator[tuple[str, dict[str, Any]]]:
    """Named parameters of an SVC: each kernel, extreme gamma, and C from 1e-3 to 1e5."""
    gamma = 1 / (X.shape[1] * ((X * X).mean() - X.mean() ** 2))
    for C in (1e-3, 1, 1e2, 1e5):
        yield f"rbf C={C:g}", {"C": C, "gamma": gamma}
    yield "rbf tiny gamma", {"C": 100, "gamma": gamma * 1e-4}
    yield "rbf huge gamma", {"C": 1, "gamma": gamma * 1e3}
    yield "poly", {"kernel": "poly", "C": 1, "gamma": gamma, "coef0": 1, "degree": 3}
    for C in (1e-3, 1, 1e5):
        yield f"linear C={C:g}", {"kernel": "linear", "C": C}
