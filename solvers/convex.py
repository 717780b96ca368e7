"""For the methods that mean nothing unless the problem is convex."""

import numpy as np

from svmbench.errors import Unsupported
from svmbench.kernels.gram import Gram

_SAMPLE = 500
# An eigenvalue this far below zero, beside the largest, is not the rounding of a semidefinite K.
_PLAINLY = 1e-6


def indefinite() -> Unsupported:
    return Unsupported(
        "the kernel matrix is not positive semidefinite, and this method needs a convex problem; "
        "use solver=smo or solver=auto"
    )


def decline_if_indefinite(gram: Gram) -> None:
    """A matrix that merely lacks a proof is let through; its answer is `stationary` at best."""
    if not gram.convexity.proved:
        rows = np.arange(0, gram.n, 1 + gram.n // _SAMPLE)
        eigenvalues = np.linalg.eigvalsh(gram.block(rows, rows))
        if eigenvalues[0] < -_PLAINLY * eigenvalues[-1]:
            raise indefinite()
