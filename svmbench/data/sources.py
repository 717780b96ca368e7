"""From whatever the user passed as data to a `Reading`, by the reader that suits it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from svmbench.arrays import is_sparse
from svmbench.data import objects
from svmbench.data.builtin import BUILT_IN
from svmbench.data.dataset import Dataset
from svmbench.data.files import OPENERS, find_file, read_text
from svmbench.data.formats import FETCHERS, FORMATS, Sheet
from svmbench.data.libsvm import looks_like_libsvm, read_libsvm
from svmbench.data.options import COLUMN_KEYS, ReadOptions
from svmbench.data.reading import Reading
from svmbench.data.schema import Schema
from svmbench.data.tables.delimited import read_table
from svmbench.data.tables.dialect import Dialect
from svmbench.data.tables.features import gather, training_reading
from svmbench.data.tables.matching import match_columns
from svmbench.data.tables.table import Table
from svmbench.errors import InputError, refusing

_OTHER_FORMATS = ".feather .json .jsonl .pkl .npy .h5 .rds .sav .dta .tar .tgz"
_TOO_LARGE = "it does not fit in memory; save fewer rows, or sparse"
_REMOTE = tuple(f"{scheme}:" for scheme in FETCHERS)


def locate(source: Any) -> tuple[str, Any]:
    """A name for the data, and the source with a file's name resolved to its `Path`."""
    if isinstance(source, str) and (source in BUILT_IN or source.startswith(_REMOTE)):
        return source, source
    if isinstance(source, str | os.PathLike):
        path = find_file(source, BUILT_IN)
        return path.name, path
    if isinstance(source, Dataset):
        return source.name, (source.X, source.schema.decode(source.y), source.row_weights)
    return "DataFrame" if objects.is_frame(source) else "arrays", source


@contextmanager
def naming(*names: str) -> Iterator[None]:
    """Start each refusal with the name of the data."""
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            yield
    except (InputError, MemoryError) as error:
        fault = str(error) if isinstance(error, InputError) else _TOO_LARGE
        raise InputError(": ".join([*names, fault])) from error.__cause__


@dataclass(frozen=True)
class Request:
    """Training data, or with `schema` rows that must line up with it. `scored` needs labels."""

    options: ReadOptions
    schema: Schema | None = None
    scored: bool = True

    @property
    def uses_labels(self) -> bool:
        """A novelty detector has a use for labels only if it is told which class is normal."""
        positive = self.options.positive if self.schema is None else self.schema.positives
        return self.options.task != "novelty" or bool(positive)

    def read(self, source: Any) -> Reading:
        if isinstance(source, Path):
            return self._file(source)
        if isinstance(source, str) and source in BUILT_IN:
            return self._arrays(*BUILT_IN[source](self.options.seed))
        if isinstance(source, str):
            scheme, _, name = source.partition(":")
            with refusing("it could not be fetched", "check the name and connection", Exception):
                source = FETCHERS[scheme](name)
        if objects.is_frame(source):
            return self._table(objects.as_table(source))
        needs_labels = self.scored and self.uses_labels
        is_pair = isinstance(source, tuple) and len(source) in (2, 3)
        if is_pair and (needs_labels or _is_table(source[0])):
            return self._arrays(*source)
        if needs_labels:
            raise InputError(
                "data must be a file, a built-in name, a DataFrame, (X, y) or (X, y, weights), "
                f"not {type(source).__name__}"
            )
        return self._arrays(source)

    def _file(self, path: Path) -> Reading:
        encoding = str(self.options.encoding)
        is_packed = path.suffix.lower() in (*OPENERS, ".gzip")
        kind = (Path(path.stem) if is_packed else path).suffix.lower()
        if kind in _OTHER_FORMATS.split():
            raise InputError(f"{kind} files are not read; save it as CSV, Parquet or .npz")
        if kind in FORMATS:
            with refusing(f"it cannot be read as {kind}", FORMATS[kind][1], Exception):
                content = FORMATS[kind][0](path, encoding)
            if not isinstance(content, Sheet):
                return self.read(content)
            with naming(*content.notes):
                table = read_table(content.text, self.options, self.schema, Dialect(","))
                table.notes += content.notes
                return self._table(table)
        text = read_text(path, encoding)
        if not looks_like_libsvm(text, self.schema):
            return self._table(read_table(text, self.options, self.schema))
        self._refuse_column_keys(COLUMN_KEYS, "LIBSVM text")
        return read_libsvm(text, self.options.layout, self.schema)

    def _table(self, table: Table, labelled: bool = True) -> Reading:
        table.decimal = self.options.decimal
        if self.options.layout != "strings":
            table.refuse_footer()
        if self.schema is None:
            return training_reading(table, self.options, labelled and self.uses_labels)
        return gather(table, *match_columns(table, self.schema, self.options), self.options)

    def _arrays(self, X: Any, y: Any = None, weights: Any = None) -> Reading:
        self._refuse_column_keys(("label",), "data whose labels come as y")
        if self._has_columns(X):
            reading = self._table(objects.as_table(X), labelled=False)
        else:
            self._refuse_column_keys(COLUMN_KEYS, "a sparse matrix")
            reading = Reading(objects.as_samples(X), None)
        n = reading.X.shape[0]
        if y is not None:
            labels = objects.as_labels(y, n)
            reading.labels = labels if self.schema else labels.merged(labels=True)
        if weights is not None:
            self._refuse_column_keys(("weight",), "data that comes with weights")
            reading.weights = objects.as_weights(weights, n)
        return reading

    def _has_columns(self, X: Any) -> bool:
        """A bare array is taken as it is, unless its columns have been given roles."""
        if objects.is_frame(X) or is_sparse(X):
            return objects.is_frame(X)
        if self.schema is None:
            return any(getattr(self.options, key) not in (None, ()) for key in COLUMN_KEYS)
        roles = {column.role for column in self.schema.columns} - {"number", "label"}
        return bool(roles) and self.schema.layout == "features"

    def _refuse_column_keys(self, keys: tuple[str, ...], what: str) -> None:
        for key in keys if self.schema is None else ():
            if getattr(self.options, key) not in (None, ()):
                raise InputError(f"{key}= names a table's column, but this is {what}; remove it")


def _is_table(X: Any) -> bool:
    """Whether the first item of a tuple holds many samples, as in (X, y), and is not itself one."""
    if hasattr(X, "shape"):
        return len(X.shape) > 1 or (len(X.shape) == 1 and X.dtype.kind in "OUT")
    return isinstance(X, list | tuple) and not all(isinstance(item, Real) for item in X)
