"""The two-class cases: small problems, each with what is known of its answer.

The answers of the tiny ones follow by hand. The optima of the others were computed with LIBSVM
and refined by solving the KKT equations; the tests repeat that.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.core.protocol import Limits, Status
from svmbench.kernels.functions import (
    Custom,
    Gaussian,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Subsequence,
)
from svmbench.learning.formulations import CSVC, Formulation

_limits = partial(Limits, time_limit=10.0)
# Where float64 itself is stretched, any status that admits to falling short is right.
_HONEST = (Status.INACCURATE, Status.ITERATION_LIMIT, Status.TIME_LIMIT)


@dataclass(frozen=True, eq=False)
class Case:
    """A problem, the limits to solve it under, and the parts of its answer that are unique."""

    name: str
    X: Any
    y: Sequence[float] | Array
    C: float
    objective: float | None
    kernel: Kernel = field(default_factory=Linear)
    weights: Array | None = None
    sparse: bool = False
    limits: Limits = field(default_factory=_limits)
    warm_start: Array | None = None
    w: Sequence[float] | None = None
    #: The lowest and the highest right bias.
    b: tuple[float, float] | None = None
    alpha: Sequence[float] | None = None
    #: The statuses, other than `optimal`, that pass.
    may_end: tuple[Status, ...] = ()
    formulation: Formulation = field(default_factory=CSVC)


def scatter(n: int, d: int) -> Array:
    """Numbers spread over [-1, 1], the same on every platform and in every release of numpy."""
    return (np.arange(1, n * d + 1) ** 2 * 7919 % 10007).reshape(n, d) / 5003 - 1


def curved_labels(X: Array) -> Array:
    """A curved boundary, with every ninth label wrong."""
    right = np.where(X[:, 0] + X[:, 1] * X[:, 2] > 0.1, 1, -1)
    return np.where(np.arange(len(X)) % 9 == 4, -right, right)


def _laplacian(A: Array, B: Array) -> Array:
    return np.exp(-np.abs(A[:, None] - B[None]).sum(axis=2))


def on_a_line(name: str, x: list[float], y: list[float], C: float, P: float, **rest: Any) -> Case:
    return Case(name, np.array(x, dtype=float)[:, None], y, C, P, **rest)


def _tiny_cases() -> list[Case]:
    inf, line = math.inf, on_a_line
    example: dict[str, Any] = {"w": [0.5, 0.5], "b": (-2, -2), "alpha": [0.25, 0, 0.25]}
    points, corners = [[3, 3], [4, 3], [1, 1]], [[1, 1], [-1, -1], [1, -1], [-1, 1]]

    def distant_pair(name: str, far: float) -> Case:
        # The images are so far apart that the margin is hard: P = 2 / |phi(x) - phi(z)|^2.
        P = 2 / (2 * far**2 + 11)
        return Case(name, [[1, far], [2, far]], [1, -1], 1, P, Polynomial(), may_end=_HONEST)

    return [
        Case("worked example", points, [1, 1, -1], inf, 0.25, **example),
        Case("worked example, soft", points, [1, 1, -1], 1, 0.25, **example),
        line("all at their bounds", [0, 1, 2], [1, -1, 1], 1, 2, w=[0], b=(1, 1)),
        line("no free support vector", [0, 1], [-1, 1], 0.1, 0.195, w=[0.1], b=(-1, 0.9)),
        line("hard margin", [0, 2], [-1, 1], inf, 0.5, w=[1], b=(-1, -1)),
        Case("XOR", corners, [1, 1, -1, -1], inf, 0.25, Polynomial(), alpha=[0.125] * 4),
        line("large bias", [100, 102], [-1, 1], 1, 0.5, w=[1], b=(-101, -101)),
        line("far from the origin", [1e5, 1e5 + 2], [-1, 1], 10, 0.5, w=[1], b=(-100001,) * 2),
        line("duplicates", [0, 2, 2], [-1, 1, 1], 10, 0.5, w=[1], b=(-1, -1)),
        line("contradicting duplicates", [3, 3], [1, -1], 5, 10, alpha=[5, 5]),
        line("constant features", [7, 7, 7], [1, 1, -1], 2, 4, b=(1, 1)),
        line("constant features, rbf", [7, 7, 7], [1, 1, -1], 2, 4, b=(1, 1), kernel=Gaussian()),
        line("huge C", [0, 1, 2], [1, -1, 1], 1e10, 2e10, may_end=_HONEST),
        distant_pair("unscaled data", 99999),
        distant_pair("rounding hides the data", 99999999),
    ]


def _larger_cases() -> list[Case]:
    X, wide, tall = scatter(60, 4), scatter(30, 80), scatter(1500, 4)
    y, rbf, rows = curved_labels(X), Gaussian(gamma=1.0), np.arange(60)
    holed = np.where(np.abs(wide) > 0.8, wide, 0.0)
    words = ["".join("acgt"[int(2 + 1.99 * v)] for v in row) for row in scatter(60, 12)]
    uneven, some = 1.0 + rows % 4, 1.0 * (rows % 9 != 4)

    def stopped(name: str, status: Status, **limits: Any) -> Case:
        return Case(name, X, y, 100, 2416.0041572, limits=_limits(**limits), may_end=(status,))

    return [
        Case("linear kernel", X, y, 1, 27.774140509),
        Case("polynomial kernel", X, y, 1, 20.084210594, Polynomial(degree=3, gamma=0.5)),
        Case("Gaussian kernel", X, y, 1, 24.805746438, rbf),
        Case("Gaussian kernel, hard margin", X, y, math.inf, 3453.615577, rbf),
        Case("huge C, separable", X, y, 1e10, 79.812961503, rbf, weights=some, may_end=_HONEST),
        Case("string kernel", words, y, 1, 54.353097436, Subsequence(length=2)),
        Case("precomputed kernel", _laplacian(X, X), y, 1, 23.414863095, Precomputed()),
        Case("custom kernel", X, y, 1, 23.414863095, Custom(_laplacian)),
        Case("more features than rows", wide, y[:30], 0.05, 0.76312960512),
        Case("sparse data", holed, y[:30], 0.1, 1.462613946, sparse=True),
        Case("sparse data, rbf", holed, y[:30], 1, 18.59720104, Gaussian(gamma=0.05), sparse=True),
        Case("weights", X, y, 0.5, 27.53192547, rbf, weights=uneven),
        Case("zero weights", X, y, 1, 18.503995933, weights=some),
        Case("zero weights, hard margin", X, y, math.inf, 79.812961503, rbf, weights=some),
        Case("warm start", X, y, 1, 24.805746438, rbf, warm_start=rows % 3 / 2),
        Case(
            "kkt_tol alone", X, y, 1, 24.805746438, rbf, limits=_limits(gap_tol=None, kkt_tol=1e-3)
        ),
        stopped("iteration limit", Status.ITERATION_LIMIT, max_iter=3),
        stopped("time limit", Status.TIME_LIMIT, time_limit=1e-9),
        Case(
            "memory limit",  # K would take 18 MB.
            *(tall, curved_labels(tall), 1, None, Gaussian(gamma=10.0)),
            limits=_limits(memory_limit=4e6, max_iter=5),
            may_end=(Status.UNSUPPORTED, Status.ITERATION_LIMIT),
        ),
    ]


CASES = {case.name: case for case in _tiny_cases() + _larger_cases()}
