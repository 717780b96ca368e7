"""Gram matrices that are read from memory: the user's own, and one kept for reuse."""

from typing import Any, Self

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.jit import compiled, reassociated
from svmbench.errors import InputError
from svmbench.kernels.definiteness import require_symmetric
from svmbench.kernels.functions import Kernel, Precomputed
from svmbench.kernels.gram import Gram
from svmbench.kernels.linear import LinearGram

# Reading an entry from main memory takes about as long as this many multiply-adds of the fused
# vector kernel. A matrix of up to `_CACHED_ROWS` stays in the processor's cache, and always wins.
_READ_COST = 64
_CACHED_ROWS = 1500
_STRIP_ROWS = 256
_MIRROR_TILE = 32


class MatrixGram(Gram):
    """K[i, j] = matrix[places[i], places[j]], for an exactly symmetric matrix.

    Subsets share the matrix. Reading an entry does not count as an evaluation.
    """

    def __init__(self, kernel: Kernel, X: Samples, matrix: Array) -> None:
        super().__init__(kernel, X)
        self._matrix = frozen(matrix)
        self._places = np.arange(self.n)

    def _diagonal(self) -> Array:
        return self._matrix.diagonal()[self._places]

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        _gather(self._matrix, self._places[rows], self._places[cols], out)

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        rows, cols = self._places[rows], self._places[cols]
        # By symmetry, either side can be the one that is read along the matrix's rows.
        if 2 * len(rows) >= len(self._matrix):
            return _sum_of_rows(self._matrix, cols, coef)[rows]
        if len(rows) > len(cols):
            return _sum_of_gathered_rows(self._matrix, cols, coef, rows)
        return _gathered_dots(self._matrix, rows, cols, coef)


class PrecomputedGram(MatrixGram):
    """The samples are the matrix. A subset cuts rows and columns alike."""

    def __init__(self, kernel: Precomputed, X: Any) -> None:
        matrix = as_matrix(X)
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(
                f"a precomputed kernel must be square, but this one is {matrix.shape[0]} x "
                f"{matrix.shape[1]}; give K(training, training), or choose another kernel"
            )
        matrix = _dense(matrix)
        if not _is_symmetric(matrix):
            require_symmetric(matrix)
            matrix = matrix.copy()
            _mirror_lower_triangle(matrix)
        super().__init__(kernel, frozen(matrix), matrix)

    def cross(self, Z: Samples) -> Array:
        Z = as_matrix(Z)
        if Z.shape[1] != self.n:
            raise InputError(
                f"a precomputed kernel needs K(new, training) with {self.n} columns, "
                f"but the data has {Z.shape[1]}"
            )
        return _dense(Z)

    def subset(self, rows: Array) -> Self:
        part, matrix = self.cold(), self.block(rows, rows)
        MatrixGram.__init__(part, self.kernel, frozen(matrix), matrix)
        return part


class StoredGram(MatrixGram):
    """Another Gram's entries, all computed once. New samples go to that Gram."""

    def __init__(self, source: Gram) -> None:
        super().__init__(source.kernel, source.X, _whole_matrix(source))
        self._source = source
        self.entry_roundings = source.entry_roundings

    def cross(self, Z: Samples) -> Array:
        return self._source.cross(Z)

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        return self._source.cross_product(Z, coef)

    def given_samples(self, rows: Array | None = None) -> Samples:
        return self._source.given_samples(rows)

    def subset(self, rows: Array) -> Self:
        part = self.cold()
        part._source, part._places = self._source.subset(rows), self._places[rows]
        part.X, part.n = part._source.X, len(part._places)
        return part


def store(gram: Gram, memory_limit: float) -> Gram:
    """A Gram with the same kernel and samples that reads from one matrix, which subsets share.

    It is `gram` itself where the matrix would pass `memory_limit` bytes or save no time.
    """
    if isinstance(gram, MatrixGram | LinearGram) or 8 * gram.n**2 > memory_limit:
        return gram
    return StoredGram(gram) if gram.n <= _CACHED_ROWS or gram.entry_cost > _READ_COST else gram


def _dense(X: Samples) -> Array:
    return frozen(X.toarray()) if is_sparse(X) else X


def _whole_matrix(gram: Gram) -> Array:
    """K from its lower triangle, which is half of the work."""
    matrix, everyone = np.empty((gram.n, gram.n)), np.arange(gram.n)
    for start in range(0, gram.n, _STRIP_ROWS):
        end = start + _STRIP_ROWS
        gram.block(everyone[start:end], everyone[:end], out=matrix[start:end, :end])
    _mirror_lower_triangle(matrix)
    return matrix


@compiled
def _mirror_lower_triangle(matrix: Array) -> None:
    # In tiles, so that the column-wise side stays in the cache.
    for top in range(0, len(matrix), _MIRROR_TILE):
        bottom = min(top + _MIRROR_TILE, len(matrix))
        for j in range(bottom):
            for i in range(max(top, j + 1), bottom):
                matrix[j, i] = matrix[i, j]


@compiled
def _is_symmetric(matrix: Array) -> bool:
    for top in range(0, len(matrix), _MIRROR_TILE):
        bottom = min(top + _MIRROR_TILE, len(matrix))
        for j in range(bottom):
            for i in range(top, bottom):
                if matrix[j, i] != matrix[i, j]:
                    return False
    return True


# Indices are cast to unsigned below: numba would otherwise test each for a negative value.


@compiled
def _gather(matrix: Array, rows: Array, cols: Array, out: Array) -> None:
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(cols)):
            out[i, j] = row[np.uintp(cols[j])]


@reassociated
def _sum_of_rows(matrix: Array, rows: Array, coef: Array) -> Array:
    total = np.zeros(len(matrix))
    # Four rows at a time keep more loads in flight, and touch `total` less often.
    whole = len(rows) - len(rows) % 4
    for i in range(0, whole, 4):
        a, b, c, d = matrix[rows[i]], matrix[rows[i + 1]], matrix[rows[i + 2]], matrix[rows[i + 3]]
        p, q, r, s = coef[i], coef[i + 1], coef[i + 2], coef[i + 3]
        for j in range(len(total)):
            total[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]
    for i in range(whole, len(rows)):
        row, weight = matrix[rows[i]], coef[i]
        for j in range(len(total)):
            total[j] += weight * row[j]
    return total


@reassociated
def _sum_of_gathered_rows(matrix: Array, rows: Array, coef: Array, cols: Array) -> Array:
    total = np.zeros(len(cols))
    for i in range(len(rows)):
        row, weight = matrix[rows[i]], coef[i]
        for j in range(len(cols)):
            total[j] += weight * row[np.uintp(cols[j])]
    return total


@reassociated
def _gathered_dots(matrix: Array, rows: Array, cols: Array, coef: Array) -> Array:
    dots = np.empty(len(rows))
    for i in range(len(rows)):
        row, total = matrix[rows[i]], 0.0
        for j in range(len(cols)):
            total += coef[j] * row[np.uintp(cols[j])]
        dots[i] = total
    return dots
