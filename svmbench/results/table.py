"""A table that the terminal, HTML, LaTeX and Markdown all draw from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any, NamedTuple

from svmbench.results.contest import Contest
from svmbench.results.words import number, show

BLANK = "-"


class Cell(NamedTuple):
    """`value` is the number in `text`. `best` marks a winner, `short` an uncertified figure."""

    text: str
    value: float | None = None
    best: bool = False
    short: bool = False


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files. The `footer` holds geometric means of the body.

    The first `keys` columns say what a row is about. `about` has each row's problem and solver,
    where it has one. In a `pivoted` table the other columns are headed by solvers.
    """

    name: str
    title: str
    header: list[str]
    body: list[list[Cell]]
    note: str = ""
    footer: tuple[list[Cell], ...] = ()
    keys: int = 1
    about: Sequence[tuple[Contest | None, str | None]] = ()
    pivoted: bool = False

    def is_numeric(self, column: int) -> bool:
        return self._numeric[column]

    @cached_property
    def _numeric(self) -> list[bool]:
        columns = range(len(self.header))
        return [any(row[column].value is not None for row in self.body) for column in columns]


@lru_cache(4096, typed=True)
def key_cell(value: Any) -> Cell:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return Cell(show(value), float(value) if is_number else None)


def setting_cells(contest: Contest) -> list[Cell]:
    return [key_cell(value) for value in contest.setting.values()]


def number_cell(value: float, style: str, *, best: bool = False, short: bool = False) -> Cell:
    if math.isnan(value):
        return Cell(BLANK)
    return Cell(number(value, style), value, best, short)


def spread_cell(middle: float, values: Sequence[float], style: str = ".3g") -> Cell:
    """A median with its range, such as "0.52 (0.41 to 0.90)"."""
    cell = number_cell(middle, style)
    if len(values) < 2 or (least := number(min(values), style)) == number(max(values), style):
        return cell
    return Cell(f"{cell.text} ({least} to {number(max(values), style)})", middle)
