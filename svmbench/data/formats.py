"""Data that a library reads or fetches for us: a DataFrame, arrays, or a sheet's cells."""

import csv
import difflib
import io
import math
import re
import unicodedata
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from svmbench.arrays import is_sparse
from svmbench.data.cells import listed, shown, tidy
from svmbench.data.files import read_text
from svmbench.data.limits import check_dense_size
from svmbench.errors import InputError


class Sheet(NamedTuple):
    """A worksheet as CSV text, which may have titles and gaps like any other."""

    text: bytes
    notes: tuple[str, ...]


def read_format(kind: str, path: Path, encoding: str) -> Any:
    reader, fix = FORMATS[kind]
    try:
        return reader(path, encoding)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # Each library has its own errors for a damaged file.
        cause = "it holds pickled objects" if "pickle" in str(error) else error
        cause = " ".join(str(cause).split())[:200]
        raise InputError(f"it cannot be read as {kind} ({cause}); {fix}") from error


def _parquet(path: Path, encoding: str) -> Any:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_dense_size((file.metadata.num_rows, file.metadata.num_columns))
        return file.read().to_pandas()


def _excel(path: Path, encoding: str) -> Sheet:
    from python_calamine import CalamineWorkbook

    with CalamineWorkbook.from_path(path) as book:
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names)
        if not (sheets := [sheet for sheet in every if sheet.start]):
            raise InputError("there are no rows")
        rows, (top, _) = sheets[0].to_python(), sheets[0].start or (0, 0)
    text = io.StringIO()
    cells = ([tidy(cell) if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([*[[]] * top, *cells])
    note = f"read {shown(sheets[0].name)}, the first of {len(sheets)} sheets"
    return Sheet(unicodedata.normalize("NFC", text.getvalue()).encode(), (note,) * bool(sheets[1:]))


def _arff(path: Path, encoding: str) -> Any:
    import arff
    import pandas as pd

    content = arff.loads(read_text(path, encoding).decode().expandtabs(1))
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    return frame.astype({name: "category" for name in kinds if isinstance(kinds[name], list)})


def _matlab(path: Path, encoding: str) -> Any:
    """X and y by name; else a matrix with a vector of labels; else a matrix alone, as a table."""
    from scipy.io import loadmat

    arrays = {name: v for name, v in loadmat(path, spmatrix=False).items() if name[:2] != "__"}
    named = {name.lower(): _unwrapped(array) for name, array in arrays.items()}
    if "x" in named:
        return named["x"], named.get("y"), named.get("weights")
    vectors = [a for a in named.values() if math.prod(a.shape) == max(a.shape) > 1]
    matrices = [a for a in named.values() if math.prod(a.shape) > max(a.shape)]
    if len(matrices) != 1 or len(vectors) > 1:
        raise InputError(f"it holds {listed(arrays) or 'nothing'}; save one X and its y")
    if vectors:
        return matrices[0], vectors[0], None
    import pandas as pd

    return pd.DataFrame(matrices[0])


def _unwrapped(array: Any) -> Any:
    """MATLAB pads the rows of a matrix of characters, and wraps each cell in an array."""
    if array.dtype == object:
        cells = np.frompyfunc(lambda cell: cell.item() if cell.size else None, 1, 1)(array)
        return cells.ravel() if 1 in cells.shape else cells
    return np.char.rstrip(array) if array.dtype.kind == "U" else array


def _npz(path: Path, encoding: str) -> tuple[Any, Any, Any]:
    with zipfile.ZipFile(path) as archive:  # Sizes are checked before memory is set aside.
        for member in map(archive.open, archive.namelist()):
            is_first = npy.read_magic(member)[0] == 1
            read = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
            check_dense_size(read(member)[0])
    with np.load(path) as arrays:
        keys = {key.lower(): key for key in arrays}
        X, y, weights = (arrays[keys[k]] if k in keys else None for k in ("x", "y", "weights"))
        if X is not None:
            return X, y, weights
        if not {"data", "shape"} <= keys.keys():
            raise InputError(f"it holds {listed(arrays) or 'nothing'}, but no X; {_NPZ_FIX}")
        from scipy.sparse import csr_array, load_npz

        parts = (arrays[key] for key in ("data", "indices", "indptr"))
        X = load_npz(path) if "format" in keys else csr_array(tuple(parts), tuple(arrays["shape"]))
    if hasattr(X, "indptr"):  # Converting it would trust its indices.
        X.check_format()
    return X, y, weights


_NPZ_FIX = "save it with numpy.savez(file, X=X, y=y)"

FORMATS: dict[str, tuple[Callable[[Path, str], Any], str]] = {
    ".npz": (_npz, _NPZ_FIX),
    ".mat": (_matlab, "save it with save(file, 'X', 'y', '-v7')"),
    ".arff": (_arff, "correct it, or save it as CSV"),
    **dict.fromkeys((".parquet", ".pq"), (_parquet, "check that it is whole")),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), (_excel, "save it as CSV")),
}


def fetch_libsvm(name: str) -> tuple[Any, Any]:
    """A set of the LIBSVM collection. Test files are `a9a.t` there and `a9a_test` in libsvmdata."""
    try:
        import libsvmdata
    except ImportError as error:
        raise InputError("this needs another package: pip install libsvmdata") from error
    name = name.removesuffix(".t") + "_test" if name.endswith(".t") else name
    if name not in libsvmdata.ALL_DATASETS:
        nearest = difflib.get_close_matches(name, libsvmdata.ALL_DATASETS, 3, cutoff=0.3)
        fix = f"the nearest are {', '.join(nearest)}" if nearest else "see libsvmdata.supported"
        raise InputError(f"libsvmdata has no such set; {fix}")
    dataset = libsvmdata.ALL_DATASETS[name]
    file = name.replace("_test", ".t")
    if re.fullmatch(r"w\da(\.t)?", file) and dataset.dataset_file != file:
        # libsvmdata 0.5 fetches w1a under these names, and may have cached it under them.
        dataset = type(dataset)(f"{file}.own", file, dataset.task_name, dataset.n_features)
    try:
        X, y = dataset.get_X_y()
    except (OSError, RuntimeError, ValueError, EOFError) as error:
        raise _not_fetched(error) from error
    if is_sparse(y):
        raise InputError("it has several labels a row (multilabel data); choose a set with one")
    return X, y


def fetch_openml(name: str) -> Any:
    """An OpenML set by name or number: (X, y), or one DataFrame if it names no target."""
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    try:
        fetched = datasets.fetch_openml(**which, as_frame="auto")
    except (OSError, ValueError, EOFError) as error:
        raise _not_fetched(error) from error
    if fetched.target is None:
        return fetched.data
    return fetched.data, fetched.target


def _not_fetched(error: Exception) -> InputError:
    cause = " ".join(str(error).split())[:200]
    return InputError(f"it could not be fetched ({cause}); check the name and the connection")


FETCHERS: dict[str, Callable[[str], Any]] = {"libsvm": fetch_libsvm, "openml": fetch_openml}
