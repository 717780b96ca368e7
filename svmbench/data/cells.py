"""What one cell says: a number in any common spelling, a missing value, or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from svmbench.arrays import Array

# "None" and "-" are labels and categories in their own right, but never numbers.
_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
_NO_NUMBER = _MISSING | {"none", "-", "--", "\u2013", "\u2014", ".", "-nan", "missing"}
_TRUTH = {"false": 0.0, "true": 1.0}
_GAPS = " '\u00a0\u2009\u202f\u2019"


def _grammar(mark: str, group: str) -> re.Pattern[str]:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group}{_GAPS}][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return re.compile(rf"[-+\u2212]?(?:(?:{digits})(?:e[-+\u2212]?[0-9]+)?|inf|infinity)", re.I)


_GRAMMAR = {"point": _grammar(".", ","), "comma": _grammar(",", ".")}
_TO_PLAIN = {
    "point": str.maketrans("\u2212", "-", "," + _GAPS),
    "comma": str.maketrans("\u2212,", "-.", "." + _GAPS),
}
_PLAIN = re.compile(r"[-+.0-9eE]*")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    return any(grammar.fullmatch(cell) for grammar in _GRAMMAR.values())


def is_word(cell: str) -> bool:
    """Neither a number nor a stand-in for one."""
    return not is_number(cell) and cell.lower() not in _NO_NUMBER


def readings(cells: Sequence[str]) -> dict[str, Array]:
    """The column's numbers under each decimal mark that fits every cell; NaN is a missing value.

    A column of text has no reading. One that reads the same under both marks has that of "any".
    """
    joined = "".join(cells)
    marks = list(_GRAMMAR) if "." in joined or "," in joined else ["any"]
    found = {}
    if _PLAIN.fullmatch(joined):
        try:
            found[marks[0]] = np.array([cell or "nan" for cell in cells], dtype=np.float64)
            marks.pop(0)
        except ValueError:
            pass
    for mark in marks:
        if (numbers := _read(cells, "point" if mark == "any" else mark)) is not None:
            found[mark] = numbers
    if len(found) == 2 and np.array_equal(found["point"], found["comma"], equal_nan=True):
        return {"any": found["point"]}
    return found


def _read(cells: Sequence[str], mark: str) -> Array | None:
    fits, to_plain = _GRAMMAR[mark].fullmatch, _TO_PLAIN[mark]
    numbers: dict[str, float] = {}
    for cell in cells:
        if cell in numbers:
            continue
        if fits(cell):
            numbers[cell] = float(cell.translate(to_plain))
        elif (word := cell.lower()) in _NO_NUMBER or word in _TRUTH:
            numbers[cell] = _TRUTH.get(word, np.nan)
        else:
            return None
    return np.fromiter(map(numbers.__getitem__, cells), np.float64, len(cells))


def first_misfit(cells: Sequence[str], mark: str) -> int:
    """The row of the first cell that is no number under this decimal mark."""
    return next(row for row, cell in enumerate(cells) if _read([cell], mark) is None)


def value_of(cell: str, mark: str | None = None) -> int | float | str:
    """A label or category: a number if it spells one, so that 1, +1 and 1.0 are the same."""
    for attempt in (mark or "point", "point", "comma"):
        if _GRAMMAR[attempt].fullmatch(cell):
            number = float(cell.translate(_TO_PLAIN[attempt]))
            return tidy(number) if math.isfinite(number) else cell
    return unicodedata.normalize("NFC", cell)


def tidy(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def folded(name: Any) -> str:
    """A name without the differences that people do not mean: case, spacing and composition."""
    return "_".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def shown(value: Any) -> str:
    """A value from the data, short enough for a one-line message."""
    if not isinstance(value, str):
        return str(value)
    return repr(value if len(value) <= 40 else value[:37] + "...")


def listed(items: Iterable[Any], limit: int = 12) -> str:
    texts = list(map(str, items))
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(texts[:limit]) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
