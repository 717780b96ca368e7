"""Probabilities as `CalibratedClassifierCV(ensemble=False)` gives them, without its second fit."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from svmbench.arrays import Array, Samples
from svmbench.kernels.functions import Precomputed

_FOLDS = 5


class Scores(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier whose samples are its decision values."""

    def fit(self, X: Array, y: Array, sample_weight: Any = None) -> Self:
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X: Array) -> Array:
        return X[:, 0] if X.shape[1] == 1 else X

    def predict(self, X: Array) -> Array:
        return self.classes_[(X[:, 0] > 0).astype(np.intp) if X.shape[1] == 1 else X.argmax(1)]


def calibrate(fitted: Any, X: Samples, y: Array, weights: Array) -> CalibratedClassifierCV:
    """The map from `fitted`'s class scores to probabilities."""
    numbers, everyone = fitted.classes_.searchsorted(y), np.arange(len(y))
    scores = np.empty((len(y), len(fitted.classes_) if len(fitted.classes_) > 2 else 1))
    # A class's only sample cannot be held out, and one without weight need not be.
    sizes = np.bincount(numbers[weights > 0], minlength=len(fitted.classes_))
    is_held = (weights > 0) & (sizes[numbers] > 1)
    if not is_held.all():
        model = fitted._model
        scores[~is_held] = model.apply(X[~is_held], model.class_scores).reshape(-1, scores.shape[1])
    if len(held := everyone[is_held]):
        plain = clone(fitted).set_params(probability=False, decision_function_shape="ovr")
        for _, part in StratifiedKFold(min(_FOLDS, sizes[sizes > 1].min())).split(held, y[held]):
            test, train = held[part], np.delete(everyone, held[part])
            plain.fit(cut(fitted, X, train, train), y[train], weights[train])
            scores[test] = plain.decision_function(cut(fitted, X, test, train)).reshape(
                len(test), -1
            )
    calibration = CalibratedClassifierCV(Scores(), cv=[(everyone, everyone)], ensemble=True)
    return calibration.fit(scores, numbers, sample_weight=weights).set_params(cv=None)


def cut(estimator: Any, X: Samples, rows: Array, train: Array) -> Samples:
    """Some rows, for an estimator that learns from the rows `train`."""
    return X[np.ix_(rows, train)] if estimator._kind() is Precomputed else X[rows]
