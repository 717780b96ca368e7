"""The three loaders: training data, a test set, and rows to predict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.data.cells import counted, listed, shown
from svmbench.data.dataset import Dataset, NewRows, width_of
from svmbench.data.labels import choose_sides, class_weights, encode, normal_classes
from svmbench.data.limits import MAX_FEATURE_INDEX, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.reading import Reading
from svmbench.data.schema import Layout, Schema, class_numbers
from svmbench.data.sources import Request, locate
from svmbench.errors import InputError


def load_data(source: Any, options: ReadOptions | None = None) -> Dataset:
    """Training data: a file, a built-in or remote name, a DataFrame, (X, y) or (X, y, weights)."""
    options = options or ReadOptions()
    if isinstance(source, Dataset) and options == ReadOptions(
        layout=source.schema.layout, seed=options.seed, task=source.schema.task
    ):
        return source
    name, source = locate(source)
    with _naming(name):
        reading = _read(source, Request(options))
        sides: dict[str, Any] = {"labels": (-1, 1) if options.task == "novelty" else ()}
        if reading.labels is not None and options.task != "regression":
            choose = choose_sides if options.task == "classes" else normal_classes
            sides = choose(reading.labels, options.positive)
        schema = Schema(
            width=width_of(reading.X),
            layout=options.layout,
            columns=reading.columns,
            index_base=reading.index_base,
            decimal=reading.decimal,
            task=options.task,
            **sides,
        )
        y = _y(reading, schema)
        class_weight = class_weights(options.class_weight, schema)
    data = Dataset(name, reading.X, y, schema, reading.notes, reading.weights, class_weight)
    if options.task == "novelty" and (y < 0).any():
        note = f"left out {counted(int((y < 0).sum()), 'row')} of classes not named in positive="
        data = replace(data.take(np.flatnonzero(y > 0)), notes=(*data.notes, note))
    return replace(data, notes=(_summary(name, data.y, data.schema), *data.notes))


def load_test(source: Any, schema: Schema, options: ReadOptions | None = None) -> Dataset:
    """Labelled rows, lined up with the training data. They may all be of one class."""
    name, source = locate(source)
    with _naming(name):
        reading = _read(source, _matching(schema, options, scored=True))
        y = _y(reading, schema)
    notes = (_summary(name, y, schema), *reading.notes)
    return Dataset(name, reading.X, y, schema, notes, unseen=reading.unseen)


def load_rows(source: Any, schema: Schema, options: ReadOptions | None = None) -> NewRows:
    """Rows to predict: any source of `load_data`, or X alone. Placeholder labels are ignored."""
    name, source = locate(source)
    with _naming(name):
        reading = _read(source, _matching(schema, options, scored=False))
    y, labels, notes = None, reading.labels, reading.notes
    if labels is not None and labels.values:
        try:
            if (labels.codes < 0).any():
                raise InputError(f"{reading.where(labels.first_row(-1))} has none")
            y = _y(reading, schema)
        except InputError as reason:
            notes += (f"the labels are ignored: {reason}",)
    summary = (
        f"{name}: {counted(reading.X.shape[0], 'row')}" if y is None else _summary(name, y, schema)
    )
    return NewRows(name, reading.X, y, (summary, *notes), reading.dropped, reading.unseen)


def _y(reading: Reading, schema: Schema) -> Array:
    if reading.labels is None:
        return frozen(np.ones(reading.X.shape[0]))
    return encode(reading.labels, schema, reading.where)


def _matching(schema: Schema, options: ReadOptions | None, scored: bool) -> Request:
    options = replace(options or ReadOptions(), layout=schema.layout, task=schema.task)
    return Request(options, schema, scored)


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Start each refusal with the name of the data."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from error.__cause__
    except MemoryError as error:
        raise InputError(f"{name} does not fit in memory; save fewer rows, or sparse") from error


def _read(source: Any, request: Request) -> Reading:
    """The checks that every source goes through."""
    reading = request.read(source)
    if not reading.X.shape[0]:
        raise InputError("there are no rows")
    if not request.uses_labels:
        reading.labels = None
    elif request.scored and reading.labels is None:
        raise InputError("there are no labels; add them, as a column, as y or first on each line")
    _check_shape(reading.X, request.options.layout, request.schema)
    _handle_missing(reading, request)
    if reading.weights is not None:
        if (bad := (reading.weights < 0) | np.isinf(reading.weights)).any():
            row = int(bad.argmax())
            raise InputError(
                f"{reading.where(row)} has the weight {reading.weights[row]:g}; "
                "weights must be finite and at least 0"
            )
        reading.weights = frozen(reading.weights)
    if request.options.layout == "gram" and is_sparse(reading.X):
        check_dense_size(reading.X.shape, "a precomputed kernel is dense, so use fewer rows")
        reading.X = reading.X.toarray()
    reading.X = frozen(reading.X) if reading.X.ndim == 1 else as_matrix(reading.X)
    return reading


def _check_shape(X: Samples, layout: Layout, schema: Schema | None) -> None:
    if X.ndim == 1 and layout != "strings":
        raise InputError("the samples are strings; use kernel=string")
    if X.ndim == 2 and layout == "strings":
        raise InputError("kernel=string needs text, but the samples are numbers; try data=motifs")
    n, width = X.shape[0], width_of(X)
    if not 0 < width <= MAX_FEATURE_INDEX + 1:
        raise InputError(f"it has {width:,} features; there must be 1 to {MAX_FEATURE_INDEX:,}")
    if schema is not None and width != schema.width:
        wanted = "rows, each of which needs a column" if layout == "gram" else "features"
        raise InputError(
            f"it has {counted(width, 'column')}, but the training data has "
            f"{schema.width:,} {wanted}"
        )
    if schema is None and layout == "gram" and width != n:
        raise InputError(
            f"a precomputed kernel must be square, but this is {n:,} x {width:,} without its "
            "labels; name other columns in drop="
        )


def _handle_missing(reading: Reading, request: Request) -> None:
    def first(rows: Array, what: str, infinite: bool = False) -> str:
        row = int(rows.argmax())
        cell = reading.fault and reading.fault(row, infinite)
        return cell or f"{reading.where(row)} has {what}"

    X = reading.X
    incomplete = np.zeros(X.shape[0], dtype=bool)
    if X.ndim == 1:
        incomplete[:] = [text is None for text in X]
    elif not np.isfinite((X.data if is_sparse(X) else X).sum()):
        if (infinite := _rows_with(np.isinf, X)).any():
            fault = first(infinite, "an infinite value (inf)", infinite=True)
            raise InputError(f"{fault}; correct it or remove the row")
        incomplete = _rows_with(np.isnan, X)
    if reading.weights is not None:
        incomplete |= np.isnan(reading.weights)
    unlabelled = np.zeros_like(incomplete)
    if request.scored and reading.labels is not None:
        unlabelled = reading.labels.codes < 0
    incomplete |= unlabelled
    if not incomplete.any():
        return
    what = "no label" if unlabelled[incomplete.argmax()] else "a missing value (NaN)"
    if request.options.missing == "refuse":
        fault = first(incomplete, what)
        raise InputError(f"{fault}; fill it in, or leave out such rows with missing=drop")
    if request.options.layout == "gram" and request.schema is None:
        fault = first(incomplete, what)
        raise InputError(f"{fault}; a precomputed kernel must be complete, so fill it in")
    if incomplete.all():
        raise InputError("every row has a missing value; name the emptiest columns in drop=")
    reading.drop(incomplete)


def _rows_with(test: Callable[[Array], Array], X: Samples) -> Array:
    """A mask of the rows that have a value which passes the test."""
    mask = np.zeros(X.shape[0], dtype=bool)
    if is_sparse(X):
        mask[np.searchsorted(X.indptr, np.flatnonzero(test(X.data)), "right") - 1] = True
    else:
        mask[np.flatnonzero(test(X)) // X.shape[1]] = True
    return mask


def _summary(name: str, y: Array, schema: Schema) -> str:
    positives = int((y > 0).sum())
    size = {
        "features": f"{counted(len(y), 'row')}, {counted(schema.width, 'feature')}",
        "strings": counted(len(y), "string"),
        "gram": f"{len(y):,} x {schema.width:,} kernel values",
    }
    if schema.task == "regression":
        return f"{name}: {size[schema.layout]}; targets from {y.min():g} to {y.max():g}"
    if schema.task == "novelty":
        return f"{name}: {size[schema.layout]}"
    if len(schema.labels) > 2:
        counts = np.bincount(class_numbers(y), minlength=len(schema.labels))
        classes = (f"{shown(c)} ({k:,})" for c, k in zip(schema.labels, counts, strict=True))
        return f"{name}: {size[schema.layout]}; {len(counts)} classes: {listed(classes)}"
    negative, positive = map(shown, schema.labels)
    return (
        f"{name}: {size[schema.layout]}; +1 is {positive} ({positives:,}), "
        f"-1 is {negative} ({len(y) - positives:,})"
    )
