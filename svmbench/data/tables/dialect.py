"""Which character parts the cells of a text table, and its rows under that choice."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from svmbench.data.cells import is_number
from svmbench.data.limits import MAX_LINE_LENGTH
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
        padding = re.compile(rf'(?<!")" +(?=[{self.separator}\n])' if self.quoted else "(?!)")
        return (padding.sub('"', line) if '" ' in line else line for line in lines)


def usual_length(rows: list[Row]) -> int:
    """The commonest number of cells, going by the rows that cannot be titles."""
    return Counter(len(row.cells) for row in reversed(body(rows))).most_common(1)[0][0]


def body(rows: list[Row]) -> list[Row]:
    """The rows that show what the data is like: the later ones, without comments."""
    rows = [row for row in rows if not row.cells[0].startswith("#")] or rows
    return rows[(len(rows) + 1) // 3 :]


def choose_dialect(lines: list[str], strings: bool) -> Dialect:
    """The separator that cuts these first lines most evenly and finds the most numbers."""
    samples = {
        separator: rows
        for separator in (*_SEPARATORS, SPACES)
        if (rows := list(islice(Dialect(separator).rows(lines, strict=False), 60)))
        and usual_length(rows) > 1
    }
    spaced = samples.pop(SPACES, None)
    best = max(
        samples, key=lambda s: _evenness(samples[s]) + _numeric_share(samples[s]), default=None
    )
    if spaced is None or (strings and (best or _evenness(spaced) < 1 or not _has_labels(spaced))):
        return Dialect(best or ",")
    if best is None or (_evenness(spaced) > 0.8 and _holds_runs_of_numbers(samples[best])):
        return Dialect(SPACES)
    return Dialect(best)


def _evenness(rows: list[Row]) -> float:
    length, sample = usual_length(rows), body(rows)
    return sum(len(row.cells) == length for row in sample) / len(sample)


def _numeric_share(rows: list[Row]) -> float:
    cells = [cell for row in body(rows) for cell in row.cells[:20]]
    return sum(len(cell) for cell in cells if is_number(cell)) / max(1, sum(map(len, cells)))


def _has_labels(rows: list[Row]) -> bool:
    """Whether the first or last word repeats as a label does; if not, each line is one string."""
    return any(len({row.cells[end] for row in body(rows)}) <= 2 for end in (0, -1))


def _holds_runs_of_numbers(rows: list[Row]) -> bool:
    """As in `1,5 2,5 1` cut at its commas, or numbers aligned with both tabs and spaces."""

    def is_run(cell: str) -> bool:
        words = cell.split(None, 2)[:2]
        return len(words) == 2 and all(map(is_number, words)) and not is_number(cell)

    sample = body(rows)
    return 2 * sum(any(map(is_run, row.cells[:20])) for row in sample) > len(sample)
