"""Columns of cells, from a file or a DataFrame, before anything is decided about them."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import cells
from svmbench.data.cells import Words
from svmbench.data.labels import Coded, Where, holds
from svmbench.data.reading import row_number
from svmbench.errors import InputError


@dataclass(eq=False)
class Table:
    """Each column is numbers (NaN where missing) or words. `names` is None without a header.

    Of the decimal marks, `decimal` is the one that the user named, `seen_decimal` the one that
    the numbers show, and `usual_decimal` the one to assume without either. `categorical` holds the
    columns that a DataFrame declares to be categories. `as_written` gives a file's cell by row and
    position.
    """

    names: list[str] | None
    columns: list[Array | Words]
    where: Where = row_number
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    seen_decimal: str | None = None
    usual_decimal: str | None = "point"
    categorical: tuple[int, ...] = ()
    as_written: Callable[[int, int], str] | None = None
    _readings: dict[int, dict[str, Array]] = field(default_factory=dict, init=False)
    _coded: dict[int, Coded] = field(default_factory=dict, init=False)

    @property
    def n(self) -> int:
        return len(self.columns[0])

    @property
    def positions(self) -> range:
        return range(len(self.columns))

    @cached_property
    def folded_names(self) -> list[str]:
        return list(map(cells.folded, self.names or [""] * len(self.columns)))

    def name(self, position: int) -> str | None:
        return None if self.names is None else self.names[position]

    def title(self, position: int) -> str:
        """The column as a message names it, and as the user would name it in a key."""
        name = self.name(position)
        return cells.shown(name) if name else str(position)

    def titles(self, positions: Any) -> str:
        counting = "" if self.names else " (counting from 0)"
        return cells.listed(map(self.title, positions)) + counting

    def mention(self, positions: Sequence[int]) -> str:
        return f"column{'s' * (len(positions) > 1)} {self.titles(positions)}"

    def place(self, row: int, position: int) -> str:
        return f"{self.where(row)}, {self.mention([position])}"

    def find(self, column: Any, key: str) -> int:
        """The position of the column that the user named in `key`."""
        for spelling in (str, cells.folded):
            named = [
                j for j, name in enumerate(self.names or ()) if spelling(name) == spelling(column)
            ]
            if len(named) > 1:
                raise InputError(
                    f"{key}: columns {cells.listed(named)} share that name; use a position"
                )
            if named:
                return named[0]
        position = cells.value_of(str(column))
        if isinstance(position, int) and -len(self.columns) <= position < len(self.columns):
            return position % len(self.columns)
        names = f"one of {self.titles(self.positions)}, or " if self.names else ""
        raise InputError(
            f"{key}: there is no column {cells.shown(column)}; use {names}a position from 0 to "
            f"{len(self.columns) - 1}"
        )

    def readings(self, position: int) -> dict[str, Array]:
        """As `cells.readings`: empty unless every cell is a number or missing."""
        column = self.columns[position]
        if not isinstance(column, Words):
            return {"any": column}
        if position not in self._readings:
            self._readings[position] = {
                mark: numbers[column.codes]
                for mark, numbers in cells.readings(self.spellings(position)).items()
                if not self.decimal or mark in ("any", self.decimal)
            }
        return self._readings[position]

    def spellings(self, position: int) -> list[str]:
        """What the cells of a column of words say, with few repeats."""
        column = self.columns[position]
        return list(map(str.strip, column.spellings)) if isinstance(column, Words) else []

    def settle_decimal(self, positions: list[int]) -> None:
        """Note the mark of those columns of numbers that read in only one way, if they agree."""
        marks = {next(iter(r)) for r in map(self.readings, positions) if len(r) == 1} - {"any"}
        marks |= {self.seen_decimal} if self.seen_decimal else set()
        self.seen_decimal = marks.pop() if len(marks) == 1 else None

    def numbers(self, position: int) -> Array:
        """The column as numbers, or a refusal that names the cell in the way."""
        found = self.readings(position)
        if not found:
            raise self._not_numbers(position)
        if len(found) == 1:
            return next(iter(found.values()))
        has_commas = "," in "".join(self.spellings(position))
        assumed = None if has_commas and self.usual_decimal != "comma" else self.usual_decimal
        if mark := self.seen_decimal or assumed:
            return found[mark]
        row = int((np.abs(found["point"] - found["comma"]) > 0).argmax())
        raise InputError(
            f"{self.place(row, position)}: {self.columns[position][row].strip()} is "
            f"{found['point'][row]:g} with decimal=point and {found['comma'][row]:g} with "
            "decimal=comma; say which"
        )

    def _not_numbers(self, position: int) -> InputError:
        column, spellings = self.columns[position], self.spellings(position)
        assert isinstance(column, Words)
        marks = [self.decimal] if self.decimal else ["point", "comma"]
        code = max(len(cells.leading_numbers(spellings, mark)) for mark in marks)
        row, text = int((column.codes == code).argmax()), spellings[code]
        cell = f"{self.place(row, position)}: {cells.shown(text)}"
        if cells.is_number(text):
            return InputError(f"{cell} has another decimal mark than the rest; use one throughout")
        fix = "write it like -1.5, without units" if cells.is_amount(text) else "correct it"
        if not (row or self.names):
            fix += ", pass header=true if that line names the columns"
        return InputError(
            f"{cell} is not a number; {fix}, or name the column in drop= or categorical="
        )

    def coded(self, position: int) -> Coded:
        """The column as labels or categories."""
        if position not in self._coded:
            self._coded[position] = Coded.of(self.columns[position], self._value)
        return self._coded[position]

    def _value(self, cell: str) -> Any:
        cell = cell.strip()
        return None if cells.is_missing(cell) else cells.value_of(cell, self.decimal)

    def labels(self, position: int) -> Coded:
        """As `coded`, but NA beside just one other word (EU, say) is a class."""
        coded = self.coded(position)
        if len(coded.values) == 1 and isinstance(coded.values[0], str):
            words = Coded.of(self.columns[position], lambda cell: cell.strip() or None)
            if len(words.values) == 2 and {"NA", "null"} & set(words.values):
                return words
        return coded.without_case()

    def has_two_values(self, position: int, including: Sequence[Any] = ()) -> bool:
        column = self.columns[position]
        if not isinstance(column, Words):  # A glance rules out most columns of a long table.
            glance = list(filterfalse(math.isnan, set(column[:: 1 + self.n // 500].tolist())))
            if len(glance) > 2 or (len(glance) == 2 and not holds(glance, including)):
                return False
        values = self.labels(position).values
        return len(values) == 2 and holds(values, including)

    def is_empty(self, position: int) -> bool:
        column = self.columns[position]
        if isinstance(column, Words):
            return all(cells.is_missing(cell.strip()) for cell in column.spellings)
        return math.isnan(column[0]) and bool(np.isnan(column).all())

    def is_text(self, position: int) -> bool:
        """Whether it is mostly words, and so no column of numbers with a slip or units in it."""
        column = self.columns[position]
        if not isinstance(column, Words) or self.readings(position):
            return False
        common = Counter(column.codes[:: 1 + self.n // 1000].tolist()).most_common(100)
        balance = 0
        for code, count in common:
            cell = column.spellings[code].strip()
            is_numeric = cells.is_number(cell) or cells.is_amount(cell)
            balance += count * (-1 if is_numeric else cells.is_word(cell))
        return balance > 0
