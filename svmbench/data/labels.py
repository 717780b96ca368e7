"""From labels of any spelling to y."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.data.cells import listed, shown
from svmbench.data.options import ReadOptions
from svmbench.data.reading import Reading
from svmbench.data.schema import Label, Schema
from svmbench.data.values import Coded, finder
from svmbench.errors import InputError


def choose_coding(labels: Coded | None, options: ReadOptions) -> dict[str, Any]:
    """The fields of a `Schema` that say what y stands for."""
    if labels is None or options.task == "regression":
        return {"labels": (-1, 1) if options.task == "novelty" else ()}
    values = tuple(labels.values)
    if len(values) < 2 and options.task == "classes":
        raise InputError(
            f"every row has the label {shown(values[0])}; an SVM needs two classes, "
            "unless it is svm=one_class"
        )
    if not options.positive and labels.are_measurements():
        raise InputError(
            f"the labels have {len(values):,} values ({listed(map(shown, values), 5)}), so they "
            "are no classes; to predict a number, use svm=epsilon_svr"
        )
    chosen = sorted({_place(value, values, "positive") for value in options.positive})
    positives = tuple(values[place] for place in chosen)
    if options.task == "novelty":
        return {"labels": (-1, 1), "classes": values, "positives": positives}
    if len(chosen) == len(values):
        raise InputError("positive= names every class; leave at least one out")
    if len(values) == 2 or not chosen:
        return {"labels": values[::-1] if chosen == [0] else values}
    name = positives[0] if len(positives) == 1 else " or ".join(map(str, positives))
    return {"labels": (f"not {name}", name), "classes": values, "positives": positives}


def encode(reading: Reading, schema: Schema) -> Array:
    """y, in the coding that the training data settled."""
    if (labels := reading.labels) is None:
        return frozen(np.ones(reading.X.shape[0]))
    if (labels.codes < 0).any():
        raise InputError(f"{reading.where(labels.first_row(-1))} has none")
    fault = "a regression needs finite numbers"
    if schema.task == "regression":
        y = np.array([np.nan if isinstance(v, str) else v for v in labels.values], float)
    else:
        known = list(dict.fromkeys((*schema.classes, *schema.labels)))
        fault = f"the training data has {listed(map(shown, schema.classes or known))}; spell "
        fault += "the labels alike"
        y = np.array(list(map(finder(known), labels.values)), float)
        if len(schema.labels) == 2:
            positives = schema.positives + schema.labels[1:] * (schema.task == "classes")
            # Against the rest, a class that training never saw is part of the rest.
            is_rest = schema.task == "novelty" or (schema.classes and not np.isnan(y).all())
            signs = np.where(np.isin(y, list(map(known.index, positives))), 1.0, -1.0)
            y = signs if is_rest else np.where(np.isnan(y), y, signs)
    if not np.isfinite(y).all():
        code = int(np.isfinite(y).argmin())
        where = reading.where(labels.first_row(code))
        raise InputError(f"{where} has the label {shown(labels.values[code])}, but {fault}")
    return frozen(y[labels.codes])


def class_weights(given: Any, schema: Schema) -> Literal["balanced"] | tuple[float, ...] | None:
    """`class_weight` as a factor for each label. A class that is not named has the factor 1."""
    if given is None or given == "balanced":
        return given
    factors = {_place(label, schema.labels, "class_weight"): float(f) for label, f in given}
    return tuple(factors.get(place, 1.0) for place in range(len(schema.labels)))


def _place(value: Any, values: Sequence[Label], key: str) -> int:
    if (place := finder(values)(value)) is None:
        raise InputError(
            f"{key} names {shown(value)}, which is not a label; use one of "
            f"{listed(map(shown, values))}"
        )
    return place
