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
from svmbench.errors import InputError, refusing


class Sheet(NamedTuple):
    """A worksheet as CSV text, which may have titles and gaps like any other."""

    text: bytes
    notes: tuple[str, ...]


def _parquet(path: Path, encoding: str) -> Any:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        check_dense_size((file.metadata.num_rows, file.metadata.num_columns))
        frame = file.read().to_pandas()
    return frame.reset_index([name for name in frame.index.names if name is not None])


def _excel(path: Path, encoding: str) -> Sheet:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with CalamineWorkbook.from_path(path) as book:
        names = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        every = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        if not (sheets := [sheet for sheet in every if sheet.start]):
            raise InputError("there are no rows")
        sheet = next((each for each in sheets if each.width > 1), sheets[0])  # Past a "Read me".
        rows, (top, _) = sheet.to_python(), sheet.start or (0, 0)
    text = io.StringIO()
    cells = ([tidy(cell) if isinstance(cell, float) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows([*[[]] * top, *cells])
    note = f"read {shown(sheet.name)}, the first table of {len(sheets)} sheets"
    return Sheet(unicodedata.normalize("NFC", text.getvalue()).encode(), (note,) * bool(sheets[1:]))


def _arff(path: Path, encoding: str) -> Any:
    import arff
    import pandas as pd

    # liac-arff would cut a fraction off an "integer", and knows neither ranges nor dates.
    text = read_text(path, encoding).decode().expandtabs(1)
    for spelt, kind in (("integer|real|numeric", "real"), ("date", "string")):
        text = re.sub(
            rf"""(?im)^( *@attribute +('.*?'|".*?"|\S+) +)({spelt})\b.*""", rf"\1{kind}", text
        )
    content = arff.loads(text)
    kinds = dict(content["attributes"])
    frame = pd.DataFrame(content["data"], columns=list(kinds))
    return frame.astype({name: "category" for name in kinds if isinstance(kinds[name], list)})


def _matlab(path: Path, encoding: str) -> Any:
    """X and y, or else the only matrix and a vector to match; a matrix alone is a table."""
    from pandas import DataFrame
    from scipy.io import loadmat

    arrays = {name: v for name, v in loadmat(path, spmatrix=False).items() if name[:2] != "__"}
    named = {name.lower(): _unwrapped(array) for name, array in arrays.items()}
    weights = named.pop("weights", None)
    matrices = [a for a in named.values() if math.prod(a.shape) > max(a.shape)]
    X: Any = named.get("x", matrices[0] if len(matrices) == 1 else None)
    fitting = [a for a in named.values() if X is not None and math.prod(a.shape) == X.shape[0]]
    ys = [named["y"]] if "y" in named else [a for a in fitting if a is not X and X.shape[0] > 1]
    is_turned = X is not None and ys and X.shape[0] != math.prod(ys[0].shape) == X.shape[-1]
    if X is None or ys[1:] or is_turned or not (ys or "x" in named or len(named) == 1):
        raise InputError(
            f"it holds {listed(arrays) or 'nothing'}; save one X, a row a sample, and y"
        )
    return (X, (ys or [None])[0], weights) if ys or "x" in named or is_sparse(X) else DataFrame(X)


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
            shape, _, dtype = read(member)
            if dtype.hasobject:
                raise InputError(f"it holds pickled objects; {_NPZ_FIX}, of numbers or strings")
            check_dense_size(shape)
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

#: Each ending's reader, and what to do if it fails.
FORMATS: dict[str, tuple[Callable[[Path, str], Any], str]] = {
    ".npz": (_npz, _NPZ_FIX),
    ".mat": (_matlab, "save it with save(file, 'X', 'y', '-v7')"),
    ".arff": (_arff, "correct it, or save it as CSV"),
    **dict.fromkeys((".parquet", ".pq"), (_parquet, "check that it is whole")),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), (_excel, "save it as CSV")),
}


def fetch_libsvm(name: str) -> tuple[Any, Any]:
    """A set of the LIBSVM collection. Test files are `a9a.t` there and `a9a_test` in libsvmdata."""
    with refusing("this needs another package", "pip install libsvmdata", ImportError):
        import libsvmdata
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
    X, y = dataset.get_X_y()
    if is_sparse(y):
        raise InputError("it has several labels a row (multilabel data); choose a set with one")
    return X, y


def fetch_openml(name: str) -> Any:
    """An OpenML set by name or number: (X, y), or one DataFrame if it names no target."""
    from sklearn import datasets

    which = {"data_id": int(name)} if name.isdecimal() else {"name": name}
    fetched = datasets.fetch_openml(**which, as_frame="auto")
    return fetched.data if fetched.target is None else (fetched.data, fetched.target)


FETCHERS: dict[str, Callable[[str], Any]] = {"libsvm": fetch_libsvm, "openml": fetch_openml}
