"""One row of a vector kernel at a time, as SMO asks for them.

The tiles transpose every sample on each call, which costs as much as twenty rows. Here the data
is transposed once, and a row reads only the features in which its own sample is not zero.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.simd import load, store, width
from svmbench.kernels.panels import Points
from svmbench.kernels.profiles import profile
from svmbench.kernels.tiles import Form

# Sparse data this full is faster as dense columns, up to this many entries.
_DENSE_FROM, _DENSE_ENTRIES = 0.05, 2e7


class Transposed(NamedTuple):
    """Feature after feature, or CSC where `starts` is not empty."""

    values: Array
    samples: Array
    starts: Array

    @classmethod
    def of(cls, X: Samples) -> "Transposed":
        if is_sparse(X):
            entries = X.shape[0] * X.shape[1]
            if X.nnz < _DENSE_FROM * entries or entries > _DENSE_ENTRIES:
                X = X.tocsc()
                return cls(X.data, X.indices.astype(np.uint32), X.indptr.astype(np.uint32))
            X = X.toarray(order="F")
        values = X.T.flatten()
        with np.errstate(over="ignore"):
            narrow = values.astype(np.float32)
        # A row is bound by memory traffic, and counts, pixels and flags lose nothing in float32.
        values = narrow if np.array_equal(narrow, values) else values
        return cls(values, np.empty(0, np.uint32), np.empty(0, np.uint32))


@compiled
def fill_row(form: Form, points: Points, columns: Transposed, row: int, out: Array) -> None:
    """out[j] = K(points[row], points[j]) for every j. Not for a form that cancels."""
    n, W, offsets = len(out), width(out), points.offsets
    own = offsets[row]
    for j in range(n):
        out[j] = offsets[j] + own
    if len(points.starts):
        for p in range(points.starts[row], points.starts[row + 1]):
            _add_column(columns, points.features[p], form.scale * points.values[p], out)
    else:
        for k in range(points.d):
            _add_column(columns, k, form.scale * points.values[row * points.d + k], out)
    whole = n - n % W
    for j in range(0, whole, W):
        store(out, j, profile(load(out, j), form.degree))
    rest = np.zeros(W)
    for j in range(n - whole):
        rest[j] = out[whole + j]
    store(rest, 0, profile(load(rest, 0), form.degree))
    for j in range(n - whole):
        out[whole + j] = rest[j]


@inlined
def _add_column(columns: Transposed, feature: int, factor: float, out: Array) -> None:
    if len(columns.starts):
        values, samples = columns.values, columns.samples
        for p in range(np.uintp(columns.starts[feature]), np.uintp(columns.starts[feature + 1])):
            out[samples[p]] += factor * values[p]
    elif factor != 0:
        column = columns.values[feature * len(out) : (feature + 1) * len(out)]
        for j in range(len(out)):
            out[j] += factor * column[j]
