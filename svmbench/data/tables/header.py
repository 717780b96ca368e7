"""Where the data starts: past any titles, and past the header if there is one."""

from collections.abc import Iterable
from dataclasses import dataclass
from operator import gt

from svmbench.data.cells import folded, is_number, is_word, numbers_and_words, shown, value_of
from svmbench.data.tables.dialect import SPACES, Row, body, usual_length
from svmbench.errors import InputError

LABEL_NAMES = ("label", "class", "target", "y")


@dataclass(frozen=True)
class Head:
    """A data row has `width` cells. Those past `required` are empty here, and may be left off."""

    titles: list[Row]
    header: Row | None
    names: list[str] | None
    width: int
    required: int


def find_head(
    rows: list[Row], separator: str, header: bool | None, names: Iterable[str], guess: bool
) -> Head:
    """Judge the first rows of a file. `header` is the user's word on it, if any.

    `names` are column names to expect. With `guess`, a row that is merely unlike the others in a
    table of words is a header too.
    """
    sample = _Sample(rows, {*LABEL_NAMES, *map(folded, names)})
    lead = rows[: sample.start_of_data()]
    at = None if header is False else sample.header_among(lead)
    if at is None:
        start = next((i for i, row in enumerate(lead) if not sample.is_title(row.cells)), len(lead))
        if start < len(rows) and (sample.is_header(start, guess) if header is None else header):
            at = start
        else:
            if start and header is None and separator != SPACES:
                sample.refuse_misfit(rows[start - 1])
            return Head(rows[:start], None, None, sample.width, sample.required)
    found = sample.names_in(at)
    return Head(rows[:at], rows[at], found, len(found), max(sample.required, _filled_length(found)))


def counts_up(names: list[str], start: int = 0) -> bool:
    """0, 1, 2, ...: the header that pandas gives an array, with or without a label joined on."""
    names = names[not names[0] :]
    expected = list(map(str, range(start, start + len(names))))
    with_label = len(names) > 2 and start == 0 and names == [*expected[:-1], "0"]
    return len(names) > 1 and (names == expected or with_label)


def _filled_length(cells: list[str]) -> int:
    return next((length for length in range(len(cells), 0, -1) if cells[length - 1]), 0)


