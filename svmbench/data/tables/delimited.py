"""CSV, TSV and space-separated text as a `Table`, with every line accounted for."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import counted, listed, readings, shown
from svmbench.data.files import TextFile
from svmbench.data.limits import MAX_TABLE_COLUMNS, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Schema
from svmbench.data.tables.dialect import SPACES, BrokenQuotes, Dialect, Row, choose_dialect
from svmbench.data.tables.header import Head, find_head
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 1 << 19
_CELLS_BETWEEN_CHECKS = 1 << 16
_PLAIN_NUMBER = re.compile(r"[-+]?[0-9.]+(?:[eE][-+]?[0-9]+)?")


def read_table(text: TextFile, options: ReadOptions, schema: Schema | None = None) -> Table:
    lines = _first_lines(text)
    dialect = choose_dialect(lines, options.layout, schema)
    try:
        return _Reader(text, dialect, lines, options, schema).read()
    except BrokenQuotes:
        if dialect.separator != "\t":
            raise
    # Tab-separated text is often written with no quoting at all.
    table = _Reader(text, replace(dialect, quoted=False), lines, options, schema).read()
    table.notes += ("quotes do not pair up, so they are read as plain characters",)
    return table


def _first_lines(text: TextFile) -> list[str]:
    lines, size, filled = [], 0, 0
    for line in text.lines():
        lines.append(line)
        size += len(line)
        filled += bool(line.strip(' \t\n,;|"'))
        if filled >= _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and filled >= 12):
            break
        if len(lines) > 100 * _SAMPLE_LINES:
            break
    if not filled:
        raise InputError("there are no rows" + " at the top" * (len(lines) > 100 * _SAMPLE_LINES))
    return lines


class _Reader:
    def __init__(
        self,
        text: TextFile,
        dialect: Dialect,
        lines: list[str],
        options: ReadOptions,
        schema: Schema | None,
    ) -> None:
        self.text, self.dialect, self.options = text, dialect, options
        sample = list(dialect.rows(lines, strict=False))
        if not sample:
            raise InputError("there are no rows")
        if max(len(row.cells) for row in sample) > MAX_TABLE_COLUMNS:
            raise InputError(
                f"a row passes the limit of {MAX_TABLE_COLUMNS:,} columns; "
                "save the data as .npz or LIBSVM text"
            )
        keys = (options.label, options.text, options.weight, *options.drop, *options.categorical)
        names = [*keys, *(column.name for column in (schema.columns if schema else ()))]
        expected = [name for name in names if isinstance(name, str) and name]
        self.head: Head = find_head(
            sample, dialect.separator, options.header, expected, guess=schema is None
        )
        above = [*self.head.titles, *filter(None, [self.head.header])]
        self.skipped_lines = above[-1].last_line if above else 0
        self.sample = [row.cells for row in sample[len(above) :]]
        self.is_long = len(lines) >= _SAMPLE_LINES or sum(map(len, lines)) > _SAMPLE_CHARACTERS
        # Semicolons come from places that write decimal commas, where 1.234 may be a thousand.
        self.usual_decimal = None if dialect.separator == ";" else "point"
        if schema and schema.decimal and dialect.separator != ",":
            self.usual_decimal = schema.decimal
        self.left_out = [(row.first_line, "a title or comment") for row in self.head.titles]
        self.line_of_row: list[int] = []

    def read(self) -> Table:
        columns = self._read_regular() or self._read_row_by_row()
        names = self.head.names
        table = Table(names, columns, self._where, (), self.options.decimal, self.usual_decimal)
        while len(columns) > self.head.required and table.is_empty(len(columns) - 1):
            table.notes = ("left out the empty column after the last separator",)
            columns.pop()
        table.names = names and names[: len(columns)]
        for reason in dict.fromkeys(reason for _, reason in self.left_out):
            lines = [line for line, why in self.left_out if why == reason]
            table.notes += (f"left out line{'s' * (len(lines) > 1)} {listed(lines, 5)}: {reason}",)
        return table

    def _where(self, row: int) -> str:
        if row < len(self.line_of_row):
            return f"line {self.line_of_row[row]}"
        return f"line {next(islice(self._data_rows(), row, None)).first_line}"

    def _data_rows(self) -> Iterator[Row]:
        width, required, header = self.head.width, self.head.required, self.head.header
        for row in self.dialect.rows(self.text.lines()):
            cells = row.cells
            if row.first_line <= self.skipped_lines:
                continue
            if (
                header
                and cells == header.cells
                and not any(map(_PLAIN_NUMBER.fullmatch, cells[-1:]))
            ):
                self.left_out.append((row.first_line, "the header again"))
            elif required <= len(cells) and not any(cells[width:]) and not self._is_comment(cells):
                yield row
            elif cells[0].startswith(("#", "```")):
                self.left_out.append((row.first_line, "a title or comment"))
            else:
                raise InputError(
                    f"line {row.first_line} has {counted(len(cells), 'cell')} where the others "
                    f"have {required} (it starts with {shown(cells[0])}); complete or remove "
                    "it, and quote cells that hold the separator"
                )

    def _is_comment(self, cells: list[str]) -> bool:
        """Whether it is a comment that a spreadsheet padded to the table's width."""
        return cells[0].startswith("#") and len(cells) > 2 and not any(cells[1:])

    def _read_row_by_row(self) -> list[Array]:
        width, flat = self.head.width, []
        for line, _, cells in self._data_rows():
            flat += cells if len(cells) == width else (cells + [""] * width)[:width]
            self.line_of_row.append(line)
            if len(flat) % _CELLS_BETWEEN_CHECKS < width:
                check_dense_size((len(self.line_of_row), width))
        if not flat:
            raise InputError("there are no rows of data")
        return list(np.array(flat, dtype=object).reshape(-1, width).T)

    def _read_regular(self) -> list[Array] | None:
        """numpy's compiled reader, for a long file; None if any row needs a closer look."""
        types = self._column_types() if self.is_long and self.options.layout != "strings" else []
        if not any(kind is not object for kind in types):
            return None
        spaced = self.dialect.separator == SPACES
        try:
            with warnings.catch_warnings(action="ignore"):
                records = np.loadtxt(
                    chain.from_iterable(self._batches_of_lines()),
                    dtype=[("", kind) for kind in types],
                    delimiter=None if spaced else self.dialect.separator,
                    quotechar='"' if self.dialect.quoted else None,
                    comments=None,
                    ndmin=1,
                )
        except InputError:
            raise
        except ValueError:
            return None
        columns = [records[name] for name in records.dtype.names or ()]
        words = "".join("".join(column.tolist()) for column in columns if column.dtype == object)
        return None if '"' in words or "\n" in words else columns

    def _batches_of_lines(self) -> Iterator[list[str]]:
        lines, count = islice(self.text.lines(), self.skipped_lines, None), 0
        while batch := list(islice(lines, 1 + _CELLS_BETWEEN_CHECKS // self.head.width)):
            count += len(batch)
            check_dense_size((count, self.head.width))
            yield batch

    def _column_types(self) -> list[type]:
        """Columns are converted while they are read only where no decimal mark is in doubt."""
        rows = [cells for cells in self.sample[:50] if len(cells) == self.head.width]
        columns = list(zip(*rows, strict=True))
        found = [list(readings(column)) for column in columns]
        commas = self.options.decimal == "comma" or self.usual_decimal == "comma"
        commas = commas or any(
            "comma" in marks and "," in "".join(column)
            for marks, column in zip(found, columns, strict=True)
        )
        points = not commas and bool(
            self.options.decimal or self.usual_decimal or ["point"] in found
        )
        if points:
            self.usual_decimal = "point"
        types: list[type] = []
        for column, marks in zip(columns, found, strict=True):
            plain = bool(marks) and all(map(_PLAIN_NUMBER.fullmatch, column))
            whole = all(cell.lstrip("+-").isdigit() for cell in column)
            types.append(
                np.float64 if plain and points else np.int64 if plain and whole else object
            )
        return types
