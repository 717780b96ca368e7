"""Long tables whose rows are all alike, through numpy's compiled reader."""

import io
import math
import warnings
from collections.abc import Iterable
from functools import partial
from itertools import chain, islice

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import is_missing
from svmbench.data.tables.dialect import SPACES, Dialect
from svmbench.errors import InputError

# A missing value sends only this many lines through Python.
_BATCH = 512
# Its own inverse, so that text can be restored.
_SWAP_MARKS = bytes.maketrans(b",.", b".,")


def parse_regular(
    blocks: Iterable[str], dialect: Dialect, types: list[type], decimal_commas: bool
) -> list[Array] | None:
    """A column for each of `types`; None if any row needs a closer look."""
    lines = chain.from_iterable(
        map(io.StringIO, map(_swapped, blocks) if decimal_commas else blocks)
    )
    layout = np.dtype([("", kind) for kind in types])
    batches = iter(lambda: list(islice(lines, _BATCH)), [])
    try:
        with warnings.catch_warnings(action="ignore"):  # numpy warns of a batch of empty lines.
            records = np.concatenate([_records(batch, dialect, layout) for batch in batches])
    except InputError:
        raise
    except ValueError:
        return None
    columns = [records[name] for name in layout.names or ()]
    for column in columns:
        if column.dtype == object:
            words = "".join(column.tolist())
            if '"' in words or "\n" in words:
                return None
            if decimal_commas and ("," in words or "." in words):
                column[:] = _swapped("\n".join(column.tolist())).split("\n")
    return columns


def _records(lines: list[str], dialect: Dialect, layout: np.dtype[np.void]) -> Array:
    read = partial(
        np.loadtxt,
        lines,
        layout,
        delimiter=None if dialect.separator == SPACES else dialect.separator,
        quotechar='"' if dialect.quoted else None,
        comments=None,
        ndmin=1,
    )
    try:
        return read()
    except ValueError:
        floats = {j: name for j, name in enumerate(layout.names or ()) if layout[j].kind == "f"}
        if not floats:
            raise
    records: Array = read(converters=dict.fromkeys(floats, _number_or_nan))
    if np.isnan([records[name] for name in floats.values()]).all(axis=0).any():
        raise ValueError("a row without numbers may be an empty one, or a comment")
    return records


def _number_or_nan(cell: str) -> float:
    try:
        number = float(cell)
    except ValueError:
        if is_missing(cell.strip()):
            return math.nan
        raise
    if "_" in cell or not cell.isascii():
        raise ValueError("only Python takes this for a number")
    return number


def _swapped(text: str) -> str:
    return text.encode().translate(_SWAP_MARKS).decode()
