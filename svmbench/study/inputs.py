"""The data behind a run: what was read, and how it is cut and scaled."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmbench.arrays import Array
from svmbench.data import Dataset, folds, hold_out, subsample
from svmbench.study.fingerprint import fingerprint

_SMALL_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Inputs:
    """A data set and its test file, if it has one. A worker holds one of these at a time."""

    data: Dataset
    test: Dataset | None

    @cached_property
    def digest(self) -> str:
        data, test = self.data, self.test and self.test.digest
        return fingerprint(data.digest, data.schema.to_json(), data.class_weight, test)

    @cached_property
    def samples_digest(self) -> str:
        """Of the rows alone, whatever is learnt from them."""
        bare = replace(self.data, y=np.empty(0), row_weights=None, class_weight=None, unseen=None)
        return bare.digest

    def kept_rows(self, split: "Split") -> tuple[str, Array | None]:
        """The name of the file in which a study keeps these rows, and which they are, if not all.

        Splits share one file, but a small sample of large data gets its own.
        """
        rows = subsample(self.data.strata, split.subsample, split.seed) if split.subsample else None
        if rows is None or len(rows) > _SMALL_SHARE * self.data.n:
            return fingerprint(self.samples_digest), None
        rows = np.sort(rows)
        return fingerprint(self.samples_digest, rows.tobytes()), rows


@dataclass(frozen=True)
class Split:
    """Which rows of the `Inputs` with that digest train and which test, and their scaling."""

    inputs: str
    subsample: float | None
    held_out: float | None
    cv: int | None
    fold: int | None
    seed: int
    scale: str

    @cached_property
    def digest(self) -> str:
        # Where the seed chooses no rows, runs with different seeds solve the same problem.
        seed = self.seed if self.subsample or self.held_out or self.cv else None
        cuts = self.subsample, self.held_out, self.cv, self.fold
        return fingerprint(self.inputs, cuts, seed, self.scale)

    def rows(self, y: Array) -> tuple[Array, Array | None]:
        """The training rows and the test rows. Folds divide what `held_out` leaves."""
        train, test = subsample(y, self.subsample, self.seed), None
        if self.held_out is not None:
            train, test = (train[part] for part in hold_out(y[train], self.held_out, self.seed))
        if self.cv is not None and self.fold is not None:
            train, test = (train[part] for part in folds(y[train], self.cv, self.seed)[self.fold])
        return np.asarray(train), test
