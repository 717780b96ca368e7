"""Scoring a search's fits, and the table of their scores."""

import warnings
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import check_scoring, get_scorer

from svmbench.arrays import Array
from svmbench.errors import InputError


class Outcome(NamedTuple):
    """Of one setting on one split. A score that is missing counts as `error_score`."""

    test: dict[str, float]
    train: dict[str, float]
    fit_time: float = 0.0
    score_time: float = 0.0
    error: str = ""


class Scoring:
    """`names` are those of several scores; a function's are known once it has returned them."""

    def __init__(self, estimator: Any, scoring: Any, error_score: Any) -> None:
        if isinstance(scoring, list | tuple | set) and all(isinstance(s, str) for s in scoring):
            scoring = {name: name for name in scoring}
        is_several = isinstance(scoring, dict) and bool(scoring)
        named = scoring if is_several else {"score": scoring}
        if any(isinstance(each, list | tuple | set | dict) for each in named.values()):
            raise InputError("scoring must be a scorer, a list of their names, or a dict of them")
        self.scorers = {name: check_scoring(estimator, each) for name, each in named.items()}
        self.given = self.scorers if is_several else self.scorers["score"]
        self.names: list[str] = list(named) if is_several else []
        self.error_score, self._named = error_score, named
        #: Whether the scorers ask only for predictions, and so need see no step but the last.
        self.is_plain = all(
            each is None or type(self.scorers[name]) is type(get_scorer("r2"))
            for name, each in named.items()
        )

    def __call__(self, fitted: Any, X: Any, y: Any, weights: Array | None) -> dict[str, float]:
        """`NotFittedError` passes through, as probabilities are fitted only when asked for."""
        scores: dict[str, Any] = {}
        for name, scorer in self.scorers.items():
            if _is_accuracy(self._named[name], fitted) and np.ndim(y) == 1:
                scorer = _accuracy
            try:
                score = _score(scorer, (fitted, X) if y is None else (fitted, X, y), weights)
            except Exception as error:
                if self.error_score == "raise" or _wants_probabilities(error):
                    raise
                warnings.warn(
                    f"Scoring failed, and counts as {self.error_score}: {error!r}", stacklevel=2
                )
                continue
            if isinstance(score, dict):
                self.names = list(score)
            scores |= score if isinstance(score, dict) else {name: score}
        if not all(
            np.size(s) == 1 and isinstance(np.asarray(s).item(), Real) for s in scores.values()
        ):
            raise InputError(f"scoring must return numbers, not {scores}")
        return {name: float(np.asarray(score).item()) for name, score in scores.items()}


def _is_accuracy(scoring: Any, fitted: Any) -> bool:
    if not isinstance(fitted, ClassifierMixin):
        return False
    return type(fitted).score is ClassifierMixin.score if scoring is None else scoring == "accuracy"


def _accuracy(fitted: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
    """scikit-learn's checks of the labels would take a tenth of a search on narrow data."""
    return float(np.average(fitted.predict(X) == np.asarray(y), weights=sample_weight))


def _wants_probabilities(error: Exception) -> bool:
    return isinstance(error, NotFittedError) and "predict_proba" in str(error)


def _score(scorer: Any, arguments: tuple[Any, ...], weights: Array | None) -> Any:
    if weights is not None:
        try:
            return scorer(*arguments, sample_weight=weights)
        except TypeError as error:
            if "sample_weight" not in str(error):
                raise
            warnings.warn(f"{scorer} takes no sample_weight, so it weighs rows alike", stacklevel=2)
    return scorer(*arguments)


def tabulate(
    settings: list[dict[str, Any]], outcomes: list[list[Outcome]], scoring: Scoring, train: bool
) -> dict[str, Any]:
    """`cv_results_`"""
    table: dict[str, Any] = {}

    def summarise(name: str, values: Array) -> None:
        table[f"mean_{name}"], table[f"std_{name}"] = values.mean(axis=1), values.std(axis=1)

    for name in ("fit_time", "score_time"):
        summarise(name, np.array([[getattr(each, name) for each in row] for row in outcomes]))
    for name in dict.fromkeys(name for setting in settings for name in setting):
        table[f"param_{name}"] = _column(settings, name)
    table["params"] = settings
    for name in scoring.names or ["score"]:
        for side in ("test", "train") if train else ("test",):
            cells = [
                [getattr(o, side).get(name, scoring.error_score) for o in row] for row in outcomes
            ]
            scores = np.array(cells, np.float64)
            table |= {f"split{k}_{side}_{name}": split for k, split in enumerate(scores.T)}
            summarise(f"{side}_{name}", scores)
            if side == "test":
                means = np.where(np.isnan(scores).any(axis=1), -np.inf, table[f"mean_test_{name}"])
                table[f"rank_test_{name}"] = rankdata(-means, "min").astype(np.int32)
    return table


def _column(settings: list[dict[str, Any]], name: str) -> Any:
    """Masked for the settings that lack this parameter."""
    values = {place: setting[name] for place, setting in enumerate(settings) if name in setting}
    are_numbers = all(isinstance(value, Real | np.bool_) for value in values.values())
    column = np.ma.masked_all(  # type: ignore[no-untyped-call]
        len(settings), np.array([*values.values()]).dtype if are_numbers else object
    )
    for place, value in values.items():
        column[place] = value
    return column
