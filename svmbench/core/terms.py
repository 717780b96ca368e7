"""The coefficients of the one dual, before they meet a kernel. Importing this loads no numba."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.errors import InputError


class Variant(NamedTuple):
    """Which SVM a problem was posed as. It says who takes it, and enters no arithmetic."""

    svm: str = "c_svc"
    loss: str = "hinge"
    bias: str = "free"


@dataclass(frozen=True, eq=False)
class Terms:
    """The arrays of a `Problem`, an entry a variable. `shares` sum to its total, if it has one."""

    y: Array
    r: Array
    C: Array
    d: Array | None = None
    shares: Array | None = None
    free_bias: bool = True
    #: What is added to every entry of K, which is how a bias is penalised.
    constant: float = 0.0
    #: What was taken from the targets, and so belongs to the bias.
    origin: float = 0.0

    def sums(self, starts: Array) -> Array:
        """What y alpha must sum to: a column a group, and a row a problem that starts there."""
        if self.shares is None:
            return np.zeros((len(starts), int(self.free_bias)))
        totals = np.add.reduceat(self.shares, starts)[:, None]
        return totals * [0.5, -0.5] if self.free_bias else totals


def times(C: float, weights: Array) -> Array:
    """C * weights, where a zero weight gives a zero bound even for C = inf."""
    return C * weights if np.inf > C else np.where(weights > 0, C, 0.0)


def checked_C(C: Any) -> float:
    try:
        if float(C) > 0:
            return float(C)
    except (TypeError, ValueError):
        pass
    raise InputError(f"C must be a positive number or inf, not {C!r}")


def checked_weights(weights: Any, n: int) -> Array:
    if weights is None:
        return np.ones(n)
    weights = checked_column(weights, n, "weights", "numbers")
    if (bad := ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(bad.argmax())
        raise InputError(f"weights must be finite and at least 0; row {row + 1} has {weights[row]}")
    if not weights.any():
        raise InputError("every weight is zero, so there is no sample or class to learn from")
    return weights


def checked_column(values: Any, n: int, name: str, wanted: str) -> Array:
    """A number for each sample."""
    try:
        column = np.array(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be {wanted} ({error})") from error
    if column.shape != (n,):
        raise InputError(f"there are {n} samples, but the {name} have shape {column.shape}")
    return column


def checked_labels(y: Any, n: int, weights: Array) -> Array:
    labels = checked_column(y, n, "labels", "-1 or +1")
    if (bad := np.abs(labels) != 1).any():
        row = int(bad.argmax())
        raise InputError(f"labels must be -1 or +1; row {row + 1} has {labels[row]}")
    taking_part = labels[weights > 0]
    if not len(taking_part) or taking_part.min() == taking_part.max():
        raise InputError("there is only one class with positive weight; an SVM needs two")
    return labels
