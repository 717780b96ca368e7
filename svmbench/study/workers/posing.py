"""From a job to its rows and kernel. Consecutive jobs mostly share them, so they are kept."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from svmbench.arrays import Array
from svmbench.core.backend import Solver
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits
from svmbench.data import Dataset
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.convexity import Check
from svmbench.kernels.functions import Gaussian, Sigmoid
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import store
from svmbench.learning.climbing import moved_start
from svmbench.learning.grid import Fit
from svmbench.learning.model import Model
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job
from svmbench.study.models.files import stored_start
from svmbench.study.models.saved import with_unseen
from svmbench.study.workers.parts import Part
from svmbench.study.workers.together import Together

Kept = TypeVar("Kept")


@dataclass(frozen=True, eq=False)
class Posed:
    """Many classes have no one `problem`.

    `shared` is the stored matrix of all folds, with the rows of the whole that it covers.
    `together` gives the answer, where the folds are solved side by side.
    """

    part: Part
    gram: Gram
    problem: Problem | None
    warm_start: Array | None
    stored: bool
    shared: tuple[Gram, Array] | None
    together: Callable[[], Fit] | None = None

    @property
    def fitted(self) -> dict[str, Any]:
        """The columns of a kernel that takes its default from the data."""
        kernel = self.gram.kernel
        return {"gamma": kernel.gamma} if isinstance(kernel, Gaussian | Sigmoid) else {}

    def test_values(self, model: Model) -> Array:
        part = self.part
        assert part.test is not None
        if self.together and (values := self.together().held_out) is not None:
            return values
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

    def pose(self, job: Job, solver: Solver, limits: Limits) -> Posed:
        memory_limit = limits.memory_limit or 0
        if job.together:
            return self._together(job, solver, limits)
        self._kept.pop("together", None)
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
            gram = make_gram(part.kernel(job), part.train.X, _check(job, memory_limit))
            kept = store(gram, memory_limit) if job.reuse else gram
            return kept, kept is not gram

        gram, stored = self._keep("gram", (job.split, kernel, job.reuse, origin), bind)
        data, problem = part.train, None
        if len(data.labels) <= 2:
            problem = job.svm.pose(gram, data.y, job.C, data.weights)
        # Under an indefinite kernel, the start decides where a run ends.
        start = _warm_start(job, data) if gram.convexity.proved else None
        return Posed(part, gram, problem, start, stored, shared)

    def _together(self, job: Job, solver: Solver, limits: Limits) -> Posed:
        def make() -> Together:
            self._kept.clear()
            check = _check(job, limits.memory_limit or 0)
            return Together(self._inputs, job, solver, limits, check)

        posing = replace(job.split, fold=None), job.kernel.digest, job.svm, job.multiclass
        solving = job.solver.digest, job.solver_seed, job.limits, job.about["repeat"]
        folds = self._keep("together", (posing, solving, job.together, not job.metrics), make)
        place = job.together.index(job.split.fold or 0)
        fit = partial(folds.fit, job.C, place)
        return Posed(folds.part(place), folds.gram(place), None, None, True, None, fit)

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
    if job.start is None:
        return None
    earlier_C, previous = job.start
    alpha = stored_start(previous) if isinstance(previous, bytes) else previous
    return None if alpha is None else moved_start(alpha, earlier_C, job.C, data.weights)
