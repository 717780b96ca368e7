"""A fitted estimator or a model file as scikit-learn's own, which needs nothing of ours."""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmbench.arrays import is_sparse
from svmbench.estimator.conversion import from_estimator, from_model
from svmbench.study.models.files import load_model
from svmbench.study.models.saved import SavedModel


def to_sklearn(
    source: Any, function: Callable[[Any, Any], Any] | None = None, *, probability: bool = False
) -> Any:
    """A fitted scikit-learn estimator that predicts the same.

    `source` is a fitted estimator, a pipeline or search that has one, a `SavedModel`, or what
    `load_model` reads, with its `function`. A saved model's imputing and scaling become steps of a
    pipeline. With `probability`, the result is a `CalibratedClassifierCV`.
    """
    if isinstance(source, str | bytes | os.PathLike):
        source = load_model(source, function)
    if not isinstance(source, SavedModel) or probability:
        return from_estimator(source, probability)
    model, schema = source.model, source.schema
    codes = np.arange(model.classes) if model.multiclass else np.array([-1, 1])
    labels = schema.decode(codes) if model.classes else None
    # Centring makes sparse rows dense, and a linear model may have no vectors to tell by.
    sparse = source.scaler.centre is None and (model.vectors is None or is_sparse(model.vectors))
    last = from_model(model, labels, sparse)
    return make_pipeline(*steps, last) if (steps := _preparation(source)) else last


def _preparation(saved: SavedModel) -> list[Any]:
    scaler, steps = saved.scaler, []
    if scaler.medians is not None:
        steps.append(SimpleImputer(strategy="median").fit(scaler.medians[None]))
    if scaler.spread is not None:
        scaling = StandardScaler(with_mean=scaler.centre is not None).fit(scaler.spread[None])
        scaling.scale_, scaling.var_ = scaler.spread.copy(), scaler.spread**2
        scaling.mean_ = np.zeros(len(scaler.spread)) if scaler.centre is None else scaler.centre
        steps.append(scaling)
    if saved.gram_columns is not None:
        cut = ColumnTransformer([("training", "passthrough", saved.gram_columns.tolist())])
        steps.append(cut.fit(np.zeros((1, saved.schema.width))))
    return steps
