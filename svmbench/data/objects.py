"""Data that is already arrays: from Python, or from a .npz file."""

import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.data.cells import Words, listed
from svmbench.data.files import READ_ERRORS
from svmbench.data.labels import Coded
from svmbench.data.limits import check_dense_size
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_NPZ_HINT = "save it with numpy.savez(file, X=X, y=y)"


def is_frame(value: Any) -> bool:
    """Whether it is a pandas DataFrame, which it cannot be if pandas was never imported."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def as_samples(X: Any) -> Samples:
    """A copy of X as float64 (dense or CSR) or as strings; missing values are NaN or None."""
    if is_sparse(X):
        from scipy.sparse import csr_array

        _refuse_complex(X)
        return csr_array(X, dtype=np.float64, copy=True)
    X = _as_array(X, "the samples")
    _refuse_complex(X)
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
    try:
        return np.array(X, dtype=np.float64, order="C").reshape(len(X), -1 if X.size else 0)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"the samples are not all numbers ({error}); for categories, use categorical="
        ) from error


def as_vector(values: Any, n: int, what: str) -> Array:
    vector = _as_array(values, what)
    if vector.shape not in ((n,), (n, 1), (1, n)):
        raise InputError(f"there are {n:,} samples, but {what} have shape {vector.shape}")
    return vector.ravel()


def as_labels(y: Any, n: int) -> Coded:
    try:
        return Coded.of(as_vector(y, n, "the labels")).without_case()
    except TypeError as error:
        raise InputError(f"each label must be one number or string ({error})") from error


def as_weights(weights: Any, n: int) -> Array:
    vector = as_vector(weights, n, "the weights")
    try:
        return np.array(vector, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the weights must be numbers ({error})") from error


def as_table(X: Any) -> Table:
    """A DataFrame, or a 2-D array whose columns the user refers to by position."""
    if not is_frame(X):
        X = _as_array(X, "the samples")
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(f"a table needs rows and columns, but this has shape {X.shape}")
    if not is_frame(X):
        return Table(None, [_table_column(column) for column in X.T])
    columns = [X.iloc[:, j] for j in range(X.shape[1])]
    return Table(
        [str(name).strip() for name in X.columns],
        [_table_column(_as_array(column, "a column")) for column in columns],
        categorical=tuple(j for j, column in enumerate(columns) if column.dtype == "category"),
    )


def _table_column(values: Array) -> Array | Words:
    _refuse_complex(values)
    if values.dtype.kind in "biuf":
        return values
    cells = values.tolist()
    if all(cell is None or type(cell) in (int, float) for cell in cells):
        return np.array(cells, dtype=np.float64)
    return Words.of(["" if cell is None else str(cell) for cell in cells])


def _as_array(values: Any, what: str) -> Array:
    """pandas' and numpy's several kinds of missing value become NaN or None."""
    if hasattr(values, "isna"):
        array = values.to_numpy()
        if array.dtype.kind in "biufc":
            return array
        return np.where(values.isna().to_numpy(), np.array(None), values.astype(object).to_numpy())
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data.astype(object))
    try:
        # numpy would pad strings to the longest, and turn a NaN among them into "nan".
        texts = isinstance(values, list | tuple) and any(isinstance(item, str) for item in values)
        return np.asarray(values, dtype=object if texts else None)
    except ValueError as error:
        raise InputError(f"{what} have rows of different lengths; make them equal") from error


def _refuse_complex(values: Any) -> None:
    if values.dtype.kind == "c":
        raise InputError("the samples are complex; make real and imaginary parts separate features")


def read_npz(path: Path) -> tuple[Any, ...]:
    """X, y and the weights; the last two are None if the file lacks them."""
    try:
        _check_sizes(path)
        with np.load(path) as archive:
            keys = {key.lower(): key for key in archive}
            if "x" not in keys and not {"data", "shape"} <= keys.keys():
                raise InputError(f"it holds {listed(archive) or 'nothing'}, but no X; {_NPZ_HINT}")
            y, weights = (archive[keys[key]] if key in keys else None for key in ("y", "weights"))
            return archive[keys["x"]] if "x" in keys else _sparse_member(path, archive), y, weights
    except InputError:
        raise
    except (*READ_ERRORS, ValueError, TypeError, KeyError) as error:
        cause = "it holds pickled objects" if "pickle" in str(error) else error
        raise InputError(f"it cannot be read as arrays ({cause}); {_NPZ_HINT}") from error


def _check_sizes(path: Path) -> None:
    """From each array's header, before any memory is set aside for it."""
    with zipfile.ZipFile(path) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                major, _ = npy.read_magic(member)
                read = npy.read_array_header_1_0 if major == 1 else npy.read_array_header_2_0
                check_dense_size(read(member)[0])


def _sparse_member(path: Path, archive: Any) -> Samples:
    """The arrays that scipy.sparse.save_npz writes, CSR unless they say otherwise."""
    from scipy.sparse import csr_array, load_npz

    if "format" in archive:
        X = load_npz(path)
    else:
        parts = archive["data"], archive["indices"], archive["indptr"]
        X = csr_array(parts, shape=tuple(archive["shape"]))
    if hasattr(X, "indptr"):  # Converting it would trust its indices.
        X.check_format()
    return X
