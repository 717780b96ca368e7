"""What each column of a training table is for: the user's word first, then the usual rules."""

import re
from itertools import islice

import numpy as np

from svmbench.data.cells import is_word, listed, shown
from svmbench.data.labels import are_measurements, holds
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Label, Role
from svmbench.data.tables.header import LABEL_NAMES
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_UNNAMED = re.compile(r"unnamed:_0(\.[0-9]+)?|\.\.\.1|row\.?names")
_ID_SUFFIX = re.compile(r".*([ _.-](?i:id)|[a-z](Id|ID))")
_COUNTER = re.compile(
    r"#|x|idx|index|level_0|(row|s|sl|sr|serial|case)?[_.]*(no|nr|num|number)?\.?"
)
_MAX_CLASSES = 1000


def assign_roles(
    table: Table, options: ReadOptions, labelled: bool
) -> tuple[list[Role], list[str]]:
    """A role for each column, and notes on the choices. `labelled` asks for a label column."""
    roles = _named_roles(table, options)
    notes = []
    if dropped := [j for j, role in roles.items() if role == "unused"]:
        notes.append(f"left out {table.mention(dropped)}: named in drop=")

    def free() -> list[int]:
        return [j for j in table.positions if j not in roles]

    def leave_out(positions: list[int], reason: str) -> None:
        if positions:
            roles.update(dict.fromkeys(positions, "unused"))
            notes.append(f"left out {table.mention(positions)}: {reason}")

    # An empty column named as the label stays, lest a feature take its place.
    empty = [j for j in free() if table.is_empty(j)]
    seeking = labelled and "label" not in roles.values()
    leave_out([j for j in empty if not (seeking and table.folded_names[j] in LABEL_NAMES)], "empty")
    if options.layout != "gram" and "none" not in options.drop:
        leave_out([j for j in free() if _identifies_rows(table, j)], "an id or row number")
    elif options.layout == "gram" and 0 in free() and is_unnamed(table, 0):
        leave_out([0] if len(free()) > table.n + seeking else [], "row names, with no header")
    if seeking:
        roles[_label_column(table, free(), options)] = "label"
    if options.layout == "strings":
        if "text" not in roles.values():
            roles[_text_column(table, free())] = "text"
        leave_out(free(), "the string kernel reads one column")
    everything = "auto" in options.categorical
    for j in free():
        if j in table.categorical or (everything and table.is_text(j)):
            roles[j] = "category"
    _refuse_text(table, [j for j in free() if table.is_text(j)])
    if options.layout == "features" and 0 in free() and table.n >= 20 and _counts_rows(table, 0):
        notes.append(
            f"{table.mention([0])} counts the rows, yet is a feature; drop=0 leaves it out"
        )
    return [roles.get(j, "number") for j in table.positions], notes


def _named_roles(table: Table, options: ReadOptions) -> dict[int, Role]:
    if options.text is not None and options.layout != "strings":
        raise InputError("text= names the column for kernel=string; use that kernel, or drop=")
    if options.categorical and options.layout != "features":
        raise InputError("categorical= makes features, which this kernel does not use; remove it")
    keys: list[tuple[str, Role, tuple[object, ...]]] = [
        ("label", "label", (options.label,)),
        ("weight", "weight", (options.weight,)),
        ("text", "text", (options.text,)),
        ("drop", "unused", tuple(c for c in options.drop if c != "none")),
        ("categorical", "category", tuple(c for c in options.categorical if c != "auto")),
    ]
    roles: dict[int, Role] = {}
    named_by: dict[int, str] = {}
    for key, role, columns in keys:
        for j in (table.find(column, key) for column in columns if column is not None):
            if named_by.setdefault(j, key) != key:
                raise InputError(
                    f"{named_by[j]}= and {key}= both name {table.mention([j])}; keep one of them"
                )
            roles[j] = role
    return roles


def is_unnamed(table: Table, position: int) -> bool:
    """Whether its header cell is the blank that pandas and R give row names, or was once."""
    name = table.name(position)
    if not name:
        return name == "" and position == 0
    return bool(_UNNAMED.fullmatch(table.folded_names[position]))


