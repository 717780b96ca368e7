"""The primal QP in (w, b, xi), by cvxopt's interior-point method."""

import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import cvxopt
import numpy as np

from svmbench.arrays import is_sparse
from svmbench.compute.threads import single_threaded_blas, thread_count
from svmbench.core.control import Control, size_in_words
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported
from svmbench.kernels.factor import Factor

from ..convex import decline_if_indefinite
from .qp import PrimalQP, view

_DEFAULT_MAX_ITER = 200
# A certificate costs a pass over the kernel, so iterates with a wider gap than this get none.
_WORTH_CERTIFYING, _VANISHED = 1e-2, 1e-13
# Steps without a better iterate, near the optimum, after which rounding is taken to have won.
_PATIENCE = 10
# Below this many multiply-adds a step, BLAS threads gain nothing, and lose much on a busy machine.
_WORTH_THREADS = 1e9
# A solve takes about this many steps, and a core this many of their multiply-adds a second. Under a
# shorter time limit than the last, a run is stopped rather than declined.
_USUAL_STEPS, _RATE, _LEAST_SECONDS = 30, 1e10, 60.0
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
        if problem.r[problem.C > 0].max() <= 0 and control.accepts(zero := _zero(problem)):
            return zero
        factor = _factor_if_needed(problem, control)
        qp = PrimalQP(problem, factor.features if factor else problem.gram.X)
        watch = _Watch(problem, factor, qp, control)

        # cvxopt has no callback, but it asks for a KKT solver once a step.
        def kkt_solver(scaling: dict[str, Any]) -> Callable[..., None]:
            watch.see_iterate()
            return qp.kkt_solver(view(scaling["d"]))

        # Besides _Finished, these are the ways in which a step breaks down in rounding errors.
        endings = (_Finished, ArithmeticError, ValueError)
        blas = single_threaded_blas() if qp.n * qp.rank**2 < _WORTH_THREADS else nullcontext()
        with blas, suppress(*endings), np.errstate(all="ignore"):
            cvxopt.solvers.coneqp(
                qp.P,
                cvxopt.matrix(qp.q),
                qp.G,
                cvxopt.matrix(qp.h),
                initvals=qp.starting_point(),
                kktsolver=kkt_solver,
                options=_OPTIONS | {"maxiters": (control.max_iter or _DEFAULT_MAX_ITER) + 1},
            )
        return replace(watch.best, iterations=watch.steps, stopped=watch.stopped)


def _zero(problem: Problem) -> Solution:
    return Solution(np.zeros(problem.size))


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
    if (timely := math.sqrt(2 * seconds * _RATE * thread_count() / (_USUAL_STEPS * n))) < rank:
        rank, limit = int(timely), "time_limit"
    if (factor := gram.factor(rank)) is None:
        raise Unsupported(
            f"the kernel matrix has a rank above {rank:,}, which is all that fits the {limit}; "
            "use solver=auto"
        )
    return factor


class _Finished(Exception):
    """Leaves cvxopt's loop."""


class _Watch:
    """Judges each iterate and keeps the best."""

    def __init__(
        self, problem: Problem, factor: Factor | None, qp: PrimalQP, control: Control
    ) -> None:
        self._problem, self._factor, self._qp, self._control = problem, factor, qp, control
        self.steps = -1
        self.stopped: Status | None = None
        self.best = _zero(problem)
        self._least_shortfall, self._first_gap = math.inf, 0.0

    def see_iterate(self) -> None:
        control, qp = self._control, self._qp
        if not (np.isfinite(qp.x).all() and np.isfinite(qp.z).all()):
            raise _Finished
        self.steps += 1
        w, alpha = qp.x[: qp.rank].copy(), np.zeros(self._problem.size)
        alpha[qp.kept] = qp.z[: qp.m]
        # The expansion of w itself certifies far better than alpha * y does.
        if factor := self._factor:
            solution = Solution(alpha, factor.expansion(w), iterations=self.steps)
        else:
            solution = Solution(alpha, w=w, iterations=self.steps)
        control.report(solution)

        shortfall = math.inf
        if self._is_worth_certifying():
            shortfall = control.shortfall(solution, factor.features @ w if factor else None)
        if shortfall <= self._least_shortfall:
            self.best, self._least_shortfall = solution, shortfall
        if shortfall <= 1 or self.steps >= self.best.iterations + _PATIENCE:
            raise _Finished
        self.stopped = control.limit_reached(self.steps, _DEFAULT_MAX_ITER)
        if self.stopped:
            raise _Finished

    def _is_worth_certifying(self) -> bool:
        """Towards a zero optimum the gap falls only beside the first one."""
        primal, dual = self._qp.objectives()
        gap = abs(primal - dual)
        self._first_gap = self._first_gap or gap
        share = max(_WORTH_CERTIFYING, self._control.gap_tol or 0)
        return gap <= max(share * max(abs(primal), abs(dual)), _VANISHED * self._first_gap)
