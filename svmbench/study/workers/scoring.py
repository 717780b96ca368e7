"""How well a model does on a run's training and test rows, by our measures and the user's."""

import inspect
import math
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import Dataset
from svmbench.data.schema import class_numbers
from svmbench.errors import InputError
from svmbench.learning.model import Model
from svmbench.study.component import Component
from svmbench.study.rows import measures


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's decision values on some rows."""

    model: Model
    data: Dataset
    values: Array

    @cached_property
    def predicted(self) -> Array:
        return self.model.decide(self.values)

    def confusion(self) -> list[list[int]]:
        """[true class, predicted class, count] for each pair that occurs."""
        classes = len(self.data.labels)
        cells = class_numbers(self.data.y) * classes + class_numbers(self.predicted)
        found, counts = np.unique(cells, return_counts=True)
        return np.column_stack([*divmod(found, classes), counts]).tolist()


class Metrics:
    """The functions behind `metrics=`. One that fails gives no value, and `faults` says why."""

    def __init__(self, asked: dict[str, str | Component]) -> None:
        self.faults: dict[tuple[str, str], str] = {}
        self._scorers = {name: _scorer(metric) for name, metric in asked.items()}

    def of(self, side: str, scored: Scored) -> dict[str, float]:
        """The columns of the "train" or the "test" rows: our own measures, then these."""
        schema, found = scored.data.schema, {}
        # A novelty detector is right or wrong only on test rows that `positive=` has labelled.
        if schema.task != "novelty" or (schema.positives and side == "test"):
            found = measures(schema.task, scored.data.y, scored.predicted)
        for name, scorer in self._scorers.items():
            try:
                value, fault = float(scorer(scored)), f"is not defined on the {side} rows"
            except Exception as error:
                value, fault = math.nan, f"failed ({type(error).__name__}: {error})"
            # An early iterate's fault is not the answer's.
            self.faults[side, name] = f"the metric {name} {fault}" if math.isnan(value) else ""
            found |= {} if math.isnan(value) else {name: value}
        return {f"{side}_{name}": value for name, value in found.items()}


def _scorer(metric: str | Component) -> Callable[[Scored], Any]:
    function = _named(metric) if isinstance(metric, str) else metric.load()
    if not isinstance(metric, str) and not _is_scorer(function, metric.name):
        return lambda scored: function(scored.data.y, scored.predicted)
    fitted = _estimator_class()
    return lambda scored: function(fitted(scored), scored.data.X, scored.data.y)


def _is_scorer(function: Any, name: str) -> bool:
    parameters = inspect.signature(function).parameters.values() if callable(function) else ()
    kinds = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    needed = sum(p.kind in kinds and p.default is p.empty for p in parameters)
    if needed not in (2, 3):
        raise InputError(f"the metric {name} must be a function of (y, predicted) or (model, X, y)")
    return needed == 3


def _named(name: str) -> Any:
    from sklearn.metrics import get_scorer, get_scorer_names

    if name not in get_scorer_names():
        near = get_close_matches(name, get_scorer_names(), 1)
        hint = f"did you mean {near[0]}? Otherwise " if near else ""
        raise InputError(
            f"there is no metric {name!r}; {hint}give a name from "
            "sklearn.metrics.get_scorer_names(), or FILE.py:function"
        )
    return get_scorer(name)


@cache
def _estimator_class() -> Any:
    from sklearn.base import BaseEstimator

    class SVM(BaseEstimator):  # type: ignore[misc]
        """The model as a scorer expects it. Its answers on the scored rows are known already."""

        def __init__(self, scored: Scored) -> None:
            self.scored, count = scored, len(scored.data.labels)
            if count:
                self.classes_ = np.array([-1.0, 1.0]) if count == 2 else np.arange(float(count))

        def __getattr__(self, name: str) -> Any:
            return getattr(vars(self)["scored"].model, name)

        def __sklearn_tags__(self) -> Any:
            tags = super().__sklearn_tags__()
            tags.estimator_type = "classifier" if self.scored.data.labels else "regressor"
            return tags

        def predict(self, X: Any) -> Array:
            scored = self.scored
            return scored.predicted if X is scored.data.X else scored.model.predict(X)

        def decision_function(self, X: Any) -> Array:
            scored, model = self.scored, self.scored.model
            is_known = X is scored.data.X
            return model.class_scores(scored.values if is_known else model.decision_function(X))

    return SVM
