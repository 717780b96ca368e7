"""Which character parts the cells of a text table, and its rows under that choice."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from svmbench.data.cells import folded, is_number
from svmbench.data.labels import finder
from svmbench.data.limits import MAX_LINE_LENGTH
from svmbench.data.schema import Layout, Schema
from svmbench.errors import InputError

SPACES = " "
_SEPARATORS = ("\t", ";", ",", "|")


class Row(NamedTuple):
    first_line: int
    last_line: int
    cells: list[str]


class BrokenQuotes(InputError):
    pass


@dataclass(frozen=True)
class Dialect:
    """`SPACES` stands for any run of spaces and tabs. Unless `quoted`, a quote is plain text."""

    separator: str
    quoted: bool = True

    def rows(self, lines: Iterable[str], strict: bool = True) -> Iterator[Row]:
        """Every row with anything in it, its cells stripped."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
        reader = csv.reader(
            self._tidied(lines),
            delimiter=self.separator,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=strict,
        )
        done = 0
        try:
            for cells in reader:
                if any(cells := list(map(str.strip, cells))):
                    yield Row(done + 1, reader.line_num, cells)
                done = reader.line_num
        except csv.Error as error:
            raise BrokenQuotes(
                f"line {done + 1} opens a quote that does not close at the end of its cell; "
                "close it, and double each quote inside a quoted cell"
            ) from error

    def _tidied(self, lines: Iterable[str]) -> Iterator[str]:
        if self.separator == SPACES:
            return (line.replace("\t", " ").strip() + "\n" for line in lines)
        if not self.quoted:
            return iter(lines)
        padded = re.compile(rf'("(?:[^"]|"")*+")(?: +(?=[{self.separator}\n]))?')
        return (padded.sub(r"\1", line) if '" ' in line else line for line in lines)


def usual_length(rows: list[Row]) -> int:
    """The commonest number of cells, going by the rows that cannot be titles."""
    return Counter(len(row.cells) for row in reversed(body(rows))).most_common(1)[0][0]


def body(rows: list[Row]) -> list[Row]:
    """The rows that show what the data is like: the later ones, without comments."""
    rows = [row for row in rows if not row.cells[0].startswith("#")] or rows
    return rows[(len(rows) + 1) // 3 :]


def choose_dialect(lines: list[str], layout: Layout, schema: Schema | None) -> Dialect:
    """The separator that cuts these first lines most evenly and finds the most numbers."""
    # Of the comments at the top, only the last may be a header.
    comments = next((at for at, line in enumerate(lines) if line[0] not in "#\n"), 0)
    lines = lines[max(0, comments - 1) :]
    text = "".join(lines).replace("\t", "\t" + SPACES)
    present = [separator for separator in (*_SEPARATORS, SPACES) if separator in text]
    if present == [","] and schema is None and layout != "strings":
        return Dialect(",")
    samples = {
        separator: rows
        for separator in present
        if (rows := list(islice(Dialect(separator).rows(lines, strict=False), 60)))
        and usual_length(rows) > 1
    }
    if schema is not None and layout == "strings":
        # Strings to predict may come one a line, commas and all.
        samples = {s: rows for s, rows in samples.items() if _resembles(rows, schema, s)}
    spaced = samples.pop(SPACES, None)
    if not samples:
        return Dialect(SPACES if spaced else "\t" if layout == "strings" else ",")
    best = next(iter(samples))
    if len(samples) > 1:
        best = max(samples, key=lambda s: _evenness(samples[s]) + _numeric_share(samples[s]))
    if spaced and layout != "strings" and _is_spaced(spaced, samples[best], best):
        return Dialect(SPACES)
    # For a model of one feature, 1,5 may be that feature.
    lone = best == "," and schema is not None and (schema.width, schema.decimal) == (1, "comma")
    if lone and all(len(r.cells) == 1 or is_number(",".join(r.cells)) for r in samples[best]):
        return Dialect(";")
    return Dialect(best)


def _evenness(rows: list[Row]) -> float:
    length, sample = usual_length(rows), body(rows)
    return sum(len(row.cells) == length for row in sample) / len(sample)


def _numeric_share(rows: list[Row]) -> float:
    cells = [cell for row in body(rows) for cell in row.cells[:20]]
    return sum(len(cell) for cell in cells if is_number(cell)) / max(1, sum(map(len, cells)))


def _resembles(rows: list[Row], schema: Schema, separator: str) -> bool:
    """Whether, cut like this, the rows show a training column's name or a column of labels."""
    names = {folded(column.name) for column in schema.columns if column.name}
    length = usual_length(rows)
    top = [row.cells for row in rows[:5] if len(row.cells) == length][:1]
    if separator != SPACES and any(folded(cell) in names for cells in top for cell in cells):
        return True
    find = finder([*schema.classes, *schema.labels, "", "?"])
    columns = zip(*(row.cells for row in body(rows) if len(row.cells) == length), strict=True)
    return _evenness(rows) > 0.8 and any(None not in map(find, column) for column in columns)


def _is_spaced(spaced: list[Row], other: list[Row], separator: str) -> bool:
    """As in `1,5 2,5 yes`, or numbers aligned with both tabs and spaces."""
    if _evenness(spaced) <= 0.8 or _numeric_share(spaced) <= _numeric_share(other):
        return False
    if separator == ",":
        return all(is_number(c) for row in body(spaced) for c in row.cells[:20] if "," in c)

    def is_several_numbers(cell: str) -> bool:
        words = cell.split(None, 2)[:2]
        return len(words) == 2 and all(map(is_number, words)) and not is_number(cell)

    sample = body(other)
    several = sum(any(map(is_several_numbers, row.cells[:20])) for row in sample)
    return separator == "\t" and 2 * several >= len(sample)
