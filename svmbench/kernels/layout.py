"""Measuring numeric samples, moving them to the origin, and laying them out for the tiles."""

from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.jit import compiled, reassociated
from svmbench.errors import InputError
from svmbench.kernels.panels import Points

# A column this many standard deviations from zero is centred. At least 94% of such a column is
# non-zero, so sparse data stays sparse.
_FAR = 4.0
_NO_INDICES = frozen(np.empty(0, np.int32))


class Survey(NamedTuple):
    """`far_means` has the mean of each column that lies far from the origin, and 0 for the others.

    `variance` is that of all entries together.
    """

    far_means: Array
    variance: float
    nonzeros: int


def dense_if_full(X: Samples) -> Samples:
    """Then its sums round as those of the same data given dense, and so the model is the same."""
    return in_layout(X, sparse=is_sparse(X) and 2 * X.nnz <= X.shape[0] * X.shape[1])


def survey(X: Samples) -> Survey:
    if not is_sparse(X):
        return Survey(*_dense_survey(X))
    n, d = X.shape
    return Survey(
        _far_means(X.data, X.indices, X.indptr, d), _sparse_variance(X.data, n * d), X.nnz
    )


def shifted(X: Samples, shift: Array) -> Samples:
    if not shift.any():
        return X
    if not is_sparse(X):
        return frozen(X - shift)
    from scipy.sparse import csr_array

    return as_matrix(X - csr_array(np.ones((X.shape[0], 1))) @ csr_array(shift[None]))


def padded(X: Samples, value: float) -> Samples:
    """X with a last column of `value`."""
    n, d = X.shape
    if not is_sparse(X):
        return frozen(np.hstack([X, np.full((n, 1), value)]))
    if X.nnz + n >= 2**31:
        raise InputError("there are more than 2^31 non-zero values, with those of the bias")
    parts = _with_last_column(X.data, X.indices, X.indptr, d, value)
    return type(X)(tuple(map(frozen, parts)), (n, d + 1))


def squared_norms(X: Samples) -> Array:
    if is_sparse(X := dense_if_full(X)):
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
def _dense_survey(X: Array) -> tuple[Array, float, int]:
    n, d = X.shape
    # Sums are taken about the first row, so that a large offset cancels nothing.
    mean, variance, nonzeros = np.zeros(d), np.zeros(d), 0
    for i in range(n):
        for k in range(d):
            deviation = X[i, k] - X[0, k]
            mean[k] += deviation
            variance[k] += deviation * deviation
            nonzeros += X[i, k] != 0
    centre, overall = 0.0, 0.0
    for k in range(d):
        variance[k] = abs(variance[k] / n - (mean[k] / n) ** 2)
        mean[k] = X[0, k] + mean[k] / n
        centre += mean[k] / d
    for k in range(d):
        overall += (variance[k] + (mean[k] - centre) ** 2) / d
        mean[k] *= abs(mean[k]) > _FAR * np.sqrt(variance[k])
    return mean, overall, nonzeros


@compiled
def _far_means(values: Array, features: Array, starts: Array, d: int) -> Array:
    n = len(starts) - 1
    # A far column lacks under a seventeenth of its entries, so a quarter of the rows rule most out.
    counts, means, is_any = np.zeros(d, np.int32), np.zeros(d), False
    for feature in features[: starts[n // 4]]:
        counts[np.uintp(feature)] += 1
    for count in counts:
        is_any |= bool(count >= n // 4 - n // 17)
    if is_any:
        squares = np.zeros(d)
        for p, feature in enumerate(features):
            means[np.uintp(feature)] += values[p]
            squares[np.uintp(feature)] += values[p] ** 2
        for k in range(d):
            mean = means[k] / n
            means[k] = mean if mean**2 > _FAR**2 * (squares[k] / n - mean**2) else 0.0
    return means


@compiled
def _with_last_column(
    values: Array, features: Array, starts: Array, d: int, value: float
) -> tuple[Array, Array, Array]:
    size, ends = len(values) + len(starts) - 1, np.zeros(len(starts), np.int32)
    longer, wider = np.empty(size), np.empty(size, np.int32)
    for i in range(len(starts) - 1):
        for p in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
            longer[p + np.uintp(i)], wider[p + np.uintp(i)] = values[p], features[p]
        last = starts[i + 1] + i
        longer[last], wider[last], ends[i + 1] = value, d, last + 1
    return longer, wider, ends


@reassociated
def _sparse_variance(values: Array, entries: int) -> float:
    total, squares = 0.0, 0.0
    for p in range(len(values)):
        total += values[p]
    mean = total / entries
    for p in range(len(values)):
        squares += (values[p] - mean) ** 2
    return (squares + (entries - len(values)) * mean**2) / entries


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
