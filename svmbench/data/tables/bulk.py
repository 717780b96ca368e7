"""Long tables whose rows are all alike, parsed a block at a time. Any doubt gives None."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import compress, filterfalse
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import MISSING_SPELLINGS, Words, are_plain, is_missing, readings
from svmbench.data.files import TextFile, count_bytes
from svmbench.data.limits import check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.parsing import csv_parser, in_threads
from svmbench.data.tables.dialect import SPACES, Dialect
from svmbench.data.tables.integers import parse_integers

# Arrow spends about as long on setting up a column as on this many of its cells.
_MIN_LINES = 100
_MAX_BYTES = 1 << 26
# With no known mark a fraction must fail, so a control character stands in.
_MARKS = {"point": ".", "comma": ",", None: "\x01"}

# A row for each column of numbers, and the columns of text.
_Part = tuple[Array, list[Words]]


class Types(NamedTuple):
    """Which columns are parsed as numbers, with which mark, and the mark if they prove one."""

    numeric: list[bool]
    all_whole: bool
    decimal: str | None
    seen_decimal: str | None


def choose_types(rows: list[list[str]], options: ReadOptions, usual_decimal: str | None) -> Types:
    """Columns that start with plain numbers are numeric. A doubtful decimal mark leaves words."""
    columns = list(zip(*rows, strict=True))
    plain = [options.layout != "strings" and _are_plain_or_missing(cells) for cells in columns]
    cells = [cell for column in compress(columns, plain) for cell in column]
    text = "".join(cells)
    used = [mark for mark in ("point", "comma") if _MARKS[mark] in text]
    is_proved = len(used) == 1 and any(list(readings([cell])) == used for cell in cells)
    seen = used[0] if is_proved else None
    decimal = options.decimal or seen or (usual_decimal if used in ([], [usual_decimal]) else None)
    for sign in (_MARKS[mark] for mark in used if mark != decimal):
        plain = [flag and sign not in "".join(c) for flag, c in zip(plain, columns, strict=True)]
    all_whole = all(plain) and all(cells) and text.replace("-", "").isdigit()
    return Types(plain, all_whole, decimal, seen if seen == decimal else None)


def _are_plain_or_missing(cells: Sequence[str]) -> bool:
    return are_plain(cells) or are_plain(list(filterfalse(is_missing, cells)))


def read_in_bulk(
    file: TextFile, skipped_lines: int, dialect: Dialect, types: Types
) -> list[Array | Words] | None:
    pieces = partial(_pieces, file, skipped_lines, len(types.numeric))
    columns = _integers(pieces(), dialect, len(types.numeric)) if types.all_whole else None
    columns = columns or _numbers_and_words(pieces(), dialect, types)
    return columns if columns and len(columns[0]) else None


def _integers(pieces: Iterator[bytes], dialect: Dialect, width: int) -> list[Array | Words] | None:
    parts = []
    for part in in_threads(partial(parse_integers, dialect.separator, width), filter(None, pieces)):
        if part is None:
            return None
        parts.append(part)
    return list(np.concatenate(parts).T) if parts else None


def _numbers_and_words(
    pieces: Iterator[bytes], dialect: Dialect, types: Types
) -> list[Array | Words] | None:
    numeric = types.numeric
    parse = csv_parser(
        ["float64" if flag else "words" for flag in numeric],
        dialect.separator,
        dialect.quoted,
        null_values=MISSING_SPELLINGS,
        decimal_point=_MARKS[types.decimal],
    )
    # These grow in place, so that each part's memory serves the next.
    buffers, texts = [bytearray() for flag in numeric if flag], []
    for part in in_threads(partial(_part, parse, dialect, numeric), pieces):
        if part is None:
            return None
        for buffer, column in zip(buffers, part[0], strict=True):
            buffer.extend(column.data)
        texts.append(part[1])
    numbers, words = map(np.frombuffer, buffers), map(Words.joined, zip(*texts, strict=True))
    return [next(numbers) if flag else next(words) for flag in numeric]


def _pieces(file: TextFile, skipped_lines: int, width: int) -> Iterator[bytes]:
    """The text below the header, in pieces of enough lines that do not end inside quotes."""
    held: list[bytes] = []
    lines = quotes = size = 0
    for block in file.blocks():
        check_dense_size((block.first_line + block.lines, width))
        text = block.text.split(b"\n", max(0, skipped_lines + 1 - block.first_line))[-1]
        held.append(text)
        lines, size = lines + block.lines, size + len(text)
        quotes += count_bytes(text, b'"')
        if (lines >= _MIN_LINES and quotes % 2 == 0) or size > _MAX_BYTES:
            yield b"".join(held)
            held, lines, size = [], 0, 0
    if held:
        yield b"".join(held)


def _part(
    parse: Callable[[bytes], Any], dialect: Dialect, numeric: list[bool], text: bytes
) -> _Part | None:
    if dialect.separator == SPACES:
        spaced = _single_spaced(text)
        if len(spaced) < len(text) and b'"' in text:
            return None
        text = spaced
    if dialect.quoted and b'"' in text and not _quotes_enclose_cells(text, dialect.separator):
        return None
    part = _columns(parse(text), numeric)
    return part or _columns(parse(_without_empty_rows(text, dialect)), numeric)


def _columns(batch: Any, numeric: list[bool]) -> _Part | None:
    """None too if some row is blank past its first cell, as empty rows and comments are."""
    if batch is None:
        return None
    numbers = np.empty((0, batch.num_rows))
    if positions := [j for j, flag in enumerate(numeric) if flag]:
        numbers = batch.select(positions).to_tensor(null_to_nan=True, row_major=False).to_numpy().T
    words = [
        Words(list(map(str.strip, column.dictionary.to_pylist())), np.from_dlpack(column.indices))
        for column in (batch.column(j) for j, flag in enumerate(numeric) if not flag)
    ]
    skipped = len(numeric) > 1
    blank = np.isnan(numbers[int(skipped and numeric[0]) :]).all(axis=0)
    for column in words[int(skipped and not numeric[0]) :] if blank.any() else ():
        blank &= np.array([not word for word in column.spellings])[column.codes]
    return None if blank.any() else (numbers, words)


def _quotes_enclose_cells(text: bytes, separator: str) -> bool:
    """Arrow would pass over a stray quote in silence, with the rows that it swallows."""
    codes = np.frombuffer(text, np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    # The text ends in a newline, which serves at index -1.
    outside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]]).tobytes()
    return len(quotes) % 2 == 0 and not outside.translate(None, f'{separator}"\n'.encode())


def _without_empty_rows(text: bytes, dialect: Dialect) -> bytes:
    kept = '"[^"]*"' if dialect.quoted else '"'
    pattern = rf"({kept})|\n[ \t{dialect.separator}]*(?=\n)"
    return re.sub(pattern.encode(), rb"\1", b"\n" + text)


def _single_spaced(text: bytes) -> bytes:
    """One space between cells, and none at either end of a line."""
    text = text.replace(b"\t", b" ")
    for side in (-1, 1):
        codes = np.frombuffer(text, np.uint8)
        space = codes == ord(" ")
        spare = space & np.roll(space | (codes == ord("\n")), side)
        text = codes[~spare].tobytes() if spare.any() else text
    return text
