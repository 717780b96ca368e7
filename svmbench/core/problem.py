"""The problem that every backend receives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmbench.arrays import Array, frozen
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Kernel
from svmbench.kernels.gram import Gram


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """min |w|^2/2 + sum C_i max(0, 1 - y_i (w.phi(x_i) + b)), with b not penalised.

    `y` holds -1 and +1. `C` holds a bound a sample: 0 leaves the sample out, and inf is the
    hard margin. All arrays are read-only.
    """

    gram: Gram
    y: Array
    C: Array

    def __init__(self, gram: Gram, y: ArrayLike, C: ArrayLike = 1.0) -> None:
        labels = _checked_labels(y, gram.n)
        bounds = _checked_bounds(C, gram.n)
        taking_part = labels[bounds > 0]
        if not len(taking_part) or taking_part.min() == taking_part.max():
            raise InputError("there is only one class with positive weight; an SVM needs two")
        vars(self).update(gram=gram, y=frozen(labels), C=frozen(bounds))

    @classmethod
    def from_data(
        cls, X: Any, y: ArrayLike, kernel: Kernel, C: float = 1.0, weights: ArrayLike | None = None
    ) -> "Problem":
        """The problem with bounds C * weights."""
        return cls(make_gram(kernel, X), y, weighted_bounds(C, weights))

    @property
    def n(self) -> int:
        return self.gram.n

    @cached_property
    def hard_margin(self) -> bool:
        return bool(self.C.max() == np.inf)

    def cold(self) -> "Problem":
        """The same problem on a `Gram` that has computed nothing yet."""
        twin = object.__new__(Problem)
        vars(twin).update(vars(self), gram=self.gram.cold())
        return twin


def weighted_bounds(C: float, weights: ArrayLike | None) -> ArrayLike:
    """C * weights, where a zero weight gives a zero bound even for C = inf."""
    _checked_bounds(C, 1)
    if weights is None:
        return C
    weights = np.asarray(weights, dtype=np.float64)
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise InputError(f"weights must be finite and at least 0; row {row + 1} has {weights[row]}")
    return np.multiply(C, weights, out=np.zeros_like(weights), where=weights > 0)


def _checked_labels(y: ArrayLike, n: int) -> Array:
    try:
        labels = np.array(y, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"labels must be -1 or +1 ({error})") from error
    if labels.shape != (n,):
        raise InputError(f"there are {n} samples, but the labels have shape {labels.shape}")
    if (bad := np.abs(labels) != 1).any():
        row = int(bad.argmax())
        raise InputError(f"labels must be -1 or +1; row {row + 1} has {labels[row]}")
    return labels


def _checked_bounds(C: ArrayLike, n: int) -> Array:
    try:
        bounds = np.array(C, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"C must be a positive number or inf, not {C!r}") from error
    if bounds.ndim == 0:
        if not bounds > 0:
            raise InputError(f"C must be a positive number or inf, not {C!r}")
        return np.full(n, bounds)
    if bounds.shape != (n,):
        raise InputError(f"there are {n} samples, but their bounds have shape {bounds.shape}")
    if (bad := ~(bounds >= 0)).any():
        row = int(bad.argmax())
        raise InputError(f"bounds must be at least 0; row {row + 1} has {bounds[row]}")
    if bounds.max() == np.inf and bounds[bounds > 0].min() < np.inf:
        raise InputError("a hard margin needs every bound to be inf or 0; some are finite")
    return bounds
