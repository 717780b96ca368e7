"""An .npz archive of plain arrays, one of which is a JSON header. Its size follows the non-zeros.

Nothing is pickled, and nothing that a file names is ever imported or run.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.errors import InputError

# Smaller arrays are not worth a second look. This much of a larger one shows if it compresses.
_SMALL_BYTES = 4096
_CSR = ("data", "indices", "indptr")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError),
    *(ValueError, TypeError, LookupError, AttributeError),
)


def archive_bytes(header: dict[str, Any], arrays: dict[str, Any]) -> bytes:
    """`arrays` are dense, sparse or of strings. Those that are None are left out."""
    members: dict[str, Array] = {}
    forms = {name: _pack(name, a, members) for name, a in arrays.items() if a is not None}
    # The archive's directory has no checksum, so it could lose an optional array unnoticed.
    file, members = io.BytesIO(), {"header": _json(header | {"arrays": forms}), **members}
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in members.items():
            contents = _npy_header(array.dtype.str, array.shape) + array.tobytes()
            method = zipfile.ZIP_DEFLATED if _compresses(contents) else zipfile.ZIP_STORED
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), contents, method, compresslevel=1)
    return file.getvalue()


class Archive:
    """Make and use one inside `blamed`."""

    def __init__(self, contents: bytes) -> None:
        self._zip = zipfile.ZipFile(io.BytesIO(contents))
        self.header: dict[str, Any] = json.loads(self.member("header").tobytes())

    def member(self, name: str) -> Array:
        # Read whole before it is parsed, so that the archive's checksum is verified first.
        return np.load(io.BytesIO(self._zip.read(f"{name}.npy")), allow_pickle=False)

    def arrays(self) -> dict[str, Any]:
        return {name: self._unpack(name, *form) for name, form in self.header["arrays"].items()}

    def _unpack(self, name: str, form: str, shape: list[int]) -> Any:
        if form == "strings":
            return np.array(json.loads(self.member(name).tobytes()), dtype=object)
        if form == "csr":
            data, indices, indptr = (self.member(f"{name}.{part}") for part in _CSR)
            return csr(data, indices, indptr, shape[1])
        if form == "dense":
            return self.member(name)
        values = self.member(name)
        array = np.zeros(shape, values.dtype)
        array.put(self.member(f"{name}.places"), values)
        return array


def csr(data: Array, indices: Array, indptr: Array, width: int) -> Any:
    from scipy.sparse import csr_array

    X = csr_array((data, indices, indptr), (len(indptr) - 1, width))
    X.check_format()  # Compiled code trusts the indices.
    return X


@contextmanager
def blamed(name: object) -> Iterator[None]:
    """Whatever goes wrong in the block is the fault of the file of that name."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{name} is damaged, or not an svmbench model ({error!r:.80}); "
            "copy it again, or train the model anew"
        ) from error


def _pack(name: str, array: Any, members: dict[str, Array]) -> tuple[str, tuple[int, ...]]:
    if is_sparse(array):
        rows = array.tocsr()
        members |= {f"{name}.{p}": getattr(rows, p) for p in _CSR}
        return "csr", array.shape
    if array.dtype == object:
        if not all(isinstance(sample, str) for sample in array):
            raise InputError("only a model of numbers or strings can be saved; pickle any other")
        members[name] = _json(list(array))
        return "strings", array.shape
    if array.nbytes > _SMALL_BYTES and 3 * np.count_nonzero(array) < array.size:
        places = members[f"{name}.places"] = np.flatnonzero(array)
        members[name] = array.take(places)
        return "non-zeros", array.shape
    members[name] = array
    return "dense", array.shape


@lru_cache(maxsize=1024)
def _npy_header(dtype: str, shape: tuple[int, ...]) -> bytes:
    """Formatting these anew would be a good part of a small run's overhead."""
    fields = {"descr": dtype, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(header := io.BytesIO(), fields)
    return header.getvalue()


def _json(value: Any) -> Array:
    return np.frombuffer(json.dumps(value, default=lambda number: number.item()).encode(), np.uint8)


def _compresses(contents: bytes) -> bool:
    middle = len(contents) // 2
    sample = contents[middle : middle + _SMALL_BYTES]
    return len(sample) == _SMALL_BYTES and len(zlib.compress(sample, 1)) < _SMALL_BYTES / 2
