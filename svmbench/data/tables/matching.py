"""Lining up the columns of a test or prediction table with those of the training data."""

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
    if schema.label_shares and placed[-1][1].role != "label" and not _are_names(table.names):
        _refuse_labels_as_feature(table, placed, schema)
    for position, column in placed:
        known = (schema.classes or schema.labels) if column.role == "label" else ()
        if column.verbatim or "NA" in known or "null" in known:
            table.verbatim.add(position)
    used = {position for position, _ in placed}
    unused = [position for position in table.positions if position not in used]
    note = f"left out {table.mention(*unused)}: no feature of the training data"
    return placed, [note] if unused else []


def _are_names(names: list[str] | None) -> bool:
    return names is not None and any(names) and not counts_up(names)


def _by_name(table: Table, columns: list[Column], schema: Schema) -> Placed:
    """A name that occurs twice matches in order of occurrence."""
    names, labels = table.names or [], [folded(c.name) for c in columns if c.role == "label"]
    exact = all(column.name in names for column in columns if column.role in _FEATURES)
    spelling = str if exact else folded
    places: dict[str, list[int]] = {}
    for position, name in enumerate(names):
        places.setdefault(spelling(name), []).append(position)
    placed = [(found.pop(0), c) for c in columns if (found := places.get(spelling(c.name)))]
    taken = {id(column) for _, column in placed}
    if absent := [shown(c.name) for c in columns if c.role in _FEATURES and id(c) not in taken]:
        raise InputError(
            f"the training data has {listed(absent)}, but this has only "
            f"{table.titles(table.positions)}; add or rename the columns"
        )
    if again := [c.name for _, c in placed if c.role != "unused" and places[spelling(c.name)]]:
        raise InputError(f"several columns are named {shown(again[0])}; rename or remove one")
    if all(column.role != "label" for _, column in placed):
        spare = (j for left in places.values() for j in left)
        named = (j for j in spare if table.folded_names[j] in (*LABEL_NAMES, *labels))
        placed += [(j, Column(None, "label")) for j in named if _holds_labels(table, j, schema)][:1]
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
    plausible = [way for way in fitting if all(_suits(table, *pair, schema) for pair in way)]
    if len({tuple(j for j, c in placed if c.role in _FEATURES) for placed in plausible}) > 1:
        raise InputError(
            "it lacks some of the training data's columns, and which is unclear; "
            "give it the same columns, or a header"
        )
    return (plausible or fitting)[0]


def _refuse_labels_as_feature(table: Table, used: Placed, schema: Schema) -> None:
    """A file with labels and a feature too few has as many columns as one without labels."""
    roles = [column.role for column in schema.columns if column.role in (*_FEATURES, "label")]
    end = 0 if roles[:1] == ["label"] else -1
    position, column = used[end]
    if not _holds_labels(table, position, schema):
        return
    values = table.coded(position).values
    chance = holds(column.categories, values) if column.categories else schema.label_shares[end]
    others = (j for j, _ in used if j != position)
    if chance**table.n < 1e-6 and not all(_holds_labels(table, j, schema) for j in others):
        raise InputError(
            f"{table.mention(position)} holds only label values ({listed(map(shown, values))}), "
            "which that feature of the training data did not, so a feature seems to be lacking; "
            "add it, or else a header or a column of labels"
        )


def _suits(table: Table, position: int, column: Column, schema: Schema) -> bool:
    if column.role == "label":
        is_placeholder = len(table.coded(position).values) < min(2, table.n)
        return is_placeholder or _holds_labels(table, position, schema)
    return column.role not in ("number", "weight") or bool(table.readings(position))


def _without_columns(table: Table, schema: Schema, options: ReadOptions) -> Placed:
    """The training data was an array or LIBSVM text, so only the count of features is known."""
    free, names = list(table.positions), table.folded_names
    label = [] if options.label is None else [table.find(options.label, "label")]
    ids = [j for j in free if is_unnamed(table, j) or names[j] == "id"]
    free = [j for j in free if j not in (*label, *ids[: len(free) - len(label) - schema.width])]
    named = [j for j in free if names[j] in LABEL_NAMES]
    if not label and (len(free) > schema.width or any(names[j] != "y" for j in named)):
        found = [j for j in (*named, free[-1], free[0]) if _holds_labels(table, j, schema)]
        label = (found or named or free[-1:])[:1]
        free.remove(label[0])
    if len(free) != schema.width:
        raise InputError(
            f"it has {counted(len(table.columns), 'column')}, but the training data has "
            f"{counted(schema.width, 'feature')}; give it those, and a label column at most"
        )
    feature = Column(None, "text" if schema.layout == "strings" else "number")
    return [(j, feature) for j in free] + [(j, Column(None, "label")) for j in label]


def _holds_labels(table: Table, position: int, schema: Schema) -> bool:
    if schema.task == "regression":
        return bool(table.readings(position))
    column = table.coded(position)
    if schema.task == "novelty" and not schema.classes:
        return not column.are_measurements()
    return bool(column.values) and holds(schema.classes or schema.labels, column.values)
