"""Long tables whose rows are all alike, parsed by Arrow or numpy. Any doubt gives None.

Arrow rounds correctly and uses every core. It is imported on first use, and a column's `to_numpy`
would import pandas too, so tensors and DLPack stand in.
"""

import io
from contextlib import suppress
from itertools import compress, filterfalse
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import MISSING_SPELLINGS, are_plain, is_missing, readings
from svmbench.data.tables.dialect import SPACES, Dialect
from svmbench.data.values import Coded

# With no known mark a fraction must fail, so a control character stands in.
_MARKS = {"point": ".", "comma": ",", None: "\x01"}


def parse(text: bytes, types: list[str], separator: str, quoted: bool = False, **keys: Any) -> Any:
    """An Arrow table, or None if any line does not fit. `keys` go to its `ConvertOptions`."""
    import pyarrow as pa
    from pyarrow import csv

    kinds = {"float64": pa.float64(), "int32": pa.int32()}
    kinds["words"] = pa.dictionary(pa.int32(), pa.string())
    columns = {str(j): kinds[name] for j, name in enumerate(types)}
    # Setting up a column of a block takes as long as a few hundred of its cells.
    block = max(1 << 19, 8192 * len(types))
    with suppress(pa.ArrowInvalid):
        return csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(
                use_threads=len(text) > block, block_size=block, column_names=[*columns]
            ),
            csv.ParseOptions(
                delimiter=separator, quote_char=quoted and '"', newlines_in_values=quoted
            ),
            csv.ConvertOptions(
                check_utf8=False, column_types=columns, **{"null_values": [], **keys}
            ),
        )
    return None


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
    # Spreadsheets leave rows of bare separators at the end.
    tail = text[-(1 << 20) :]
    end = text.find(b"\n", len(text) - len(tail) + len(tail.rstrip(f"{separator} \n".encode())))
    text = text[: end + 1]
    if all(numeric) and not text[:20_000].translate(None, f"0123456789-\n {separator}".encode()):
        with suppress(ValueError):  # On cells this short, Arrow takes twice as long.
            spacing = None if separator == SPACES else separator
            matrix = np.loadtxt(io.BytesIO(text), np.int32, None, spacing, ndmin=2)
            return list(matrix.T) if matrix.shape[1] == len(numeric) else None
    if separator == SPACES:
        size, text = len(text), text.replace(b"\t", b" ").lstrip(b" ")
        while b"  " in text:
            text = text.replace(b"  ", b" ")
        text = text.replace(b" \n", b"\n").replace(b"\n ", b"\n")
        if quoted and len(text) < size:
            return None
    if quoted and not _quotes_enclose_cells(text, separator):
        return None
    types = ["float64" if flag else "words" for flag in numeric]
    keys = {"null_values": MISSING_SPELLINGS, "decimal_point": _MARKS[decimal]}
    table = parse(text, types, separator, quoted, **keys)
    if table is None or not table.num_rows:
        return None
    batches = table.select(list(compress(range(len(types)), numeric))).to_batches()
    parts = [b.to_tensor(True, row_major=False).to_numpy().T for b in batches if b.num_columns]
    numbers = iter(np.concatenate(parts, axis=1) if parts else ())
    columns = [next(numbers) if flag else _words(table[j]) for j, flag in enumerate(numeric)]
    return None if _has_blank_row(columns) else columns


def _words(column: Any) -> Coded:
    column = column.combine_chunks()
    return Coded(
        list(map(str.strip, column.dictionary.to_pylist())), np.from_dlpack(column.indices)
    )


def _has_blank_row(columns: list[Array | Coded]) -> bool:
    """Blank past its first cell, as empty rows and comments are."""
    blank = np.ones(len(columns[0]), dtype=bool)
    for c in columns[1:] or columns:
        blank &= np.array([not v for v in c.values])[c.codes] if isinstance(c, Coded) else c != c
        if not blank.any():
            return False
    return True


def _quotes_enclose_cells(text: bytes, separator: str) -> bool:
    """Arrow would pass over a stray quote in silence, with the rows that it swallows."""
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # The text ends in a newline, which serves at index -1.
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]).tobytes()
    return len(quotes) % 2 == 0 and not outside.translate(None, f'{separator}"\n'.encode())
