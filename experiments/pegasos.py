"""Pegasos (Shalev-Shwartz, Singer and Srebro, 2007): stochastic subgradient steps of 1/t."""

from dataclasses import replace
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
        rows, nC = (X.data, X.indices, X.indptr, problem.y), n * problem.C
        t_alpha, t_w, passes = np.zeros(n), np.zeros(X.shape[1]), 0
        iterate = Solution(np.zeros(n))
        while not (stopped := control.limit_reached(passes, default_max_iter=1000)):
            steps(rows, nC, rng.integers(n, size=n), passes * n, t_alpha, t_w)
            passes, t = passes + 1, (passes + 1) * n
            iterate = Solution(np.minimum(t_alpha / t, problem.C), w=t_w / t, iterations=passes)
            control.report(iterate, step=1 / t)
            if control.accepts(iterate):
                break
        return replace(iterate, stopped=stopped)


@njit
def steps(rows: Any, nC: Array, drawn: Array, t: int, t_alpha: Array, t_w: Array) -> None:
    """w <- (1 - 1/t) w, plus nC y x / t where the margin is under 1. So t w only ever adds."""
    values, columns, starts, y = rows
    for i in drawn:
        entries, score = range(starts[i], starts[i + 1]), 0.0
        for k in entries:
            score += values[k] * t_w[columns[k]]
        if y[i] * score < max(t, 1):
            t_alpha[i] += nC[i]
            for k in entries:
                t_w[columns[k]] += nC[i] * y[i] * values[k]
        t += 1
