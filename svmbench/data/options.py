"""The choices that a user can make about how data is read."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any, get_args

from svmbench.data.schema import Layout, Task
from svmbench.errors import InputError

COLUMN_KEYS = ("label", "weight", "text", "drop", "categorical", "verbatim")
_CHOICES = {"layout": get_args(Layout), "task": get_args(Task)}
_CHOICES |= {"missing": ("refuse", "drop", "impute"), "decimal": ("point", "comma")}


@dataclass(frozen=True)
class ReadOptions:
    """Each field but `layout` and `task` is a key of the command, as the user typed it.

    A column is a name or a position: 0 is the first and -1 the last. `layout` follows from the
    kernel: "strings" for the string kernel and "gram" for a precomputed one. `task` follows from
    the SVM. `seed` seeds the built-in sets. Lists and mappings become tuples, to key a cache.
    """

    label: str | int | None = None
    positive: Any = None
    drop: Any = ()
    categorical: Any = ()
    missing: str | None = "refuse"
    encoding: str | None = "utf-8"
    text: str | int | None = None
    weight: str | int | None = None
    class_weight: Any = None
    header: bool | None = None
    decimal: str | None = None
    layout: Layout = "features"
    seed: int = 0
    task: Task = "classes"
    verbatim: Any = ()

    def __post_init__(self) -> None:
        vars(self).update(
            positive=_several(self.positive),
            drop=_several(self.drop),
            categorical=_several(self.categorical),
            verbatim=_several(self.verbatim),
            decimal={".": "point", ",": "comma"}.get(str(self.decimal), self.decimal),
            missing=self.missing or "refuse",
            encoding=str(self.encoding or "utf-8"),
            class_weight=_class_weight(self.class_weight),
        )
        for key, allowed in _CHOICES.items():
            if (value := getattr(self, key)) is not None and str(value) not in allowed:
                raise InputError(f"{key} must be {' or '.join(allowed)}, not {value!r}")
        if self.header is not None and not isinstance(self.header, bool):
            raise InputError(f"header must be true or false, not {self.header!r}")
        if self.missing == "impute" and self.layout != "features":
            raise InputError("missing=impute fills in features, which this kernel lacks; use drop")
        if self.task != "classes" and self.class_weight is not None:
            raise InputError(f"class_weight= needs classes, which {self.task} lacks; use weight=")
        if self.task == "regression" and self.positive:
            raise InputError("positive= names a class, which regression lacks; remove it")

    def columns(self, key: str) -> tuple[Any, ...]:
        """The columns that a key names."""
        word = {"drop": "none", "categorical": "auto"}.get(key)
        return tuple(column for column in _several(getattr(self, key)) if column != word)


def _several(value: Any) -> tuple[Any, ...]:
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _class_weight(value: Any) -> Any:
    if value is None or (isinstance(value, str) and value == "balanced"):
        return value
    try:
        pairs = tuple(dict(value).items())
    except (TypeError, ValueError):
        wanted = "balanced or weights by label, as in {yes:5,no:1}"
        raise InputError(f"class_weight must be {wanted}, not {value!r}") from None
    for label, weight in pairs:
        if not (isinstance(weight, Real) and 0 < float(weight) < math.inf):
            raise InputError(f"class_weight of {label!r} must be a positive number, not {weight!r}")
    return pairs
