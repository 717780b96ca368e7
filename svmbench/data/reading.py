"""What every reader returns, whatever the format, and its rows with missing values."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmbench.arrays import Array, Samples, frozen, is_sparse
from svmbench.data.cells import counted, listed
from svmbench.data.labels import Coded, encode
from svmbench.data.options import ReadOptions
from svmbench.data.schema import Column, Schema
from svmbench.errors import InputError


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(eq=False)
class Reading:
    """Samples, with labels as the source spells them. `where(row)` names a row's line in it.

    In a table, `fault(row)` names the row's missing or infinite cell.
    """

    X: Samples
    labels: Coded | None
    weights: Array | None = None
    where: Callable[[int], str] = row_number
    fault: Callable[[int], str | None] = lambda row: None
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    index_base: int | None = None
    decimal: str | None = None
    dropped: tuple[int, ...] = ()
    unseen: Array | None = None

    def y(self, schema: Schema) -> Array:
        ones = np.ones(self.X.shape[0])
        return frozen(ones) if self.labels is None else encode(self.labels, schema, self.where)

    def settle_missing(self, options: ReadOptions, scored: bool, training: bool) -> None:
        """Refuse or drop the rows that lack a value. To impute, only a feature may stay NaN."""
        X = self.X
        gaps = unlabelled = np.zeros(X.shape[0], dtype=bool)
        if X.ndim == 1:
            gaps = np.array([text is None for text in X])
        elif not np.isfinite((X.data if is_sparse(X) else X).sum()):
            if (infinite := _rows_with(np.isinf, X)).any():
                fault = self._first(infinite, "an infinite value (inf)")
                raise InputError(f"{fault}; correct it or remove the row")
            gaps = _rows_with(np.isnan, X)
        if options.missing == "impute" and gaps.any():
            self.notes += (f"medians fill the gaps in {counted(int(gaps.sum()), 'row')}",)
            gaps = unlabelled
        if scored and self.labels is not None:
            unlabelled = self.labels.codes < 0
        gaps = gaps | unlabelled | (self.weights is not None and np.isnan(self.weights))
        if not gaps.any():
            return
        is_matrix = training and options.layout == "gram"
        if options.missing == "refuse" or is_matrix:
            no_label = unlabelled[gaps.argmax()]
            fault = self._first(gaps, "no label" if no_label else "a missing value (NaN)")
            fix = "fill it in, or leave out such rows with missing=drop"
            if training and options.layout == "features" and not no_label:
                fix += ", or use missing=impute"
            raise InputError(f"{fault}; {'a kernel matrix must be whole' if is_matrix else fix}")
        if gaps.all():
            raise InputError("every row has a missing value; name the emptiest columns in drop=")
        self._drop(np.flatnonzero(~gaps), np.flatnonzero(gaps))

    def _first(self, rows: Array, what: str) -> str:
        row = int(rows.argmax())
        return self.fault(row) or f"{self.where(row)} has {what}"

    def _drop(self, kept: Array, gone: Array) -> None:
        self.X, where = self.X[kept], self.where
        self.labels = self.labels and self.labels.take(kept)
        self.weights = None if self.weights is None else self.weights[kept]
        self.unseen = None if self.unseen is None else self.unseen[kept]
        self.where = lambda row: where(int(kept[row]))
        self.dropped = tuple(gone.tolist())
        places = listed(map(where, self.dropped[:3])) + (", ..." if len(gone) > 3 else "")
        self.notes += (f"left out {counted(len(gone), 'row')} with missing values ({places})",)


def _rows_with(test: Callable[[Array], Array], X: Samples) -> Array:
    """A mask of the rows that have a value which passes the test."""
    if not is_sparse(X):
        return np.asarray(test(X).any(axis=1))
    return np.diff(np.searchsorted(np.flatnonzero(test(X.data)), X.indptr)) > 0
