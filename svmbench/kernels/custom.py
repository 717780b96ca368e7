"""The Gram matrix of a kernel that the user wrote."""

from contextlib import suppress
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.errors import InputError
from svmbench.kernels.functions import Custom
from svmbench.kernels.gram import Gram
from svmbench.kernels.precision import precision
from svmbench.kernels.symmetry import is_symmetric, require_symmetric

# The function only returns whole blocks, so the diagonal is read off small square ones.
_DIAGONAL_BLOCK = 32
_PROBE_ROWS = 128


class CustomGram(Gram):
    """Calls `function(A, B)` on blocks of samples: rows of a matrix, or any Python objects."""

    kernel: Custom
    # Unknown, and seldom cheap: solvers do well to keep what they have computed.
    entry_cost = 1000.0

    def __init__(self, kernel: Custom, X: Any) -> None:
        if not callable(kernel.function):
            raise InputError(f"a custom kernel must be a function(A, B), not {kernel.function!r}")
        super().__init__(kernel, as_samples(X))

    def probe_symmetry(self) -> None:
        """If f(x, z) and f(z, x) differ by the function's rounding, take their mean from now on."""
        samples = np.arange(0, self.n, -(-self.n // _PROBE_ROWS))
        values = np.array(self._call(self.X[samples], self.X[samples]), order="C")
        if not is_symmetric(values):
            require_symmetric(values, samples)
            self.given_precision = precision(values)

    def cross(self, Z: Samples) -> Array:
        Z = as_samples(Z)
        if Z.ndim == self.X.ndim == 2 and Z.shape[1] != self.X.shape[1]:
            expected, got = self.X.shape[1], Z.shape[1]
            raise InputError(f"the model expects {expected} columns, but the data has {got}")
        return self._call(Z, self.X)

    def _diagonal(self) -> Array:
        parts = (self.X[i : i + _DIAGONAL_BLOCK] for i in range(0, self.n, _DIAGONAL_BLOCK))
        return np.concatenate([self._call(part, part).diagonal() for part in parts])

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        A, B = self.X[rows], self.X[cols]
        values = self._call(A, B)
        out[:] = (values + self._call(B, A).T) / 2 if self.given_precision else values
        self.workspace.evaluations += out.size

    def _call(self, A: Samples, B: Samples) -> Array:
        # Copies: compiled functions may insist on writable arrays, and any may write to them.
        values = self.kernel.function(A.copy(), B.copy())
        values = np.asarray(values.toarray() if is_sparse(values) else values, dtype=np.float64)
        if values.shape != (wanted := (A.shape[0], B.shape[0])):
            raise InputError(
                f"the kernel function returned shape {values.shape}, not {wanted}: given two sets "
                "of samples A and B, it must return the len(A) x len(B) matrix of its values"
            )
        if not np.isfinite(values).all():
            raise InputError(
                "the kernel function returned NaN or infinity; its values must be finite"
            )
        return values


def as_samples(X: Any) -> Samples:
    """Something that can be cut into rows, with the values left as the function expects them."""
    if is_sparse(X):
        return as_matrix(X)
    if hasattr(X, "shape") or not any(isinstance(sample, str) for sample in X):
        with suppress(ValueError):  # Samples of unequal sizes make no table.
            return frozen(np.asarray(X))
    return frozen(np.fromiter(X, dtype=object, count=len(X)))
