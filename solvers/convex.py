"""For the methods that mean nothing unless the problem is convex."""

import numpy as np

from svmbench.arrays import Array
from svmbench.errors import Unsupported
from svmbench.kernels.gram import Gram

_SAMPLE = 500
# An eigenvalue this far below zero, beside the largest, is not the rounding of a semidefinite K.
_PLAINLY = 1e-6


def decline_if_indefinite(gram: Gram) -> None:
    """A matrix that merely lacks a proof is let through; its answer is `stationary` at best."""
    if not gram.convexity.proved:
        rows = np.arange(0, gram.n, 1 + gram.n // _SAMPLE)
        _negativity(gram.block(rows, rows))


def convex_block(gram: Gram, rows: Array) -> Array:
    """K of these rows, with as much added to its diagonal as makes it semidefinite."""
    K, convexity = gram.block(rows, rows), gram.convexity
    if not convexity.proved or convexity.shifts is not None:
        K[np.diag_indices(len(K))] += _negativity(K, is_tolerated=convexity.proved)
    return K


def _negativity(K: Array, is_tolerated: bool = False) -> float:
    eigenvalues = np.linalg.eigvalsh(K)
    if eigenvalues[0] < -_PLAINLY * eigenvalues[-1] and not is_tolerated:
        raise Unsupported(
            "the kernel matrix is not positive semidefinite, and this method needs a convex "
            "problem; use solver=smo or solver=auto"
        )
    return max(0.0, -float(eigenvalues[0]))
