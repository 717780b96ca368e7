"""The primal QP: products with its matrices, and a solver for its KKT system."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

import numpy as np
from scipy.linalg import cho_solve

from svmbench.arrays import Array, is_sparse
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.problem import Problem
from svmbench.kernels.factor import Factor

# Below this many multiply-adds a step, BLAS threads gain nothing, and lose much on a busy machine.
_WORTH_THREADS = 1e9


class PrimalQP:
    """min x'Px/2 + q'x with Gx <= h, for x = (w, offsets, xi), over the samples that have weight.

    The multipliers z are alpha, then those of xi >= 0. The squared loss needs no such bound, and
    the hard margin has no xi. P is diag(`curvature`). Without a `factor` the features are X.
    """

    def __init__(self, problem: Problem, factor: Factor | None) -> None:
        self.problem, self.factor = problem, factor
        features = factor.features if factor else problem.gram.X
        self.kept = kept = (problem.C > 0).nonzero()[0]
        rows = kept[kept < problem.n]
        self.F = features if len(rows) == problem.n else features[rows]
        self.y, self.E, self.d = problem.y[kept], problem.groups[kept], problem.d[kept]
        (self.n, self.rank), self.m = self.F.shape, len(kept)
        #: Where xi begins in x.
        self.u = self.rank + len(problem.sums)
        self.soft = not problem.hard_margin
        self.hinge = self.soft and not problem.is_squared
        prices = problem.C[kept] if self.hinge else np.zeros(self.m * self.soft)
        self.q = np.concatenate([np.zeros(self.rank), problem.sums, prices])
        self.h = np.concatenate([-problem.r[kept], np.zeros(self.m * self.hinge)])
        self.curvature = np.zeros(len(self.q))
        self.curvature[: self.rank] = 1
        if problem.is_squared:
            self.curvature[self.u :] = 1 / self.d
        self._diagonal = problem.gram.diagonal()[rows]

    def blas(self) -> AbstractContextManager[object]:
        return single_threaded_blas() if self.n * self.rank**2 < _WORTH_THREADS else nullcontext()

    def starting_point(self) -> tuple[Array, Array, Array]:
        """x, the slacks h - Gx and z, each of the size that the answer's will have."""
        total = np.abs(self.q[self.rank : self.u]).sum()
        unit = float(np.abs(self.h).max() or total * self._diagonal.mean() or 1.0)
        if self.hinge:
            z = np.tile(self.q[self.u :] / 2, 2)
        else:
            z = unit / (2 * self.d) if self.soft else np.full(self.m, 1 / self._diagonal.max())
        x = np.where(np.arange(len(self.q)) >= self.u, 2 * unit, 0.0)
        return x, np.full(len(z), unit), z

    def objectives(self, x: Array, z: Array) -> tuple[float, float]:
        """The primal and the dual, as they would be if the iterate met every equation."""
        quadratic = x @ (self.curvature * x) / 2
        return float(quadratic + self.q @ x), float(-self.h @ z - quadratic)

    def G(self, x: Array) -> Array:
        margins, xi = self._margins(x), x[self.u :]
        if self.hinge:
            return -np.concatenate([margins + xi, xi])
        return -(margins + xi) if self.soft else -margins

    def G_transposed(self, z: Array) -> Array:
        z1, z2 = z[: self.m], z[self.m :]
        return -np.concatenate([self._expand(z1), z1 + z2 if self.hinge else z1][: 1 + self.soft])

    def kkt_solver(self, scaling: Array) -> Callable[[Array, Array], None]:
        """Solves [P G'; G -diag(scaling)^2] (x, z) = (bx, bz) in place.

        With A = diag(y) [F E], where E marks the groups, eliminating xi and z leaves
        (P + A' diag(theta) A) (w, offsets) = bx + A' (theta t), whose size is about the rank of F.
        The squared loss's d stands where the hinge has the scaling of xi >= 0.
        """
        m, u = self.m, self.u
        d1, d2 = scaling[:m] ** 2, scaling[m:] ** 2 if self.hinge else self.d
        theta = 1 / (d1 + d2)
        triangle = self._cholesky(theta)

        def solve(x: Array, z: Array) -> None:
            bound = z[m:] if self.hinge else 0.0
            t = bound - z[:m] - d2 * x[u:] if self.soft else -z
            right = x[:u] + self._expand(theta * t)
            x[:u] = cho_solve((triangle.T, False), right, check_finite=False)
            z[:m] = theta * (t - self._margins(x))
            if self.soft:
                z2 = -x[u:] - z[:m]
                x[u:] = -bound - d2 * z2
                z[m:] = z2[: m * self.hinge]

        return solve

    def _cholesky(self, theta: Array) -> Array:
        r = self.rank
        weighted = self.F * np.sqrt(self._by_row(theta))[:, None]
        inner = weighted.T @ weighted
        H = np.zeros((self.u, self.u))
        H[:r, :r] = inner.toarray() if is_sparse(inner) else inner
        H[range(r), range(r)] += 1
        for place, members in enumerate(self.E.T, r):
            H[place, :r] = H[:r, place] = self.F.T @ self._by_row(theta * members)
            H[place, place] = theta @ members
        # Near the optimum theta spans many orders, and rounding can cost H its definiteness.
        with suppress(np.linalg.LinAlgError):
            return np.linalg.cholesky(H)
        H[np.diag_indices(self.u)] *= 1 + 1e-13
        return np.linalg.cholesky(H)

    def _margins(self, x: Array) -> Array:
        scores = self.F @ x[: self.rank]
        scores = scores if self.m == self.n else np.concatenate([scores, scores])
        return self.y * (scores + self.E.dot(x[self.rank : self.u]))

    def _expand(self, multipliers: Array) -> Array:
        signed = multipliers * self.y
        return np.concatenate([self.F.T @ self._by_row(signed), signed.dot(self.E)])

    def _by_row(self, values: Array) -> Array:
        return values if self.m == self.n else values[: self.n] + values[self.n :]
