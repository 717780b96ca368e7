"""What the peers' wrappers share: data in a peer's form, and tightening its tolerance."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial, Sigmoid

LAYOUTS = ("auto", "dense", "csr")
_SQUARE_OVERFLOWS = 1e150
# Every peer's own default but LIBLINEAR's, whose tolerance means something else.
_FIRST_TOLERANCE = 1e-3
_LEAST_TOLERANCE = 1e-13
# A tenth of the tolerance must bring the certificate at least this much closer, twice running.
_LEAST_GAIN, _PATIENCE = 0.7, 2
# The libraries seed one generator for the whole process, and swap its warning filters as they fit.
ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Posed:
    """A problem as a peer takes it: the samples that have weight, and the estimator's arguments."""

    rows: Array
    #: Labels, or targets less `terms.origin`.
    y: Array
    weights: Array | None
    arguments: dict[str, float]

    @classmethod
    def of(cls, problem: Problem) -> "Posed":
        n, svm = problem.n, problem.variant.svm
        rows = (problem.C[:n] > 0).nonzero()[0]
        prices = 0.5 / problem.d[rows] if problem.is_squared else problem.C[rows]
        y, arguments = problem.y[rows], {}
        if svm not in ("nu_svc", "one_class"):
            C = arguments["C"] = float(prices.max())
            prices = np.ones(len(rows)) if C == np.inf else prices / C
        if problem.sums.any():
            arguments["nu"] = _nu(problem)
        if problem.size > n:
            upper, lower = problem.r[rows], problem.r[n + rows]
            y = (upper - lower) / 2
            if svm == "epsilon_svr":
                arguments["epsilon"] = max(0.0, -float((upper + lower).mean()) / 2)
        return cls(rows, y, None if (prices == 1).all() else prices, arguments)


def _nu(problem: Problem) -> float:
    """As it was typed, but short of the largest: LIBSVM deals out nu sum(w) over the rows, and
    writes past their end if rounding leaves some over.
    """
    total, largest = problem.C[: problem.n].sum(), 1.0
    if problem.variant.svm == "nu_svc":
        largest = 2 * (problem.C @ problem.groups).min() / total
    typed = float(f"{np.abs(problem.sums).sum() / total:.14g}")
    return float(min(typed, largest * (1 - 1e-15 * (problem.n + 10))))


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
        case Sigmoid(gamma, coef0):
            return {"kernel": "sigmoid", "gamma": gamma, "coef0": coef0}
    return None


def cache_megabytes(control: Control) -> float:
    """Large enough never to be a peer's handicap."""
    return max(min(control.memory_limit / 1e6, 8000), 1)


def dual_solution(
    problem: Problem, data: Posed, fitted: Any, iterations: int, max_iter: int
) -> Solution:
    """The answer of an estimator with LIBSVM's attributes."""
    coef = fitted.dual_coef_.toarray() if is_sparse(fitted.dual_coef_) else fitted.dual_coef_
    # oneDAL gives no bias where it has no support vector.
    beta, b = np.zeros(problem.n), next(map(float, np.ravel(fitted.intercept_)), None)
    beta[data.rows[np.ravel(fitted.support_).astype(int)]] = np.ravel(coef)
    if not (np.abs(beta).max() < _SQUARE_OVERFLOWS and np.isfinite(b or 0)):
        raise not_finite(problem)
    alpha, total = np.maximum(problem.y * problem.spread(beta), 0), np.abs(problem.sums).sum()
    if problem.variant.svm == "nu_svc" and (size := np.abs(beta).sum()):
        # It comes divided by rho, which rounding can make negative.
        scale = total / size
        alpha, b = scale * np.abs(beta), math.copysign(scale, beta @ problem.y) * (b or 0)
    elif problem.variant.svm == "nu_svr" and (spare := total - alpha.sum()) > 0:
        # In a tube of no width a row's two multipliers overlap, and beta hides by how much.
        room = problem.C - problem.spread(np.abs(beta))
        alpha += room * (spare / max(room.sum(), spare))
    stopped = Status.ITERATION_LIMIT if iterations >= max_iter else None
    return Solution(alpha, b=b, iterations=iterations, stopped=stopped)


def not_finite(problem: Problem) -> Unsupported:
    if problem.variant.svm == "nu_svc":
        return Unsupported(
            "the library divides by a margin of zero; raise svm.nu or use solver=auto"
        )
    return Unsupported("the library's arithmetic overflows; try scale=standard")


def tighten(attempt: Callable[[float], Solution], control: Control) -> Solution:
    """Run `attempt(tolerance)` at ever smaller tolerances, and time only the last.

    It ends when the certificate holds or comes no closer. Without `gap_tol` there is one attempt,
    at `kkt_tol`, which is how the peer's own users would run it.
    """
    tolerance = control.kkt_tol or _FIRST_TOLERANCE
    least_shortfall, failures = math.inf, 0
    while True:
        with ONE_AT_A_TIME, _unwarned():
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


@contextmanager
def _unwarned() -> Iterator[None]:
    """`catch_warnings` would also undo what other threads do to the filters meanwhile."""
    filters: Any = warnings.filters
    filters.insert(0, entry := ("ignore", None, ConvergenceWarning, None, 0))
    try:
        yield
    finally:
        if entry in filters:
            filters.remove(entry)
