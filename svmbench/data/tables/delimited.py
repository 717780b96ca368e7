"""CSV, TSV and space-separated text as a `Table`, with every line accounted for."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import counted, is_missing, is_number, listed, readings, shown
from svmbench.data.files import TextFile, count_lines
from svmbench.data.limits import MAX_TABLE_COLUMNS, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Schema
from svmbench.data.tables.dialect import BrokenQuotes, Dialect, Row, choose_dialect
from svmbench.data.tables.header import Head, find_head
from svmbench.data.tables.integers import parse_integers
from svmbench.data.tables.regular import parse_regular
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 1 << 16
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
    for line in text.first_lines():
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
        is_long = len(lines) >= _SAMPLE_LINES or sum(map(len, lines)) > _SAMPLE_CHARACTERS
        self.in_bulk = is_long and options.layout != "strings"
        # Semicolons come from places that write decimal commas, where 1.234 may be a thousand.
        self.usual_decimal = None if dialect.separator == ";" else "point"
        if schema and schema.decimal and dialect.separator != ",":
            self.usual_decimal = schema.decimal
        self.left_out = [(row.first_line, "a title or comment") for row in self.head.titles]
        self.line_of_row: list[int] = []
        self._uncounted = self._data_rows()
        self.seen_decimal: str | None = None

    def read(self) -> Table:
        columns = self._read_integers() or self._read_regular() or self._read_row_by_row()
        names = self.head.names
        table = Table(names, columns, self._where, (), self.options.decimal, self.usual_decimal)
        table.seen_decimal, table.as_written = self.seen_decimal, self._cell
        while len(columns) > self.head.required and table.is_empty(len(columns) - 1):
            table.notes = ("left out the empty column after the last separator",)
            columns.pop()
        table.names = names and names[: len(columns)]
        for reason in dict.fromkeys(reason for _, reason in self.left_out):
            lines = [line for line, why in self.left_out if why == reason]
            table.notes += (f"left out line{'s' * (len(lines) > 1)} {listed(lines, 5)}: {reason}",)
        return table

    def _where(self, row: int) -> str:
        # A table that was read in bulk has its lines counted only as far as a message needs.
        uncounted = islice(self._uncounted, max(0, row + 1 - len(self.line_of_row)))
        self.line_of_row += (each.first_line for each in uncounted)
        return f"line {self.line_of_row[row]}"

    def _cell(self, row: int, position: int) -> str:
        return next(islice(self._data_rows(), row, None)).cells[position]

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
        for types, mark in self._column_types() if self.in_bulk else ():
            if columns := parse_regular(self._blocks(), self.dialect, types, mark == "comma"):
                self.usual_decimal = mark or self.usual_decimal
                self.seen_decimal = mark if mark == "comma" else None
                return columns
        return None

    def _read_integers(self) -> list[Array] | None:
        parts = []
        for block in self._blocks() if self.in_bulk else ():
            part = parse_integers(block, self.dialect.separator, self.head.width)
            if part is None:
                return None
            parts.append(part)
        return list(np.concatenate(parts).T) if parts else None

    def _blocks(self) -> Iterator[str]:
        """The text below the header, for as long as it is within the limit."""
        to_skip, count = self.skipped_lines, 0
        for block in self.text.blocks():
            if to_skip:
                *skipped, block = block.split("\n", to_skip)
                to_skip -= len(skipped)
            count += count_lines(block)
            check_dense_size((count, self.head.width))
            if block:
                yield block

    def _column_types(self) -> Iterator[tuple[list[type], str | None]]:
        """The types worth trying, quickest first, and the decimal mark of their floats.

        A doubtful decimal mark leaves text.
        """
        rows = [cells for cells in self.sample[:30] if len(cells) == self.head.width]
        columns = [list(set(column)) for column in zip(*rows, strict=True)]
        whole = [all(cell.removeprefix("-").isdigit() for cell in column) for column in columns]
        mark = self._decimal_mark([c for c, w in zip(columns, whole, strict=True) if not w])
        plain = [_are_plain(column, mark) for column in columns]
        if any(whole) and (whole == plain or not mark):
            yield [np.int32 if is_whole else object for is_whole in whole], None
        if mark and any(plain):
            yield [np.float64 if is_plain else object for is_plain in plain], mark

    def _decimal_mark(self, columns: list[list[str]]) -> str | None:
        mark = self.options.decimal
        if not mark:
            certain = {next(iter(found)) for found in map(readings, columns) if len(found) == 1}
            if any(is_number(cell) for column in columns for cell in column if "," in cell):
                mark = "comma" if certain - {"any"} == {"comma"} else None
            elif self.usual_decimal == "point" or "point" in certain:
                mark = "point"
        return None if mark == "comma" and self.dialect.separator == "," else mark


def _are_plain(column: list[str], mark: str | None) -> bool:
    """Whether the cells that are filled in are all numbers without grouping."""
    filled = [cell for cell in column if not is_missing(cell)]
    if mark == "comma":
        filled = [cell.replace(".", " ").replace(",", ".") for cell in filled]
    return bool(filled) and all(map(_PLAIN_NUMBER.fullmatch, filled))
