"""Data once it is read: a labelled `Dataset`, or `NewRows` to predict."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from svmbench.arrays import Array, Samples, frozen, is_sparse
from svmbench.data.schema import Column, Label, Schema, class_numbers


@dataclass(frozen=True, eq=False)
class Dataset:
    """Samples and their `y`. `notes` say what was read and what was left out.

    y is -1 and +1 for two classes, 0, 1, 2, ... for more, the targets of a regression, and ones for
    novelty detection (where a test file may mark outliers with -1).
    X is a float64 array, a CSR array, or an object array of strings. For `unseen`, see `NewRows`.
    """

    name: str
    X: Samples
    y: Array
    schema: Schema
    notes: tuple[str, ...] = ()
    row_weights: Array | None = None
    class_weight: Literal["balanced"] | tuple[float, ...] | None = None
    unseen: Array | None = None

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def d(self) -> int:
        return width_of(self.X)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The values that y stands for."""
        return self.schema.labels

    @property
    def strata(self) -> Array:
        """What `subsample`, `hold_out` and `folds` keep in proportion: the classes, if any."""
        return self.y if self.schema.task == "classes" else np.ones(self.n)

    @cached_property
    def weights(self) -> Array | None:
        """Row weight times class weight, or None for all ones. Balancing counts these rows only."""
        if self.class_weight is None:
            return self.row_weights
        side, count = class_numbers(self.y), len(self.labels)
        rows = np.ones(self.n) if self.row_weights is None else self.row_weights
        if self.class_weight == "balanced":
            totals = np.bincount(side, rows, minlength=count)
            factors = np.divide(totals.sum() / count, totals, out=np.zeros(count), where=totals > 0)
        else:
            factors = np.array(self.class_weight)
        return frozen(rows * factors[side])

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the samples, labels and weights."""
        if is_sparse(X := self.X):
            parts = [X.indptr, X.indices, X.data]
        elif X.ndim == 1:
            joined = "".join(X).encode(errors="surrogatepass")
            parts = [np.array([len(text) for text in X]), np.frombuffer(joined, np.uint8)]
        else:
            parts = [X]
        digest = hashlib.sha256(repr(X.shape).encode())
        for part in (*parts, self.y, self.weights, self.unseen):
            if part is not None:
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()

    def take(self, rows: Array, training: Array | None = None) -> "Dataset":
        """These rows. A Gram matrix keeps the columns `training`, by default the same rows."""
        X, schema = self.X[rows], self.schema
        if schema.layout == "gram":
            X = X[:, (kept := rows if training is None else training)]
            places = [j for j, column in enumerate(schema.columns) if column.role == "number"]
            cut = {*places} - {places[row] for row in kept} if places else ()
            known = enumerate(schema.columns if (np.diff(kept) > 0).all() else ())
            columns = (Column(c.name, "unused") if j in cut else c for j, c in known)
            schema = replace(schema, width=X.shape[1], columns=tuple(columns))
        return replace(
            self,
            X=X if is_sparse(X) else frozen(np.ascontiguousarray(X)),
            y=frozen(self.y[rows]),
            row_weights=None if self.row_weights is None else frozen(self.row_weights[rows]),
            unseen=None if self.unseen is None else frozen(self.unseen[rows]),
            schema=schema,
        )

    def split(self, training: Array, test: Array) -> tuple["Dataset", "Dataset"]:
        return self.take(training), self.take(test, training)


def width_of(X: Samples) -> int:
    """The number of features; a string counts as one."""
    return 1 if X.ndim == 1 else X.shape[1]


@dataclass(frozen=True, eq=False)
class NewRows:
    """Rows to predict, in the file's order and with the training features; `y` may be unknown.

    `dropped` lists the rows, counted from 0, that `missing=drop` left out of X. LIBSVM text may
    use features past the last one of the training data: `unseen` is then their squared norm a row.
    """

    name: str
    X: Samples
    y: Array | None
    notes: tuple[str, ...] = ()
    dropped: tuple[int, ...] = ()
    unseen: Array | None = None
