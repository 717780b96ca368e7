"""Seeded kernel matrices that are semidefinite, or nearly so."""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.core.problem import Problem
from svmbench.kernels.build import make_gram
from svmbench.kernels.convexity import Check
from svmbench.kernels.functions import Precomputed
from svmbench.learning.formulations import CSVC

from .problems import Task, log_uniform, random_task

FLAWS = ("none", "float32", "decimals", "hidden eigenvalue", "hidden pair")
# One seed in this many has over 3,000 rows. The flaws take turns, since 5 does not divide it.
_LARGE_EVERY = 101


class Matrix(NamedTuple):
    K: Array
    flaw: str
    task: Task

    def problem(self, order: Array | None = None) -> Problem:
        """Nothing is refused, so that the solvers and the certificate meet every flaw."""
        formulation, y, C, weights = self.task
        K, order = self.K, np.arange(len(y)) if order is None else order
        gram = make_gram(Precomputed(), K[np.ix_(order, order)], Check(None, refuse=False))
        return formulation.pose(gram, y[order], C, weights[order])


def random_matrix(seed: int) -> Matrix:
    rng, flaw = np.random.default_rng(seed), FLAWS[seed % len(FLAWS)]
    n = log_uniform(rng, 4, 300)
    if is_large := seed % _LARGE_EVERY == _LARGE_EVERY - 1:
        n = 5000 if flaw == "none" else int(rng.integers(3001, 3500))
    X = rng.normal(size=(n, log_uniform(rng, 2, 40)))
    task = random_task(rng, X)
    if flaw == "none" or is_large:
        task = Task(CSVC(), np.resize([1.0, -1.0], n), 10 ** rng.uniform(-2, 0), np.ones(n))
        X[:, 0] += task.y
    if flaw == "float32":
        B = ((X + rng.choice([0, 5])) * 10 ** rng.uniform(-1, 3, X.shape[1])).astype(np.float32)
        return Matrix(B @ B.T, flaw, task)
    K = X @ X.T
    if rng.random() < 0.5:
        squares = K.diagonal() / X.shape[1]
        K = np.exp((2 * K / X.shape[1] - (squares[:, None] + squares)) * 10 ** rng.uniform(-2, 0))
    size = 10 ** rng.uniform(-13, -2) * K.diagonal().mean()
    if flaw == "decimals":
        K = K.round(int(rng.integers(2, 13)))
    elif flaw == "hidden eigenvalue":  # It is spread over all rows, so no part shows it.
        direction = rng.choice([-1.0, 1.0], n)
        K -= size / n * np.outer(direction, direction)
    elif flaw == "hidden pair":  # Two copies of a sample, more alike than each is to itself.
        i, j = rng.choice(n, 2, replace=False)
        K[i] = K[j]
        K[:, i] = K[:, j]
        K[i, j] = K[j, i] = K[j, j] + size
    return Matrix(K, flaw, task)
