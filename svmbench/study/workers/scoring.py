"""How well a model does on a run's training and test rows, by our measures and the user's."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import Dataset
from svmbench.data.schema import class_numbers
from svmbench.errors import InputError
from svmbench.study.component import Component


@dataclass(frozen=True, eq=False)
class Scored:
    """A model's answers on some rows, in the coding of `data.y`."""

    model: Any
    data: Dataset
    values: Array
    predicted: Array

    def measures(self) -> dict[str, float]:
        schema, y = self.data.schema, self.data.y
        if schema.task == "regression":
            error, spread = np.mean((self.predicted - y) ** 2), np.var(y)
            return {"rmse": np.sqrt(error)} | ({"r2": 1 - error / spread} if spread else {})
        return {"accuracy": np.mean(self.predicted == y)}

    def confusion(self) -> list[list[int]]:
        """[true class, predicted class, count] for each pair that occurs."""
        classes = len(self.data.labels)
        cells = class_numbers(self.data.y) * classes + class_numbers(self.predicted)
        found, counts = np.unique(cells, return_counts=True)
        return np.column_stack([*divmod(found, classes), counts]).tolist()


class Metrics:
    """The functions behind `metrics=`. One that fails gives no value, and `faults` says why."""

    def __init__(self, asked: dict[str, str | Component]) -> None:
        self.faults: dict[str, str] = {}
        self._scorers = {name: _scorer(metric) for name, metric in asked.items()}

    def of(self, scored: Scored) -> dict[str, float]:
        found = {}
        for name, scorer in self._scorers.items():
            try:
                found[name] = float(scorer(scored))
            except Exception as error:
                self.faults[name] = f"the metric {name} failed ({type(error).__name__}: {error})"
        return found


def _scorer(metric: str | Component) -> Callable[[Scored], Any]:
    function = _named(metric) if isinstance(metric, str) else metric.load()
    if not isinstance(metric, str) and not _is_scorer(function, metric.name):
        return lambda scored: function(scored.data.y, scored.predicted)
    return lambda scored: function(_estimator_class()(scored), scored.data.X, scored.data.y)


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

    class Fitted(BaseEstimator):  # type: ignore[misc]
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
            scored = self.scored
            return scored.values if X is scored.data.X else scored.model.decision_function(X)

    return Fitted
