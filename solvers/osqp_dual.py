"""The dual QP, by OSQP's operator splitting."""

import io
import math
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import osqp
from scipy import sparse

from svmbench.arrays import Array, is_sparse
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported
from svmbench.kernels.linear import LinearGram

from .huge_c import clearing_factor

_DEFAULT_MAX_ITER = 200_000
# Polishing usually ends it at a loose tolerance, where a tight one would stall.
_TOLERANCES = [10.0**-digits for digits in range(3, 13)]
# OSQP keeps each entry of the QP several times over: as given, scaled, permuted and factored.
_BYTES_PER_ENTRY = 130
# More multiply-adds a second than its factorisation, which is unblocked, reaches on any CPU.
_FACTORING_RATE = 5e9


@dataclass(frozen=True)
class Osqp:
    """Minimises beta' K beta / 2 - sum alpha_i, with y'alpha = 0 and 0 <= alpha_i <= C_i.

    For the linear kernel the QP is lifted: w = X' beta joins the variables, so that K is never
    formed. Other kernels need all of K, which suits up to a few thousand samples.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        rows = (problem.C > 0).nonzero()[0]
        lifted = _lifting_is_smaller(problem)
        P, equations = (_lifted_qp if lifted else _dense_qp)(problem, rows, control)
        n, zeros = len(rows), np.zeros(equations.shape[0])
        # OSQP's tolerances are partly absolute, so a small C becomes the variables' unit.
        unit = min(problem.C.max(), 1.0)
        # OSQP prints remarks on polishing even when it is not verbose.
        with redirect_stdout(io.StringIO()):
            qp = osqp.OSQP()
            qp.setup(
                P=_as_csc(unit * P),
                q=np.concatenate([-np.ones(n), np.zeros(P.shape[0] - n)]),
                A=_as_csc(sparse.vstack([equations, sparse.eye_array(n, P.shape[0])])),
                l=np.concatenate([zeros, np.zeros(n)]),
                u=np.concatenate([zeros, problem.C[rows] / unit]),
                verbose=False,
                polishing=True,
                polish_refine_iter=10,
                # The framework has shown that there is an optimum; a huge C only looks like none.
                eps_prim_inf=1e-300,
                eps_dual_inf=1e-300,
            )
            return _tighten(qp, problem, rows, unit, control)


def _tighten(qp: Any, problem: Problem, rows: Array, unit: float, control: Control) -> Solution:
    """Solve to ever smaller tolerances, each from the last answer, until the certificate holds."""
    max_iter = control.max_iter or _DEFAULT_MAX_ITER
    best, least_shortfall, iterations = Solution(np.zeros(problem.n)), math.inf, 0
    for eps in _TOLERANCES:
        qp.update_settings(
            eps_abs=eps,
            eps_rel=eps,
            max_iter=min(max_iter - iterations, 2**31 - 1),
            time_limit=min(max(control.seconds_left(), 1e-9), 1e10),
        )
        answer = qp.solve(raise_error=False)
        if answer.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
            raise KeyboardInterrupt
        iterations += answer.info.iter
        if answer.info.status_val == osqp.SolverStatus.OSQP_NON_CVX:
            break
        solution = _solution(problem, rows, unit * answer.x)
        if (shortfall := control.shortfall(solution)) <= least_shortfall:
            best, least_shortfall = solution, shortfall
        if shortfall <= 1:
            break
        stopped = control.limit_reached(iterations, _DEFAULT_MAX_ITER)
        if answer.info.status_val == osqp.SolverStatus.OSQP_TIME_LIMIT_REACHED:
            stopped = Status.TIME_LIMIT
        if stopped:
            return replace(best, iterations=iterations, stopped=stopped)
    return replace(best, iterations=iterations)


def _solution(problem: Problem, rows: Array, x: Array) -> Solution:
    alpha = np.zeros(problem.n)
    alpha[rows], w = x[: len(rows)], x[len(rows) :]
    scores = problem.gram.X @ w if len(w) else problem.gram.product(alpha * problem.y)
    factor = clearing_factor(problem, alpha, scores)
    return Solution(factor * alpha, w=factor * w if len(w) else None)


def _lifting_is_smaller(problem: Problem) -> bool:
    X = problem.gram.X
    return isinstance(problem.gram, LinearGram) and (is_sparse(X) or X.shape[1] <= problem.n)


def _dense_qp(problem: Problem, rows: Array, control: Control) -> tuple[Any, Any]:
    """P and the equation y'alpha = 0, in the variables alpha."""
    _require_affordable(len(rows) ** 2 / 2, len(rows), control)
    y = problem.y[rows]
    return np.triu(problem.gram.block(rows, rows)) * y * y[:, None], sparse.csr_array(y[None])


def _lifted_qp(problem: Problem, rows: Array, control: Control) -> tuple[Any, Any]:
    """P and the equations y'alpha = 0 and X' beta - w = 0, in the variables (alpha, w)."""
    X, y = problem.gram.X[rows], problem.y[rows]
    n, d = X.shape
    _require_affordable(X.size + 3 * (n + d), min(n, d), control)
    P = sparse.diags_array(np.concatenate([np.zeros(n), np.ones(d)]))
    signed = sparse.csr_array(X).T * y
    return P, sparse.block_array([[y[None], None], [signed, -sparse.eye_array(d)]])


def _require_affordable(entries: float, dense_size: int, control: Control) -> None:
    """The factorisation can be neither stopped nor bounded once it has begun."""
    entries = max(entries, dense_size**2 / 8)
    control.require_memory(_BYTES_PER_ENTRY * entries)
    if 2 * entries >= 2**31:
        raise Unsupported("the QP is too large for OSQP's 32-bit indices; use solver=auto")
    seconds = dense_size**3 / 6 / _FACTORING_RATE
    if seconds > max(control.seconds_left(), 1):
        raise Unsupported(
            f"factoring the QP would take over {seconds:.0f} s, past the time_limit; "
            "use solver=auto"
        )


def _as_csc(matrix: Any) -> Any:
    matrix = sparse.csc_matrix(matrix)
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)
    return matrix
