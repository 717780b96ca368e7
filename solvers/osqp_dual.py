"""The dual QP, by OSQP's operator splitting."""

import io
import math
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import osqp
from scipy import sparse

from svmbench.arrays import Array, Samples, is_sparse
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
# Up to this many rows, factoring all of K is cheap, and is done as often as OSQP likes.
_FEW_ROWS = 800
_WIDEST_FACTOR = 1000


@dataclass(frozen=True)
class Osqp:
    """Minimises beta' K beta / 2 - sum alpha_i, with y'alpha = 0 and 0 <= alpha_i <= C_i.

    Where K = F F' for a narrow F, such as X for the linear kernel, the QP is lifted: w = F' beta
    joins the variables, so that K is never formed. All of K suits up to a few thousand samples.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        rows = (problem.C > 0).nonzero()[0]
        if (F := _narrow_features(problem, control)) is None:
            P, equations = _dense_qp(problem, rows, control)
        else:
            P, equations = _lifted_qp(F[rows], problem.y[rows], control)
        n, zeros = len(rows), np.zeros(equations.shape[0])
        # OSQP's tolerances are partly absolute, so a small C becomes the variables' unit.
        unit, patience = min(problem.C.max(), 1.0), 0
        if F is None and n > _FEW_ROWS:
            # A new rho and a polish each factor K again, so they wait until the iterations have
            # cost as much. In the smaller unit, OSQP's first rho is about what it would settle on.
            unit, patience = min(unit, 0.3), n // 8
        # OSQP prints remarks on polishing even when it is not verbose.
        with redirect_stdout(io.StringIO()):
            qp, began = osqp.OSQP(), control.seconds()
            qp.setup(
                P=_as_csc(unit * P),
                q=np.concatenate([-np.ones(n), np.zeros(P.shape[0] - n)]),
                A=_as_csc(sparse.vstack([equations, sparse.eye_array(n, P.shape[0])])),
                l=np.concatenate([zeros, np.zeros(n)]),
                u=np.concatenate([zeros, problem.C[rows] / unit]),
                verbose=False,
                adaptive_rho_interval=max(patience, 50),
                polish_refine_iter=10,
                # The framework has shown that there is an optimum; a huge C only looks like none.
                eps_prim_inf=1e-300,
                eps_dual_inf=1e-300,
            )

            def answer(x: Array) -> Solution:
                return _solution(problem, rows, unit * x, F)

            return _tighten(qp, answer, patience, control.seconds() - began, control)


def _tighten(
    qp: Any, answer: Callable[[Array], Solution], polish_from: int, setup: float, control: Control
) -> Solution:
    """Solve to ever smaller tolerances, each from the last answer, until the certificate holds."""
    max_iter = control.max_iter or _DEFAULT_MAX_ITER
    best, least_shortfall, iterations = answer(np.zeros(qp.n)), math.inf, 0
    for eps in _TOLERANCES:
        # OSQP counts the seconds of its setup against the limit of the first solve.
        seconds, setup = control.seconds_left() + setup, 0.0
        qp.update_settings(
            eps_abs=eps,
            eps_rel=eps,
            polishing=iterations >= polish_from,
            max_iter=min(max_iter - iterations, 2**31 - 1),
            time_limit=min(max(seconds, 1e-9), 1e10),
        )
        attempt = qp.solve(raise_error=False)
        if attempt.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
            raise KeyboardInterrupt
        iterations += attempt.info.iter
        if attempt.info.status_val == osqp.SolverStatus.OSQP_NON_CVX:
            break
        solution = answer(attempt.x)
        if (shortfall := control.shortfall(solution)) <= least_shortfall:
            best, least_shortfall = solution, shortfall
        if shortfall <= 1:
            break
        stopped = control.limit_reached(iterations, _DEFAULT_MAX_ITER)
        if attempt.info.status_val == osqp.SolverStatus.OSQP_TIME_LIMIT_REACHED:
            stopped = Status.TIME_LIMIT
        if stopped:
            return replace(best, iterations=iterations, stopped=stopped)
    return replace(best, iterations=iterations)


def _solution(problem: Problem, rows: Array, x: Array, F: Samples | None) -> Solution:
    alpha = np.zeros(problem.n)
    alpha[rows], w = x[: len(rows)], x[len(rows) :]
    if F is not problem.gram.X:
        scores = problem.gram.product(alpha * problem.y)
        return Solution(clearing_factor(problem, alpha, scores) * alpha)
    factor = clearing_factor(problem, alpha, F @ w)
    return Solution(factor * alpha, w=factor * w)


def _narrow_features(problem: Problem, control: Control) -> Samples | None:
    """F with K = F F', where lifting makes the QP smaller."""
    gram, n = problem.gram, problem.n
    if isinstance(gram, LinearGram) and (is_sparse(gram.X) or gram.X.shape[1] <= n):
        return gram.X
    if n <= _FEW_ROWS:
        return None
    affordable = control.memory_limit / (_BYTES_PER_ENTRY * n) - 6
    factor = gram.factor(max(0, int(min(n // 4, _WIDEST_FACTOR, affordable))))
    return factor.features if factor else None


def _dense_qp(problem: Problem, rows: Array, control: Control) -> tuple[Any, Any]:
    """P and the equation y'alpha = 0, in the variables alpha."""
    _require_affordable(len(rows) ** 2 / 2, len(rows), control)
    y = problem.y[rows]
    return np.triu(problem.gram.block(rows, rows)) * y * y[:, None], sparse.csr_array(y[None])


def _lifted_qp(F: Samples, y: Array, control: Control) -> tuple[Any, Any]:
    """P and the equations y'alpha = 0 and F' beta - w = 0, in the variables (alpha, w)."""
    n, d = F.shape
    _require_affordable(F.size + 3 * (n + d), min(n, d), control)
    P = sparse.diags_array(np.concatenate([np.zeros(n), np.ones(d)]))
    signed = sparse.csr_array(F).T * y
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
