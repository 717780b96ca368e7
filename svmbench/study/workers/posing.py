"""From a job to its rows and kernel. Consecutive jobs mostly share them, so they are kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.core.problem import Problem
from svmbench.data import Dataset, Scaler
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.convexity import Check
from svmbench.kernels.functions import Gaussian, Sigmoid
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import store
from svmbench.learning.model import Model
from svmbench.study.inputs import Inputs, Split
from svmbench.study.job import Job
from svmbench.study.models import SavedModel
from svmbench.study.models.files import stored_start
from svmbench.study.models.rows import StoredRows
from svmbench.study.models.saved import with_unseen

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class Part:
    """A `Split` applied: the scaled training and test data, and their rows in the whole."""

    inputs: Inputs
    split: Split
    train: Dataset
    test: Dataset | None
    scaler: Scaler
    train_rows: Array
    test_rows: Array | None

    @classmethod
    def of(cls, inputs: Inputs, split: Split) -> "Part":
        data, test = inputs.data, inputs.test
        train_rows, test_rows = split.rows(data.strata)
        train = data if len(train_rows) == data.n else data.take(train_rows)
        if test_rows is not None:
            test = data.take(test_rows, train_rows)
        elif test is not None and data.schema.layout == "gram":
            test = test.take(np.arange(test.n), train_rows)
        scaler = Scaler.fit(split.scale, train.X, data.schema.layout, data.schema.imputes)
        train = replace(train, X=scaler.transform(train.X))
        test = test and replace(test, X=scaler.transform(test.X))
        return cls(inputs, split, train, test, scaler, train_rows, test_rows)

    def points(self) -> Array | None:
        """The training rows with their labels, if they can be drawn in a plane."""
        train = self.train
        if train.d > 2 or train.schema.layout != "features":
            return None
        return np.column_stack([train.X.toarray() if is_sparse(train.X) else train.X, train.y])

    def saved(self, model: Model, about: dict[str, Any]) -> SavedModel:
        whole = self.inputs.data
        is_cut = whole.schema.layout == "gram" and self.train.n < whole.n
        columns = self.train_rows if is_cut else None
        return SavedModel(model, whole.schema, self.scaler, columns, about)

    def stored_rows(self, model: Model) -> StoredRows | None:
        """Where the study keeps the model's vectors, if it has any."""
        if model.vectors is None:
            return None
        (name, kept), rows = self._kept_rows, self.train_rows[model.support]
        return StoredRows(name, rows if kept is None else kept.searchsorted(rows))

    @cached_property
    def _kept_rows(self) -> tuple[str, Array | None]:
        return self.inputs.kept_rows(self.split)


@dataclass(frozen=True, eq=False)
class Posed:
    """Many classes have no one `problem`.

    `shared` is the stored matrix of all folds, with the rows of the whole that it covers.
    """

    part: Part
    gram: Gram
    problem: Problem | None
    warm_start: Array | None
    stored: bool
    shared: tuple[Gram, Array] | None

    @property
    def fitted(self) -> dict[str, Any]:
        """The columns of a kernel that takes its default from the data."""
        kernel = self.gram.kernel
        return {"gamma": kernel.gamma} if isinstance(kernel, Gaussian | Sigmoid) else {}

    def test_values(self, model: Model) -> Array:
        part = self.part
        assert part.test is not None
        if self.shared and part.test_rows is not None:
            gram, covered = self.shared
            sides = part.test_rows, part.train_rows
            return model.values_on(gram, *(covered.searchsorted(rows) for rows in sides))
        return with_unseen(model.decision_function(part.test.X), model, part.test.unseen)


class Poser:
    """Poses the problems of one `Inputs`."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._kept: dict[str, tuple[Any, Any]] = {}

    def pose(self, job: Job, memory_limit: float) -> Posed:
        part = self._keep("part", job.split, lambda: Part.of(self._inputs, job.split))
        # The limits decide whether a supplied matrix gets its proof.
        shared, kernel = None, (job.kernel.digest, job.limits.time_limit, job.limits.memory_limit)
        origin = part.scaler.variance and job.svm  # Uncentred data suits only some SVMs.
        if job.shares_folds:
            key = replace(job.split, fold=None), kernel
            shared = self._keep("shared", key, lambda: self._shared(job, memory_limit))

        def bind() -> tuple[Gram, bool]:
            if shared:
                return shared[0].subset(shared[1].searchsorted(part.train_rows)), True
            free_bias = job.svm.variant.bias == "free" and job.svm.task != "novelty"
            function = part.scaler.kernel_for(job.kernel.kernel(), free_bias)
            gram = make_gram(function, part.train.X, _check(job, memory_limit))
            kept = store(gram, memory_limit) if job.reuse else gram
            return kept, kept is not gram

        gram, stored = self._keep("gram", (job.split, kernel, job.reuse, origin), bind)
        data, problem = part.train, None
        if len(data.labels) <= 2:
            problem = job.svm.pose(gram, data.y, job.C, data.weights)
        return Posed(part, gram, problem, _warm_start(job, data), stored, shared)

    def _shared(self, job: Job, memory_limit: float) -> tuple[Gram, Array] | None:
        self._kept.pop("gram", None)  # It may be a view that keeps the last matrix alive.
        every_fold = Part.of(self._inputs, replace(job.split, fold=None))
        gram = make_gram(job.kernel.kernel(), every_fold.train.X, _check(job, memory_limit))
        kept = store(gram, memory_limit)
        return None if kept is gram else (kept, every_fold.train_rows)

    def _keep(self, slot: str, key: Any, make: Callable[[], Kept]) -> Kept:
        """The latest value of a slot. A refusal is kept too, as finding it may have been slow."""
        if slot not in self._kept or self._kept[slot][0] != key:
            self._kept.pop(slot, None)
            try:
                self._kept[slot] = key, make()
            except InputError as refusal:
                self._kept[slot] = key, InputError(str(refusal))
        if isinstance(value := self._kept[slot][1], InputError):
            raise InputError(str(value))
        return value


def _check(job: Job, memory_limit: float) -> Check:
    return Check(job.limits.time_limit, memory_limit, remedy="set {keys}")


def _warm_start(job: Job, data: Dataset) -> Array | None:
    """The previous multipliers, moved towards the new C.

    Those at their bound mostly stay there, so they follow it. The free ones grow more slowly than
    C, and not at all once no bound is reached.
    """
    if job.start is None:
        return None
    earlier_C, previous = job.start
    alpha = stored_start(previous) if isinstance(previous, bytes) else previous
    if alpha is None or np.isinf(job.C):
        return alpha
    weights = np.resize(1.0 if data.weights is None else data.weights, alpha.shape)
    bounded = (alpha == earlier_C * weights) & (alpha > 0)
    if not bounded.any():
        return alpha
    return np.where(bounded, job.C * weights, alpha * np.sqrt(job.C / earlier_C))
