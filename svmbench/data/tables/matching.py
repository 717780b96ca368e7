"""Lining up the columns of a test or prediction table with those of the training data."""

from collections import Counter

from svmbench.data.cells import counted, folded, listed, shown
from svmbench.data.labels import holds
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Column, Schema
from svmbench.data.tables.header import LABEL_NAMES, counts_up
from svmbench.data.tables.roles import is_unnamed
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

_FEATURES = ("number", "category", "text")

Placed = list[tuple[int, Column]]


def match_columns(table: Table, schema: Schema, options: ReadOptions) -> tuple[Placed, list[str]]:
    """The training features in order, then any label, each with its position in `table`."""
    columns = list(schema.columns)
    names = [column.name or "" for column in columns]
    if not columns:
        placed = _without_columns(table, schema, options)
    elif _are_names(table.names) and _are_names(names) and table.names != names:
        placed = _by_name(table, columns, schema)
    else:
        placed = _by_position(table, columns, schema)
    placed = [pair for role in (_FEATURES, ("label",)) for pair in placed if pair[1].role in role]
    used = {position for position, _ in placed}
    unused = [position for position in table.positions if position not in used]
    note = f"left out {table.mention(unused)}: no feature of the training data"
    return placed, [note] if unused else []


def _are_names(names: list[str] | None) -> bool:
    return names is not None and any(names) and not counts_up(names)


def _by_name(table: Table, columns: list[Column], schema: Schema) -> Placed:
    """A name that occurs twice matches in order of occurrence."""
    names = table.names or []
    wanted = [column for column in columns if column.role in (*_FEATURES, "label")]
    exact = all(column.name in names for column in wanted if column.role != "label")
    spelling = str if exact else folded
    places: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        places.setdefault(spelling(name), []).append(position)
    expected = Counter(spelling(column.name) for column in columns)
    placed, absent = [], []
    for name in {spelling(column.name) for column in wanted}:
        if len(places.get(name, ())) > expected[name]:
            raise InputError(f"several columns are named {shown(name)}; rename or remove the extra")
    for column in columns:
        if found := places.get(spelling(column.name)):
            placed.append((found.pop(0), column))
        elif column.role in _FEATURES:
            absent.append(shown(column.name))
    if absent:
        raise InputError(
            f"the training data has {listed(absent)}, but this has only "
            f"{table.titles(table.positions)}; add or rename the columns"
        )
    if all(column.role != "label" for _, column in placed):
        labels = {*LABEL_NAMES, *(folded(c.name) for c in columns if c.role == "label")}
        spare = [j for found in places.values() for j in found if folded(names[j]) in labels]
        placed += [
            (j, Column(names[j], "label")) for j in spare if _holds_labels(table, j, schema)
        ][:1]
    return placed


def _by_position(table: Table, columns: list[Column], schema: Schema) -> Placed:
    """The table has the training columns in order, but may lack those that are not features."""
    positions = list(table.positions)
    if is_unnamed(table, 0) and columns[0].role != "unused" and columns[0].name != table.name(0):
        positions.pop(0)
    fitting: list[Placed] = []
    for absent in ((), ("weight",), ("unused",), ("weight", "unused")):
        for missing in (absent, (*absent, "label")):
            present = [column for column in columns if column.role not in missing]
            if len(present) == len(positions):
                fitting.append(list(zip(positions, present, strict=True)))
    if not fitting:
        features = sum(column.role in _FEATURES for column in columns)
        raise InputError(
            f"it has {counted(len(positions), 'column')}, but the training data has "
            f"{len(columns)}, {features} of them features; give both the same columns"
        )

    plausible = [
        placed for placed in fitting if all(_suits(table, *pair, schema) for pair in placed)
    ]
    if len({tuple(j for j, c in placed if c.role in _FEATURES) for placed in plausible}) > 1:
        raise InputError(
            "it lacks some of the training data's columns, and which is unclear; "
            "give it the same columns, or a header"
        )
    return (plausible or fitting)[0]


def _suits(table: Table, position: int, column: Column, schema: Schema) -> bool:
    if column.role == "label":
        is_placeholder = len(table.labels(position).values) < min(2, table.n)
        return is_placeholder or _holds_labels(table, position, schema)
    return column.role not in ("number", "weight") or bool(table.readings(position))


def _without_columns(table: Table, schema: Schema, options: ReadOptions) -> Placed:
    """The training data was an array or LIBSVM text, so only the count of features is known."""
    free, placed = list(table.positions), []
    if options.label is not None:
        placed.append((table.find(options.label, "label"), Column(None, "label")))
        free.remove(placed[0][0])
    names = table.folded_names
    for position in list(free):
        if len(free) > schema.width and (is_unnamed(table, position) or names[position] == "id"):
            free.remove(position)
    named = [j for j in free if names[j] in LABEL_NAMES]
    if not placed and len(free) == schema.width + 1:
        found = [j for j in (*named, free[-1], free[0]) if _holds_labels(table, j, schema)]
        label = (found or named or free[-1:])[0]
        placed.append((label, Column(None, "label")))
        free.remove(label)
    elif not placed and len(free) == schema.width and named and names[named[-1]] != "y":
        free.remove(named[-1])
    if len(free) != schema.width:
        raise InputError(
            f"it has {counted(len(table.columns), 'column')}, but the training data has "
            f"{counted(schema.width, 'feature')}; give it those, and a label column at most"
        )
    feature = Column(None, "text" if schema.layout == "strings" else "number")
    return [(position, feature) for position in free] + placed


def _holds_labels(table: Table, position: int, schema: Schema) -> bool:
    if schema.task == "regression":
        return bool(table.readings(position))
    values = table.labels(position).values
    return bool(values) and holds(schema.classes or schema.labels, values)
