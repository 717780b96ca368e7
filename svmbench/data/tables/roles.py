"""What each column of a training table is for: the user's word first, then the usual rules."""

import re

import numpy as np

from svmbench.data.cells import shown
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Role
from svmbench.data.tables.header import LABEL_NAMES
from svmbench.data.tables.label_column import label_candidates
from svmbench.data.tables.needs import LIKE_ID, is_distinct, refuse_unready
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_UNNAMED = re.compile(r"unnamed:_0(\.[0-9]+)?|\.\.\.1|row\.?names")
_ID_SUFFIX = re.compile(r".*([ _.-](?i:id)|[a-z](Id|ID))")
_ROLE_OF: dict[str, Role] = {"label": "label", "weight": "weight", "text": "text"}
_ROLE_OF |= {"drop": "unused", "categorical": "category"}
_TOO_NARROW = "a label and a feature must be parted by commas, semicolons, tabs or spaces"


def assign_roles(
    table: Table, options: ReadOptions, labelled: bool
) -> tuple[list[Role], list[str]]:
    """A role for each column, and notes on the choices. `labelled` asks for a label column."""
    roles, notes, rivals = _named_roles(table, options), [], []
    table.verbatim = {table.find(column, "verbatim") for column in options.verbatim}

    def free() -> list[int]:
        return [j for j in table.positions if j not in roles]

    def leave_out(positions: list[int], reason: str) -> None:
        if positions:
            roles.update(dict.fromkeys(positions, "unused"))
            notes.append(f"left out {table.mention(*positions)}: {reason}")

    leave_out([j for j, role in roles.items() if role == "unused"], "named in drop=")
    # An empty column named as the label stays, lest a feature take its place.
    empty = [j for j in free() if table.is_empty(j)]
    seeking = labelled and "label" not in roles.values()
    leave_out([j for j in empty if not (seeking and table.folded_names[j] in LABEL_NAMES)], "empty")
    if options.layout != "gram" and "none" not in options.drop:
        label = [j for j in free() if table.folded_names[j] in LABEL_NAMES] or free()[-1:]
        others = [j for j in free()[1:] if not (seeking and j in label)]
        others += [j for j, role in roles.items() if role in ("category", "text")]
        # Unless so named, a counter is not the one feature, nor the one number of a short table.
        is_short = table.n < 20 and options.layout == "features"
        is_alone = not any(not is_short or table.readings(j) for j in others)
        ids = [j for j in free() if _identifies_rows(table, j, is_alone)]
        leave_out(ids, "an id or row number")
    elif options.layout == "gram" and 0 in free() and is_unnamed(table, 0):
        leave_out([0] if len(free()) > table.n + seeking else [], "row names, with no header")
    if seeking:
        if len(free()) < (1 if options.categorical or options.text is not None else 2):
            alone = f"{table.where(0)} is one cell ({shown(table.columns[0][0])}); "
            raise InputError(("" if table.columns[1:] else alone) + _TOO_NARROW)
        rivals = label_candidates(table, free(), options)
        roles[rivals[0]] = "label"
    elif options.task == "novelty" and "label" not in roles.values() and "none" not in options.drop:
        named = [j for j in free() if table.folded_names[j] in LABEL_NAMES]
        named = [j for j in named if table.folded_names[j] != "y" or not table.coded(j).values[2:]]
        leave_out(named, "labels are no feature (drop=none keeps them)")
    table.verbatim |= {j for j, role in roles.items() if role == "label" and table.has_class_na(j)}
    if options.layout == "strings":
        if "text" not in roles.values():
            roles[_text_column(table, free())] = "text"
        leave_out(free(), "the string kernel reads one column")
    declared = [j for j in free() if j in table.categorical or j in table.verbatim]
    roles.update(dict.fromkeys(declared, "category"))
    texts = [j for j in free() if table.is_text(j)]
    assigned = [roles.get(j, "category" if j in texts else "number") for j in table.positions]
    refuse_unready(table, assigned, options, rivals, texts)
    return assigned, notes


def _named_roles(table: Table, options: ReadOptions) -> dict[int, Role]:
    if options.text is not None and options.layout != "strings":
        raise InputError("text= names the column for kernel=string; use that kernel, or drop=")
    if options.categorical and options.layout != "features":
        raise InputError("categorical= makes features, which this kernel does not use; remove it")
    named_by: dict[int, str] = {}
    for key in _ROLE_OF:
        for j in (table.find(column, key) for column in options.columns(key)):
            if named_by.setdefault(j, key) != key:
                both = f"{named_by[j]}= and {key}= both name {table.mention(j)}"
                raise InputError(f"{both}; keep one of them")
    return {j: _ROLE_OF[key] for j, key in named_by.items()}


def is_unnamed(table: Table, position: int) -> bool:
    """Whether its header cell is the blank that pandas and R give row names, or was once."""
    is_blank = position == 0 and table.name(0) == ""
    return is_blank or bool(_UNNAMED.fullmatch(table.folded_names[position]))


def _identifies_rows(table: Table, position: int, alone: bool) -> bool:
    """`alone` says that the table has no other feature."""
    name, plain_name = table.name(position) or "", table.folded_names[position]
    if plain_name == "id" or is_unnamed(table, position):
        found = table.readings(position)
        fractions = bool(found) and all((numbers % 1 > 0).any() for numbers in found.values())
        return not fractions and not table.n > 2 == len(table.coded(position).values)
    if _ID_SUFFIX.fullmatch(name) and is_distinct(table, position):
        return True
    is_first = position == 0 and not alone and name not in ("x", "x0", "x1")
    if table.n < 3 or not (is_first or LIKE_ID.fullmatch(plain_name)):
        return False
    return any(
        x[0] in (0, 1) and (np.diff(x) == 1).all() for x in table.readings(position).values()
    )


def _text_column(table: Table, free: list[int]) -> int:
    texts = [j for j in free if table.is_text(j)] or [j for j in free if len(free) == 1]
    if len(texts) == 1:
        return texts[0]
    if texts:
        raise InputError(f"{table.mention(*texts)} hold text; name the one to use with text=")
    raise InputError("kernel=string needs a column of text; name it with text=, or change kernel")
