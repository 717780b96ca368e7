"""The linear kernel, whose products go through w and cost one pass over the data."""

from functools import partial
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.compute.jit import reassociated
from svmbench.compute.threads import parallel_map, team_size
from svmbench.kernels.vector import VectorGram

# A multiply-add in a pass over the data, against one in a tile: less than it is, since this kind
# of threading is slower to start.
_PASS_COST = 4


class LinearGram(VectorGram):
    """K = X X', where `X` is the given data less `shift`."""

    def weights(self, coef: Array, rows: Array | None = None) -> Array:
        """w = X[rows]' coef. Zeros in coef cost nothing."""
        X, rows = self.packed, self._indices(rows)
        if len(coef) != len(rows):
            raise ValueError(f"coef has shape {coef.shape}, not {rows.shape}")
        if is_sparse(X):
            return _sparse_weights(X.data, X.indices, X.indptr, X.shape[1], rows, coef)
        return _dense_weights(X, rows, coef)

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


@reassociated
def _dense_weights(X: Array, rows: Array, coef: Array) -> Array:
    w = np.zeros(X.shape[1])
    for j in range(len(rows)):
        factor = coef[j]
        if factor != 0:
            row = np.uintp(rows[j])
            for k in range(len(w)):
                w[k] += factor * X[row, k]
    return w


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
def _sparse_weights(
    values: Array, features: Array, starts: Array, d: int, rows: Array, coef: Array
) -> Array:
    w = np.zeros(d)
    for j in range(len(rows)):
        factor = coef[j]
        if factor != 0:
            for p in range(np.uintp(starts[rows[j]]), np.uintp(starts[rows[j] + 1])):
                w[np.uintp(features[p])] += factor * values[p]
    return w


@reassociated
def _sparse_scores(values: Array, features: Array, starts: Array, rows: Array, w: Array) -> Array:
    scores = np.empty(len(rows))
    for j in range(len(rows)):
        total = 0.0
        for p in range(np.uintp(starts[rows[j]]), np.uintp(starts[rows[j] + 1])):
            total += values[p] * w[np.uintp(features[p])]
        scores[j] = total
    return scores
