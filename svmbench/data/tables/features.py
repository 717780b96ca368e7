"""From a table's columns to samples, labels and weights."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.data.cells import counted, folded, listed, plainest, shown
from svmbench.data.labels import Coded, finder
from svmbench.data.limits import MAX_CATEGORIES, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.reading import Reading
from svmbench.data.schema import Column, Label
from svmbench.data.tables.matching import Placed
from svmbench.data.tables.roles import assign_roles
from svmbench.data.tables.table import Table
from svmbench.errors import InputError

# Columns are copied into rows this many cells at a time, so that the target stays in cache.
_TILE = 1 << 16
# One-hot columns past this count make the matrix sparse.
_MAX_DENSE_INDICATORS = 256
_MISSING_CATEGORY = "(missing)"


def training_reading(table: Table, options: ReadOptions, labelled: bool = True) -> Reading:
    roles, notes = assign_roles(table, options, labelled)
    # A row that is to be left out brings no category.
    kept = np.ones(table.n, dtype=bool)
    for j, role in enumerate(roles) if "category" in roles else ():
        if role in ("label", "weight") or (options.missing == "drop" and role != "unused"):
            kept &= ~table.gaps(j, role)
    columns = []
    for j, role in enumerate(roles):
        values = _categories(table, j, kept, options, notes) if role == "category" else ()
        columns.append(Column(table.name(j), role, values, bool(values), j in table.verbatim))
    reading = gather(table, list(enumerate(columns)), notes, options)
    reading.columns = tuple(columns)
    if "label" in roles:
        reading.notes = (f"the label is {table.mention(roles.index('label'))}", *reading.notes)
        if options.task != "regression":
            reading.labels = table.classes(roles.index("label"))
    return reading


def _categories(
    table: Table, position: int, kept: Array, options: ReadOptions, notes: list[str]
) -> tuple[Label, ...]:
    spelt = table.coded(position)
    spelt = spelt.take(kept) if kept.any() and not kept.all() else spelt
    coded = spelt if position in table.verbatim else spelt.merged()
    if len(coded.values) > MAX_CATEGORIES:
        raise InputError(
            f"{table.mention(position)} has {len(coded.values):,} values, past the limit of "
            f"{MAX_CATEGORIES:,} categories; name it in drop="
        )
    if others := sorted(map(shown, set(spelt.values) - set(coded.values))):
        notes.append(
            f"{table.mention(position)} has other spellings of its categories "
            f"({listed(others, 5)}); verbatim={table.key(position)} keeps them apart"
        )
    has_gaps = options.missing == "impute" and bool((coded.codes < 0).any())
    return (*coded.values, *[_MISSING_CATEGORY] * has_gaps)


def gather(table: Table, placed: Placed, notes: list[str], options: ReadOptions) -> Reading:
    """Missing values come out as NaN, None or the code -1, for the caller to settle."""
    reading = Reading(None, None, where=table.where, fault=partial(_fault, table, placed))
    parts: list[tuple[Array, int]] = []
    numeric = ("number", "weight", "label" if options.task == "regression" else "")
    table.settle_decimal([j for j, column in placed if column.role in numeric])
    for position, column in placed:
        if column.role in ("category", "label") and (hint := table.verbatim_hint(position)):
            notes.append(f"values are missing in {table.mention(position)}{hint}")
        match column.role:
            case "number":
                parts.append((table.numbers(position), 0))
            case "category":
                codes = _category_codes(table, position, column, options, notes)
                parts.append((codes, len(column.categories)))
            case "text" if isinstance(words := table.columns[position], Coded):
                reading.X = np.array([text or None for text in words.values], object)[words.codes]
            case "text":
                raise InputError(f"{table.mention(position)} holds numbers, not text; check text=")
            case "label" if "label" in numeric and table.readings(position):
                reading.labels = Coded.of_numbers(table.numbers(position))
            case "label":
                reading.labels = table.coded(position)
            case "weight":
                reading.weights = np.array(table.numbers(position), dtype=np.float64)
    if reading.X is None:
        reading.X = _matrix(parts, table.n)
    reading.notes, reading.decimal = (*notes, *table.notes), table.seen_decimal
    return reading


def _fault(table: Table, placed: Placed, row: int) -> str | None:
    """The row's first infinite or else missing cell. The label comes last: it may be optional."""
    for j, column in placed:
        if column.role == "number" and np.isinf(table.numbers(j)[row]):
            return f"{table.place(row, j)}: the value is infinite"
    for j, column in sorted(placed, key=lambda pair: (pair[1].role == "label", pair[0])):
        if column.role != "unused" and table.gaps(j, column.role)[row]:
            marker = f" ({shown(cell)})" if (cell := table.as_written(row, j)) else ""
            return f"{table.place(row, j)}: a value is missing{marker}{table.verbatim_hint(j)}"
    return None


def _category_codes(
    table: Table, position: int, column: Column, options: ReadOptions, notes: list[str]
) -> Array:
    """Each row's place among the training categories: -1 for a new one, NaN if missing."""
    coded = table.coded(position)
    fold = str if column.verbatim else plainest if column.folds else folded
    find = finder(column.categories, fold)
    places = [*map(find, coded.values), find(_MISSING_CATEGORY)]
    if new := [value for value, place in zip(coded.values, places, strict=False) if place is None]:
        notes.append(
            f"{table.mention(position)} has {counted(len(new), 'value')} that no training row "
            f"has, read as none of its categories: {listed(map(shown, new), 5)}"
        )
    codes = np.array([-1 if place is None else place for place in places], float)
    codes[-1] = codes[-1] if options.missing == "impute" else np.nan
    return codes[coded.codes]


def _matrix(parts: Sequence[tuple[Array, int]], n: int) -> Samples:
    """Each part is a column of numbers, or of codes with the count of its categories."""
    if not parts:
        raise InputError("no column is left as a feature; check drop= and label=")
    starts = np.cumsum([0, *(count or 1 for _, count in parts)]).tolist()
    if sum(count for _, count in parts) > _MAX_DENSE_INDICATORS:
        from scipy.sparse import csr_array

        data = np.column_stack([np.sign(values + 1) if k else values for values, k in parts])
        indices = starts[:-1] + np.column_stack([np.fmax(v, 0) if k else [0] * n for v, k in parts])
        rows = np.arange(n + 1) * len(parts)
        X = csr_array((data.ravel(), indices.ravel().astype(int), rows), (n, starts[-1]), float)
        X.eliminate_zeros()
        return X
    check_dense_size((n, starts[-1]))
    columns = []
    for values, count in parts:  # A missing category shows in its first indicator.
        first = np.where(np.isnan(values), values, values == 0) if count else values
        columns += [first, *(values == code for code in range(1, count))]
    # numpy would ask for huge pages, which can take longer to find than the file takes to parse.
    X = np.frombuffer(bytearray(8 * n * len(columns))).reshape(n, -1)
    step = max(512, _TILE // len(columns))
    for start in range(0, n, step):
        X[start : start + step] = np.array([column[start : start + step] for column in columns]).T
    return X
