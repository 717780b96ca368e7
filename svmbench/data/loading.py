"""The three loaders: training data, a test set, and rows to predict."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.data.cells import counted, listed, shown
from svmbench.data.dataset import Dataset, NewRows, width_of
from svmbench.data.labels import choose_coding, class_weights
from svmbench.data.limits import MAX_FEATURE_INDEX, check_dense_size
from svmbench.data.options import ReadOptions
from svmbench.data.reading import Reading
from svmbench.data.schema import Layout, Schema, class_numbers
from svmbench.data.sources import Request, locate, naming
from svmbench.errors import InputError


def load_data(source: Any, options: ReadOptions | None = None) -> Dataset:
    """Training data: a file, a built-in or remote name, a DataFrame, (X, y) or (X, y, weights)."""
    options = options or ReadOptions()
    if isinstance(source, Dataset) and options == ReadOptions(
        layout=source.schema.layout, seed=options.seed, task=source.schema.task
    ):
        return source
    name, source = locate(source)
    with naming(name):
        reading = _read(source, Request(options))
        schema = Schema(
            width=width_of(reading.X),
            layout=options.layout,
            columns=reading.columns,
            index_base=reading.index_base,
            decimal=reading.decimal,
            task=options.task,
            imputes=options.missing == "impute",
            label_shares=_label_shares(reading, options),
            **choose_coding(reading.labels, options),
        )
        y, class_weight = reading.y(schema), class_weights(options.class_weight, schema)
    data = Dataset(name, reading.X, y, schema, reading.notes, reading.weights, class_weight)
    if options.task == "novelty" and (y < 0).any():
        note = f"left out {counted(int((y < 0).sum()), 'row')} of classes not named in positive="
        data = replace(data.take(np.flatnonzero(y > 0)), notes=(*data.notes, note))
    return replace(data, notes=(_summary(name, data.y, data.schema), *data.notes))


def load_test(source: Any, schema: Schema, options: ReadOptions | None = None) -> Dataset:
    """Labelled rows, lined up with the training data. They may all be of one class."""
    name, source = locate(source)
    with naming(name):
        reading = _read(source, _matching(schema, options, scored=True))
        y = reading.y(schema)
    notes = (_summary(name, y, schema), *reading.notes)
    return Dataset(name, reading.X, y, schema, notes, unseen=reading.unseen)


def load_rows(source: Any, schema: Schema, options: ReadOptions | None = None) -> NewRows:
    """Rows to predict: any source of `load_data`, or X alone. Placeholder labels are ignored."""
    name, source = locate(source)
    with naming(name):
        reading = _read(source, _matching(schema, options, scored=False))
    y, summary = None, f"{name}: {counted(reading.X.shape[0], 'row')}"
    if reading.labels is not None and reading.labels.values:
        try:
            y = reading.y(schema)
            summary = _summary(name, y, schema)
        except InputError as reason:
            reading.notes += (f"the labels are ignored: {reason}",)
    return NewRows(name, reading.X, y, (summary, *reading.notes), reading.dropped, reading.unseen)


def _matching(schema: Schema, options: ReadOptions | None, scored: bool) -> Request:
    options = replace(options or ReadOptions(), layout=schema.layout, task=schema.task)
    if options.missing == "impute" and not schema.imputes:
        raise InputError("the model keeps no medians; train it with missing=impute, or use drop")
    if schema.imputes and options.missing == "refuse":
        options = replace(options, missing="impute")
    return Request(options, schema, scored)


def _read(source: Any, request: Request) -> Reading:
    """The checks that every source goes through."""
    reading, options = request.read(source), request.options
    if not reading.X.shape[0]:
        raise InputError("there are no rows")
    if not request.uses_labels:
        reading.labels = None
    elif request.scored and reading.labels is None:
        raise InputError("there are no labels; add them, as a column, as y or first on each line")
    _check_shape(reading.X, options.layout, request.schema)
    reading.settle_missing(options, request.scored, training=request.schema is None)
    if reading.weights is not None:
        for row in np.flatnonzero((reading.weights < 0) | np.isinf(reading.weights)).tolist():
            fault = f"{reading.where(row)} has the weight {reading.weights[row]:g}"
            raise InputError(f"{fault}; weights must be finite and at least 0")
        reading.weights = frozen(reading.weights)
    if options.layout == "gram" and is_sparse(reading.X):
        check_dense_size(reading.X.shape, "a precomputed kernel is dense, so use fewer rows")
        reading.X = reading.X.toarray()
    if not is_sparse(reading.X):
        reading.X = frozen(reading.X)
    elif options.missing != "impute":  # Else the `Scaler` does this, once the gaps are filled.
        reading.X = as_matrix(reading.X)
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
        has = f"it has {counted(width, 'column')}"
        raise InputError(f"{has}, but the training data has {schema.width:,} {wanted}")
    if schema is None and layout == "gram" and width != n:
        raise InputError(
            f"a precomputed kernel must be square, but this is {n:,} x {width:,} without its "
            "labels; name other columns in drop="
        )


def _label_shares(reading: Reading, options: ReadOptions) -> tuple[float, ...]:
    X, labels = reading.X, reading.labels
    if not labels or is_sparse(X) or (options.task, options.layout) != ("classes", "features"):
        return ()
    numbers = [value for value in labels.values if isinstance(value, int) and abs(value) < 2**53]
    return tuple(np.isin(X[:: 1 + len(X) // 10_000, [0, -1]], numbers).mean(axis=0).tolist())


def _summary(name: str, y: Array, schema: Schema) -> str:
    size = {
        "features": f"{name}: {counted(len(y), 'row')}, {counted(schema.width, 'feature')}",
        "strings": f"{name}: {counted(len(y), 'string')}",
        "gram": f"{name}: {len(y):,} x {schema.width:,} kernel values",
    }[schema.layout]
    if schema.task != "classes":
        return size + f"; targets from {y.min():g} to {y.max():g}" * (schema.task == "regression")
    counts = np.bincount(class_numbers(y), minlength=len(schema.labels))
    classes = [f"{shown(label)} ({k:,})" for label, k in zip(schema.labels, counts, strict=True)]
    if len(classes) > 2:
        return f"{size}; {len(classes)} classes: {listed(classes)}"
    return f"{size}; +1 is {classes[1]}, -1 is {classes[0]}"
