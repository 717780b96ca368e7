"""The rows that a run trains on and is tested on."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.data import Dataset, Scaler
from svmbench.kernels.functions import Kernel
from svmbench.learning.model import Model
from svmbench.study.inputs import Inputs, Split
from svmbench.study.job import Job
from svmbench.study.models import SavedModel
from svmbench.study.models.rows import StoredRows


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
    def of(cls, inputs: Inputs, split: Split, bare: bool = False) -> "Part":
        """A `bare` part has labels and weights, but saves the copying of the samples."""
        data, test = inputs.data, inputs.test
        if bare:
            schema = replace(data.schema, layout="features")
            data = replace(data, X=np.empty((data.n, 0)), schema=schema)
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

    def kernel(self, job: Job) -> Kernel:
        """The job's kernel, for rows that were scaled but perhaps not centred."""
        free_bias = job.svm.variant.bias == "free" and job.svm.task != "novelty"
        return self.scaler.kernel_for(job.kernel.kernel(), free_bias)

    def points(self) -> Array | None:
        """The training rows with their labels, if they can be drawn in a plane."""
        train = self.train
        if train.d not in (1, 2) or train.schema.layout != "features":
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
