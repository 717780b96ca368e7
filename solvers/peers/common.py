"""What the peers' wrappers share: data in a peer's form, and tightening its tolerance."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial

LAYOUTS = ("auto", "dense", "csr")
# Every peer's own default but LIBLINEAR's, whose tolerance means something else.
_FIRST_TOLERANCE = 1e-3
_LEAST_TOLERANCE = 1e-13
# A tenth of the tolerance must bring the certificate at least this much closer, twice running.
_LEAST_GAIN, _PATIENCE = 0.7, 2


@dataclass(frozen=True)
class Weighted:
    """The samples that have weight, with their bounds as a peer takes them: C and weights."""

    rows: Array
    y: Array
    C: float
    weights: Array | None

    @classmethod
    def of(cls, problem: Problem) -> "Weighted":
        rows = (problem.C > 0).nonzero()[0]
        bounds = problem.C[rows]
        C = float(bounds.max())
        return cls(rows, problem.y[rows], C, None if bounds.min() == C else bounds / C)


def laid_out(
    X: Samples, layout: str, dense_from: float, control: Control, dtype: Any = np.float64
) -> Samples:
    """A copy of X, dense or CSR. "auto" is dense from that density on, if it fits in memory."""
    entries, nonzeros = X.shape[0] * X.shape[1], X.nnz if is_sparse(X) else np.count_nonzero(X)
    if layout == "auto":
        fits = not is_sparse(X) or 16 * entries <= control.memory_limit
        layout = "dense" if nonzeros >= dense_from * entries and fits else "csr"
    if layout == "csr" and nonzeros:  # oneDAL fails on a CSR matrix with no entries.
        return sparse.csr_matrix(X, dtype=dtype, copy=True)
    control.require_memory(8 * entries, "use solver.layout=csr")
    return X.astype(dtype).toarray() if is_sparse(X) else np.array(X, dtype)


def kernel_arguments(kernel: Kernel) -> dict[str, Any] | None:
    """The kernel in LIBSVM's terms, or None where it has none."""
    match kernel:
        case Linear():
            return {"kernel": "linear", "gamma": 1.0}
        case Gaussian(gamma):
            return {"kernel": "rbf", "gamma": gamma}
        case Polynomial(degree, gamma, coef0):
            return {"kernel": "poly", "degree": int(degree), "gamma": gamma, "coef0": coef0}
    return None


def cache_megabytes(control: Control) -> float:
    """Large enough never to be a peer's handicap."""
    return max(min(control.memory_limit / 1e6, 8000), 1)


def dual_solution(
    problem: Problem, data: Weighted, fitted: Any, iterations: int, max_iter: int
) -> Solution:
    """The answer of an estimator with LIBSVM's attributes."""
    coef = fitted.dual_coef_.toarray() if is_sparse(fitted.dual_coef_) else fitted.dual_coef_
    alpha = np.zeros(problem.n)
    alpha[data.rows[np.ravel(fitted.support_).astype(int)]] = np.abs(np.ravel(coef))
    stopped = Status.ITERATION_LIMIT if iterations >= max_iter else None
    return Solution(alpha, b=float(fitted.intercept_[0]), iterations=iterations, stopped=stopped)


def tighten(attempt: Callable[[float], Solution], control: Control) -> Solution:
    """Run `attempt(tolerance)` at ever smaller tolerances, and time only the last.

    It ends when the certificate holds or comes no closer. Without `gap_tol` there is one attempt,
    at `kkt_tol`, which is how the peer's own users would run it.
    """
    tolerance = control.kkt_tol or _FIRST_TOLERANCE
    least_shortfall, failures = math.inf, 0
    while True:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            control.restart_clock()
            solution = attempt(tolerance)
        solution = replace(solution, message=f"its own tolerance was {tolerance:g}")
        if solution.stopped or control.gap_tol is None:
            return solution
        shortfall = control.shortfall_untimed(solution)
        failures = 0 if shortfall < _LEAST_GAIN * least_shortfall else failures + 1
        if shortfall <= 1 or failures == _PATIENCE or tolerance < _LEAST_TOLERANCE:
            return solution
        if control.seconds_left() <= control.seconds():  # The next attempt would take longer.
            return replace(solution, stopped=Status.TIME_LIMIT)
        control.report(solution)
        least_shortfall, tolerance = min(least_shortfall, shortfall), tolerance / 10
