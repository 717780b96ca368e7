"""What one cell says: a number in any common spelling, a missing value, or a word."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from svmbench.arrays import Array

_MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "\\n"})
MISSING_SPELLINGS = sorted(
    {pad + case(word) for word in _MISSING for case in (str, str.upper) for pad in ("", " ")}
)
# "None" and "-" are labels and categories in their own right, but never numbers.
_NO_NUMBER = _MISSING | {"none", "-", "--", "\u2013", "\u2014", ".", "-nan", "missing"}
_TRUTH = {"false": 0.0, "true": 1.0}
# Typeset minus signs, apostrophes and spaces, and the full-width forms of East Asian keyboards.
_TO_ASCII = str.maketrans("\u2212\u2019\u00a0\u2009\u202f", "-'   ") | {
    0xFEE0 + code: code for code in b"+,-.0123456789"
}


def _grammar(mark: str, group: str) -> str:
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:[{group} '][0-9]{{3}})+"
    digits = rf"(?:{whole})(?:[{mark}][0-9]*)?|[{mark}][0-9]+"
    return rf"[-+]?(?:(?:{digits})(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"


_GRAMMAR = {"point": re.compile(_grammar(".", ",")), "comma": re.compile(_grammar(",", "."))}
_NUMBER = re.compile("|".join(grammar.pattern for grammar in _GRAMMAR.values()))
_TO_PLAIN = {"point": str.maketrans("", "", ", '"), "comma": str.maketrans(",", ".", ". '")}
_FLOAT_CHARACTERS = re.compile(r"[-+.0-9eE]*")
# A float holds 15 digits; a longer whole number may be an id or a category, which needs them all.
_PLAIN_LINES = re.compile(r"(?:[-+]?[0-9]{1,15}+(?:[.,][0-9]*+)?+(?:[eE][-+]?[0-9]+)?+\n)++")
# Any symbol but those that make a range of a number, as in <5 or 60+, which is a category.
_SYMBOLS = r"[^\w<>\u2264\u2265+#]*"
_AMOUNT = re.compile(rf"{_SYMBOLS}(?:{_NUMBER.pattern}){_SYMBOLS}|-?\d+[.,]\d+ ?[^\d\s.,]{{2,4}}")


def _ascii(cell: str) -> str:
    return cell if cell.isascii() else cell.translate(_TO_ASCII)


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(_ascii(cell)))


def is_amount(cell: str) -> bool:
    """A number with a unit or other marks around it: $5, 12%, 1.5 kg, (3), 3-, '7'."""
    return len(cell) < 50 and bool(_AMOUNT.fullmatch(_ascii(cell)))


def are_plain(cells: Sequence[str]) -> bool:
    """Whether there are some, and all are numbers without grouping."""
    return bool(_PLAIN_LINES.fullmatch("\n".join(cells) + "\n"))


def is_word(cell: str) -> bool:
    """Neither a number nor a stand-in for one."""
    return not is_number(cell) and cell.lower() not in _NO_NUMBER


def is_numeric(cells: Sequence[str]) -> bool:
    """Whether there are more numbers than words."""
    return are_plain(cells) or sum(map(is_number, cells)) > sum(map(is_word, cells))


def readings(cells: Sequence[str]) -> dict[str, Array]:
    """The column's numbers under each decimal mark that fits every cell; NaN is a missing value.

    A column of text has no reading. One that reads the same under both marks has that of "any".
    """
    joined = _ascii("".join(cells))
    marks = list(_GRAMMAR) if "." in joined or "," in joined else ["any"]
    found = {}
    if _FLOAT_CHARACTERS.fullmatch(joined):
        with suppress(ValueError):
            found[marks[0]] = np.array([cell or "nan" for cell in cells], dtype=np.float64)
    for mark in marks[len(found) :]:
        if len(numbers := leading_numbers(cells, mark)) == len(cells):
            found[mark] = np.array(numbers)
    if len(found) == 2 and np.array_equal(found["point"], found["comma"], equal_nan=True):
        return {"any": found["point"]}
    return found


def leading_numbers(cells: Sequence[str], mark: str) -> list[float]:
    """The cells as numbers, up to the first that is none under this decimal mark."""
    mark = "point" if mark == "any" else mark
    fits, to_plain = _GRAMMAR[mark].fullmatch, _TO_PLAIN[mark]
    numbers = []
    for cell in map(_ascii, cells):
        if fits(cell):
            numbers.append(float(cell.translate(to_plain)))
        elif (word := cell.lower()) in _NO_NUMBER or word in _TRUTH:
            numbers.append(_TRUTH.get(word, math.nan))
        else:
            break
    return numbers


def value_of(cell: str, mark: str | None = None) -> int | float | str:
    """A label or category: a number if it spells one, so that 1, +1 and 1.0 are the same."""
    text = _ascii(cell)
    for attempt in (mark or "point", "point", "comma"):
        if _GRAMMAR[attempt].fullmatch(text):
            text = text.translate(_TO_PLAIN[attempt])
            if not math.isfinite(number := float(text)):
                return cell
            return int(text) if abs(number) >= 2**53 and text.isdigit() else tidy(number)
    return unicodedata.normalize("NFC", cell).replace("\u00a0", " ")


def tidy(number: float) -> int | float:
    return int(number) if number.is_integer() and abs(number) <= 2**53 else number


def folded(name: Any) -> str:
    """A name without the differences that people do not mean: case, spacing and composition."""
    return "_".join(unicodedata.normalize("NFC", str(name)).casefold().split())


def plainest(word: str) -> str:
    """As `folded`, and without full-width letters or a full stop at the end."""
    return folded(unicodedata.normalize("NFKC", word).removesuffix(".").removesuffix("\u3002"))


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
