"""A model with all that it needs to be applied to raw data."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from svmbench.arrays import Array, as_matrix
from svmbench.data import ReadOptions, Scaler, Schema, load_rows
from svmbench.errors import InputError
from svmbench.kernels.functions import Gaussian

if TYPE_CHECKING:
    from svmbench.learning.model import Model

# Decision values held at once, of which many classes have one for each pair.
_TILE_ENTRIES = 1 << 22


@dataclass(frozen=True, eq=False)
class SavedModel:
    """`model` works on scaled features and coded labels; this works in the user's own terms.

    A model trained on part of a precomputed matrix has the whole matrix's `schema`, and that
    part's rows as `gram_columns`. `about` is any JSON that should travel with the model.
    """

    model: "Model"
    schema: Schema
    scaler: Scaler = field(default_factory=Scaler)
    gram_columns: Array | None = None
    about: dict[str, Any] = field(default_factory=dict)

    def decision_function(self, X: Any) -> Array:
        """g(x) for each unscaled row, which is positive for the second of two `schema.labels`.

        With more, a column for each label, which is highest for the likeliest.
        """
        return self.answers(X)[1]

    def predict(self, X: Any) -> Array:
        """The original label, or the value, for each unscaled row."""
        return self.schema.decode(self.answers(X)[0])

    def answers(self, X: Any, unseen: Array | None = None) -> tuple[Array, Array]:
        """The predictions as a `Dataset` codes them, and the decision values."""
        model, X = self.model, self._prepared(X)
        step = max(1, _TILE_ENTRIES // np.size(model.b))
        is_long = model.multiclass and hasattr(X, "shape") and X.shape[0] > step
        tiles = [slice(i, i + step) for i in range(0, X.shape[0], step)] if is_long else [None]
        predicted, scores = [], []
        for rows in tiles:
            values = model.decision_function(X[rows] if rows else X)
            if unseen is not None:
                values = with_unseen(values, model, unseen[rows or slice(None)])
            predicted.append(model.decide(values))
            scores.append(model.class_scores(values))
        return np.concatenate(predicted), np.concatenate(scores)

    def _prepared(self, X: Any) -> Any:
        if hasattr(X, "columns"):  # A DataFrame's columns are matched by name.
            X = load_rows(X, self.schema, ReadOptions(layout=self.schema.layout)).X
        X = self.scaler.transform(X)
        if self.gram_columns is None:
            return X
        X = as_matrix(X)
        if X.shape[1] != self.schema.width:
            raise InputError(
                f"the model expects {self.schema.width} columns, but the data has {X.shape[1]}"
            )
        return X[:, self.gram_columns]


def with_unseen(values: Array, model: "Model", unseen: Array | None) -> Array:
    """Decision values corrected for unseen features, which add to each distance but no product."""
    kernel = model.kernel
    if unseen is None or not isinstance(kernel, Gaussian) or kernel.gamma is None:
        return values
    shrinking = np.exp(-kernel.gamma * unseen).reshape(-1, *[1] * (values.ndim - 1))
    return (values - model.b) * shrinking + model.b
