"""SDCA (Shalev-Shwartz and Zhang, 2013): maximise the dual over one random multiplier at a time."""

from typing import Any, ClassVar

import numpy as np
from numba import njit
from scipy.sparse import csr_array

from svmbench import Control, Problem, Solution, Unsupported
from svmbench.arrays import Array


class SDCA:
    takes: ClassVar = {"bias": ["none", "penalised"], "loss": ["hinge", "squared_hinge"]}

    def solve(self, problem: Problem, control: Control) -> Solution:
        if (features := problem.gram.features()) is None:
            raise Unsupported("SDCA needs the linear kernel")
        X, n, rng = csr_array(features.X), problem.n, np.random.default_rng(control.seed)
        dual = problem.y, problem.C, problem.d, problem.gram.diagonal()
        alpha, w, passes = np.zeros(n), np.zeros(X.shape[1]), 0
        while not (stopped := control.limit_reached(passes, default_max_iter=1000)):
            steps((X.data, X.indices, X.indptr), dual, rng.permutation(n), alpha, w)
            passes += 1
            control.report(iterate := Solution(alpha.copy(), iterations=passes))
            if control.accepts(iterate):
                break
        return Solution(alpha, iterations=passes, stopped=stopped)


@njit(error_model="numpy")
def steps(X: Any, dual: Any, order: Array, alpha: Array, w: Array) -> None:
    """Along alpha_i the dual is a parabola, of slope 1 - y x.w - d alpha and curvature K_ii + d."""
    (values, columns, starts), (y, C, d, diagonal) = X, dual
    for i in order:
        entries, score = range(starts[i], starts[i + 1]), 0.0
        for k in entries:
            score += values[k] * w[columns[k]]
        peak = alpha[i] + (1 - y[i] * score - d[i] * alpha[i]) / (diagonal[i] + d[i])
        before, alpha[i] = alpha[i], min(max(peak, 0.0), C[i])
        if alpha[i] != before:
            for k in entries:
                w[columns[k]] += (alpha[i] - before) * y[i] * values[k]
