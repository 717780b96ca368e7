"""The folds and the Cs of one kernel, solved together.

Each problem of each fold is a path of one `Climb`. No fold's problem or start holds anything of
its held-out rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import READ_COST
from svmbench.compute.jit import interruptible
from svmbench.compute.threads import thread_count
from svmbench.core.problem import gram_under
from svmbench.core.protocol import Limits
from svmbench.core.terms import checked_C, checked_weights
from svmbench.kernels.functions import Custom
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import StoredGram, store
from svmbench.learning.classes import Classes
from svmbench.learning.climbing import Climb, Path, Rung, moved_start, side_by_side
from svmbench.learning.effort import Effort
from svmbench.learning.formulations import Formulation
from svmbench.learning.gathering import Gathering
from svmbench.learning.multiclass import strategy
from svmbench.learning.result import Result
from svmbench.learning.training import backend_of, train, with_model

# Below this many rows a problem, a start saves less than a cold solve in a batch does.
_FEW_ROWS = 400
# Past this, a table of entries that are cheap to compute costs more than an easy grid does.
_MOST_CHEAP_BYTES = 1e9
# What a path holds for each row of the grid, with its problem, its answer and its certificate.
_BYTES_A_ROW = 200
_OF_EFFORT = {"seed", "detailed", "cache_bytes"}


class Fold(NamedTuple):
    """Rows of the grid's `Gram`. The rest is of the training rows, as `train` takes it."""

    train: Array
    test: Array
    y: Any
    weights: Array | None = None
    own_class_weights: Array | None = None


class Fit(NamedTuple):
    """`held_out` has the decision values of the fold's test rows, if there is a model."""

    result: Result
    held_out: Array | None


