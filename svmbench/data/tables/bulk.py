"""Long tables whose rows are all alike, parsed by Arrow or numpy. Any doubt gives None.

Arrow rounds correctly and uses every core. It is imported on first use, and a column's `to_numpy`
would import pandas too, so tensors and DLPack stand in.
"""

import io
import re
from contextlib import suppress
from itertools import compress, filterfalse
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import MISSING_SPELLINGS, are_plain, is_missing, readings
from svmbench.data.labels import Coded
from svmbench.data.tables.dialect import SPACES, Dialect

# Past this many columns of whole numbers, numpy is quicker than Arrow.
_WIDE = 200
# With no known mark a fraction must fail, so a control character stands in.
_MARKS = {"point": ".", "comma": ",", None: "\x01"}


def parse(text: bytes, types: list[str], separator: str, quoted: bool = False, **keys: Any) -> Any:
    """An Arrow table, or None if any line does not fit. `keys` go to its `ConvertOptions`."""
    import pyarrow as pa
    from pyarrow import csv

    words = pa.dictionary(pa.int32(), pa.string())
    columns = {str(j): words if name == "words" else name for j, name in enumerate(types)}
    # Setting up a column of a block takes as long as a few hundred of its cells.
    size = max(1 << 19, 8192 * len(types))
    reading = csv.ReadOptions(use_threads=len(text) > size, block_size=size, column_names=columns)
    form = csv.ParseOptions(delimiter=separator, quote_char=quoted and '"')
    form.newlines_in_values = quoted
    conversion = csv.ConvertOptions(column_types=columns, **{"null_values": [], **keys})
    # Arrow would take 0x10 for a whole number.
    if "int32" not in types or not (b"x" in text or b"X" in text):
        with suppress(pa.ArrowInvalid):
            return csv.read_csv(pa.py_buffer(text), reading, form, conversion)
    return None


def numbers_of(column: Any) -> Array:
    return np.concatenate([*map(np.from_dlpack, column.chunks)])


def choose_types(
    rows: list[list[str]], named: str | None, usual: str | None
) -> tuple[list[bool], str | None, str | None]:
    """Which columns start with plain numbers, their decimal mark, and that mark if they prove it.

    A doubtful mark leaves a column as words.
    """
    columns = list(zip(*rows, strict=True))
    plain = [are_plain(c) or are_plain(list(filterfalse(is_missing, c))) for c in columns]
    cells = [cell for column in compress(columns, plain) for cell in column]
    used = [mark for mark in ("point", "comma") if _MARKS[mark] in "".join(cells)]
    seen = used[0] if len(used) == 1 and any(list(readings([c])) == used for c in cells) else None
    decimal = named or seen or (usual if used in ([], [usual]) else None)
    for sign in (_MARKS[mark] for mark in used if mark != decimal):
        plain = [flag and sign not in "".join(c) for flag, c in zip(plain, columns, strict=True)]
    return plain, decimal, seen if seen == decimal else None


def read_in_bulk(
    text: bytes, dialect: Dialect, numeric: list[bool], decimal: str | None
) -> list[Array | Coded] | None:
    separator, quoted = dialect.separator, dialect.quoted and b'"' in text
    if quoted and not _quotes_enclose_cells(text, separator):
        return None
    digits = f"0123456789-\n{separator}".encode()
    if all(numeric) and not text[:50_000].translate(None, digits):  # Pixels or counts.
        with suppress(ValueError):
            if len(numeric) > _WIDE:
                matrix = np.loadtxt(io.BytesIO(text), np.int32, None, separator, ndmin=2)
                return list(matrix.T) if matrix.shape[1] == len(numeric) else None
        if table := parse(text, ["int32"] * len(numeric), separator):
            return list(map(numbers_of, table.columns))
    types = ["float64" if flag else "words" for flag in numeric]
    gaps = [spelling for spelling in MISSING_SPELLINGS if spelling or separator != SPACES]
    keys: Any = {"null_values": gaps, "decimal_point": _MARKS[decimal]}
    table = parse(text, types, separator, quoted, **keys)
    if table is None and separator == SPACES and not quoted:
        text = text.replace(b"\t", b" ").lstrip(b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        table = parse(text.replace(b" \n", b"\n").replace(b"\n ", b"\n"), types, SPACES, **keys)
    if table is None or not table.num_rows:
        return None
    batches = table.select(list(compress(range(len(types)), numeric))).to_batches()
    parts = [b.to_tensor(True, row_major=False).to_numpy().T for b in batches if b.num_columns]
    numbers = iter(np.concatenate(parts, axis=1) if parts else ())
    columns = [next(numbers) if flag else _words(table[j]) for j, flag in enumerate(numeric)]
    if not (blanks := _blank_rows(columns)):
        return columns
    # Spreadsheets write an empty row as bare separators.
    text, count = re.subn(rf"\n[{separator}]+(?=\n)".encode(), b"", b"\n" + text)
    return read_in_bulk(text, dialect, numeric, decimal) if count == blanks else None


def _words(column: Any) -> Coded:
    whole = column.combine_chunks()
    return Coded([*map(str.strip, whole.dictionary.to_pylist())], np.from_dlpack(whole.indices))


def _blank_rows(columns: list[Array | Coded]) -> int:
    """How many are blank past their first cell, as empty rows and comments are."""
    blank = np.ones(len(columns[0]), dtype=bool)
    for c in columns[1:] or columns:
        blank &= np.array([not v for v in c.values])[c.codes] if isinstance(c, Coded) else c != c
        if not blank.any():
            break
    return int(blank.sum())


def _quotes_enclose_cells(text: bytes, separator: str) -> bool:
    """Arrow would pass over a stray quote in silence, with the rows that it swallows."""
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # The text ends in a newline, which serves at index -1.
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]).tobytes()
    return len(quotes) % 2 == 0 and not outside.translate(None, f'{separator}"\n'.encode())
