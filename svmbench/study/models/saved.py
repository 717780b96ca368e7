"""A model with all that it needs to be applied to raw data."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from svmbench.arrays import Array, as_matrix
from svmbench.data import ReadOptions, Scaler, Schema, load_rows
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.learning.model import Model


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`model` works on scaled features and in -1 and +1; this works in the user's own terms.

    A model trained on part of a precomputed matrix has the whole matrix's `schema`, and that
    part's rows as `gram_columns`. `about` is any JSON that should travel with the model.
    """

    model: "Model"
    schema: Schema
    scaler: Scaler = field(default_factory=Scaler)
    gram_columns: Array | None = None
    about: dict[str, Any] = field(default_factory=dict)

    def decision_function(self, X: Any) -> Array:
        """g(x) for each unscaled row; it is positive for the second of `schema.labels`."""
        if hasattr(X, "columns"):  # A DataFrame's columns are matched by name.
            X = load_rows(X, self.schema, ReadOptions(layout=self.schema.layout)).X
        X = self.scaler.transform(X)
        if self.gram_columns is not None:
            X = as_matrix(X)
            if X.shape[1] != self.schema.width:
                raise InputError(
                    f"the model expects {self.schema.width} columns, but the data has {X.shape[1]}"
                )
            X = X[:, self.gram_columns]
        return self.model.decision_function(X)

    def predict(self, X: Any) -> Array:
        """The original label for each unscaled row."""
        return self.labels_of(self.decision_function(X))

    def labels_of(self, values: Array) -> Array:
        negative, positive = labels = self.schema.labels
        dtype = None if type(negative) is type(positive) else object
        return np.array(labels, dtype)[(values > 0).astype(np.intp)]
