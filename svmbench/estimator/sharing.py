"""Estimators that differ only in C, fitted to several folds on shared kernel values."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from svmbench.arrays import Array, Samples, stacked
from svmbench.compute.machine import available_memory
from svmbench.compute.threads import thread_count
from svmbench.estimator import inputs
from svmbench.estimator.base import SVM
from svmbench.estimator.folds import Fold, Rows, are_same
from svmbench.estimator.inputs import Targets
from svmbench.estimator.kernel_svm import KernelSVM
from svmbench.estimator.parameters import check_parameters
from svmbench.kernels.build import settled
from svmbench.kernels.functions import Kernel, Precomputed
from svmbench.learning import grid
from svmbench.learning.model import Model


class Fit(NamedTuple):
    place: int
    fold: Fold
    estimator: SVM
    seconds: float


class _Posed(NamedTuple):
    """A fold as a cold fit would see it. `seen` is what that would note of the columns."""

    fold: Fold
    targets: Targets
    kernel: Kernel
    shape: tuple[int, ...]
    held_out: Samples
    seen: dict[str, Any]


#: A fold, with its training and its held-out rows of some samples.
_Part: TypeAlias = tuple[_Posed, Array, Array]
_Samples: TypeAlias = tuple[Samples, list[_Part]]


class _Recalling(Model):
    """A model that knows its decision values on some rows already."""

    _known: tuple[Samples, Array] | None = None

    def apply(self, X: Any, summary: Callable[[Array], Array]) -> Array:
        if self._known and are_same(X, self._known[0]):
            return summary(self._known[1].copy())
        return super().apply(X, summary)

    def decision_function(self, X: Any) -> Array:
        return self.apply(X, np.asarray)

    def predict(self, X: Any) -> Array:
        return self.apply(X, self.decide)


def fits_together(
    estimators: dict[int, SVM], folds: list[Fold], weight_key: str, whole: bool
) -> Iterator[Fit]:
    """Unless `whole`, a fitted estimator need only predict its fold's held-out rows."""
    for estimator in estimators.values():
        check_parameters(vars(estimator), estimator._rules)
    first = next(iter(estimators.values()))
    posed = [_posed(first, fold, weight_key) for fold in folds]
    if all(_is_within_the_table(each, posed[0]) for each in posed):
        X = inputs.samples(copy(first), folds[0].X, first._kind(), reset=True)
        yield from _fits(estimators, [(X, [(p, p.fold.train, p.fold.test) for p in posed])], whole)
        return
    for some in range(0, len(posed), thread_count()):  # Each has a kernel, and gets a thread.
        apart = [_apart(first, each) for each in posed[some : some + thread_count()]]
        yield from _fits(estimators, apart, whole)


def _apart(estimator: SVM, each: _Posed) -> _Samples:
    X = inputs.samples(copy(estimator), each.fold.training_rows(), estimator._kind(), reset=True)
    count = X.shape[0]
    X = X if isinstance(each.kernel, Precomputed) else stacked(X, each.held_out)
    return X, [(each, np.arange(count), np.arange(count, X.shape[0]))]


def _posed(estimator: SVM, fold: Fold, weight_key: str) -> _Posed:
    probe, weights = copy(estimator), fold.params_of(fold.train).get(weight_key)
    X, targets = probe._checked(fold.training_rows(), fold.targets(fold.train), weights)
    kernel = settled(probe._kernel(X), X)
    held_out = inputs.samples(probe, fold.held_out, probe._kind(), reset=False)
    seen = {name: value for name, value in vars(probe).items() if name.endswith("_in_")}
    return _Posed(fold, targets, kernel, X.shape, held_out, seen)


def _is_within_the_table(each: _Posed, first: _Posed) -> bool:
    """Whether the fold's problem is one on rows of the given X, with the first fold's kernel."""
    fold, labels = each.fold, (each.targets.labels, first.targets.labels)
    is_a_set = np.bincount(fold.train).max() == 1
    is_alike = each.kernel == first.kernel and np.array_equal(*labels)  # type: ignore[arg-type]
    return fold.steps is None and is_a_set and is_alike


def _fits(estimators: dict[int, SVM], tables: list[_Samples], whole: bool) -> Iterator[Fit]:
    start, first = perf_counter(), next(iter(estimators.values()))
    parts = [(X, *part) for X, own in tables for part in own]
    is_numeric = hasattr(parts[0][1].kernel, "gamma")
    needs_vectors = whole or getattr(first, "_calibrates", False) or not is_numeric
    grids = [_grid(first, *table, needs_vectors, len(tables)) for table in tables]
    set_up = (perf_counter() - start) / len(estimators)
    for C, place in sorted((getattr(each, "C", 1.0), place) for place, each in estimators.items()):
        start, fits = perf_counter(), grid.fit_all(grids, float(C))
        seconds = (set_up + perf_counter() - start) / len(parts)
        for (X, posed, rows, held), (result, values) in zip(parts, fits, strict=True):
            if result.model and not needs_vectors:
                result.model = replace(result.model, vectors=None)
            fitted = copy(estimators[place])
            fitted.__dict__.update(posed.seen)
            fitted._adopt(result, Rows(X, rows, posed.shape), posed.targets)
            if len(held) and values is not None and isinstance(fitted, KernelSVM):
                fitted._model = _recalling(fitted._model, posed.held_out, values)
            yield Fit(place, posed.fold, fitted, seconds)


def _grid(estimator: SVM, X: Samples, parts: list[_Part], vectors: bool, among: int) -> grid.Grid:
    folds = [
        grid.Fold(rows, held, p.targets.y, p.targets.weights, p.targets.own_class_weights)
        for p, rows, held in parts
    ]
    lead = parts[0][0]
    # `cache_size` is sized for one fit, and would leave a search nothing to share.
    options = estimator._options(lead.targets) | {"cache_bytes": available_memory() / 4 / among}
    gram = estimator._gram(lead.kernel, X)
    return grid.Grid(gram, estimator._formulation(), folds, vectors, **options)


def _recalling(model: Model, X: Samples, values: Array) -> Model:
    recalling = object.__new__(_Recalling)
    vars(recalling).update(vars(model), _known=(X, values))
    return recalling
