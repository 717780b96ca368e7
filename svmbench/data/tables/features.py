"""From a table's columns to samples, labels and weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.data.cells import Words, counted, listed, shown
from svmbench.data.labels import Coded, finder
from svmbench.data.limits import MAX_CATEGORIES, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.reading import Reading
from svmbench.data.schema import Column, Label, Schema
from svmbench.data.tables.matching import Placed, match_columns
from svmbench.data.tables.roles import assign_roles
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

# Columns are copied into rows this many cells at a time, so that the target stays in cache.
_TILE = 1 << 16
# One-hot columns past this count make the matrix sparse.
_MAX_DENSE_INDICATORS = 256


def training_reading(table: Table, options: ReadOptions, labelled: bool = True) -> Reading:
    roles, notes = assign_roles(table, options, labelled)
    columns = [
        Column(table.name(j), role, _categories(table, j) if role == "category" else ())
        for j, role in enumerate(roles)
    ]
    if "label" in roles:
        notes.insert(0, f"the label is {table.mention([roles.index('label')])}")
    reading = _gather(table, list(enumerate(columns)), notes, options.task)
    reading.columns = tuple(columns)
    return reading


def matching_reading(table: Table, schema: Schema, options: ReadOptions) -> Reading:
    return _gather(table, *match_columns(table, schema, options), schema.task)


def _categories(table: Table, position: int) -> tuple[Label, ...]:
    values = table.coded(position).values
    if len(values) > MAX_CATEGORIES:
        raise InputError(
            f"{table.mention([position])} has {len(values):,} values, past the limit of "
            f"{MAX_CATEGORIES:,} categories; name it in drop="
        )
    return tuple(values)


def _gather(table: Table, placed: Placed, notes: list[str], task: str) -> Reading:
    """Missing values come out as NaN, None or the code -1, for the caller to drop."""
    reading = Reading(None, None, where=table.where, fault=partial(_fault, table, placed))
    parts: list[tuple[Array, int]] = []
    table.settle_decimal([j for j, column in placed if column.role in ("number", "weight")])
    for position, column in placed:
        match column.role:
            case "number":
                parts.append((table.numbers(position), 0))
            case "category":
                codes = _category_codes(table, position, column, notes)
                parts.append((codes, len(column.categories)))
            case "text":
                reading.X = _strings(table, position)
            case "label" if task == "regression":
                reading.labels = Coded.of(table.numbers(position))
            case "label":
                reading.labels = table.labels(position)
            case "weight":
                reading.weights = np.array(table.numbers(position), dtype=np.float64)
    if reading.X is None:
        reading.X = _matrix(parts, table.n)
    reading.notes = (*notes, *table.notes)
    reading.decimal = table.seen_decimal
    return reading


def _fault(table: Table, placed: Placed, row: int, infinite: bool) -> str | None:
    """The row's first infinite or else missing cell. The label comes last: it may be optional."""
    for position, column in sorted(placed, key=lambda pair: (pair[1].role == "label", pair[0])):
        cell = table.columns[position][row]
        if column.role in ("number", "weight"):
            found = (np.isinf if infinite else np.isnan)(table.numbers(position)[row])
        elif infinite or column.role == "unused":
            continue
        elif column.role == "text":
            found = not cell
        else:
            coded = table.labels(position) if column.role == "label" else table.coded(position)
            found = coded.codes[row] < 0
        if found and infinite:
            return f"{table.place(row, position)}: the value is infinite"
        if found:
            cell = table.as_written(row, position) if table.as_written else cell
            marker = f" ({shown(cell.strip())})" if isinstance(cell, str) and cell.strip() else ""
            return f"{table.place(row, position)}: a value is missing{marker}"
    return None


def _strings(table: Table, position: int) -> Array:
    column = table.columns[position]
    if not isinstance(column, Words):
        raise InputError(f"{table.mention([position])} holds numbers, not text; check text=")
    return np.array([text or None for text in column.spellings], dtype=object)[column.codes]


def _category_codes(table: Table, position: int, column: Column, notes: list[str]) -> Array:
    """Each row's place among the training categories: -1 for a new one, NaN if missing."""
    coded = table.coded(position)
    places = list(map(finder(column.categories), coded.values))
    if new := [value for value, place in zip(coded.values, places, strict=True) if place is None]:
        notes.append(
            f"{table.mention([position])} has {counted(len(new), 'value')} unknown to "
            f"training, read as none of its categories: {listed(map(shown, new), 5)}"
        )
    return np.array([*(-1 if place is None else place for place in places), np.nan])[coded.codes]


def _matrix(parts: Sequence[tuple[Array, int]], n: int) -> Samples:
    """Each part is a column of numbers, or of codes with the count of its categories."""
    if not parts:
        raise InputError("no column is left as a feature; check drop= and label=")
    indicators = sum(count for _, count in parts)
    if indicators > _MAX_DENSE_INDICATORS:
        return _sparse_matrix(parts, n)
    columns = []
    for values, count in parts:
        columns += [values == code for code in range(count)] if count else [values]
    check_dense_size((n, len(columns)))
    # numpy would ask for huge pages, which a virtual machine can take longer to find than the file
    # takes to parse.
    X = np.frombuffer(bytearray(8 * n * len(columns))).reshape(n, -1)
    step = max(512, _TILE // len(columns))
    for start in range(0, n, step):
        X[start : start + step] = np.array([column[start : start + step] for column in columns]).T
    for values, count in parts:
        if count:
            X[np.isnan(values)] = np.nan
    return X


def _sparse_matrix(parts: Sequence[tuple[Array, int]], n: int) -> Samples:
    from scipy.sparse import csr_array

    data, indices, first = np.empty((n, len(parts))), np.empty((n, len(parts)), np.int64), 0
    for j, (values, count) in enumerate(parts):
        data[:, j] = np.sign(values + 1) if count else values
        indices[:, j] = first + (np.fmax(values, 0) if count else 0)
        first += count or 1
    X = csr_array((data.ravel(), indices.ravel(), np.arange(n + 1) * len(parts)), (n, first))
    X.eliminate_zeros()
    return X
