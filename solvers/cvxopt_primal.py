"""The primal QP in (w, b, xi), by cvxopt's interior-point method."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cvxopt
import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.costs import SURE_MULTIPLY_ADDS_A_SECOND
from svmbench.compute.threads import thread_count
from svmbench.core.control import Control, size_in_words
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported
from svmbench.kernels.factor import Factor

from .convex import decline_if_indefinite
from .primal.qp import PrimalQP
from .primal.watch import MOST_STEPS, Watch

# A solve takes about this many steps. Under a shorter time limit than the second figure, a run is
# stopped rather than declined.
_USUAL_STEPS, _LEAST_SECONDS = 30, 60.0
# The certificate decides when to stop, so cvxopt's own tests are put out of reach.
_OPTIONS = {"show_progress": False, "abstol": 1e-300, "reltol": 1e-300, "feastol": 1e-300}


@dataclass(frozen=True)
class Cvxopt:
    """Minimises |w|^2/2 + sum C_i xi_i, with y_i (w.f_i + b) >= 1 - xi_i and xi_i >= 0.

    In general r_i stands for the 1, each group has its own b and adds b times its sum to the
    objective, and the squared loss is xi_i^2 / (2 d_i). The features f_i are the rows of a factor
    K = F F', which is X for the linear kernel. A step costs n rank^2, and a few dozen steps are
    enough whatever C and the scale of the data are.
    """

    takes = "all"

    def solve(self, problem: Problem, control: Control) -> Solution:
        decline_if_indefinite(problem.gram)
        # If no variable gains from rising, the answer may be zero, which no interior point is.
        zero = Solution(np.zeros(problem.size))
        if problem.r[problem.C > 0].max() <= 0 and control.accepts(zero):
            return zero
        qp = PrimalQP(problem, _factor_if_needed(problem, control))
        watch, start = Watch(qp, control), qp.starting_point()
        # The last vectors given to G and to G'. As a step begins, they are the iterate.
        last = {"N": start[0], "T": start[2]}

        # cvxopt takes a matrix M as the function out := alpha M v + beta out.
        def P(v: Any, out: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
            _view(out)[:] = beta * _view(out) + alpha * qp.curvature * _view(v)

        def G(v: Any, out: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
            last[trans] = _view(v)
            product = (qp.G if trans == "N" else qp.G_transposed)(last[trans])
            _view(out)[:] = beta * _view(out) + alpha * product

        # It has no callback, but it asks for a KKT solver once a step.
        def kkt_solver(scaling: dict[str, Any]) -> Callable[..., None]:
            if watch.is_over(last["N"], last["T"]):
                raise _Finished
            solve_in_place = qp.kkt_solver(d := _view(scaling["d"]))

            def solve_scaled(x: Any, _: Any, z: Any) -> None:
                solve_in_place(_view(x), _view(z))
                _view(z)[:] *= d

            return solve_scaled

        # Besides _Finished, these are the ways in which a step breaks down in rounding errors.
        with qp.blas(), suppress(_Finished, ArithmeticError, ValueError), np.errstate(all="ignore"):
            cvxopt.solvers.coneqp(
                P,
                cvxopt.matrix(qp.q),
                G,
                cvxopt.matrix(qp.h),
                initvals=dict(zip("xsz", map(cvxopt.matrix, start), strict=True)),
                kktsolver=kkt_solver,
                options=_OPTIONS | {"maxiters": (control.max_iter or MOST_STEPS) + 1},
            )
        return watch.answer()


class _Finished(Exception):
    """Leaves cvxopt's loop."""


def _factor_if_needed(problem: Problem, control: Control) -> Factor | None:
    """None where X itself will do as the features."""
    gram, n = problem.gram, problem.n
    control.require_memory(8 * 50 * problem.size)

    def affordable_rank(rows: int) -> int:
        # A step holds F, a weighted copy of it, and three square matrices of its rank.
        return int((math.sqrt(rows**2 + 3 * control.memory_limit / 8) - rows) / 3)

    if features := gram.features():
        dense_rows = 0 if is_sparse(features.X) else n
        if features.X.shape[1] <= min(n, affordable_rank(dense_rows)):
            return None
    rank, limit = affordable_rank(n), f"memory_limit of {size_in_words(control.memory_limit)}"
    seconds = max(control.seconds_left(), _LEAST_SECONDS)
    work = seconds * SURE_MULTIPLY_ADDS_A_SECOND * thread_count()
    if (timely := math.sqrt(2 * work / (_USUAL_STEPS * n))) < rank:
        rank, limit = int(timely), "time_limit"
    if (factor := gram.factor(rank)) is None:
        raise Unsupported(
            f"the kernel matrix has a rank above {rank:,}, which is all that fits the {limit}; "
            "use solver=auto"
        )
    return factor


def _view(vector: Any) -> Array:
    """A cvxopt column as an array that shares its memory."""
    return np.asarray(vector)[:, 0]
