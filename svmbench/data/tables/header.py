"""Where the data starts: past any titles, and past the header if there is one."""

from collections import Counter
from itertools import takewhile
from statistics import median_low
from typing import Any

from svmbench.data.cells import folded, is_number, is_numeric, is_word, shown, value_of
from svmbench.data.options import COLUMN_KEYS, ReadOptions
from svmbench.data.schema import Schema
from svmbench.data.tables.dialect import SPACES, Row, typical
from svmbench.errors import InputError

LABEL_NAMES = ("label", "class", "target", "y")


class Head:
    """The `titles`, the `header` and its `names`, judged from a file's first rows and lines.

    A data row has `width` cells. Those past `required` are empty here, and may be left off.
    """

    def __init__(
        self, rows: list[Row], lines: list[str], options: ReadOptions, schema: Schema | None
    ) -> None:
        self._rows, self._lines, self._is_training = rows, lines, schema is None
        self._known = {folded(c.name) for c in (schema.columns if schema else ()) if c.name}
        named = (column for key in COLUMN_KEYS for column in options.columns(key))
        self._expected = {*LABEL_NAMES, *self._known, *map(folded, named)}
        body = typical(rows)
        self.width, self.required = len(body[0]), max(map(_reach, body))
        self._filled = median_low(self.width - cells.count("") for cells in body)
        self._numeric = list(map(is_numeric, zip(*body[:: 1 + len(body) // 10], strict=True)))

        at = None if options.header is False else self._find_header(bool(options.header))
        self.header = None if at is None else rows[at]
        count = len([*takewhile(self._is_title, range(len(rows)))]) if at is None else at
        self.titles = rows[:count]
        self.names = None if at is None else self._cells(at)
        if self.names:
            self.names += [""] * (self.width - len(self.names))
            self.width, self.required = len(self.names), max(self.required, _reach(self.names))

    def refuse_misfit(self, separator: str) -> None:
        """A header of the wrong length means that the rows are cut wrongly; it is no title."""
        if self.header or not self.titles or (row := self.titles[-1]).cells[0].startswith("#"):
            return
        words = [cell for cell in row.cells if cell]
        terse = len(words) > 2 and all(len(cell.split()) <= 2 and is_word(cell) for cell in words)
        like_names = len(words) > 1 and (terse or self._expected & set(map(folded, words)))
        if (like_names and separator != SPACES) or self._lacks_row_names(len(self.titles) - 1):
            raise InputError(
                f"the header on line {row.line} has {_reach(row.cells)} names, but the rows have "
                f"{self.required} cells; name each, row names too, and quote cells that hold "
                "the separator"
            )

    def _find_header(self, surely: bool) -> int | None:
        """The best of the rows above the data that are unlike it, or else the first row of data."""
        ranked = []
        for at, row in enumerate(self._rows):
            if not self._is_full(cells := self._cells(at)):
                continue
            familiar, strange, named = self._likeness(at, cells)
            if named or strange > familiar:
                ranked.append((named, row.cells[0][:1] != "#", len({"", *cells}), at))
            elif not row.cells[0].startswith("# ") and not ranked:
                return at if surely or self._is_series(at, strange) else None
            elif not row.cells[0].startswith("# "):
                break
        # More than two such rows are no title and header, but data with words among its numbers.
        best = [rank[-1] for rank in ranked if rank[:-1] == max(ranked)[:-1]]
        return best[-1 if len(best) <= 2 else 0] if best else None

    def _cells(self, at: int) -> list[str]:
        """As a header. numpy writes one as a comment, and R leaves out the row names' cell."""
        cells = self._rows[at].cells
        if cells[0] == "#" and len(cells) > self.width:
            return cells[1:]
        if cells[0].startswith("# "):
            return [cells[0].lstrip("# "), *cells[1:]]
        if not self._lacks_row_names(at):
            return list(cells)
        quoted = all(self._lines[row.line - 1][0] == '"' for row in self._rows[at:])
        counting = [row.cells[0] for row in self._rows[at + 1 : at + 3]] in (["0", "1"], ["1", "2"])
        named = self._expected & {folded(cells[0]), folded(cells[-1])}
        return [""] * bool(quoted or counting or named) + cells

    def _lacks_row_names(self, at: int) -> bool:
        cells = self._rows[at].cells
        if not 2 <= len(cells) == self.required - 1 or not all(map(is_word, cells)):
            return False
        first = [row.cells[0] for row in self._rows[at + 1 :]]
        return len(set(first)) == len(first) and all(c.isdigit() or is_word(c) for c in first)

    def _is_full(self, cells: list[str]) -> bool:
        filled = 2 * sum(map(bool, cells)) > self._filled or (self.required == 2 and not cells[0])
        return filled and _reach(cells) <= self.width and self.required <= len(cells)

    def _below(self, at: int, j: int) -> Counter[Any]:
        own = self._rows[at].cells
        column = [c[j] for _, _, c in self._rows[at + 1 :] if len(c) >= self.required and c != own]
        return Counter(map({cell: folded(cell) for cell in set(column)}.get, column))

    def _likeness(self, at: int, cells: list[str]) -> tuple[int, int, bool]:
        """How many cells suit their columns, how many are strange there, and if one is a name."""
        familiar = strange = 0
        known = len(self._known.intersection(map(folded, cells))) if self._known else 0
        named = 2 * known > len(cells) and not counts_up(cells) and at + 1 < len(self._rows)
        for j, cell in enumerate(cells[: self.required]):
            if self._numeric[j]:
                if is_number(cell):
                    familiar += 1
                elif is_word(cell):
                    strange, named = strange + 1, named or folded(cell) in self._expected
            elif cell and (j < 100 or j == self.required - 1):
                below = self._below(at, j)
                # Where few values are alone, a new one is a surprise.
                lone = list(below.values()).count(1)
                is_settled = below.total() > max(2, lone) and lone <= max(1, below.total() / 20)
                familiar += (is_common := folded(cell) in below)
                is_lone = _reach(cells) == 1 < self._filled
                strange += not is_common and is_settled and (self._is_training or is_lone)
                is_name = folded(cell) in self._expected and is_word(cell) and not is_common
                named |= is_name and (len(cell) > 1 or strange > familiar)  # y may be an answer.
        return familiar, strange, named

    def _is_title(self, at: int) -> bool:
        """Whether a row above data that has no header could not be one of its rows."""
        cells, last = self._rows[at].cells, self.required - 1
        end = cells[_reach(cells) - 1]
        ends_well = is_number(end) if self._numeric[last] else folded(end) in self._below(at, last)
        if cells[0].startswith("#"):
            is_error = cells[0].isupper() and " " not in cells[0]  # A spreadsheet's, as #N/A is.
            return (self._numeric[0] and not is_error) or not (ends_well and self._is_full(cells))
        if ends_well or self._is_full(cells):
            return False
        familiar, strange, _ = self._likeness(at, cells)
        return strange > familiar or (len(cells) == 1 and not familiar)

    def _is_series(self, at: int, strange: int) -> bool:
        """Whether rising numbers, such as years or pandas' 0, 1, 2, name the columns."""
        row, cells = self._rows[at], self._rows[at].cells[: self.required]
        count = len(self._rows) - at - 1

        def columns() -> list[set[Any]]:
            return [set(map(value_of, self._below(at, j))) for j in range(len(cells))]

        if counts_up(cells) or counts_up(cells, 1):
            if len(cells) >= 5 or not cells[0]:
                return True
            if count < 10 and not self._known >= {*cells} and (cells[0] == "1" or len(cells) == 2):
                return False  # A few points typed by hand often start like this.
            unlike = _lacks_whole_numbers(below := columns())
            third = any(len(c) == 2 and int(cells[j]) not in c for j, c in enumerate(below))
            if third or (unlike and cells[0] == "0"):
                return True
            is_unclear = unlike or cells[0] == "0"
        else:
            series = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 9]
            if not (len(series) == len(cells) - strange > 1 and series == sorted(set(series))):
                return False
            if strange > 1:
                return True
            are_years = 1900 < series[0] == series[-1] + 1 - len(series) < 2100
            unlike = count >= 10 and len(series) > 2 and _lacks_whole_numbers(columns())
            is_unclear = bool(strange) or are_years or (unlike and self._is_training)
        if is_unclear:
            raise InputError(
                f"line {row.line} ({shown(' '.join(cells))}) could be a header or data; "
                "say header=true or header=false"
            )
        return False


def counts_up(names: list[str], start: int = 0) -> bool:
    """0, 1, 2, ...: the header that pandas gives an array, with or without a label joined on."""
    names = names[not names[0] :]
    expected = list(map(str, range(start, start + len(names))))
    with_label = len(names) > 2 and start == 0 and names == [*expected[:-1], "0"]
    return len(names) > 1 and (names == expected or with_label)


def _lacks_whole_numbers(columns: list[set[Any]]) -> bool:
    return any(not any(isinstance(value, int) for value in column) for column in columns)


def _reach(cells: list[str]) -> int:
    """The number of cells, without the empty ones at the end."""
    return next((length for length in range(len(cells), 0, -1) if cells[length - 1]), 0)
