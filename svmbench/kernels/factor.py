"""K = F F' by pivoted Cholesky, which turns any kernel into features for a primal solver."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import lapack, solve_triangular

from svmbench.arrays import Array
from svmbench.compute.threads import single_threaded_blas

if TYPE_CHECKING:
    from svmbench.kernels.gram import Gram

_CANDIDATES = 256
# A pivot is taken only while it is within this factor of the best one, which keeps F stable.
_PIVOT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Factor:
    """`features` is F, a row a sample. Its rows `pivots` form a lower triangle L."""

    features: Array
    pivots: Array

    def expansion(self, w: Array) -> Array:
        """coef over the training rows with K coef = F w: L^-T w at the pivots."""
        coef = np.zeros(len(self.features))
        if len(self.pivots):
            triangle = self.features[self.pivots]
            coef[self.pivots] = solve_triangular(triangle, w, trans="T", lower=True)
        return coef


def pivoted_cholesky(gram: "Gram", max_rank: int) -> Factor | None:
    """Factor until only rounding is left, a block of pivots at a time; None past `max_rank`."""
    diagonal = gram.diagonal()
    # Residuals are relative to K_ii, so that large samples do not hide small ones.
    unit = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    residual = diagonal * unit**2
    columns = np.empty((min(max_rank, gram.n), gram.n))
    pivots = np.empty(0, np.intp)
    with single_threaded_blas():
        while True:
            rank = len(pivots)
            noise = (rank + 16) * np.finfo(np.float64).eps
            if (best := residual.max()) <= noise:
                return Factor(np.ascontiguousarray(columns[:rank].T), pivots)
            threshold = max(noise, _PIVOT_SHARE * best)
            chosen = np.argsort(-residual, kind="stable")[:_CANDIDATES]
            chosen = chosen[residual[chosen] > threshold]
            known = columns[:rank, chosen]
            corner = (gram.block(chosen, chosen) - known.T @ known) * np.outer(*[unit[chosen]] * 2)
            residual[chosen] = np.minimum(residual[chosen], corner.diagonal())
            if corner.diagonal().max() <= threshold:
                continue
            triangle, order, taken, _ = lapack.dpstrf(corner, tol=threshold, lower=True)
            if rank + taken > max_rank:
                return None
            order = order[:taken] - 1
            new = chosen[order]
            triangle = np.tril(triangle[:taken, :taken]) / unit[new, None]
            rest = gram.rows(new) - known[:, order].T @ columns[:rank]
            fresh = columns[rank : rank + taken]
            fresh[:] = solve_triangular(triangle, rest, lower=True, check_finite=False)
            fresh[:, pivots], fresh[:, new] = 0.0, triangle.T
            residual -= np.einsum("ki,ki->i", fresh, fresh) * unit**2
            residual[new] = 0.0
            pivots = np.concatenate([pivots, new])
