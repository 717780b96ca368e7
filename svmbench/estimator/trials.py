"""A search's fits: which of them can be solved together, and the outcome of each."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Number
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from svmbench.arrays import Array
from svmbench.compute.threads import thread_count
from svmbench.errors import InputError
from svmbench.estimator.base import SVM
from svmbench.estimator.folds import Fold, length
from svmbench.estimator.one_class import OneClassSVM
from svmbench.estimator.scores import Outcome, Scoring
from svmbench.estimator.sharing import Fit, fits_together


def configured(estimator: Any, setting: dict[str, Any]) -> Any:
    candidate = clone(estimator).set_params(**clone(setting, safe=False))
    if not isinstance(last := _last(candidate), SVM):
        raise InputError(
            "svmbench.GridSearchCV searches svmbench's estimators, bare or as the last step of a "
            f"Pipeline; for {type(last).__module__}.{type(last).__name__} use "
            "sklearn.model_selection.GridSearchCV"
        )
    return candidate


@dataclass(eq=False)
class Trials:
    X: Any
    y: Any
    params: dict[str, Any]
    splits: list[tuple[Array, Array]]
    scoring: Scoring
    scores_training: bool

    def run(
        self, settings: list[dict[str, Any]], candidates: list[Any]
    ) -> Iterator[tuple[int, int, Outcome]]:
        """Each setting's place, a fold's number, and their outcome, in any order."""

        def but_for_C(place: int) -> Hashable:
            own = _prefix(candidates[place]) + "C"
            return _key(item for item in settings[place].items() if item[0] != own)

        def earlier(place: int) -> Hashable:
            own = _prefix(candidates[place])
            items = (item for item in settings[place].items() if not f"{item[0]}__".startswith(own))
            return _key(items), get_tags(candidates[place]).input_tags.pairwise

        for alike in _grouped(range(len(settings)), earlier):
            folds = [self._fold(k, candidates[alike[0]]) for k in range(len(self.splits))]
            paths = _grouped(alike, but_for_C)
            while folds:  # What earlier steps make of the data is kept for a fold a thread.
                count = len(folds) if folds[0].steps is None else thread_count()
                some, folds = folds[:count], folds[count:]
                for path in paths:
                    yield from self._along({place: candidates[place] for place in path}, some)

    def _fold(self, number: int, candidate: Any) -> Fold:
        everyone = np.arange(length(self.X) or 0)
        train, test = (everyone[np.asarray(rows)] for rows in self.splits[number])
        earlier = candidate.steps[:-1] if isinstance(candidate, Pipeline) else []
        has_steps = any(step not in (None, "passthrough") for _, step in earlier)
        steps, pairwise = (
            Pipeline(earlier) if has_steps else None,
            get_tags(candidate).input_tags.pairwise,
        )
        return Fold(number, self.X, self.y, self.params, train, test, steps, pairwise)

    def _along(self, path: dict[int, Any], folds: list[Fold]) -> Iterator[tuple[int, int, Outcome]]:
        """Candidates that differ only in C. If one fails, those left are fitted singly."""
        left = {(place, fold.number): fold for place in path for fold in folds}
        first = next(iter(path.values()))
        if self._can_share(first):
            lasts = {place: _last(candidate) for place, candidate in path.items()}
            whole = self.scores_training or not self.scoring.is_plain
            fits = fits_together(lasts, folds, _prefix(first) + "sample_weight", whole)
            while fit := _next_unless_it_fails(fits):
                del left[fit.place, fit.fold.number]
                yield fit.place, fit.fold.number, self._of_shared(fit, path[fit.place])
        for (place, number), fold in left.items():
            yield place, number, self._of_single(path[place], fold)

    def _can_share(self, candidate: Any) -> bool:
        """Not with a subclass's own `fit`, nor with arguments that only `fit` can judge."""
        known = {_prefix(candidate) + "sample_weight"}
        if isinstance(candidate, Pipeline):
            earlier = {name for name, _ in candidate.steps[:-1]}
            known |= {key for key in self.params if key.partition("__")[0] in earlier}
        is_ours = type(_last(candidate)).fit in (SVM.fit, OneClassSVM.fit)
        is_plain = type(candidate) is Pipeline or isinstance(candidate, SVM)
        return is_ours and is_plain and self.params.keys() <= known

    def _of_shared(self, fit: Fit, candidate: Any) -> Outcome:
        fold, last = fit.fold, fit.estimator

        def rows_of(rows: Array) -> Any:
            if not self.scoring.is_plain:
                return fold.given(rows)
            return fold.held_out if rows is fold.test else fold.transformed(rows)

        scored = last if self.scoring.is_plain else fold.around(candidate, last)
        outcome = partial(self._scored, scored, fold, rows_of)
        try:
            return outcome(fit.seconds)
        except NotFittedError:  # A scorer has asked for probabilities.
            start = perf_counter()
            weights = fold.params_of(fold.train).get(_prefix(candidate) + "sample_weight")
            X = last._ready(fold.training_rows())[1]
            last._finish(X, fold.targets(fold.train), weights)
            return outcome(fit.seconds + perf_counter() - start)

    def _of_single(self, candidate: Any, fold: Fold) -> Outcome:
        fitted, start, rows = clone(candidate), perf_counter(), fold.train
        try:
            fitted.fit(fold.given(rows), fold.targets(rows), **fold.params_of(rows))
        except Exception as error:
            if self.scoring.error_score == "raise":
                raise
            return Outcome({}, {}, perf_counter() - start, 0, f"{type(error).__name__}: {error}")
        return self._scored(fitted, fold, fold.given, perf_counter() - start)

    def _scored(
        self, fitted: Any, fold: Fold, rows_of: Callable[[Array], Any], seconds: float
    ) -> Outcome:
        def scores(rows: Array) -> dict[str, float]:
            weights = fold.params_of(rows).get("sample_weight")
            return self.scoring(fitted, rows_of(rows), fold.targets(rows), weights)

        start, test = perf_counter(), scores(fold.test)
        spent = perf_counter() - start
        return Outcome(test, scores(fold.train) if self.scores_training else {}, seconds, spent)


def _next_unless_it_fails(fits: Iterator[Fit]) -> Fit | None:
    try:
        return next(fits, None)
    except Exception:  # The single fits then show whose fault it is.
        return None


def _last(candidate: Any) -> Any:
    return candidate.steps[-1][1] if isinstance(candidate, Pipeline) else candidate


def _prefix(candidate: Any) -> str:
    return f"{candidate.steps[-1][0]}__" if isinstance(candidate, Pipeline) else ""


def _key(items: Iterable[tuple[str, Any]]) -> Hashable:
    """Plain values are compared as such. A grid repeats its other values as the same objects."""
    return frozenset(
        (name, type(value), value if isinstance(value, str | Number) else id(value))
        for name, value in items
    )


def _grouped(places: Iterable[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for place in places:
        groups[key(place)].append(place)
    return list(groups.values())