class Grid:
    """`options` are those of `train`. Call `fit` for each C, from the smallest.

    Without `vectors`, a model's support vectors may lack their features, which saves copying them.
    """

    def __init__(
        self,
        gram: Gram,
        formulation: Formulation,
        folds: Sequence[Fold],
        vectors: bool = True,
        **options: Any,
    ) -> None:
        solver, limits = backend_of(options.get("solver", "auto")), options.get("limits", Limits())
        given = {key: options[key] for key in _OF_EFFORT & options.keys()}
        effort, self._formulation, self._folds = Effort(solver, limits, **given), formulation, folds
        self._classes = options.get("classes", 2) if formulation.task == "classes" else 2
        self._strategy = strategy(options.get("multiclass", "ovo"))
        paths = len(folds) * (1 if self._classes <= 2 else self._strategy.count(self._classes))
        # The problems that are solved at once share as much memory again as the kernel values get.
        limits = replace(limits, memory_limit=effort.room / min(thread_count(), paths))
        self._effort = replace(effort, limits=limits)
        self._options: dict[str, Any] = dict(options, solver=solver, limits=limits)
        self._options["cache_bytes"] = None
        # Under an indefinite kernel, another start or other roundings may end at another point.
        is_convex, is_custom = gram.convexity.proved, isinstance(gram.kernel, Custom)
        self.gram, self._room = _kept(gram, effort.room * (is_convex or is_custom), vectors)
        self._grams = [self.gram.subset(fold.train) for fold in folds]
        rows = 2 * gram.n / max(2, self._classes) if self._strategy.name == "ovo" else gram.n
        self._starts = is_convex and rows > _FEW_ROWS
        self.is_thread_safe = effort.is_thread_safe and not is_custom
        fits = paths == len(folds) or _BYTES_A_ROW * gram.n * paths < effort.room
        self._in_step = self._starts and self.is_thread_safe and fits and not gram.features()
        self.last, self._last_C = list[Fit](), 0.0

    @interruptible()
    def fit(self, C: float) -> list[Fit]:
        """A fit for each fold, certified to the same tolerance as a cold one."""
        C, runs = checked_C(C) if self._formulation.uses_C else 1.0, range(len(self._folds))
        if C == self._last_C:
            return self.last
        if self._in_step:
            rungs = self._climb.to(C)
            read = self._of_one if self._classes <= 2 else self._of_many
            fits = [read(run, C, [r for r in rungs.values() if r.path.run == run]) for run in runs]
        elif self.is_thread_safe:
            fits = side_by_side(lambda run: self._train(run, C), runs)
        else:
            fits = [self._train(run, C) for run in runs]
        self.last, self._last_C = fits, C
        return fits

    def _train(self, run: int, C: float) -> Fit:
        fold = self._folds[run]
        options: dict[str, Any] = {**self._options, "own_class_weights": fold.own_class_weights}
        if self._starts and self.last and (alpha := self.last[run].result.alpha) is not None:
            options["warm_start"] = moved_start(alpha, self._last_C, C, fold.weights)
        result = train(self._grams[run], fold.y, self._formulation, C, fold.weights, **options)
        return self._with_values(fold, result)

    def _with_values(self, fold: Fold, result: Result) -> Fit:
        model = result.model
        return Fit(result, model.values_on(self.gram, fold.test, fold.train) if model else None)

    @cached_property
    def _climb(self) -> Climb:
        paths, numbers = [], np.zeros(self.gram.n, np.intp)
        for run, fold in enumerate(self._folds):
            weights = checked_weights(fold.weights, len(fold.train))
            if self._classes <= 2:
                self._formulation.pose(self._grams[run], fold.y, 1.0, weights)  # It checks them.
                y = np.ones(len(weights)) if self._formulation.task == "novelty" else fold.y
                paths.append(Path(run, 0, fold.train, np.array(y, np.float64), weights))
                continue
            is_pairs = self._strategy.name == "ovo"
            numbers[fold.train] = fold.y if is_pairs else 0
            for piece in self._gathering(run, 1.0).pieces():
                rows = fold.train[piece.rows]
                paths.append(Path(run, piece.place * is_pairs, rows, piece.y, piece.weights))
        parts = [np.flatnonzero(numbers == number) for number in range(numbers.max() + 1)]
        gram = gram_under(self._formulation.terms(np.ones(1), 1.0, np.ones(1)), self.gram)
        climb = Climb(gram, self._formulation, self._effort, paths, parts)
        if getattr(self._effort.solver, "reads_tables", False):
            climb.lay_tables(self._room)
        return climb

    def _gathering(self, run: int, C: float) -> Gathering:
        fold, labels = self._folds[run], self._options.get("labels")
        weights = checked_weights(fold.weights, len(fold.train))
        names = range(self._classes) if labels is None else labels
        classes = Classes(fold.y.astype(np.intp), names, weights)
        effort = replace(self._effort, detailed=False)  # The climb has the rows' values already.
        given = self._grams[run], classes, self._formulation, C, effort
        return self._strategy(*given, None, fold.own_class_weights)

    def _of_one(self, run: int, C: float, rungs: list[Rung]) -> Fit:
        fold, (rung,) = self._folds[run], rungs
        values = self._values(rung)
        result = with_model(rung.problem, rung.found, self._effort.detailed)
        if values is None or result.model is None:
            return self._with_values(fold, result)
        return Fit(result, values[fold.test] + result.model.b)

    def _of_many(self, run: int, C: float, rungs: list[Rung]) -> Fit:
        fold, gathering = self._folds[run], self._gathering(run, C)
        values, are_known = np.zeros((len(gathering.answers), self.gram.n)), True
        for piece, rung in zip(gathering.pieces(), rungs, strict=True):
            own = self._values(rung)
            values[piece.place], are_known = own, are_known and own is not None
            gathering.record(piece, rung.problem, rung.found)
        result = gathering.result()
        if not are_known or result.model is None:
            return self._with_values(fold, result)
        values = values.T + result.model.b
        result.fitted = values[fold.train] if self._effort.detailed else None
        return Fit(result, values[fold.test])

    def _values(self, rung: Rung) -> Array | None:
        """The decision values of every row, less the intercept, if the climb has them."""
        (path, problem, found), formulation = rung, self._formulation
        if not path.last or found.certificate is None or found.certificate.is_zero:
            return None
        scale = formulation.read(np.array(0.0), np.array(found.certificate.rho))[0]
        in_bias = problem.terms.constant * problem.beta(path.last.alpha).sum()
        return scale * (path.last.scores - in_bias)


def fit_all(grids: Sequence[Grid], C: float) -> list[Fit]:
    """The fits of several grids, end to end."""
    share_out = side_by_side if all(grid.is_thread_safe for grid in grids) else map
    return [fit for fits in share_out(lambda grid: grid.fit(C), grids) for fit in fits]


def _kept(gram: Gram, room: float, vectors: bool) -> tuple[Gram, float]:
    """K in float64 where that pays, and the bytes that are then worth spending on tables."""
    stored = store(gram, room)
    if stored is not gram and isinstance(stored, StoredGram):
        return stored if vectors else stored.without_features(), room - 8 * gram.n**2
    return gram, room if gram.entry_cost > READ_COST else min(room, _MOST_CHEAP_BYTES)
