"""A linear fit on the features that occur. Of hashed ones, or of a part of a corpus, few do."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, get_index_dtype

from svmbench.arrays import Array, Samples, as_matrix, is_sparse
from svmbench.learning.model import Model

# With fewer columns, or more non-zeros to each, a copy costs more than the empty ones do.
_MANY, _NONZEROS_A_COLUMN = 20_000, 2


def narrowed(X: Samples) -> tuple[Samples, Array | None]:
    """X without its empty columns, and the places of the others; or X and None."""
    width = X.shape[1]
    if not is_sparse(X) or width < _MANY or not 0 < X.nnz < _NONZEROS_A_COLUMN * width:
        return X, None
    X, occurs = as_matrix(X, check_finite=False), np.zeros(width, bool)
    occurs[indices := X.indices.astype(np.intp)] = True
    if 2 * len(columns := occurs.nonzero()[0]) > width:
        return X, None
    places = np.empty(width, np.int32)
    places[columns] = np.arange(len(columns), dtype=np.int32)
    parts = X.data, places.take(indices), X.indptr
    return csr_array(parts, (X.shape[0], len(columns))), columns.astype(np.int32)


def widened(model: Model, columns: Array, width: int) -> Model:
    """The model for samples that have all `width` columns."""

    def spread(rows: Samples | None) -> Samples | None:
        if rows is None:
            return None
        if is_sparse(rows):
            parts = rows.data, columns.take(rows.indices), rows.indptr
        else:
            rows, kind = np.atleast_2d(rows), get_index_dtype(maxval=rows.size)
            starts = len(columns) * np.arange(len(rows) + 1, dtype=kind)
            parts = rows.ravel(), np.tile(columns, len(rows)), starts
        return csr_array(parts, (rows.shape[0], width))

    return replace(model, weights=spread(model.weights), vectors=spread(model.vectors))
