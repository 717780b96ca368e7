"""Columns of cells, from a file or a DataFrame, before anything is decided about them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import cells
from svmbench.data.labels import Coded, Where, holds
from svmbench.data.reading import row_number
from svmbench.errors import InputError


@dataclass(eq=False)
class Table:
    """Each column is numbers (NaN where missing) or an object array of text (None or a marker).

    `names` is None without a header. `decimal` is the decimal mark if the user named one, and
    `usual_decimal` the one to assume where no cell settles it. `categorical` holds the positions
    of columns that a DataFrame declares to be categories.
    """

    names: list[str] | None
    columns: list[Array]
    where: Where = row_number
    notes: tuple[str, ...] = ()
    decimal: str | None = None
    usual_decimal: str | None = "point"
    categorical: tuple[int, ...] = ()
    seen_decimal: str | None = field(default=None, init=False)
    #: A file's cell by row and position, for those that were read as numbers.
    as_written: Callable[[int, int], str] | None = field(default=None, init=False)
    _readings: dict[int, dict[str, Array]] = field(default_factory=dict, init=False)
    _coded: dict[int, Coded] = field(default_factory=dict, init=False)

    @property
    def n(self) -> int:
        return len(self.columns[0])

    @property
    def positions(self) -> range:
        return range(len(self.columns))

    def name(self, position: int) -> str | None:
        return None if self.names is None else self.names[position]

    def title(self, position: int) -> str:
        """The column as a message names it, and as the user would name it in a key."""
        name = self.name(position)
        return cells.shown(name) if name else str(position)

    def titles(self, positions: Any) -> str:
        counting = "" if self.names else " (counting from 0)"
        return cells.listed(map(self.title, positions)) + counting

    def place(self, row: int, position: int) -> str:
        return f"{self.where(row)}, column {self.titles([position])}"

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
        if position not in self._readings:
            column = self.columns[position]
            found = (
                cells.readings(self.texts(position)) if column.dtype == object else {"any": column}
            )
            allowed = ("any", self.decimal) if self.decimal else found
            self._readings[position] = {mark: v for mark, v in found.items() if mark in allowed}
        return self._readings[position]

    def texts(self, position: int) -> list[str]:
        return [(cell or "").strip() for cell in self.columns[position].tolist()]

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
        texts = self.texts(position)
        assumed = (
            None if "," in "".join(texts) and self.usual_decimal != "comma" else self.usual_decimal
        )
        if mark := self.seen_decimal or assumed:
            return found[mark]
        row = int((np.abs(found["point"] - found["comma"]) > 0).argmax())
        raise InputError(
            f"{self.place(row, position)}: {texts[row]} is {found['point'][row]:g} with "
            f"decimal=point and {found['comma'][row]:g} with decimal=comma; say which"
        )

    def _not_numbers(self, position: int) -> InputError:
        texts = self.texts(position)
        marks = [self.decimal] if self.decimal else ["point", "comma"]
        row = max(cells.first_misfit(texts, mark) for mark in marks)
        cell = f"{self.place(row, position)}: {cells.shown(texts[row])}"
        if cells.is_number(texts[row]):
            return InputError(f"{cell} has another decimal mark than the rest; use one throughout")
        header = (
            ", pass header=true if that line names the columns" if not (row or self.names) else ""
        )
        return InputError(
            f"{cell} is not a number; correct it{header}, "
            "or name the column in drop= or categorical="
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
        if column.dtype != object:  # A glance rules out most columns of a long table.
            glance = [
                value
                for value in set(column[:: 1 + self.n // 500].tolist())
                if not math.isnan(value)
            ]
            if len(glance) > 2 or (len(glance) == 2 and not holds(glance, including)):
                return False
        values = self.labels(position).values
        return len(values) == 2 and holds(values, including)

    def is_empty(self, position: int) -> bool:
        column = self.columns[position]
        if column.dtype == object:
            return all(cell is None or cells.is_missing(cell.strip()) for cell in column)
        return bool(np.isnan(column[0]) and np.isnan(column).all())

    def is_text(self, position: int) -> bool:
        """Whether it is mostly words, and so no column of numbers with a slip in it."""
        if self.readings(position):
            return False
        texts = self.texts(position)[:: max(1, self.n // 1000)]
        return sum(map(cells.is_word, texts)) > sum(map(cells.is_number, texts))
