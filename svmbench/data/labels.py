"""Labels and categories: which spellings are the same value, and from labels to y."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from unicodedata import normalize

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.data.cells import listed, plainest, shown, tidy, value_of
from svmbench.data.limits import MAX_CLASSES
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Label, Schema
from svmbench.errors import InputError

# Letters whose case tells nothing, although it does among other one-letter codes.
_ANSWERS = ({"y", "n"}, {"t", "f"}, {"m", "f"})


@dataclass(frozen=True, eq=False)
class Coded:
    """A column whose row i is `values[codes[i]]`. Each value is in use.

    `of` keeps cells as they are; `read` sorts what they stand for, and codes a missing one as -1.
    """

    values: list[Any]
    codes: Array

    @classmethod
    def of(cls, cells: Sequence[Any]) -> "Coded":
        place = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
        return cls(list(place), np.fromiter(map(place.__getitem__, cells), np.intp, len(cells)))

    @classmethod
    def of_numbers(cls, column: Array) -> "Coded":
        column = np.ascontiguousarray(column)
        known = np.unique(column[column == column])
        values, codes = known.astype(object), np.searchsorted(known, column)
        if column.dtype.kind == "f":
            whole = (known == np.rint(known)) & (np.abs(known) <= np.float64(2**53))
            values[whole], codes[np.isnan(column)] = known[whole].astype(np.int64), -1
        return cls(values.tolist(), codes)

    def read(self, meaning: Callable[[Any], Label | None]) -> "Coded":
        meanings = [*map(meaning, self.values), None]
        values = sorted({value for value in meanings if value is not None}, key=_sort_key)
        place: dict[Label | None, int] = {value: code for code, value in enumerate(values)}
        return Coded(values, np.array([place.get(value, -1) for value in meanings])[self.codes])

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> Any:
        return self.values[self.codes[row]]

    @cached_property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def first_row(self, code: int) -> int:
        return int((self.codes == code).argmax())

    def take(self, rows: Array) -> "Coded":
        part = Coded(self.values, self.codes[rows])
        used = np.flatnonzero(part.counts)
        codes = np.where(part.codes < 0, -1, np.searchsorted(used, part.codes))
        return Coded([self.values[code] for code in used.tolist()], codes)

    def merged(self, labels: bool = False) -> "Coded":
        """Red, red and RED as one value, in the commonest spelling. Short codes keep their case."""
        if len(self.values) < 2 + labels or not isinstance(self.values[-1], str):
            return self
        is_ascii = np.array([str(value).isascii() for value in self.values])
        rising = (self.values[code] for code in np.lexsort((self.counts, is_ascii)))
        usual = {_meaning(value): value for value in rising}
        are_codes = max(len(str(value)) for value in self.values) <= (2 if len(usual) == 1 else 1)
        if are_codes and not (len(usual) == 2 if labels else set(usual) in _ANSWERS):
            return self.read(lambda v: normalize("NFKC", v) if isinstance(v, str) else v)
        return self.read(lambda value: usual[_meaning(value)])

    def are_measurements(self) -> bool:
        """Whether the values are too fine to be classes: fractions, or many on one row each."""
        count, lone = len(self.values), np.count_nonzero(self.counts == 1)
        if count > MAX_CLASSES or lone > max(3, count / 4):
            return True
        return count > 2 and any(isinstance(value, float) and value % 1 for value in self.values)


def plain(cell: Any) -> Label | None:
    """A Python or numpy value as a label; NaN is none."""
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        return None if math.isnan(cell) else tidy(cell)
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return cell if cell is None or isinstance(cell, int) else str(cell)


def _sort_key(value: Label) -> tuple[float, str, str]:
    return (math.inf, value.casefold(), value) if isinstance(value, str) else (value, "", "")


def _meaning(value: Any, fold: Callable[[str], str] = plainest) -> Any:
    """What is left of a value without its spelling; YAML and Hydra turn "true" into True."""
    value = value_of(value.strip()) if isinstance(value, str) else plain(value)
    if isinstance(value, str):
        return {"true": 1, "false": 0}.get(fold(value), fold(value))
    return value


def finder(
    values: Sequence[Label], fold: Callable[[str], str] = plainest
) -> Callable[[Any], int | None]:
    """A function that gives a value's place among these, exactly spelt or else in meaning."""
    exact = {value: place for place, value in enumerate(values)}
    # A long whole number may have been kept as a float, without its last digits.
    rounded = {value: place for value, place in exact.items() if isinstance(value, float)}
    loose: dict[Any, int | None] = {}
    for place, meaning in enumerate(_meaning(value, fold) for value in values):
        loose[meaning] = None if meaning in loose else place

    def find(value: Any) -> int | None:
        value = plain(value)
        if value in exact:
            return exact[value]
        if isinstance(value, int) and value.bit_length() < 1000 and float(value) in rounded:
            return rounded[float(value)]
        if isinstance(value, bool) and value not in loose:
            return loose.get("yes" if value else "no")
        return loose.get(_meaning(value, fold))

    return find


def holds(values: Sequence[Label], wanted: Sequence[Any]) -> bool:
    return not wanted or None not in map(finder(values), wanted)


def choose_coding(labels: Coded | None, options: ReadOptions) -> dict[str, Any]:
    """The fields of a `Schema` that say what y stands for."""
    if labels is None or options.task == "regression":
        return {"labels": (-1, 1) if options.task == "novelty" else ()}
    values = tuple(labels.values)
    if len(values) < 2 and options.task == "classes":
        raise InputError(
            f"{'every' if len(labels) > 1 else 'the only'} row has the label {shown(values[0])}; "
            "an SVM needs two classes, unless it is svm=one_class"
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


def encode(labels: Coded, schema: Schema, where: Callable[[int], str]) -> Array:
    """y, in the coding that the training data settled."""
    if (labels.codes < 0).any():
        raise InputError(f"{where(labels.first_row(-1))} has none")
    fault = "a regression needs finite numbers; correct it, or name another label="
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
        place = where(labels.first_row(code))
        raise InputError(f"{place} has the label {shown(labels.values[code])}, but {fault}")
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
