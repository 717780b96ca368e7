"""Data that is already arrays or a DataFrame."""

import sys
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.data.labels import Coded, plain
from svmbench.data.limits import check_dense_size
from svmbench.data.tables.table import Table
from svmbench.errors import InputError, refusing

_ERRORS = TypeError, ValueError, OverflowError


def is_frame(value: Any) -> bool:
    """Whether it is a pandas DataFrame, which it cannot be if pandas was never imported."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def as_samples(X: Any) -> Samples:
    """A copy of X as float64 (dense or CSR) or as strings; missing values are NaN or None."""
    X = _as_array(X, "the samples")
    if is_sparse(X):
        from scipy.sparse import csr_array

        return csr_array(X, dtype=np.float64, copy=True)
    if X.ndim == 1 and any(isinstance(item, str) for item in X.tolist()):
        items = X.tolist()
        if odd := [row for row, item in enumerate(items) if not isinstance(item, str | None)]:
            raise InputError(f"row {odd[0] + 1} is not a string; make every sample one")
        return np.array(items, dtype=object)
    if X.ndim != 2 and X.size:
        raise InputError(
            f"the samples have shape {X.shape}; give a row for each, as X.reshape(len(X), -1) does"
        )
    check_dense_size(X.shape)
    with refusing("the samples are not all numbers", "for categories, use categorical=", *_ERRORS):
        return np.array(X, dtype=np.float64, order="C").reshape(len(X), -1 if X.size else 0)


def as_labels(y: Any, n: int) -> Coded:
    y = _as_vector(y, n, "the labels")
    with refusing("each label must be one number or string", "correct them", TypeError):
        return Coded.of_numbers(y) if y.dtype.kind in "biuf" else Coded.of(y.tolist()).read(plain)


def as_weights(weights: Any, n: int) -> Array:
    with refusing("the weights must be numbers", "correct them", *_ERRORS):
        return np.array(_as_vector(weights, n, "the weights"), dtype=np.float64)


def as_table(X: Any) -> Table:
    """A DataFrame, or a 2-D array whose columns the user refers to by position."""
    X = X if is_frame(X) else _as_array(X, "the samples")
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"a table needs rows and columns, but this has shape {X.shape}")
    if not is_frame(X):
        return Table(None, list(map(_table_column, X.T)))
    columns = [column for _, column in X.items()]
    return Table(
        [str(name).strip() for name in X.columns],
        [_table_column(_as_array(column, "the samples")) for column in columns],
        categorical=tuple(j for j, column in enumerate(columns) if column.dtype == "category"),
    )


def _table_column(values: Array) -> Array | Coded:
    if values.dtype.kind in "biuf":
        return values
    cells = values.tolist()
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return np.array(cells, dtype=np.float64)
    return Coded.of(["" if cell is None else str(cell) for cell in cells])


def _as_vector(values: Any, n: int, what: str) -> Array:
    vector = _as_array(values, what)
    if vector.shape not in ((n,), (n, 1), (1, n)):
        raise InputError(f"there are {n:,} samples, but {what} have shape {vector.shape}")
    return (vector.toarray() if is_sparse(vector) else vector).ravel()


def _as_array(values: Any, what: str) -> Any:
    """pandas' and numpy's several kinds of missing value become NaN or None."""
    if hasattr(values, "isna") and values.to_numpy().dtype.kind not in "biufc":
        return np.where(values.isna().to_numpy(), np.array(None), values.astype(object).to_numpy())
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    # numpy would pad strings to the longest, and turn a NaN among them into "nan".
    texts = isinstance(values, list | tuple) and any(isinstance(item, str) for item in values)
    with refusing(f"{what} have rows of different lengths", "make them equal", ValueError):
        array = values if is_sparse(values) else np.asarray(values, object if texts else None)
    if array.dtype.kind == "c":
        raise InputError(f"{what} are complex; make real and imaginary parts separate features")
    return array
