"""What is known of a kernel matrix's definiteness, and how much effort may go into knowing."""

from dataclasses import dataclass, replace

import numpy as np

from svmbench.arrays import Array, frozen


@dataclass(frozen=True, eq=False)
class Convexity:
    """If `proved`, K + diag(shifts) is positive semidefinite.

    `shifts` is None where no negativity exceeds float64's own rounding. `remark` says why there
    are shifts or no proof, and what to do about it.
    """

    proved: bool
    shifts: Array | None = None
    remark: str = ""

    def of_rows(self, rows: Array) -> "Convexity":
        if self.shifts is None:
            return self
        rows = np.arange(len(self.shifts))[rows]
        # The copies of a sample can move together, so each needs the shifts of all.
        return replace(self, shifts=frozen(self.shifts[rows] * np.bincount(rows)[rows]))


PROVED = Convexity(True)


@dataclass(frozen=True)
class Check:
    """How `make_gram` examines a matrix that is not semidefinite by construction.

    It is proved if that fits `time_limit` seconds (counted, not timed; None is no limit) and
    `memory_limit` bytes (None is half of what is free). Otherwise the remark ends in `remedy`,
    with the limits that would do in place of `{keys}` or `{arguments}`. `refuse` makes an error of
    plain indefiniteness.
    """

    time_limit: float | None = 300.0
    memory_limit: float | None = None
    refuse: bool = True
    remedy: str = "pose the Problem on make_gram(kernel, X, Check({arguments}))"

    def advice(self, keys: list[str]) -> str:
        return self.remedy.format(keys=" ".join(keys), arguments=", ".join(keys))

    @classmethod
    def lenient(cls, thorough: bool) -> "Check":
        """For estimators: refuse nothing indefinite, and unless `thorough` prove only if cheap."""
        if thorough:
            return cls(None, refuse=False, remedy="free more memory, or fit fewer rows")
        return cls(0.03, refuse=False, remedy="set gap_tol")
