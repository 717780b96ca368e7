"""Gram matrices that are read from memory: the user's own, and one kept for reuse."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.costs import READ_COST
from svmbench.compute.threads import thread_count, using_threads
from svmbench.errors import InputError
from svmbench.kernels import mirrored
from svmbench.kernels.functions import Custom, Kernel, Precomputed
from svmbench.kernels.gram import Gram
from svmbench.kernels.precision import precision
from svmbench.kernels.symmetry import is_symmetric, symmetrised
from svmbench.kernels.tables import combine_rows, fill_block, gathered_dots

# A matrix of up to this many rows stays in the cache, where reading beats any kernel.
_CACHED_ROWS = 1500


class MatrixGram(Gram):
    """K[i, j] = matrix[places[i], places[j]], for a symmetric matrix.

    Subsets share the matrix. Reading an entry does not count as an evaluation.
    """

    def __init__(self, kernel: Kernel, matrix: Array) -> None:
        self._matrix = frozen(matrix)
        super().__init__(kernel, self._matrix)
        self._places = np.arange(self.n)

    def _diagonal(self) -> Array:
        return self._matrix.diagonal()[self._places]

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        fill_block(self._matrix, self._places[rows], self._places[cols], out)

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        rows, cols = self._places[rows], self._places[cols]
        # By symmetry, either side can be the one that is read along the matrix's rows.
        if len(rows) > len(cols) or 2 * len(rows) >= len(self._matrix):
            return combine_rows(self._matrix, cols, coef, rows)
        return gathered_dots(self._matrix, rows, cols, coef)


class PrecomputedGram(MatrixGram):
    """The samples are the matrix. A subset cuts rows and columns alike."""

    def __init__(self, kernel: Precomputed, X: Any) -> None:
        if isinstance(X, np.ndarray) and X.flags.f_contiguous and X.shape == X.shape[::-1]:
            X = X.T  # The same matrix, in the order that needs no copy.
        # The test of symmetry finds NaN and infinity too, which saves a pass.
        matrix = as_matrix(X, check_finite=False)
        if matrix.shape[0] != matrix.shape[1]:
            raise InputError(
                f"a precomputed kernel must be square, but this one is {matrix.shape[0]} x "
                f"{matrix.shape[1]}; give K(training, training), or choose another kernel"
            )
        matrix = _dense(matrix)
        if not is_symmetric(matrix):
            self.given_precision = precision(matrix)
            is_copy = isinstance(X, np.ndarray) and not np.may_share_memory(X, matrix)
            matrix.flags.writeable = is_copy
            matrix = symmetrised(matrix, in_place=is_copy)
        super().__init__(kernel, matrix)

    def cross(self, Z: Samples) -> Array:
        Z = as_matrix(Z)
        if Z.shape[1] != self.n:
            raise InputError(
                f"a precomputed kernel needs K(new, training) with {self.n} columns, "
                f"but the data has {Z.shape[1]}"
            )
        return _dense(Z)

    def subset(self, rows: Array) -> Self:
        part = self._part(rows)
        part.X = part._matrix = frozen(self.block(rows, rows))
        part._places = np.arange(part.n)
        return part


class StoredGram(MatrixGram):
    """Holds `matrix`, which is K of the `rows` of another Gram. New samples go to that Gram."""

    def __init__(self, source: Gram, rows: Array, matrix: Array) -> None:
        super().__init__(source.kernel, matrix)
        self._source, self._rows, self._has_features = source, rows, True
        self.entry_roundings = source.entry_roundings
        self.convexity = source.convexity.of_rows(rows)
        del self.X

    @cached_property
    def X(self) -> Samples:
        """Copied only on request: solvers seldom look at the samples."""
        return self._source.X[self._rows[self._places]]

    def cross(self, Z: Samples) -> Array:
        return self._source.subset(self._rows[self._places]).cross(Z)

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        return self._source.subset(self._rows[self._places]).cross_product(Z, coef)

    def given_samples(self, rows: Array | None = None) -> Samples:
        rows = self._rows[self._places[self._indices(rows)]]
        return self._source.given_samples(rows) if self._has_features else np.empty((len(rows), 0))

    def without_features(self) -> Self:
        """A view whose `given_samples` have no columns, for models that will predict nothing."""
        view = self.using(self.workspace)
        view._has_features = False
        return view

    def subset(self, rows: Array) -> Self:
        part = self._part(rows)
        part._places = self._places[rows]
        return part


def store(gram: Gram, memory_limit: float) -> Gram:
    """A Gram with the same kernel and samples that reads from one matrix, which subsets share.

    It is `gram` itself where the matrix would pass `memory_limit` bytes or save no time.
    """
    if isinstance(gram, MatrixGram) or gram.features() or 8 * gram.n**2 > memory_limit:
        return gram
    if gram.n > _CACHED_ROWS and gram.entry_cost <= READ_COST:
        return gram
    everyone = np.arange(gram.n)
    return StoredGram(gram, everyone, whole_matrix(gram, everyone))


def _dense(X: Samples) -> Array:
    return frozen(X.toarray()) if is_sparse(X) else X


def whole_matrix(gram: Gram, rows: Array) -> Array:
    matrix = np.empty((len(rows), len(rows)))
    # A user's function may not be safe in threads.
    with using_threads(1 if isinstance(gram.kernel, Custom) else thread_count()):
        mirrored.fill(gram, rows, matrix)
    return matrix
