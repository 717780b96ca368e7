"""Measuring numeric samples, moving them to the origin, and laying them out for the tiles."""

from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.jit import compiled, reassociated
from svmbench.kernels.panels import Points

# A column this many standard deviations from zero is centred. At least 94% of such a column is
# non-zero, so sparse data stays sparse.
_FAR = 4.0
_NO_INDICES = frozen(np.empty(0, np.int32))


class Moments(NamedTuple):
    mean: Array
    variance: Array
    nonzeros: int

    def overall_variance(self) -> float:
        """The variance of all entries together."""
        return float(self.variance.mean() + self.mean.var())

    def far_means(self) -> Array:
        """The mean of each column that lies far from the origin, and 0 for the others."""
        return np.where(np.abs(self.mean) > _FAR * np.sqrt(self.variance), self.mean, 0.0)


def measure(X: Samples) -> Moments:
    if is_sparse(X):
        return Moments(*_sparse_moments(X.data, X.indices, *X.shape), X.nnz)
    return Moments(*_dense_moments(X))


def shifted(X: Samples, shift: Array) -> Samples:
    if not shift.any():
        return X
    if not is_sparse(X):
        return frozen(X - shift)
    from scipy.sparse import csr_array

    return as_matrix(X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(shift[None]))


def squared_norms(X: Samples) -> Array:
    if is_sparse(X):
        return _sparse_squared_norms(X.data, X.indptr)
    return np.einsum("ij,ij->i", X, X)


def in_layout(X: Samples, sparse: bool) -> Samples:
    """X as CSR or as a dense array, whichever is asked for."""
    if sparse == is_sparse(X):
        return X
    if not sparse:
        return frozen(X.toarray())
    from scipy.sparse import csr_array

    return as_matrix(csr_array(_compress(X, int(np.count_nonzero(X))), shape=X.shape))


def as_points(X: Samples, offsets: Array, dtype: Any) -> Points:
    """X comes from `in_layout`. Read-only throughout, so that numba compiles one version."""
    offsets, d = frozen(offsets.astype(dtype, copy=False)), X.shape[1]
    if not is_sparse(X):
        values = frozen(X.astype(dtype, copy=False).reshape(-1))
        return Points(values, _NO_INDICES, _NO_INDICES, offsets, d, d)
    values, longest = frozen(X.data.astype(dtype, copy=False)), np.diff(X.indptr).max(initial=0)
    return Points(values, frozen(X.indices), frozen(X.indptr), offsets, d, int(longest))


@compiled
def _dense_moments(X: Array) -> tuple[Array, Array, int]:
    n, d = X.shape
    # Sums are taken about the first row, so that a large offset cancels nothing.
    mean, variance, nonzeros = np.zeros(d), np.zeros(d), 0
    for i in range(n):
        for k in range(d):
            deviation = X[i, k] - X[0, k]
            mean[k] += deviation
            variance[k] += deviation * deviation
            nonzeros += X[i, k] != 0
    for k in range(d):
        variance[k] = max(0.0, variance[k] / n - (mean[k] / n) ** 2)
        mean[k] = X[0, k] + mean[k] / n
    return mean, variance, nonzeros


@compiled
def _sparse_moments(values: Array, features: Array, n: int, d: int) -> tuple[Array, Array]:
    mean, variance, stored = np.zeros(d), np.zeros(d), np.zeros(d, np.int64)
    for p in range(len(values)):
        mean[features[p]] += values[p]
        stored[features[p]] += 1
    for k in range(d):
        mean[k] /= n
    for p in range(len(values)):
        variance[features[p]] += (values[p] - mean[features[p]]) ** 2
    for k in range(d):
        variance[k] = (variance[k] + (n - stored[k]) * mean[k] ** 2) / n
    return mean, variance


@reassociated
def _sparse_squared_norms(values: Array, starts: Array) -> Array:
    norms = np.empty(len(starts) - 1)
    for i in range(len(norms)):
        total = 0.0
        for p in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            total += values[p] * values[p]
        norms[i] = total
    return norms


@compiled
def _compress(X: Array, nonzeros: int) -> tuple[Array, Array, Array]:
    """CSR parts of a dense array. scipy goes by way of coordinates, ten times slower."""
    values, features = np.empty(nonzeros + 1), np.empty(nonzeros + 1, np.int32)
    starts, p = np.zeros(len(X) + 1, np.int32), 0
    for i in range(len(X)):
        for k in range(X.shape[1]):
            values[np.uintp(p)], features[np.uintp(p)] = X[i, k], k
            p += X[i, k] != 0
        starts[i + 1] = p
    return values[:nonzeros], features[:nonzeros], starts
