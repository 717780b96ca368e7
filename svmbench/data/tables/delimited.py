"""CSV, TSV and space-separated text as a `Table`, with every line accounted for."""

import csv
from collections.abc import Iterator
from itertools import islice

from svmbench.arrays import Array
from svmbench.data.cells import are_plain, counted, listed, shown
from svmbench.data.files import lines_of
from svmbench.data.labels import Coded
from svmbench.data.limits import MAX_LINE_LENGTH, MAX_TABLE_COLUMNS, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Schema
from svmbench.data.tables.bulk import choose_types, read_in_bulk
from svmbench.data.tables.dialect import Dialect, Row, choose_dialect
from svmbench.data.tables.header import Head
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 1 << 14
_TITLE = "a title or comment"


def read_table(
    text: bytes, options: ReadOptions, schema: Schema | None, dialect: Dialect | None = None
) -> Table:
    dialect = dialect or choose_dialect(_first_lines(text)[0], options.layout, schema)
    try:
        return _Reader(text, dialect, options, schema).read()
    except InputError as error:
        if dialect != Dialect("\t") or not isinstance(error.__cause__, csv.Error):
            raise
    # Tab-separated text is often written with no quoting at all.
    table = read_table(text, options, schema, Dialect("\t", quoted=False))
    table.notes += ("quotes do not pair up, so they are read as plain characters",)
    return table


def _first_lines(text: bytes) -> tuple[list[str], bool]:
    """Enough lines to judge the file by, and whether it goes on."""
    lines, size, filled, source = [], 0, 0, lines_of(text)
    for line in islice(source, 100 * _SAMPLE_LINES):
        lines.append(line)
        if len(line) > MAX_LINE_LENGTH:
            raise InputError(f"a line passes the limit of {MAX_LINE_LENGTH:,} characters")
        if line.strip(' \t\n,;|"') and not line.startswith("#"):
            size, filled = size + len(line), filled + 1
        if filled >= (12 if size > _SAMPLE_CHARACTERS else _SAMPLE_LINES):
            break
    return lines, next(source, None) is not None


class _Reader:
    def __init__(
        self, text: bytes, dialect: Dialect, options: ReadOptions, schema: Schema | None
    ) -> None:
        self.text, self.dialect, self.options, self.schema = text, dialect, options, schema
        lines, self.is_long = _first_lines(text)
        if not (sample := list(dialect.rows(lines, strict=False))):
            raise InputError("there are no rows" + " at the top" * (len(lines) > _SAMPLE_LINES))
        if max(len(row.cells) for row in sample) > MAX_TABLE_COLUMNS:
            raise InputError(f"a row passes the limit of {MAX_TABLE_COLUMNS:,} columns; use .npz")
        self.head = head = Head(sample, lines, options, schema)
        if options.header is None:
            head.refuse_misfit(dialect.separator)
        above = [*head.titles, *filter(None, [head.header])]
        self.skipped_lines = above[-1].last_line if above else 0
        self.sample = [row.cells for row in sample[len(above) :] if len(row.cells) == head.width]
        self.left_out = {row.line: _TITLE for row in head.titles}
        # Unless it ends in a number, and so a row of data could look the same.
        again = head.header.cells if head.header else []
        self.header_again = [] if are_plain(again[-1:]) else again

    def read(self) -> Table:
        # Semicolons come from places that write decimal commas, where 1.234 may be a thousand.
        usual = None if self.dialect.separator == ";" else "point"
        if self.schema and self.schema.decimal and self.dialect.separator != ",":
            usual = self.schema.decimal
        columns, seen = self._read_in_bulk(usual) if self.is_long and self.sample else (None, None)
        columns = columns or self._read_row_by_row()
        self.count = len(columns[0])
        table = Table(self.head.names, columns, self._where, self._cell, (), seen, usual)
        while len(columns) > self.head.required and table.is_empty(len(columns) - 1):
            table.notes = ("left out the empty column after the last separator",)
            columns.pop()
        table.names = table.names and table.names[: len(columns)]
        for reason in dict.fromkeys(self.left_out.values()):
            lines = [line for line, why in self.left_out.items() if why == reason]
            table.notes += (f"left out line{'s' * (len(lines) > 1)} {listed(lines, 5)}: {reason}",)
        return table

    def _where(self, row: int) -> str:
        if row > _SAMPLE_LINES and self.text.count(b"\n") == self.skipped_lines + self.count:
            return f"line {self.skipped_lines + row + 1}"
        return f"line {next(islice(self._data_rows(), row, None)).line}"

    def _cell(self, row: int, position: int) -> str:
        return "".join(next(islice(self._data_rows(), row, None)).cells[position : position + 1])

    def _data_rows(self) -> Iterator[Row]:
        width, required = self.head.width, self.head.required
        for row in self.dialect.rows(lines_of(self.text)):
            line, _, cells = row
            if line <= self.skipped_lines:
                continue
            # A spreadsheet pads a comment to the table's width.
            is_padded = cells[0].startswith("#") and len(cells) > 2 and not any(cells[1:])
            if cells == self.header_again:
                self.left_out[line] = "the header again"
            elif required <= len(cells) and not any(cells[width:]) and not is_padded:
                yield row
            elif cells[0].startswith(("#", "```")):
                self.left_out[line] = _TITLE
            else:
                raise InputError(
                    f"line {line} has {counted(len(cells), 'cell')} where the others have "
                    f"{required} (it starts with {shown(cells[0])}); complete or remove it, and "
                    "quote cells that hold the separator"
                )

    def _read_row_by_row(self) -> list[Array | Coded]:
        width, flat = self.head.width, []
        for _, _, cells in self._data_rows():
            flat += cells if len(cells) == width else (cells + [""] * width)[:width]
        if not flat:
            raise InputError("there are no rows of data")
        return [Coded.of(flat[j::width]) for j in range(width)]

    def _read_in_bulk(self, usual: str | None) -> tuple[list[Array | Coded] | None, str | None]:
        if len(self.text) > 1 << 27:  # Else it cannot pass a limit, and counting takes time.
            check_dense_size((self.text.count(b"\n"), self.head.width))
        numeric, decimal, seen = choose_types(self.sample[:30], self.options.decimal, usual)
        columns = self.schema.columns if self.schema else ()
        verbatim = self.options.verbatim or any(column.verbatim for column in columns)
        if verbatim or self.options.layout == "strings":
            numeric, seen = [False] * len(numeric), None
        body = self.text.split(b"\n", self.skipped_lines)[-1]
        found = read_in_bulk(body, self.dialect, numeric, decimal)
        names = zip(self.header_again, found or (), strict=False)
        again = [name in c.values for name, c in names if name and isinstance(c, Coded)]
        return (found, seen) if found and not any(again[-1:]) else (None, None)
