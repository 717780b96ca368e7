"""What a backend is given, and what it returns. Importing this does not load numba."""

import math
from dataclasses import dataclass
from enum import StrEnum
from numbers import Real

from svmbench.arrays import Array
from svmbench.errors import InputError


class Status(StrEnum):
    """How a run ended. Only the certificate awards OPTIMAL and STATIONARY."""

    OPTIMAL = "optimal"
    STATIONARY = "stationary"
    INACCURATE = "inaccurate"
    ITERATION_LIMIT = "iteration_limit"
    TIME_LIMIT = "time_limit"
    NOT_SEPARABLE = "not_separable"
    UNSUPPORTED = "unsupported"
    FAILED = "failed"


@dataclass(frozen=True)
class Limits:
    """A run stops once every tolerance that is set holds, or at a limit. None is no limit.

    `time_limit` is in seconds; `memory_limit` is in bytes, and None is half of what is free.
    """

    gap_tol: float | None = 1e-6
    kkt_tol: float | None = None
    time_limit: float | None = 300.0
    max_iter: int | None = None
    memory_limit: float | None = None

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            is_number = isinstance(value, Real) and not isinstance(value, bool)
            if value is not None and not (is_number and value > 0):
                raise InputError(f"{key} must be a positive number or null, not {value!r}")
        if self.gap_tol is None and self.kkt_tol is None:
            raise InputError("set gap_tol or kkt_tol: with both null nothing could be certified")
        if math.inf in (self.gap_tol, self.kkt_tol):
            raise InputError("gap_tol and kkt_tol must be finite; null turns one off")
        if self.max_iter is not None:
            if self.max_iter % 1 != 0:
                raise InputError(f"max_iter must be a whole number or null, not {self.max_iter!r}")
            vars(self).update(max_iter=int(self.max_iter))


@dataclass(frozen=True, eq=False)
class Solution:
    """A backend's proposal, in terms of `problem.gram` and its samples `problem.gram.X`.

    The model is `w` (linear kernel) or `coef` (an expansion over the training rows) where one is
    given, else `problem.beta(alpha)`. The dual bound comes from `alpha`, or from the margins if
    there is none. `b` counts only where the bias is free; without it, the best one is used.
    `stopped` is the limit that ended the solve, as `Control.limit_reached` names it, or None if
    the backend stopped by its own rule.
    """

    alpha: Array | None = None
    coef: Array | None = None
    w: Array | None = None
    b: float | None = None
    iterations: int = 0
    stopped: Status | None = None
    message: str = ""
