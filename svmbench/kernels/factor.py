"""K = F F' by pivoted Cholesky, which turns any kernel into features for a primal solver."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack, solve_triangular

from svmbench.arrays import Array
from svmbench.compute.threads import single_threaded_blas

#: K[rows][:, cols]
Block: TypeAlias = Callable[[Array, Array], Array]

_FIRST_TRIAL = 256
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


def factor_within(block: Block, diagonal: Array, max_rank: int) -> Factor | None:
    """The factor, or None if its rank is above `max_rank`.

    Factoring takes n max_rank^2 to find that out. Trials on some samples, whose rank is no higher
    than that of all, take max_rank^3 / 3. They grow until their rank lags.
    """
    # Residuals are relative to K_ii, so that large samples do not hide small ones.
    unit = 1 / np.sqrt(np.where(diagonal > 0, diagonal, np.inf))
    if max_rank < len(diagonal):
        order = np.random.default_rng(0).permutation(len(diagonal))
        sizes = [max_rank + max_rank // 16 + 1]
        while sizes[0] > _FIRST_TRIAL:
            sizes.insert(0, sizes[0] // 3)
        for rows in (order[:size] for size in sizes):
            K = block(rows, rows)
            K *= unit[rows]
            K *= unit[rows, None]
            rank = lapack.dpstrf(K.T, tol=1e-15 * (len(K) + 16), overwrite_a=True)[2]
            if rank > max_rank:
                return None
            if 2 * rank < len(rows):
                break
    return _pivoted_cholesky(block, diagonal, unit, max_rank)


def _pivoted_cholesky(block: Block, diagonal: Array, unit: Array, max_rank: int) -> Factor | None:
    """Factor until only rounding is left, a block of pivots at a time."""
    n = len(diagonal)
    residual = diagonal * unit**2
    columns = np.empty((min(max_rank, n), n))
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
            corner = (block(chosen, chosen) - known.T @ known) * np.outer(*[unit[chosen]] * 2)
            residual[chosen] = np.minimum(residual[chosen], corner.diagonal())
            if corner.diagonal().max() <= threshold:
                continue
            triangle, order, taken, _ = lapack.dpstrf(corner, tol=threshold, lower=True)
            if rank + taken > max_rank:
                return None
            order = order[:taken] - 1
            new = chosen[order]
            triangle = np.tril(triangle[:taken, :taken]) / unit[new, None]
            rest = block(new, np.arange(n)) - known[:, order].T @ columns[:rank]
            fresh = columns[rank : rank + taken]
            fresh[:] = solve_triangular(triangle, rest, lower=True, check_finite=False)
            fresh[:, pivots], fresh[:, new] = 0.0, triangle.T
            residual -= np.einsum("ki,ki->i", fresh, fresh) * unit**2
            residual[new] = 0.0
            pivots = np.concatenate([pivots, new])
