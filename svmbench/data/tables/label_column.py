"""Which column is the label, when the user has not said: one that has no rival."""

from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from svmbench.data.labels import Coded, holds
from svmbench.data.options import ReadOptions
from svmbench.data.tables.header import LABEL_NAMES
from svmbench.data.tables.table import Table

# Whole numbers with more values than this are more often ages or counts than classes.
_FEW_NUMBERS = 20
# A column with one value in this share of the rows is nearly constant, like a corner pixel.
_NEARLY_ALL = 0.95
# This many columns with the same values are features of one kind, such as 0/1 indicators.
_BLOCK = 4
_GLANCE = np.arange(200) * 0.618034 % 1


class _Column:
    """One of `peers`. Some rows, counted in `seen`, rule out most, so that few are read whole."""

    def __init__(self, table: Table, position: int, wanted: Any, peers: list["_Column"]) -> None:
        self.table, self.position, self.wanted, self.peers = table, position, wanted, peers
        self.name, self.is_text = table.folded_names[position], table.is_text(position)

    @cached_property
    def classes(self) -> Coded:
        return self.table.classes(self.position)

    @cached_property
    def seen(self) -> Counter[object]:
        n, cells = self.table.n, self.table.columns[self.position]
        rows = (_GLANCE * n).astype(int) if n > len(_GLANCE) else np.arange(n)
        if isinstance(cells, Coded):
            return Counter(self.classes.values[c] for c in self.classes.codes[rows] if c >= 0)
        return Counter((some := cells[rows])[some == some].tolist())

    def is_varied(self) -> bool:
        return max(self.seen.values(), default=0) < _NEARLY_ALL * self.seen.total()

    def is_apart(self) -> bool:
        alike = (c for c in self.peers if c.seen.keys() == self.seen.keys())
        return not any(islice(alike, min(_BLOCK, max(3, len(self.peers) - 1)) - 1, None))

    def is_sex(self) -> bool:
        words = {str(value).lower() for value in self.seen}
        return self.name in ("sex", "gender") or words in ({"m", "f"}, {"male", "female"})

    def is_rank(self) -> bool:
        return self.name == "class" and self.classes.values[:1] == [1]

    def has_two(self) -> bool:
        is_pair = len(self.seen) <= 2 and len(self.classes.values) == 2
        return is_pair and holds(self.classes.values, self.wanted)

    def has_more(self, limit: int = _FEW_NUMBERS) -> bool:
        limit = min(self.table.n if self.is_text else limit, 2 * self.table.n // 3)
        if len(self.seen) > limit or not (
            self.is_varied() and 2 < len(self.classes.values) <= limit
        ):
            return False
        return not self.classes.are_measurements() and holds(self.classes.values, self.wanted)

    def has_classes(self) -> bool:
        return self.has_two() or self.has_more()


def label_candidates(table: Table, free: list[int], options: ReadOptions) -> list[int]:
    """The label column alone, or else its rivals, the likeliest first."""
    names = table.folded_names
    named = [j for j in free if names[j] in LABEL_NAMES]
    # Beside a better name, or between x and z, y is a coordinate.
    if named[1:] or (named and names[named[0] - 1] == "x" and 0 < named[0] < free[-1]):
        named = [
            j for j in named if names[j] != "y" or not (named[1:] or table.coded(j).values[2:])
        ]
    if options.task == "regression":
        return [j for j in named if names[j] != "class"] or free[-1:]
    columns: list[_Column] = []
    columns += [_Column(table, j, options.positive, columns) for j in free]
    if len(found := [c for c in columns if c.position in named]) == 1:
        found += _rivals_of_named(found[0], columns)
    elif found:
        found = [c for c in found if c.has_classes()] or found
    elif columns[-1].has_two():
        takes_text = bool(options.categorical or options.verbatim or table.categorical)
        found = [columns[-1], *_rivals_of_last_pair(columns, takes_text)]
    else:
        found = _among_classes(columns, table.n if options.positive else _FEW_NUMBERS)

    def merit(c: _Column) -> tuple[int, ...]:
        is_pair = c.has_two() and c.is_varied()
        is_placed = c.position in (free[0], free[-1]) or (is_pair and 0 in c.seen)
        is_usual = not (c.is_sex() or c.is_rank())
        return is_usual, is_placed, is_pair, c.has_classes(), c.is_apart(), c.is_text, c.position

    found = sorted(set(found), key=merit, reverse=True) if found[1:] else found
    return [c.position for c in found]


def _rivals_of_named(named: _Column, columns: list[_Column]) -> list[_Column]:
    """A ticket has a class too, mostly numbered from 1, and a sale has a target."""
    last = columns[-1]
    is_sure = {"y": named.has_two(), "target": named.has_classes(), "class": False}
    if is_sure.get(named.name, True) or (named is last and not named.is_rank()):
        return []
    is_anywhere = named is not last and (named.is_rank() or not named.has_two())
    pairs = (c for c in (columns if is_anywhere else (columns[0], last)) if c.has_two())
    is_odd = (named.is_rank() or [c for c in columns if c.is_text] == [last]) and last.has_more()
    return [c for c in (*pairs, *[last] * is_odd) if c.is_apart() and not c.is_sex()]


def _rivals_of_last_pair(columns: list[_Column], takes_text: bool) -> list[_Column]:
    """Features of two values are everywhere, so it takes a sign that the last is one."""
    first, inner, last = columns[0], columns[1:-1], columns[-1]
    if last.is_sex():
        return [
            c for c in columns if (c.has_two() or (c is first and c.has_more())) and c.is_apart()
        ]
    if not inner or first.is_sex() or not first.has_classes():
        return []
    is_alike = all(c.seen.keys() <= last.seen.keys() for c in inner) and not last.is_apart()
    is_blank = not (last.is_varied() or inner[-1].is_varied())
    is_odd = (is_alike or is_blank) and first.seen.keys() != last.seen.keys()
    return [first] * (is_odd or (not takes_text and [c for c in columns if c.is_text] == [first]))


def _among_classes(columns: list[_Column], limit: int) -> list[_Column]:
    """Where the last column has not two values. `limit` bounds the classes of one at an end."""
    first, last = columns[0], columns[-1]
    if last.has_more():
        pairs = [c for c in columns if c.is_varied() and c.is_apart() and c.has_two()]
        if pairs == [first] and not (last.is_apart() or first.is_sex()):
            return pairs
        return [*pairs, *[first] * (first.has_more() and first.is_apart()), last]
    pairs = [c for c in columns if c.has_two()]
    ends = [c for c in (first, last) if c.has_more(limit)]
    if pairs and (not ends or any(c.is_varied() for c in pairs)):
        # Amid a table, a sex or a scaled flag is more likely a feature of a regression.
        is_flag = pairs[0].is_sex() or float in map(type, pairs[0].classes.values)
        return [*pairs, *[last] * (is_flag and pairs[0] is not first)]
    return ends[-1:] if ends and last.wanted else [*(pairs or [last]), *ends]
