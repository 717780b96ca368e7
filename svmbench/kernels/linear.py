"""The linear kernel, whose products go through w and cost one pass over the data."""

import math
import operator
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, frozen, is_sparse
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.threads import parallel_map, team_size
from svmbench.kernels import layout
from svmbench.kernels.gram import Gram
from svmbench.kernels.vector import VectorGram, with_features

# A multiply-add in a pass over the data, against one in a tile: less than it is, since this kind
# of threading is slower to start.
_PASS_COST = 4
_PART_COST, _MOST_PARTS = 1.4e6, 8


class LinearGram(VectorGram):
    """K = X X', where `X` is the given data less `shift`."""

    def features(self) -> "LinearGram":
        return self

    def uncentred(self) -> Gram:
        return self._uncentred if self.shift.any() else self

    def weights(self, coef: Array, rows: Array | None = None) -> Array:
        """w = X[rows]' coef. Zeros in coef cost nothing."""
        rows = self._indices(rows)
        if len(coef) != len(rows):
            raise ValueError(f"coef has shape {coef.shape}, not {rows.shape}")
        # The parts depend on the data alone, so that the sum does not depend on the threads.
        cost = len(rows) * self.entry_cost
        parts = min(_MOST_PARTS, int(cost / max(_PART_COST, 20 * self.X.shape[1])))
        if parts < 2 or np.count_nonzero(coef != 0) * self.entry_cost < 2 * _PART_COST:
            return self._weights(coef, rows)
        pieces = [*zip(np.array_split(coef, parts), np.array_split(rows, parts), strict=True)]
        return reduce(operator.iadd, parallel_map(lambda piece: self._weights(*piece), pieces))

    def squared_columns(self, rows: Array) -> Array:
        """The diagonal of X[rows]' X[rows]."""
        X = self.packed[rows]
        if is_sparse(X):
            return np.bincount(X.indices, X.data**2, X.shape[1])
        return np.einsum("ij,ij->j", X, X)

    def scores(self, w: Array, rows: Array | None = None) -> Array:
        """X[rows] w"""
        X, rows = self.packed, self._indices(rows)
        if len(w) != X.shape[1]:
            raise ValueError(f"w has shape {w.shape}, not ({X.shape[1]},)")
        compute = (
            partial(_sparse_scores, X.data, X.indices, X.indptr)
            if is_sparse(X)
            else partial(_dense_scores, X)
        )
        threads = team_size(len(rows), _PASS_COST * len(rows) * self.entry_cost)
        if threads == 1:
            return compute(rows, w)
        return np.concatenate(
            parallel_map(lambda some: compute(some, w), np.array_split(rows, threads))
        )

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        return self._new_samples(Z) @ (self.X.T @ coef)

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        return self.scores(self.weights(coef, cols), rows)

    def _plus_constant(self, constant: float) -> Gram:
        return _PaddedGram(self, constant)

    @cached_property
    def _uncentred(self) -> Gram:
        return LinearGram(self.kernel, self.given_samples(), centre=False).using(self.workspace)

    def _weights(self, coef: Array, rows: Array) -> Array:
        X = self.packed
        w = np.zeros(X.shape[1])
        if is_sparse(X):
            _add_sparse_rows(X.data, X.indices, X.indptr, rows, coef, w)
        else:
            _add_dense_rows(X, rows, coef, w)
        return w


class _PaddedGram(LinearGram):
    """X X' + c, as the samples with a last feature of sqrt(c). New ones come without it."""

    def __init__(self, source: LinearGram, constant: float) -> None:
        """What the source has learnt of the samples is not worked out again."""
        self._given, self._last_feature = source._given, math.sqrt(constant)
        is_as_given = not source.shift.any() and source.X.shape == self._given.shape
        X = layout.in_layout(source.X if is_as_given else self._given, source._sparse)
        Gram.__init__(self, source.kernel, layout.padded(X, self._last_feature))
        self.shift, self.workspace = frozen(np.zeros(self.X.shape[1])), source.workspace
        self._norms = constant + (source._norms if is_as_given else layout.squared_norms(X))
        self._nonzeros = source._nonzeros + self.n
        self._choose_arithmetic(self._nonzeros)

    def _plus_constant(self, constant: float) -> Gram:
        return super()._plus_constant(self._last_feature**2 + constant)

    def _new_samples(self, Z: Any) -> Samples:
        return layout.padded(with_features(Z, self.X.shape[1] - 1), self._last_feature)


@compiled
def _used(coef: Array) -> Array:
    """The places of the non-zeros, found with no branch for the processor to guess wrong."""
    places, count = np.empty(len(coef), np.uintp), 0
    for j in range(len(coef)):
        places[np.uintp(count)] = j
        count += coef[j] != 0
    return places[:count]


@reassociated
def _add_dense_rows(X: Array, rows: Array, coef: Array, w: Array) -> None:
    """Four rows at a time, or each would wait for the last one's w to be stored."""
    used = _used(coef)
    for p in range(0, len(used) - 3, 4):
        a, b, c, d = coef[used[p]], coef[used[p + 1]], coef[used[p + 2]], coef[used[p + 3]]
        h, i = np.uintp(rows[used[p]]), np.uintp(rows[used[p + 1]])
        j, m = np.uintp(rows[used[p + 2]]), np.uintp(rows[used[p + 3]])
        for k in range(len(w)):
            w[k] += a * X[h, k] + b * X[i, k] + c * X[j, k] + d * X[m, k]
    for j in used[len(used) // 4 * 4 :]:
        factor, row = coef[j], np.uintp(rows[j])
        for k in range(len(w)):
            w[k] += factor * X[row, k]


@reassociated
def _dense_scores(X: Array, rows: Array, w: Array) -> Array:
    scores = np.empty(len(rows))
    for j in range(len(rows)):
        row, total = np.uintp(rows[j]), 0.0
        for k in range(len(w)):
            total += X[row, k] * w[k]
        scores[j] = total
    return scores


@reassociated
def _add_sparse_rows(
    values: Array, features: Array, starts: Array, rows: Array, coef: Array, w: Array
) -> None:
    for j in _used(coef):
        factor = coef[j]
        for p in range(np.uintp(starts[rows[j]]), np.uintp(starts[rows[j] + 1])):
            w[np.uintp(features[p])] += factor * values[p]


@reassociated
def _sparse_scores(values: Array, features: Array, starts: Array, rows: Array, w: Array) -> Array:
    scores = np.empty(len(rows))
    for j in range(len(rows)):
        total = 0.0
        for p in range(np.uintp(starts[rows[j]]), np.uintp(starts[rows[j] + 1])):
            total += values[p] * w[np.uintp(features[p])]
        scores[j] = total
    return scores
