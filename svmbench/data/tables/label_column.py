"""Which column is the label, when the user has not said: one that has no rival."""

from collections import Counter
from functools import cache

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


def label_candidates(table: Table, free: list[int], options: ReadOptions) -> list[int]:
    """The label column alone, or else its rivals from left to right."""
    names, first, last, wanted = table.folded_names, free[0], free[-1], options.positive
    rows = (_GLANCE * table.n).astype(int) if table.n > len(_GLANCE) else np.arange(table.n)
    classes = cache(table.classes)
    kinds = cache(lambda: Counter(frozenset(glance(j)) for j in free))

    @cache
    def glance(j: int) -> Counter[object]:
        """The values of some rows, which rule out most columns of a long table."""
        if isinstance(column := table.columns[j], Coded):
            return Counter(classes(j)[row] for row in rows.tolist() if classes(j).codes[row] >= 0)
        return Counter((seen := column[rows])[seen == seen].tolist())

    def is_varied(j: int) -> bool:
        return max(glance(j).values(), default=0) < _NEARLY_ALL * glance(j).total()

    def stands_alone(j: int) -> bool:
        return kinds()[frozenset(glance(j))] < _BLOCK

    def has_two(j: int) -> bool:
        is_pair = len(glance(j)) <= 2 and len(classes(j).values) == 2
        return is_pair and holds(classes(j).values, wanted)

    def has_more(j: int, limit: int = _FEW_NUMBERS) -> bool:
        limit = min(table.n if table.is_text(j) else limit, 2 * table.n // 3)
        if len(glance(j)) > limit or not 2 < len((found := classes(j)).values) <= limit:
            return False
        return is_varied(j) and not found.are_measurements() and holds(found.values, wanted)

    named = [j for j in free if names[j] in LABEL_NAMES]
    # Beside a better name, or between x and z, y is a coordinate.
    if len(named) > 1 or ("x" in names and named not in ([], [last]) and not has_two(named[0])):
        named = [j for j in named if names[j] != "y"]
    if options.task == "regression":
        return [j for j in named if names[j] != "class"] or [last]
    if len(named) > 1:
        return [j for j in named if has_two(j) or has_more(j)] or named
    for j in named:  # A ticket has a class too, and a sale a target.
        is_sure = {"y": has_two(j), "target": has_two(j) or has_more(j), "class": False}
        if j == last or is_sure.get(names[j], True):
            return named
        others = (first, last) if has_two(j) else free
        rivals = [k for k in others if has_two(k) and stands_alone(k)]
        only_words = [k for k in free if table.is_text(k)] == [last] and has_more(last)
        return sorted({j, *rivals, *[last] * only_words})
    if has_two(last):
        return [last]
    if has_more(last):
        rivals = [j for j in free if is_varied(j) and stands_alone(j) and has_two(j)]
        if rivals and not stands_alone(last):
            return rivals
        return sorted({*rivals, *[first] * (has_more(first) and stands_alone(first)), last})
    # Classes in the first column, or very many of them, count as labels only with `positive`.
    pairs = [j for j in free if has_two(j)]
    ends = [j for j in (first, last) if has_more(j, table.n if wanted else _FEW_NUMBERS)]
    if pairs and (not ends or any(map(is_varied, pairs))):
        # Amid a table, a sex or a scaled flag is more likely a feature of a regression.
        j = pairs[0]
        is_flag = names[j] in ("sex", "gender") or float in map(type, classes(j).values)
        return sorted({*pairs, *[last] * (is_flag and j != first)})
    return ends[-1:] if ends and wanted else sorted({*(pairs or [last]), *ends})
