"""Columns of cells, from a file or a DataFrame, before anything is decided about them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import cells
from svmbench.data.labels import Coded
from svmbench.data.reading import row_number
from svmbench.data.schema import Role
from svmbench.errors import InputError

# A name that a shell and Hydra both leave as it is.
_PLAIN_NAME = re.compile(r"(?!(?i:true|false|null|none|auto|inf|nan)$)[A-Za-z][\w.-]*", re.ASCII)
_TOTAL = re.compile(r"(?i)(grand )?(totals?|sum):?")


@dataclass(eq=False)
class Table:
    """Each column is numbers (NaN where missing) or words. `names` is None without a header.

    `as_written` gives a file's cell by row and position. Of the decimal marks, `decimal` is the
    one that the user named, `seen_decimal` the one that the numbers show, and `usual_decimal` the
    one to assume without either. The source declares the `categorical` columns; in the `verbatim`
    ones, only an empty cell is missing.
    """

    names: list[str] | None
    columns: list[Array | Coded]
    where: Callable[[int], str] = row_number
    as_written: Callable[[int, int], str] = lambda row, position: ""
    notes: tuple[str, ...] = ()
    seen_decimal: str | None = None
    usual_decimal: str | None = "point"
    decimal: str | None = None
    categorical: tuple[int, ...] = ()
    verbatim: set[int] = field(default_factory=set)
    _readings: dict[int, dict[str, Array]] = field(default_factory=dict)
    _coded: dict[tuple[int, bool], Coded] = field(default_factory=dict)

    @property
    def n(self) -> int:
        return len(self.columns[0])

    @property
    def positions(self) -> range:
        return range(len(self.columns))

    @cached_property
    def folded_names(self) -> list[str]:
        return list(map(cells.folded, self.names)) if self.names else [""] * len(self.columns)

    def name(self, position: int) -> str | None:
        return None if self.names is None else self.names[position]

    def titles(self, positions: Sequence[int]) -> str:
        titles = cells.listed(cells.shown(self.name(j) or j) for j in positions)
        return titles if self.names else f"{titles} (counting from 0)"

    def mention(self, *positions: int) -> str:
        return f"column{'s' * (len(positions) > 1)} {self.titles(positions)}"

    def place(self, row: int, position: int) -> str:
        return f"{self.where(row)}, {self.mention(position)}"

    def key(self, position: int) -> str:
        """The column as it can be pasted into a key."""
        name, names = self.name(position) or "", self.names or []
        if _PLAIN_NAME.fullmatch(name) and names.count(name) == 1:
            return name
        return str(position - len(names) * (str(position) in names and name != str(position)))

    def find(self, column: Any, key: str) -> int:
        """The position of the column that the user named in `key`."""
        for names, name in ((self.names, str(column)), (self.folded_names, cells.folded(column))):
            named = [j for j, other in enumerate(names or ()) if other == name and self.names]
            if len(named) > 1:
                raise InputError(f"{key}: {len(named)} columns share that name; use a position")
            if named:
                return named[0]
        position = cells.value_of(str(column))
        if isinstance(position, int) and -len(self.columns) <= position < len(self.columns):
            return position % len(self.columns)
        titles = f"one of {self.titles(self.positions)}, or " if self.names else ""
        raise InputError(
            f"{key}: there is no column {cells.shown(column)}; use {titles}a position from 0 to "
            f"{len(self.columns) - 1}"
        )

    def spellings(self, position: int) -> list[str]:
        """What the cells of a column of words say, with few repeats."""
        column = self.columns[position]
        return list(map(str.strip, column.values)) if isinstance(column, Coded) else []

    def readings(self, position: int) -> dict[str, Array]:
        """As `cells.readings`: empty unless every cell is a number or missing."""
        column = self.columns[position]
        if not isinstance(column, Coded):
            return {"any": column}
        if position not in self._readings:
            found = cells.readings(self.spellings(position))
            marks = [mark for mark in found if not self.decimal or mark in ("any", self.decimal)]
            self._readings[position] = {mark: found[mark][column.codes] for mark in marks}
        return self._readings[position]

    def settle_decimal(self, positions: list[int]) -> None:
        """Note the mark of those columns of numbers that read in only one way, if they agree."""
        marks = {next(iter(r)) for r in map(self.readings, positions) if len(r) == 1} - {"any"}
        marks |= {self.seen_decimal} if self.seen_decimal else set()
        self.seen_decimal = marks.pop() if len(marks) == 1 else None

    def numbers(self, position: int) -> Array:
        """The column as numbers, or a refusal that names the cell in the way."""
        if not (found := self.readings(position)):
            raise InputError(self.why_not_numbers(position))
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

    def why_not_numbers(self, position: int) -> str:
        column, spellings = self.columns[position], self.spellings(position)
        assert isinstance(column, Coded)
        marks = [self.decimal] if self.decimal else ["point", "comma"]
        code = max(len(cells.leading_numbers(spellings, mark)) for mark in marks)
        row, text = column.first_row(code), spellings[code]
        cell = f"{self.place(row, position)}: {cells.shown(text)}"
        if cells.is_number(text):
            return f"{cell} has another decimal mark than the rest; use one throughout"
        fix = "write it like -1.5, without units" if cells.is_amount(text) else "correct it"
        if not (row or self.names):
            fix += ", pass header=true if that line names the columns"
        return f"{cell} is not a number; {fix}"

    def coded(self, position: int, verbatim: bool = False) -> Coded:
        """The column as labels or categories, in every spelling that it has."""
        column, verbatim = self.columns[position], verbatim or position in self.verbatim

        def value(cell: str) -> Any:
            is_gap = not cell.strip() if verbatim else cells.is_missing(cell.strip())
            return None if is_gap else cells.value_of(cell.strip(), self.decimal)

        if (position, verbatim) not in self._coded:
            coded = column.read(value) if isinstance(column, Coded) else Coded.of_numbers(column)
            self._coded[position, verbatim] = coded
        return self._coded[position, verbatim]

    def classes(self, position: int) -> Coded:
        """As `coded`, in one spelling each."""
        if position in self.verbatim or self.has_class_na(position):
            return self.coded(position, verbatim=True)
        return self.coded(position).merged(labels=True)

    def has_class_na(self, position: int) -> bool:
        """Among labels, NA beside just one other word (EU, say) is a class."""
        words = set(self.spellings(position)) - {""}
        return len(words) == 2 and len(words - {"NA", "null"}) == 1 and self.is_text(position)

    def gaps(self, position: int, role: Role) -> Array:
        """A mask of the rows whose cell is missing."""
        if role == "text":
            return np.array([not self.columns[position][row] for row in range(self.n)])
        if role in ("number", "weight") and (found := self.readings(position)):
            return np.isnan(next(iter(found.values())))
        return self.coded(position).codes < 0

    def verbatim_hint(self, position: int) -> str:
        """Among words, NA may be North America."""
        marks = [w for w in self.spellings(position) if cells.is_missing(w) and w.isalpha()]
        if not marks or position in self.verbatim or not self.is_text(position):
            return ""
        return f" (verbatim={self.key(position)} keeps {cells.shown(marks[0])} as a value)"

    def refuse_footer(self) -> None:
        """A last row of totals, or of a remark alone."""
        foot, rest = str(self.columns[0][-1]), self.columns[1:]
        is_remark = len(rest) > 1 and all(str(column[-1]) in ("", "nan") for column in rest)
        is_odd = _TOTAL.fullmatch(foot) or (
            is_remark and not self.is_text(0) and cells.is_word(foot)
        )
        if is_odd and self.n > 2 and self.coded(0).counts[self.coded(0).codes[-1]] == 1:
            raise InputError(f"{self.where(self.n - 1)} ({foot!r}) is no sample; remove it")

    def is_empty(self, position: int) -> bool:
        column = self.columns[position]
        if isinstance(column, Coded):
            return all(cells.is_missing(cell.strip()) for cell in column.values)
        return math.isnan(column[0]) and bool(np.isnan(column).all())

    def is_text(self, position: int) -> bool:
        """Whether it is mostly words, and so no column of numbers with a slip or units in it."""
        column = self.columns[position]
        if not isinstance(column, Coded) or self.readings(position):
            return False
        balance = 0
        for code, count in Counter(column.codes[:: 1 + self.n // 1000].tolist()).most_common(100):
            cell = column.values[code].strip()
            is_numeric = cells.is_number(cell) or cells.is_amount(cell)
            balance += count * (-1 if is_numeric else cells.is_word(cell))
        return balance > 0
