"""The dual QP, by OSQP's operator splitting."""

import math
import signal
import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import osqp
from scipy import sparse

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.compute.costs import MULTIPLY_ADDS_A_SECOND
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported

from .convex import convex_block, decline_if_indefinite
from .huge_c import clearing_factor

_DEFAULT_MAX_ITER = 200_000
# Polishing usually ends it at a loose tolerance, where a tight one would stall.
_TOLERANCES = [10.0**-digits for digits in range(3, 13)]
# OSQP keeps each entry of the QP several times over: as given, scaled, permuted and factored.
_BYTES_PER_ENTRY = 130
# More multiply-adds a second than its factorisation, which is unblocked, reaches on any CPU.
_FACTORING_RATE = MULTIPLY_ADDS_A_SECOND / 10
# Up to this many rows, factoring all of K is cheap, and is done as often as OSQP likes.
_FEW_ROWS = 800
_WIDEST_FACTOR = 1000
# OSQP swaps the handler of Ctrl-C through one global, so solves that overlap would lose ours.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Osqp:
    """Minimises beta' K beta / 2 + sum d alpha^2 / 2 - r'alpha, in the box and with fixed sums.

    Where K = F F' for a narrow F, such as X for the linear kernel, the QP is lifted: w = F' beta
    joins the variables, so that K is never formed. All of K suits up to a few thousand samples.
    """

    takes = "all"

    def solve(self, problem: Problem, control: Control) -> Solution:
        decline_if_indefinite(problem.gram)
        kept = (problem.C > 0).nonzero()[0]
        F = _narrow_features(problem, control)
        P, equations = _matrices(problem, kept, F, control)
        m, width = len(kept), P.shape[0]
        # OSQP's tolerances are partly absolute, so the gradient gets the unit of r, and a small C
        # becomes that of the variables.
        C, d = problem.C[kept], problem.d[kept]
        pull = float(np.abs(problem.r[kept]).max() or (C.max() if problem.sums.any() else 1.0))
        unit, patience = min(pull / (2 * d.min()) if d.any() else C.max(), pull), 0
        if F is None and (n := problem.n) > _FEW_ROWS:
            # A new rho and a polish each factor K again, so they wait until the iterations have
            # cost as much. In the smaller unit, OSQP's first rho is about what it would settle on.
            unit, patience = min(unit, 0.3 * pull), n // 8
        sums = np.pad(problem.sums / unit, (0, equations.shape[0] - len(problem.sums)))
        qp, began = osqp.OSQP(), control.seconds()
        qp.setup(
            P=_as_csc(unit / pull * P),
            q=np.pad(-problem.r[kept] / pull, (0, width - m)),
            A=_as_csc(sparse.vstack([equations, sparse.eye_array(m, width)])),
            l=np.concatenate([sums, np.zeros(m)]),
            u=np.concatenate([sums, C / unit]),
            verbose=False,
            adaptive_rho_interval=max(patience, 50),
            polish_refine_iter=10,
            # The framework has shown that there is an optimum; a huge C only looks like none.
            eps_prim_inf=1e-300,
            eps_dual_inf=1e-300,
        )

        def answer(x: Array) -> Solution:
            return _solution(problem, kept, unit * x, F)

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
        with _ONE_AT_A_TIME:
            attempt = qp.solve(raise_error=False)
        if attempt.info.status_val == osqp.SolverStatus.OSQP_SIGINT:
            signal.raise_signal(signal.SIGINT)  # It was meant for the caller's handler.
            continue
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


def _solution(problem: Problem, kept: Array, x: Array, F: Samples | None) -> Solution:
    alpha = np.zeros(problem.size)
    alpha[kept], w = x[: len(kept)], x[len(kept) :]
    if F is None or F is not problem.gram.X:
        scores = problem.gram.product(problem.beta(alpha))
        return Solution(clearing_factor(problem, alpha, scores) * alpha)
    factor = clearing_factor(problem, alpha, F @ w)
    return Solution(factor * alpha, w=factor * w)


def _narrow_features(problem: Problem, control: Control) -> Samples | None:
    """F with K = F F', where lifting makes the QP smaller."""
    gram, n = problem.gram, problem.n
    if gram.features() and (is_sparse(gram.X) or gram.X.shape[1] <= n):
        return gram.X
    if n <= _FEW_ROWS:
        return None
    affordable = control.memory_limit / (_BYTES_PER_ENTRY * problem.size) - 6
    factor = gram.factor(max(0, int(min(n // 4, _WIDEST_FACTOR, affordable))))
    return factor.features if factor else None


def _matrices(
    problem: Problem, kept: Array, F: Samples | None, control: Control
) -> tuple[Any, Any]:
    """P and the equations, for alpha and then for w, or for beta if a row has two multipliers."""
    y, d, rows = problem.y[kept], problem.d[kept], kept[kept < problem.n]
    m, n = len(kept), len(rows)
    # With no group a row of zeros remains: OSQP prints a remark if no constraint is active.
    sums = sparse.csr_array(problem.groups[kept].T * y if len(problem.sums) else (1, m))
    if F is None:
        _require_affordable(n**2 / 2, n, control)
        K = np.triu(convex_block(problem.gram, rows))
        if m == n:
            K[np.diag_indices(n)] += d
            return K * y * y[:, None], sums
        quadratic, lift = sparse.coo_array(K), sparse.hstack([sparse.eye_array(n)] * 2)
    else:
        F, rank = F[rows], F.shape[1]
        _require_affordable(m // n * F.size + 3 * (m + rank), min(n, rank), control)
        quadratic, lift = sparse.eye_array(rank), sparse.hstack([sparse.csr_array(F).T] * (m // n))
    equations = [[sums, None], [lift * y, -sparse.eye_array(quadratic.shape[0])]]
    P = sparse.block_diag([sparse.diags_array(d), quadratic])
    return P, sparse.block_array(equations)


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
