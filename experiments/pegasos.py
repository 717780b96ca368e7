"""Pegasos (Shalev-Shwartz, Singer and Srebro, 2007): stochastic subgradient steps of 1/t."""

from typing import Any, ClassVar

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from svmbench import Control, Problem, Solution, Unsupported
from svmbench.arrays import Array


class Pegasos:
    takes: ClassVar = {"bias": ["none", "penalised"]}

    def solve(self, problem: Problem, control: Control) -> Solution:
        if (features := problem.gram.features()) is None or problem.hard_margin:
            raise Unsupported("Pegasos needs the linear kernel and a finite C")
        X, n, rng = csr_array(features.X), problem.n, np.random.default_rng(control.seed)
        total, passes = np.zeros(X.shape[1]), 0
        iterate = Solution(w=total.copy())
        while not (stopped := control.limit_reached(passes, default_max_iter=1000)):
            drawn = rng.integers(n, size=n)
            steps((X.data, X.indices, X.indptr), problem.y, n * problem.C, drawn, total, passes * n)
            passes += 1
            iterate = Solution(w=total / (passes * n), iterations=passes)
            control.report(iterate, step=1 / (passes * n))
            # A w alone has no dual bound, and building one takes far longer than a pass.
            if passes.bit_count() == 1 and control.accepts(iterate):
                break
        return Solution(w=iterate.w, iterations=passes, stopped=stopped)


@njit
def steps(X: Any, y: Array, nC: Array, drawn: Array, total: Array, t: int) -> None:
    """w <- (1 - 1/t) w, plus nC y x / t where the margin is under 1. `total` holds t w."""
    values, columns, starts = X
    for i in drawn:
        entries, score = range(starts[i], starts[i + 1]), 0.0
        for k in entries:
            score += values[k] * total[columns[k]]
        if y[i] * score < max(t, 1):
            for k in entries:
                total[columns[k]] += nC[i] * y[i] * values[k]
        t += 1
