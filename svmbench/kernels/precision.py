"""How exact a supplied matrix's entries are, and what that may do to its eigenvalues."""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.threads import single_threaded_blas


class Precision(NamedTuple):
    """What an entry may be off by, relative to its two samples' scales."""

    error: float
    words: str


_DOUBLE = Precision(1e-8, "though it has float64's digits")
_SINGLE = Precision(2e-6, "which has only float32's precision")
_TEXT = Precision(1e-5, "whose precision is that of rounded decimals")


def precision(matrix: Array) -> Precision:
    """As the digits of a few rows show it."""
    rows = matrix[:: max(1, len(matrix) // 4)]
    values = rows[rows != 0]
    values = values[:: max(1, len(values) // 50)]
    with np.errstate(over="ignore"):
        if (values.astype(np.float32) == values).all():
            return _SINGLE
    return _TEXT if all(float(f"{value:.10g}") == value for value in values) else _DOUBLE


def sample_scales(matrix: Array) -> Array:
    """sqrt(K_ii), but no less than is typical: small samples share the rounding of the rest."""
    diagonal = np.abs(matrix.diagonal())
    typical = np.median(diagonal) or diagonal.max() or np.abs(matrix).max() or 1.0
    return np.sqrt(np.maximum(diagonal, typical))


def allowance(matrix: Array, known: Precision | None) -> float:
    """How far rounding may move an eigenvalue of the matrix divided by its samples' scales: the
    entries' error times a row's length.
    """
    step, scales = max(1, len(matrix) // 64), sample_scales(matrix)
    rows = matrix[::step] / scales / scales[::step, None]
    error = (known or precision(matrix)).error
    return error * max(1.0, float(np.linalg.norm(rows, axis=1).max()))


def allowed_shifts(matrix: Array, known: Precision | None) -> Array:
    """A matrix that is indefinite even with these on its diagonal is plainly so."""
    return allowance(matrix, known) * sample_scales(matrix) ** 2


def has_cholesky(matrix: Array, shifts: Array, scratch: Array) -> bool:
    """Whether matrix + diag(shifts) is positive definite. `scratch`, of its shape, is spoilt."""
    from scipy.linalg.lapack import dpotrf

    scratch[...] = matrix
    scratch.flat[:: len(matrix) + 1] += shifts
    with single_threaded_blas():
        factor, failure = dpotrf(scratch.T, lower=True, clean=False, overwrite_a=True)
    return failure == 0 and bool(np.isfinite(factor.diagonal()).all())
