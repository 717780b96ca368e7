"""Array types, and the one conversion that every numeric input goes through."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmbench.errors import InputError

Array: TypeAlias = NDArray[Any]

# A sample a row: a 2-D array, a scipy CSR array, or a 1-D object array of strings.
Samples: TypeAlias = Any


def is_sparse(X: Samples) -> bool:
    """Like scipy's `issparse`, without the cost of importing it."""
    return hasattr(X, "tocsr")


def frozen(array: Array) -> Array:
    """A read-only view, so that no solver can change what its answer is judged on."""
    view = array.view()
    view.flags.writeable = False
    return view


def stacked(first: Samples, second: Samples) -> Samples:
    if not is_sparse(first):
        return np.concatenate([first, second])
    from scipy.sparse import vstack

    return vstack([first, second], format="csr")


def as_matrix(X: Any, check_finite: bool = True) -> Samples:
    """X as a finite, read-only float64 matrix: C-ordered, or canonical CSR if it is sparse."""
    try:
        X = _as_csr(X) if is_sparse(X) else frozen(np.ascontiguousarray(X, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise InputError(f"the samples are not a table of numbers ({error})") from error
    if X.ndim != 2:
        raise InputError(f"the samples must form a table, a row each; their shape is {X.shape}")
    if not check_finite:
        return X
    finite = np.isfinite(X.data if is_sparse(X) else X)
    if not finite.all():
        first = int(finite.argmin())
        row = np.searchsorted(X.indptr, first, "right") - 1 if is_sparse(X) else first // X.shape[1]
        raise InputError(f"row {row + 1} holds NaN or infinity; fill it in or remove the row")
    return X


def _as_csr(X: Any) -> Samples:
    from scipy.sparse import csr_array

    X = csr_array(X, dtype=np.float64)
    X.check_format(full_check=True)  # Compiled code checks no bounds.
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    if max(X.nnz, *X.shape) > np.iinfo(np.int32).max:
        raise ValueError("more than 2^31 features or non-zero values")
    X.data = frozen(np.ascontiguousarray(X.data))
    X.indices = frozen(np.ascontiguousarray(X.indices, dtype=np.int32))
    X.indptr = frozen(np.ascontiguousarray(X.indptr, dtype=np.int32))
    return X
