"""What a model must remember of its training data in order to read new rows the same way."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, TypeAlias

Label: TypeAlias = bool | int | float | str

# What a row of X is: numbers, one string, or kernel values against the training rows.
Layout: TypeAlias = Literal["features", "strings", "gram"]

Role: TypeAlias = Literal["number", "category", "text", "label", "weight", "unused"]


@dataclass(frozen=True)
class Column:
    """One column of a table. `name` is None where the table has no header."""

    name: str | None
    role: Role
    categories: tuple[Label, ...] = ()


@dataclass(frozen=True)
class Schema:
    """`labels` are the values that stand for -1 and +1, and `width` is the number of features.

    With more than two classes, `classes` lists them, `positives` those that are +1, and the first
    label is "not <positive>".
    `columns` is empty unless the data was a table. `index_base` is the index of the first feature
    in LIBSVM text, and `decimal` the decimal mark that the table was seen to use.
    """

    labels: tuple[Label, Label]
    width: int
    layout: Layout = "features"
    columns: tuple[Column, ...] = ()
    classes: tuple[Label, ...] = ()
    positives: tuple[Label, ...] = ()
    index_base: int | None = None
    decimal: str | None = None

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
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Schema":
        columns = (Column(c["name"], c["role"], tuple(c["categories"])) for c in stored["columns"])
        negative, positive = stored["labels"]
        return cls(
            labels=(negative, positive),
            width=stored["width"],
            layout=stored["layout"],
            columns=tuple(columns),
            classes=tuple(stored["classes"]),
            positives=tuple(stored["positives"]),
            index_base=stored["index_base"],
            decimal=stored["decimal"],
        )
