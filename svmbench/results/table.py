"""A table that the terminal, HTML, LaTeX and Markdown all draw from."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any

from svmbench.results.comparison import Contest, show

BLANK = "-"


@dataclass(frozen=True)
class Cell:
    """`value` is the number in `text`. `best` marks a winner, `short` an uncertified figure."""

    text: str
    value: float | None = None
    best: bool = False
    short: bool = False


@dataclass(frozen=True)
class Table:
    """`name` is the stem of its files. The `footer` rows sum up the body and are not sorted."""

    name: str
    title: str
    header: list[str]
    body: list[list[Cell]]
    note: str = ""
    footer: tuple[list[Cell], ...] = ()

    def is_numeric(self, column: int) -> bool:
        return column in self._numeric

    @cached_property
    def _numeric(self) -> set[int]:
        return {i for row in self.body for i, cell in enumerate(row) if cell.value is not None}


def key_cell(value: Any) -> Cell:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return Cell(show(value), float(value) if is_number else None)


def setting_cells(contest: Contest) -> list[Cell]:
    return [key_cell(value) for value in contest.setting.values()]


def number_cell(value: float, style: str, *, best: bool = False, short: bool = False) -> Cell:
    if math.isnan(value):
        return Cell(BLANK)
    return Cell(number(value, style), value, best, short)


def number(value: float, style: str = ".3g") -> str:
    """Like `format`, but 0 is plain, exponents are short and three digits may grow to six."""
    if value == 0:
        return "0"
    if style == ".3g":
        style = ".0f" if 99.95 <= abs(value) < 1e6 else "#.3g"
    digits, e, exponent = format(value, style).partition("e")
    return f"{digits}e{int(exponent)}" if e and int(exponent) else digits
