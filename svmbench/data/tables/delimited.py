"""CSV, TSV and space-separated text as a `Table`, with every line accounted for."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, islice

from svmbench.arrays import Array
from svmbench.data.cells import Words, are_plain, counted, is_word, listed, shown
from svmbench.data.files import TextFile
from svmbench.data.limits import MAX_TABLE_COLUMNS, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Schema
from svmbench.data.tables.bulk import choose_types, read_in_bulk
from svmbench.data.tables.dialect import BrokenQuotes, Dialect, Row, choose_dialect
from svmbench.data.tables.header import find_head
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 1 << 14
_CELLS_BETWEEN_CHECKS = 1 << 16


def read_table(text: TextFile, options: ReadOptions, schema: Schema | None = None) -> Table:
    lines, is_long = _first_lines(text)
    dialect = choose_dialect(lines, options.layout, schema)
    try:
        return _Reader(text, dialect, lines, options, schema).read(is_long)
    except BrokenQuotes:
        if dialect.separator != "\t":
            raise
    # Tab-separated text is often written with no quoting at all.
    table = _Reader(text, replace(dialect, quoted=False), lines, options, schema).read(is_long)
    table.notes += ("quotes do not pair up, so they are read as plain characters",)
    return table


def _first_lines(text: TextFile) -> tuple[list[str], bool]:
    """Enough lines to judge the file by, and whether it goes on."""
    lines, size, filled = [], 0, 0
    source = text.first_lines()
    for line in islice(source, 100 * _SAMPLE_LINES):
        lines.append(line)
        if line.strip(' \t\n,;|"') and not line.startswith("#"):
            size, filled = size + len(line), filled + 1
        if filled >= _SAMPLE_LINES or (size > _SAMPLE_CHARACTERS and filled >= 12):
            break
    is_long = next(source, None) is not None
    if not any(line.strip(' \t\n,;|"') for line in lines):
        raise InputError("there are no rows" + " at the top" * is_long)
    return lines, is_long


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
        self.head = find_head(
            sample, dialect.separator, options.header, expected, guess=schema is None
        )
        above = [*self.head.titles, *filter(None, [self.head.header])]
        self.skipped_lines = above[-1].last_line if above else 0
        self.sample = [row.cells for row in sample[len(above) :]]
        # Semicolons come from places that write decimal commas, where 1.234 may be a thousand.
        self.usual_decimal = None if dialect.separator == ";" else "point"
        if schema and schema.decimal and dialect.separator != ",":
            self.usual_decimal = schema.decimal
        self.left_out = [(row.first_line, "a title or comment") for row in self.head.titles]
        header = self.head.header
        # Unless it ends in a number, and so a row of data could look the same.
        self.header_again = header.cells if header and not are_plain(header.cells[-1:]) else []
        self.seen_decimal: str | None = None
        # A table that was read in bulk has its lines counted only as far as a message needs.
        self.line_of_row: list[int] = []
        self.uncounted: Iterator[int] = (row.first_line for row in self._data_rows())

    def read(self, is_long: bool) -> Table:
        columns = (self._read_in_bulk() if is_long else None) or self._read_row_by_row()
        names = self.head.names
        table = Table(
            names,
            columns,
            self._where,
            seen_decimal=self.seen_decimal,
            usual_decimal=self.usual_decimal,
            as_written=self._cell,
        )
        while len(columns) > self.head.required and table.is_empty(len(columns) - 1):
            table.notes = ("left out the empty column after the last separator",)
            columns.pop()
        table.names = names and names[: len(columns)]
        for reason in dict.fromkeys(reason for _, reason in self.left_out):
            lines = [line for line, why in self.left_out if why == reason]
            table.notes += (f"left out line{'s' * (len(lines) > 1)} {listed(lines, 5)}: {reason}",)
        return table

    def _where(self, row: int) -> str:
        self.line_of_row += islice(self.uncounted, max(0, row + 1 - len(self.line_of_row)))
        return f"line {self.line_of_row[row]}"

    def _cell(self, row: int, position: int) -> str:
        return next(islice(self._data_rows(), row, None)).cells[position]

    def _data_rows(self) -> Iterator[Row]:
        width, required = self.head.width, self.head.required
        for row in self.dialect.rows(self.text.lines()):
            cells = row.cells
            if row.first_line <= self.skipped_lines:
                continue
            if cells == self.header_again:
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

    def _read_row_by_row(self) -> list[Array | Words]:
        width, flat = self.head.width, []
        for line, _, cells in self._data_rows():
            flat += cells if len(cells) == width else (cells + [""] * width)[:width]
            self.line_of_row.append(line)
            if len(flat) % _CELLS_BETWEEN_CHECKS < width:
                check_dense_size((len(self.line_of_row), width))
        if not flat:
            raise InputError("there are no rows of data")
        return [Words.of(flat[j::width]) for j in range(width)]

    def _read_in_bulk(self) -> list[Array | Words] | None:
        rows = [cells for cells in self.sample[:30] if len(cells) == self.head.width]
        if not rows:
            return None
        types = choose_types(rows, self.options, self.usual_decimal)
        columns = read_in_bulk(self.text, self.skipped_lines, self.dialect, types)
        if columns is None or self._may_repeat_header(columns):
            return None
        self.seen_decimal = types.seen_decimal
        if len(columns[0]) == self.text.line_count - self.skipped_lines:
            self.uncounted = count(self.skipped_lines + 1)
        return columns

    def _may_repeat_header(self, columns: list[Array | Words]) -> bool:
        return bool(self.header_again) and all(
            name in column.spellings if isinstance(column, Words) else not is_word(name)
            for name, column in zip(self.header_again, columns, strict=False)
        )
