"""What a model must remember of its training data in order to read new rows the same way."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from svmbench.arrays import Array

Label: TypeAlias = bool | int | float | str

# What a row of X is: numbers, one string, or kernel values against the training rows.
Layout: TypeAlias = Literal["features", "strings", "gram"]

Task: TypeAlias = Literal["classes", "regression", "novelty"]

Role: TypeAlias = Literal["number", "category", "text", "label", "weight", "unused"]


@dataclass(frozen=True)
class Column:
    """One column of a table. `name` is None where the table has no header.

    With `folds`, full-width letters and a final full stop make no new category; models that were
    stored without it keep their reading. In a `verbatim` column, only an empty cell is missing.
    """

    name: str | None
    role: Role
    categories: tuple[Label, ...] = ()
    folds: bool = False
    verbatim: bool = False


@dataclass(frozen=True)
class Schema:
    """`labels` are what y stands for, and `width` is the number of features.

    Two labels stand for -1 and +1, more for 0, 1, 2, ..., and a regression has none. Where
    `positive=` joined classes, `classes` lists them all, `positives` those that are +1, and the
    first label is "not <positive>".
    `columns` is empty unless the data was a table. `index_base` is the index of the first feature
    in LIBSVM text, and `decimal` the decimal mark that the table was seen to use. With
    `imputes`, a missing feature is NaN until the `Scaler` fills it. `label_shares` say how often
    the first and the last feature had the value of a label.
    """

    labels: tuple[Label, ...]
    width: int
    layout: Layout = "features"
    columns: tuple[Column, ...] = ()
    classes: tuple[Label, ...] = ()
    positives: tuple[Label, ...] = ()
    index_base: int | None = None
    decimal: str | None = None
    task: Task = "classes"
    imputes: bool = False
    label_shares: tuple[float, ...] = ()

    def decode(self, y: Array) -> Array:
        """y, or predictions in its coding, in the user's own terms."""
        if self.task == "regression":
            return y
        dtype = None if len(set(map(type, self.labels))) == 1 else object
        return np.array(self.labels, dtype)[class_numbers(y)]

    @property
    def feature_names(self) -> list[str]:
        """A name for each column of X; a categorical column gives `name=value` for each value."""
        names = []
        for position, column in enumerate(self.columns):
            name = column.name or f"column {position}"
            if column.role in ("number", "text"):
                names.append(name)
            names += [f"{name}={value}" for value in column.categories]
        return names or [f"x{number}" for number in range(1, self.width + 1)]

    def to_json(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes."""
        return {**vars(self), "columns": [dict(vars(column)) for column in self.columns]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        def fields(stored: dict[str, Any]) -> dict[str, Any]:
            return {key: tuple(v) if isinstance(v, list) else v for key, v in stored.items()}

        columns = [Column(**fields(column)) for column in stored["columns"]]
        return cls(**fields({**stored, "columns": columns}))


def class_numbers(y: Array) -> Array:
    """Each row's place in `Schema.labels`, whether y is -1 and +1 or those places already."""
    return np.maximum(y, 0).astype(np.intp)