class _Sample:
    """The first rows, and which of their columns hold numbers."""

    def __init__(self, rows: list[Row], expected: set[str]) -> None:
        self.rows, self.expected, self.width = rows, expected, usual_length(rows)
        typical = [row.cells for row in body(rows) if len(row.cells) == self.width]
        self.required = max(map(_filled_length, typical))
        self.numeric = [
            j
            for j, cells in enumerate(zip(*typical[:: 1 + len(typical) // 10], strict=True))
            if gt(*numbers_and_words(cells))
        ]

    def _numbers_and_words(self, cells: list[str]) -> tuple[int, int]:
        """How many of each a row has where the data has numbers."""
        return numbers_and_words([cells[j] for j in self.numeric if j < len(cells)])

    def _is_shaped_like_data(self, cells: list[str]) -> bool:
        filled = sum(map(bool, cells))
        mostly_filled = 2 * filled > self.required or (self.required == 2 and not cells[0])
        return mostly_filled and _filled_length(cells) <= self.width and self.required <= len(cells)

    def _expects(self, cells: Iterable[str]) -> bool:
        return any(is_word(cell) for cell in cells if folded(cell) in self.expected)

    def _below(self, at: int) -> list[list[str]]:
        rows = (row.cells for row in self.rows[at + 1 :])
        return [c for c in rows if len(c) >= self.required and c != self.rows[at].cells]

    def start_of_data(self) -> int:
        """The first row that cannot be a title. It may still be a header."""
        wordy: list[int] = []
        for at, (_, _, cells) in enumerate(self.rows):
            if cells[0].startswith("# ") or not self._is_shaped_like_data(cells):
                continue
            numbers, words = self._numbers_and_words(cells)
            if numbers > words or not self.numeric or self._has_common_word(at):
                return at
            wordy += [at] * all(cells[1 : self.required])
            if len(wordy) > 2:  # Too many complete rows to be titles and a header.
                return wordy[0]
        return len(self.rows)

    def _has_common_word(self, at: int) -> bool:
        cells = self.rows[at].cells[: min(self.required, 100)]
        columns = zip(*self._below(at), strict=False)
        return any(
            column.count(cell) > 1 and is_word(cell)
            for cell, column in zip(cells, columns, strict=False)
        )

    def is_title(self, cells: list[str]) -> bool:
        numbers = sum(map(is_number, cells))
        if cells[0].startswith("#"):
            return True
        if self.required <= len(cells) <= self.width:
            return not numbers and not self._is_shaped_like_data(cells)
        return 2 * numbers < sum(map(bool, cells))

    def header_among(self, lead: list[Row]) -> int | None:
        """The fullest of the rows above the data that have words where it has numbers."""
        ranked = []
        for at, row in enumerate(lead):
            cells = self._uncommented(row.cells)
            numbers, words = self._numbers_and_words(cells)
            named = self._expects(cells)
            plain = self._is_shaped_like_data(cells) and words and (named or not numbers)
            if plain or self._lacks_row_names(cells, at):
                ranked.append((named, not row.cells[0].startswith("#"), sum(map(bool, cells)), at))
        return max(ranked)[-1] if ranked else None

    def _uncommented(self, cells: list[str]) -> list[str]:
        """numpy.savetxt writes its header as a comment."""
        if cells[0] == "#" and len(cells) > self.width:
            return cells[1:]
        return [cells[0].lstrip("# "), *cells[1:]] if cells[0].startswith("# ") else cells

    def _lacks_row_names(self, cells: list[str], at: int) -> bool:
        """R's write.table gives its first column, the row names, no cell in the header."""
        if not 2 <= len(cells) == self.required - 1 or not all(map(is_word, cells)):
            return False
        first = [row.cells[0] for row in self.rows[at + 1 :]]
        counting = all(cell.isdigit() for cell in first) and first[:2] in (["0", "1"], ["1", "2"])
        like_names = counting or (self._expects(cells[-1:]) or self._expects(cells[:1]))
        fractions = any(is_number(cell) and not cell.isdigit() for cell in first)
        return like_names and not fractions and len(set(first)) == len(first)

    def names_in(self, at: int) -> list[str]:
        cells = self._uncommented(self.rows[at].cells)
        if self._lacks_row_names(cells, at):
            cells = ["", *cells]
        if len(cells) < self.required or _filled_length(cells) > self.width:
            raise self._misfit(self.rows[at])
        return cells + [""] * (self.width - len(cells))

    def refuse_misfit(self, row: Row) -> None:
        """A header of the wrong length means that the rows are cut wrongly; it is no title."""
        cells = [cell for cell in row.cells if cell]
        terse = len(cells) > 2 and all(len(cell.split()) <= 2 and is_word(cell) for cell in cells)
        if not row.cells[0].startswith("#") and len(cells) > 1 and (terse or self._expects(cells)):
            raise self._misfit(row)

    def _misfit(self, row: Row) -> InputError:
        return InputError(
            f"the header on line {row.first_line} has {_filled_length(row.cells)} names, but the "
            f"rows have {self.required} cells; name each column, and quote cells that hold the "
            "separator"
        )

    def is_header(self, at: int, guess: bool) -> bool:
        """Whether a row that has the shape of data names the columns all the same."""
        row, below = self.rows[at], self._below(at)
        cells = row.cells[: self.required]
        counting = counts_up(cells) or counts_up(cells, 1)
        # The values below each cell that does not recur, among the cells that could tell.
        seen = {
            j: {folded(value_of(other[j])) for other in below}
            for j, cell in enumerate(cells)
            if len(cells) < 5 or (j < 100 and is_word(cell)) or j == len(cells) - 1
        }
        new = {j: values for j, values in seen.items() if folded(value_of(cells[j])) not in values}
        telling = len(new) == len(seen) or len(below) > 9  # A lone y may be a rare answer.
        if self._expects(cells[j] for j in new if len(cells[j]) > 1 or telling):
            return True
        # Columns of few values, of which the cell is not one.
        few = range(1, max(2, len(below) // 5) + 1) if len(below) >= 4 else [2]
        odd = [j for j, values in new.items() if len(values) in few]
        if not self.numeric:
            odd_words = sum(is_word(cells[j]) for j in odd)
            return guess and len(cells) > 1 and odd_words > len(seen) - len(new)
        third_class = [cells[j] for j in odd if len(new[j]) == 2]
        if counting:
            return self._is_counting_header(row, below, bool(third_class))
        words = self._numbers_and_words(cells)[1]
        if words == len(self.numeric) > 1:
            return True
        if not any(map(is_word, third_class)):
            return False
        if words:
            return True
        years = [value_of(cell) for cell in cells if cell.isascii() and cell.isdigit()]
        if len(below) >= 10 and len(years) == len(cells) - 1 > 1 and years == sorted(set(years)):
            raise _unclear(row)
        return False

    def _is_counting_header(self, row: Row, below: list[list[str]], third_class: bool) -> bool:
        """0,1,2 is a header if it does not fit the rows below, and could be either if it does."""
        first, columns = row.cells[0], range(self.required)
        if self.required >= 5 or not first:
            return True
        if len(below) < 10 and (first == "1" or self.required == 2):
            return False  # A few points typed by hand often start like this.
        if third_class:
            return True
        unlike = any(not any(cells[j].lstrip("+-").isdigit() for cells in below) for j in columns)
        if unlike != (first == "0"):
            raise _unclear(row)
        return unlike


def _unclear(row: Row) -> InputError:
    return InputError(
        f"line {row.first_line} ({shown(' '.join(row.cells))}) could be a header or data; "
        "say header=true or header=false"
    )
