"""Columns of labels or categories, and which spellings stand for the same value."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data.cells import plainest, tidy, value_of
from svmbench.data.limits import MAX_CLASSES
from svmbench.data.schema import Label

# Letters whose case tells nothing, although it does among other one-letter codes.
_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


@dataclass(frozen=True, eq=False)
class Coded:
    """A column whose row i is `values[codes[i]]`. Each value is in use.

    `of` keeps cells as they are; `read` sorts what they stand for, and codes a missing one as -1.
    """

    values: list[Any]
    codes: Array

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Coded":
        place = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return cls(list(place), np.fromiter(map(place.__getitem__, cells), np.intp, len(cells)))

    @classmethod
    def of_numbers(cls, column: Array) -> "Coded":
        column = np.ascontiguousarray(column)
        known = np.unique(column[column == column])
        values, codes = known.astype(object), np.searchsorted(known, column)
        if column.dtype.kind == "f":
            whole = (known == np.rint(known)) & (np.abs(known) <= np.float64(2**53))
            values[whole], codes[np.isnan(column)] = known[whole].astype(np.int64), -1
        return cls(values.tolist(), codes)

    def read(self, meaning: Callable[[Any], Label | None]) -> "Coded":
        meanings = [*map(meaning, self.values), None]
        values = sorted({value for value in meanings if value is not None}, key=_sort_key)
        place: dict[Label | None, int] = {value: code for code, value in enumerate(values)}
        return Coded(values, np.array([place.get(value, -1) for value in meanings])[self.codes])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())

    def take(self, rows: Array) -> "Coded":
        part = Coded(self.values, self.codes[rows])
        used = np.flatnonzero(part.counts)
        codes = np.where(part.codes < 0, -1, np.searchsorted(used, part.codes))
        return Coded([self.values[code] for code in used.tolist()], codes)

    def merged(self, labels: bool = False) -> "Coded":
        """Red, red and RED as one value, in the commonest spelling. Short codes keep their case."""
        if len(self.values) < 2 + labels or not isinstance(self.values[-1], str):
            return self
        rising = (self.values[code] for code in self.counts.argsort(kind="stable"))
        usual = {_meaning(value): value for value in rising}
        are_codes = max(len(str(value)) for value in self.values) <= (2 if len(usual) == 1 else 1)
        if are_codes and not (len(usual) == 2 if labels else set(usual) in _ANSWERS):
            return self
        return self.read(lambda value: usual[_meaning(value)])

    def are_measurements(self) -> bool:
        """Whether the values are too fine to be classes: fractions, or many on one row each."""
        count, lone = len(self.values), np.count_nonzero(self.counts == 1)
        if count > MAX_CLASSES or lone > max(3, count / 4):
            return True
        return count > 2 and any(isinstance(value, float) and value % 1 for value in self.values)


def plain(cell: Any) -> Label | None:
    """A Python or numpy value as a label; NaN is none."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        return None if math.isnan(cell) else tidy(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell if cell is None or isinstance(cell, int) else str(cell)


def _sort_key(value: Label) -> tuple[float, str, str]:
    return (math.inf, value.casefold(), value) if isinstance(value, str) else (value, "", "")


def _meaning(value: Any, fold: Callable[[str], str] = plainest) -> Any:
    """What is left of a value without its spelling; YAML and Hydra turn "true" into True."""
    value = value_of(value.strip()) if isinstance(value, str) else plain(value)
    if isinstance(value, str):
        return {"true": 1, "false": 0}.get(fold(value), fold(value))
    return value


def finder(
    values: Sequence[Label], fold: Callable[[str], str] = plainest
) -> Callable[[Any], int | None]:
    """A function that gives a value's place among these, exactly spelt or else in meaning."""
    exact = {value: place for place, value in enumerate(values)}
    # A long whole number may have been kept as a float, without its last digits.
    rounded = {value: place for value, place in exact.items() if isinstance(value, float)}
    loose: dict[Any, int | None] = {}
    for place, meaning in enumerate(_meaning(value, fold) for value in values):
        loose[meaning] = None if meaning in loose else place

    def find(value: Any) -> int | None:
        value = plain(value)
        if value in exact:
            return exact[value]
        if isinstance(value, int) and value.bit_length() < 1000 and float(value) in rounded:
            return rounded[float(value)]
        if isinstance(value, bool) and value not in loose:
            return loose.get("yes" if value else "no")
        return loose.get(_meaning(value, fold))

    return find


def holds(values: Sequence[Label], wanted: Sequence[Any]) -> bool:
    return not wanted or None not in map(finder(values), wanted)
