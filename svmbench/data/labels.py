"""From labels of any spelling to y."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.data.cells import Words, folded, listed, shown, tidy, value_of
from svmbench.data.schema import Label, Schema
from svmbench.errors import InputError

Where = Callable[[int], str]


@dataclass(frozen=True, eq=False)
class Coded:
    """A column as its distinct values in sort order, and a code a row; -1 is a missing value."""

    values: list[Label]
    codes: Array

    @classmethod
    def of(cls, column: Array | Words, read: Callable[[str], Label | None] = str) -> "Coded":
        """`read` says what each distinct piece of text stands for."""
        if not isinstance(column, Words):
            column = _distinct(column)
        meanings = [read(c) if isinstance(c, str) else _plain(c) for c in column.spellings]
        return cls._sorted(meanings, column.codes)

    @classmethod
    def _sorted(cls, meanings: Sequence[Label | None], codes: Array) -> "Coded":
        values = sorted({value for value in meanings if value is not None}, key=_sort_key)
        place: dict[Label | None, int] = {value: code for code, value in enumerate(values)}
        return cls(values, np.array([place.get(value, -1) for value in meanings], int)[codes])

    def take(self, rows: Array) -> "Coded":
        codes = self.codes[rows]
        left = np.bincount(codes + 1, minlength=len(self.values) + 1)[1:] > 0
        kept = [value if stays else None for value, stays in zip(self.values, left, strict=True)]
        return self._sorted([*kept, None], codes)

    def without_case(self) -> "Coded":
        """Yes, yes and YES as one value, in the commonest spelling, if that leaves two."""
        if len(self.values) <= 2 or len(set(map(_meaning, self.values))) != 2:
            return self
        counts = np.bincount(self.codes + 1)[1:]
        usual = {_meaning(self.values[code]): self.values[code] for code in counts.argsort()}
        return self._sorted([*(usual[_meaning(value)] for value in self.values), None], self.codes)

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())


def _distinct(column: Array) -> Words:
    if column.dtype.kind not in "biuf":
        return Words.of(column.tolist())
    values = np.unique(column)
    return Words(values.tolist(), np.searchsorted(values, column))


def _plain(cell: Any) -> Label | None:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        return None if math.isnan(cell) else tidy(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell if cell is None or isinstance(cell, int) else str(cell)


def _sort_key(value: Label) -> tuple[float, str, str]:
    return (math.inf, value.casefold(), value) if isinstance(value, str) else (value, "", "")


def _meaning(value: Any) -> Any:
    """What is left of a value without its spelling; YAML and Hydra turn "true" into True."""
    if not isinstance(value, str):
        return _plain(value)
    value = value_of(value.strip())
    if isinstance(value, str):
        return {"true": 1, "false": 0}.get(folded(value), folded(value))
    return value


def finder(values: Sequence[Label]) -> Callable[[Any], int | None]:
    """A function that gives a value's place among these, exactly spelt or else in meaning."""
    exact = {value: place for place, value in enumerate(values)}
    # A long whole number may have been kept as a float, without its last digits.
    rounded = {value: place for value, place in exact.items() if isinstance(value, float)}
    loose: dict[Any, int | None] = {}
    for place, value in enumerate(values):
        loose[_meaning(value)] = None if _meaning(value) in loose else place

    def find(value: Any) -> int | None:
        value = _plain(value)
        if value in exact:
            return exact[value]
        if isinstance(value, int) and value.bit_length() < 1000 and float(value) in rounded:
            return rounded[float(value)]
        if isinstance(value, bool) and value not in loose:
            return loose.get("yes" if value else "no")
        return loose.get(_meaning(value))

    return find


def holds(values: Sequence[Label], wanted: Sequence[Any]) -> bool:
    return not wanted or None not in map(finder(values), wanted)


def are_measurements(labels: Coded) -> bool:
    """Whether the values are too fine to be classes: fractions, or many on one row each."""
    values = labels.values
    lone = np.count_nonzero(np.bincount(labels.codes + 1)[1:] == 1)
    fractions = any(isinstance(value, float) and value % 1 for value in values)
    return len(values) > 2 and (fractions or lone > max(3, len(values) / 4) or len(values) > 1000)


def choose_sides(labels: Coded, positive: Sequence[Any]) -> dict[str, Any]:
    """The fields of a `Schema` that say what y stands for."""
    values = labels.values
    if len(values) < 2:
        raise InputError(
            f"every row has the label {shown(values[0])}; an SVM needs two classes, "
            "unless it is svm=one_class"
        )
    if not positive and are_measurements(labels):
        raise InputError(
            f"the labels have {len(values):,} values ({listed(map(shown, values), 5)}), so they "
            "are no classes; to predict a number use svm=epsilon_svr, or name another label="
        )
    if not positive:
        return {"labels": tuple(values)}
    chosen = {_place(value, values, "positive") for value in positive}
    if len(chosen) == len(values):
        raise InputError("positive= names every class; leave at least one out")
    if len(values) == 2:
        return {"labels": (values[1], values[0]) if 0 in chosen else tuple(values)}
    positives = tuple(values[place] for place in sorted(chosen))
    name = positives[0] if len(positives) == 1 else " or ".join(map(str, positives))
    return {"labels": (f"not {name}", name), "classes": tuple(values), "positives": positives}


def normal_classes(labels: Coded, positive: Sequence[Any]) -> dict[str, Any]:
    """As `choose_sides`, for a novelty detector that learns from the classes in `positive`."""
    chosen = {_place(value, labels.values, "positive") for value in positive}
    return {"labels": (-1, 1), "positives": tuple(labels.values[at] for at in sorted(chosen))}


def encode(labels: Coded, schema: Schema, where: Where) -> Array:
    """y, in the coding that the training data settled."""
    values = labels.values
    if schema.task == "regression":
        if isinstance(values[-1], str) or np.isinf(np.array(values, float)).any():
            code = -1 if isinstance(values[-1], str) or values[-1] == math.inf else 0
            raise InputError(
                f"{where(labels.first_row(code % len(values)))} has the target "
                f"{shown(values[code])}; a regression needs finite numbers"
            )
        return frozen(np.array(values, float)[labels.codes])
    if schema.task == "novelty":
        find = finder(schema.positives)
        return frozen(np.array([-1.0 if find(v) is None else 1.0 for v in values])[labels.codes])
    known = [*schema.classes, *(label for label in schema.labels if label not in schema.classes)]
    places = list(map(finder(known), values))
    # Against the rest, a class that training never saw is part of the rest.
    if None in places and not (schema.classes and any(place is not None for place in places)):
        code = places.index(None)
        raise InputError(
            f"{where(labels.first_row(code))} has the label {shown(values[code])}, but the "
            f"training data has {listed(map(shown, schema.classes or schema.labels))}; "
            "spell the labels alike"
        )
    if len(schema.labels) > 2:
        return frozen(np.array(places, float)[labels.codes])
    positives = (*schema.positives, schema.labels[1])
    sides = [1.0 if place is not None and known[place] in positives else -1.0 for place in places]
    return frozen(np.array(sides)[labels.codes])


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