def _identifies_rows(table: Table, position: int) -> bool:
    name, plain_name = table.name(position), table.folded_names[position]
    if name is None:
        return position == 0 and len(table.columns) > 3 and table.n >= 20 and _counts_rows(table, 0)
    if is_unnamed(table, position) or plain_name == "id":
        found = table.readings(position)
        fractions = bool(found) and all((numbers % 1 > 0).any() for numbers in found.values())
        return not fractions and not (table.n > 2 and table.has_two_values(position))
    if _ID_SUFFIX.fullmatch(name):
        values = table.coded(position).values
        return len(values) == table.n > 2 and _are_whole(values)
    is_counter = name not in ("", "x") and bool(_COUNTER.fullmatch(plain_name))
    return is_counter and len(table.columns) > 2 and table.n > 4 and _counts_rows(table, position)


def _counts_rows(table: Table, position: int) -> bool:
    numbers = table.readings(position).get("any")
    return numbers is not None and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())


def _label_column(table: Table, free: list[int], options: ReadOptions) -> int:
    if len(free) + bool(options.categorical or options.text is not None) < 2:
        alone = len(table.columns) == 1
        raise InputError(
            f"{table.where(0)} is one cell ({shown(table.columns[0][0])}); "
            * alone
            + "a table needs a label column and at least one other, parted by commas, semicolons, "
            "tabs or spaces; LIBSVM text needs `label index:value ...`"
        )
    names = table.folded_names
    named = [j for j in free if names[j] in LABEL_NAMES]
    two_valued = [j for j in named if table.has_two_values(j)]
    # Beside an x or a better name, y is a coordinate.
    if len(named) > 1 or (not two_valued and "x" in names):
        named = [j for j in named if names[j] != "y"]
    if len(named) > 1 and two_valued:
        named = [j for j in named if j in two_valued]
    if len(named) == 1:
        return named[0]
    if named:
        raise InputError(f"{table.mention(named)} could each be the label; choose with label=")

    last, positive = free[-1], options.positive
    if options.task == "regression" or table.has_two_values(last, positive):
        return last
    if not positive and _stray_row(table, last) is None:
        labels = table.labels(last)
        if 2 < len(labels.values) <= table.n / 10 and not are_measurements(labels):
            return last
    candidates = list(islice((j for j in free if table.has_two_values(j, positive)), 2))
    if len(candidates) == 1 and _stray_row(table, last) is None:
        return candidates[0]
    for j in (last, free[0]) if positive else ():
        values = table.labels(j).values
        if _are_whole(values) and len(values) <= _MAX_CLASSES and holds(values, positive):
            return j
    two_valued = [j for j in free if table.has_two_values(j)]
    if not candidates and (len(two_valued) == 1 or last in two_valued):
        return two_valued[-1]  # It lacks the `positive` value, which is the fault to name.
    raise _no_label(table, last, two_valued)


def _are_whole(values: list[Label]) -> bool:
    return not any(isinstance(value, float) and value % 1 for value in values)


def _stray_row(table: Table, position: int) -> int | None:
    """The one row that keeps a column from having two values, as a mistyped label does."""
    labels = table.labels(position)
    counts = np.bincount(labels.codes + 1)[1:]
    stray = len(counts) == 3 and counts.min() == 1 and np.sort(counts)[1] >= 5
    return labels.first_row(int(counts.argmin())) if stray else None


def _no_label(table: Table, last: int, two_valued: list[int]) -> InputError:
    labels = table.labels(last)
    values = listed(map(shown, labels.values), 5)
    if table.n == 1:
        return InputError("there is only one row; an SVM needs rows of two classes")
    if len(labels.values) == 1:
        return InputError(
            f"every row has {values} in the last column, and an SVM needs two classes; "
            "name the label column with label="
        )
    if (row := _stray_row(table, last)) is not None:
        values += f"; see {table.where(row)}"
    others = table.mention(two_valued) if two_valued else "no column"
    others += " have" if len(two_valued) > 1 else " has"
    return InputError(
        f"which column is the label? The last has {len(labels.values):,} values ({values}), and "
        f"{others} two; name it with label=, or use svm=epsilon_svr to predict a number"
    )


def _text_column(table: Table, free: list[int]) -> int:
    texts = [j for j in free if table.is_text(j)] or [j for j in free if len(free) == 1]
    if len(texts) == 1:
        return texts[0]
    if texts:
        raise InputError(f"{table.mention(texts)} hold text; name the one to use with text=")
    raise InputError("kernel=string needs a column of text; name it with text=, or change kernel")


def _refuse_text(table: Table, texts: list[int]) -> None:
    if texts:
        example = next(filter(is_word, table.spellings(texts[0])))
        raise InputError(
            f"there is text, such as {shown(example)}, in {table.mention(texts)}; name each in "
            "categorical=[...] or drop=[...], or use categorical=auto or kernel=string"
        )
