"""Seeded problems of every formulation, most of them degenerate in some way."""

from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import sparse

from svmbench.arrays import Array
from svmbench.core.problem import Problem
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial
from svmbench.learning.formulations import CSVC, EpsilonSVR, Formulation, NuSVC, NuSVR, OneClass


class Task(NamedTuple):
    """All of a problem but its kernel."""

    formulation: Formulation
    y: Array
    C: float
    weights: Array


def random_problem(seed: int) -> Problem:
    rng = np.random.default_rng(seed)
    n, d = log_uniform(rng, 2, 400), log_uniform(rng, 1, 60)
    X = _random_samples(rng, n, d)
    formulation, y, C, weights = random_task(rng, X)
    X = X * rng.choice([1, 1, 1, 1e-3, 1e3]) + rng.choice([0, 0, 0, 1, 1e4])
    if rng.random() < 0.15:
        X = X * 10 ** rng.uniform(-3, 3, d)
    gamma = 10 ** rng.uniform(-4, 4) / (d * X.var() or 1.0)
    kernels: list[Kernel] = [
        Linear(),
        Gaussian(),
        Gaussian(gamma),
        Polynomial(int(rng.integers(2, 5)), *(float(rng.choice(s)) for s in ([1, 1 / d], [0, 1]))),
    ]
    kernel = kernels[rng.choice(4, p=[0.35, 0.15, 0.25, 0.25])]
    gram = make_gram(kernel, sparse.csr_array(X) if rng.random() < 0.3 else X)
    return formulation.pose(gram, y, C, weights)


def log_uniform(rng: Generator, low: float, high: float) -> int:
    return int(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_task(rng: Generator, X: Array) -> Task:
    n, d = X.shape
    signal = X @ rng.normal(size=d) if rng.random() < 0.7 else np.square(X).sum(axis=1)
    signal = signal + rng.choice([0, 0.1, 1, 100]) * signal.std() * rng.normal(size=n)
    y = np.where(signal > np.quantile(signal, rng.choice([0.5, 0.5, 0.8, 0.98])), 1.0, -1.0)
    y[:2] = 1, -1
    weights = rng.choice([0, 0.1, 1, 7], n) if rng.random() < 0.25 else np.ones(n)
    weights[:2] = 1
    C = 10 ** rng.uniform(-3, 5)
    loss = _one_of(rng, "hinge", "hinge", "squared_hinge")
    bias = _one_of(rng, "free", "free", "none", "penalised")
    # The smallest, the largest, one that leaves no multiplier free, and any other.
    share = _one_of(rng, 1e-4, 1.0, rng.integers(1, n + 1) / n, *rng.uniform(0.01, 1, 4))
    match rng.choice(5, p=[0.3, 0.15, 0.15, 0.25, 0.15]):
        case 0:
            return Task(CSVC(loss, bias), y, np.inf if rng.random() < 0.1 else C, weights)
        case 1:
            largest = 2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum()
            return Task(NuSVC(share * min(largest, 1.0)), y, C, weights)
        case 2:
            return Task(OneClass(share), y, C, weights)
        case 3:
            z = _random_targets(rng, signal)
            # From no tube, to one that just holds every target, and beyond.
            epsilon = np.ptp(z) * _one_of(rng, 0, 1e-3, 0.02, 0.02, 0.1, 0.1, 0.49, 0.5, 2)
            return Task(EpsilonSVR(epsilon, loss, bias), z, C, weights)
    return Task(NuSVR(share), _random_targets(rng, signal), C, weights)


def _one_of(rng: Generator, *options: Any) -> Any:
    return options[rng.integers(len(options))]


def _random_targets(rng: Generator, signal: Array) -> Array:
    z = signal / (signal.std() or 1.0)
    z = _one_of(rng, z, z, z, z, z, z.round(), 1.0 * (z > 1), 0 * z + 3)
    return z * rng.choice([1, 1, 1, 1e-3, 1e4]) + rng.choice([0, 0, 0, 5, 1e6])


def _random_samples(rng: Generator, n: int, d: int) -> Array:
    X = rng.normal(size=(n, d))
    match rng.integers(8):
        case 0:  # A small grid, so ties and contradicting duplicates.
            return X.round()
        case 1:
            return X[rng.integers(max(1, n // 3), size=n)]
        case 2:
            return X * (rng.random((n, d)) < 0.15)
        case 3:
            return X[:, :1] * rng.normal(size=d)
        case 4:
            return np.where(rng.random(d) < 0.5, 3.0, X)
        case 5:
            return X * np.exp(rng.normal(size=(n, 1)) * 1.5)
    return X
