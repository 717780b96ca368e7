"""Several folds of one setting, solved at the first job of each C and kept for the other jobs."""

from dataclasses import replace
from typing import Any

import numpy as np

from svmbench.arrays import stacked
from svmbench.core.backend import Solver
from svmbench.core.protocol import Limits
from svmbench.kernels.build import make_gram, settled
from svmbench.kernels.convexity import Check
from svmbench.kernels.gram import Gram
from svmbench.learning.grid import Fit, Fold, Grid, fit_all
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job
from svmbench.study.workers.parts import Part


class Together:
    """One grid serves all folds where nothing is fitted to them. Otherwise each has its own.

    A fold's `place` is among `job.together`.
    """

    def __init__(
        self, inputs: Inputs, job: Job, solver: Solver, limits: Limits, check: Check
    ) -> None:
        self._inputs, self._splits = inputs, [replace(job.split, fold=k) for k in job.together]
        # Only metrics and pictures need the samples of folds that share a grid.
        self._is_bare, self._parts = not job.metrics and inputs.data.d > 2, list[Part]()
        if job.shares_folds:
            whole = Part.of(inputs, replace(job.split, fold=None))
            folds = [_within(whole, Part.of(inputs, split, bare=True)) for split in self._splits]
            tables = [(make_gram(job.kernel.kernel(), whole.train.X, check), folds)]
        else:
            self._parts = [Part.of(inputs, split) for split in self._splits]
            tables = [_apart(part, job, check) for part in self._parts]
        limits = replace(limits, memory_limit=(limits.memory_limit or 0) / len(tables))
        how: dict[str, Any] = {"solver": solver, "limits": limits, "seed": job.solver_seed}
        how |= {"labels": inputs.data.labels, "classes": len(inputs.data.labels)}
        how |= {"multiclass": job.multiclass, "vectors": bool(job.metrics)}
        self._grids = [Grid(gram, job.svm, folds, **how) for gram, folds in tables]

    def part(self, place: int) -> Part:
        if self._parts:
            return self._parts[place]
        return Part.of(self._inputs, self._splits[place], self._is_bare)

    def gram(self, place: int) -> Gram:
        return self._grids[place if self._parts else 0].gram

    def fit(self, C: float, place: int) -> Fit:
        return fit_all(self._grids, C)[place]


def _apart(part: Part, job: Job, check: Check) -> tuple[Gram, list[Fold]]:
    """The held-out rows follow the others, so that the pass that certifies scores them too."""
    assert part.test is not None
    kernel, X = settled(part.kernel(job), part.train.X), stacked(part.train.X, part.test.X)
    train, test = np.split(np.arange(X.shape[0]), [part.train.n])
    return make_gram(kernel, X, check), [Fold(train, test, part.train.y, part.train.weights)]


def _within(whole: Part, part: Part) -> Fold:
    assert part.test_rows is not None
    train, test = map(whole.train_rows.searchsorted, (part.train_rows, part.test_rows))
    return Fold(train, test, part.train.y, part.train.weights)
