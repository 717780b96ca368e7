"""The primal QP in (w, b, xi), by cvxopt's interior-point method."""

import math
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import cvxopt
import numpy as np
from scipy.linalg import cho_solve

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.control import Control, size_in_words
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported
from svmbench.kernels.factor import Factor
from svmbench.kernels.linear import LinearGram

_DEFAULT_MAX_ITER = 200
# A certificate costs a pass over the kernel, so iterates with a wider gap than this get none.
_WORTH_CERTIFYING = 1e-2
# Steps without a better iterate, near the optimum, after which rounding is taken to have won.
_PATIENCE = 10
# Below this many multiply-adds a step, BLAS threads gain nothing, and lose much on a busy machine.
_WORTH_THREADS = 1e9
# The certificate decides when to stop, so cvxopt's own tests are put out of reach.
_OPTIONS = {"show_progress": False, "abstol": 1e-300, "reltol": 1e-300, "feastol": 1e-300}


@dataclass(frozen=True)
class Cvxopt:
    """Minimises |w|^2/2 + sum C_i xi_i, with y_i (w.f_i + b) >= 1 - xi_i and xi_i >= 0.

    The features f_i are the rows of a factor K = F F', which is X for the linear kernel. With r
    columns in F, a step costs n r^2, and a few dozen steps are enough whatever C and the scale of
    the data are. The hard margin has no xi.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        factor = _factor_if_needed(problem, control)
        qp = _PrimalQP(problem, factor.features if factor else problem.gram.X)
        watch = _Watch(problem, factor, qp, control)

        # cvxopt has no callback, but it asks for a KKT solver once a step.
        def kkt_solver(scaling: dict[str, Any]) -> Callable[..., None]:
            watch.see_iterate()
            return qp.kkt_solver(_view(scaling["d"]))

        # Besides _Finished, these are the ways in which a step breaks down in rounding errors.
        endings = (_Finished, ArithmeticError, ValueError)
        blas = single_threaded_blas() if qp.n * qp.r**2 < _WORTH_THREADS else nullcontext()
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


def _factor_if_needed(problem: Problem, control: Control) -> Factor | None:
    """None where X itself will do as the features."""
    gram, n = problem.gram, problem.n
    control.require_memory(8 * 50 * n)

    def affordable_rank(rows: int) -> int:
        # A step holds F, a weighted copy of it, and three square matrices of its rank.
        return int((math.sqrt(rows**2 + 3 * control.memory_limit / 8) - rows) / 3)

    dense_rows = 0 if is_sparse(gram.X) else n
    if isinstance(gram, LinearGram) and gram.X.shape[1] <= min(n, affordable_rank(dense_rows)):
        return None
    if (factor := gram.factor(affordable_rank(n))) is None:
        raise Unsupported(
            f"the kernel matrix has a rank above {affordable_rank(n):,}, which is all that fits "
            f"the memory_limit of {size_in_words(control.memory_limit)}; use solver=auto"
        )
    return factor


class _PrimalQP:
    """min x'Px/2 + q'x with Gx <= h, for x = (w, b, xi), over the samples that have weight.

    The multipliers z are alpha, then those of xi >= 0. P and G are functions in cvxopt's form,
    out := alpha M v + beta out.
    """

    def __init__(self, problem: Problem, features: Samples) -> None:
        self.rows = (problem.C > 0).nonzero()[0]
        self.F = features if len(self.rows) == problem.n else features[self.rows]
        self.y, self.C = problem.y[self.rows], problem.C[self.rows]
        self.n, self.r = self.F.shape
        self.soft = not problem.hard_margin
        self.q = np.concatenate([np.zeros(self.r + 1), self.C if self.soft else []])
        self.h = np.concatenate([-np.ones(self.n), np.zeros(self.n * self.soft)])
        self._largest_diagonal = float(problem.gram.diagonal()[self.rows].max())
        #: The last vectors given to G and to G'. As a step begins, they are the iterate.
        self.x, self.z = np.zeros_like(self.q), np.zeros_like(self.h)

    def starting_point(self) -> dict[str, Any]:
        """Multipliers of the size that the answer's will have; cvxopt's own start ignores C."""
        z = np.tile(self.C / 2, 2) if self.soft else np.full(self.n, 1 / self._largest_diagonal)
        x = np.where(np.arange(len(self.q)) > self.r, 2.0, 0.0)
        return {"x": cvxopt.matrix(x), "s": cvxopt.matrix(1.0, (len(z), 1)), "z": cvxopt.matrix(z)}

    def P(self, v: Any, out: Any, alpha: float = 1.0, beta: float = 0.0) -> None:
        _view(out)[:] *= beta
        _view(out)[: self.r] += alpha * _view(v)[: self.r]

    def G(self, v: Any, out: Any, alpha: float = 1.0, beta: float = 0.0, trans: str = "N") -> None:
        if trans == "N":
            self.x = _view(v)
            margins, xi = self._margins(self.x), self.x[self.r + 1 :]
            parts = [margins + xi, xi] if self.soft else [margins]
        else:
            self.z = _view(v)
            z1, z2 = self.z[: self.n], self.z[self.n :]
            parts = [self._expand(z1), z1 + z2] if self.soft else [self._expand(z1)]
        _view(out)[:] = beta * _view(out) - alpha * np.concatenate(parts)

    def kkt_solver(self, d: Array) -> Callable[..., None]:
        """Solves [P G'; G -diag(d)^2] (x, z) = (bx, bz) in place, and scales z by d.

        With A = diag(y) [F 1] and u = (w, b), eliminating xi and z leaves
        (P + A' diag(theta) A) u = bu + A' (theta t), which is only r + 1 square.
        """
        n, r = self.n, self.r
        d1, d2 = d[:n] ** 2, d[n:] ** 2
        theta = 1 / (d1 + d2 if self.soft else d1)
        triangle = self._cholesky(theta)

        def solve(bx: Any, _: Any, bz: Any) -> None:
            x, z = _view(bx), _view(bz)
            t = z[n:] - z[:n] - d2 * x[r + 1 :] if self.soft else -z
            right = x[: r + 1] + self._expand(theta * t)
            x[: r + 1] = cho_solve((triangle.T, False), right, check_finite=False)
            z1 = theta * (t - self._margins(x))
            if self.soft:
                z2 = -x[r + 1 :] - z1
                x[r + 1 :] = -z[n:] - d2 * z2
                z[n:] = z2
            z[:n] = z1
            z *= d

        return solve

    def _cholesky(self, theta: Array) -> Array:
        r = self.r
        weighted = self.F * np.sqrt(theta)[:, None]
        inner = weighted.T @ weighted
        H = np.empty((r + 1, r + 1))
        H[:r, :r] = inner.toarray() if is_sparse(inner) else inner
        H[r, :r] = H[:r, r] = self.F.T @ theta
        H[r, r] = theta.sum()
        H[range(r), range(r)] += 1
        # Near the optimum theta spans many orders, and rounding can cost H its definiteness.
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(H)
        H[np.diag_indices(r + 1)] *= 1 + 1e-13
        return np.linalg.cholesky(H)

    def _margins(self, x: Array) -> Array:
        return self.y * (self.F @ x[: self.r] + x[self.r])

    def _expand(self, multipliers: Array) -> Array:
        beta = multipliers * self.y
        return np.append(self.F.T @ beta, beta.sum())


class _Finished(Exception):
    """Leaves cvxopt's loop."""


class _Watch:
    """Judges each iterate and keeps the best."""

    def __init__(
        self, problem: Problem, factor: Factor | None, qp: _PrimalQP, control: Control
    ) -> None:
        self._problem, self._factor, self._qp, self._control = problem, factor, qp, control
        self.steps = -1
        self.stopped: Status | None = None
        self.best = Solution(np.zeros(problem.n))
        self._least_shortfall = math.inf

    def see_iterate(self) -> None:
        control, qp = self._control, self._qp
        if not (np.isfinite(qp.x).all() and np.isfinite(qp.z).all()):
            raise _Finished
        self.steps += 1
        w, alpha = qp.x[: qp.r].copy(), np.zeros(self._problem.n)
        alpha[qp.rows] = qp.z[: qp.n]
        # The expansion of w itself certifies far better than alpha * y does.
        if factor := self._factor:
            solution = Solution(alpha, factor.expansion(w), iterations=self.steps)
        else:
            solution = Solution(alpha, w=w, iterations=self.steps)
        control.report(solution)

        shortfall = math.inf
        if self._rough_gap(w, alpha) <= max(_WORTH_CERTIFYING, control.gap_tol or 0):
            shortfall = control.shortfall(solution, factor.features @ w if factor else None)
        if shortfall <= self._least_shortfall:
            self.best, self._least_shortfall = solution, shortfall
        if shortfall <= 1 or self.steps >= self.best.iterations + _PATIENCE:
            raise _Finished
        self.stopped = control.limit_reached(self.steps, _DEFAULT_MAX_ITER)
        if self.stopped:
            raise _Finished

    def _rough_gap(self, w: Array, alpha: Array) -> float:
        """The gap as it would be if the iterate met every equation."""
        primal = w @ w / 2 + self._qp.q @ self._qp.x
        dual = alpha.sum() - w @ w / 2
        return abs(primal - dual) / primal if primal > 0 else math.inf


def _view(vector: Any) -> Array:
    """A cvxopt column as an array that shares its memory."""
    return np.asarray(vector)[:, 0]
