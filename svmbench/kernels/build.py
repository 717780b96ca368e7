"""Bind a kernel to samples."""

from typing import Any

from svmbench.errors import InputError
from svmbench.kernels.custom import CustomGram
from svmbench.kernels.definiteness import Definiteness, examine, require_semidefinite
from svmbench.kernels.functions import (
    Custom,
    Gaussian,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Subsequence,
)
from svmbench.kernels.gram import Gram
from svmbench.kernels.linear import LinearGram
from svmbench.kernels.stored import PrecomputedGram
from svmbench.kernels.vector import VectorGram


def make_gram(kernel: Kernel, X: Any, check: bool = True) -> Gram:
    """The `Gram` of a kernel on samples. A plain callable counts as `Custom(callable)`.

    `check` refuses an empty X, and a matrix that is not positive semidefinite.
    """
    gram = _bind(kernel, X)
    if check:
        _require_rows(gram)
        if not is_semidefinite_by_construction(gram.kernel):
            require_semidefinite(gram)
    return gram


def check_psd(kernel: Kernel, X: Any) -> Definiteness:
    """Whether a kernel is positive semidefinite on these samples, and its smallest eigenvalue."""
    gram = _bind(kernel, X)
    _require_rows(gram)
    return examine(gram)


def is_semidefinite_by_construction(kernel: Kernel) -> bool:
    if isinstance(kernel, Polynomial):
        return kernel.coef0 >= 0
    return not isinstance(kernel, Precomputed | Custom)


def _bind(kernel: Any, X: Any) -> Gram:
    match kernel:
        case Linear():
            return LinearGram(kernel, X)
        case Polynomial() | Gaussian():
            return VectorGram(kernel, X)
        case Subsequence():
            from svmbench.kernels.strings import StringGram

            return StringGram(kernel, X)
        case Precomputed():
            return PrecomputedGram(kernel, X)
        case Custom():
            return CustomGram(kernel, X)
    if callable(kernel) and not isinstance(kernel, type):
        return CustomGram(Custom(kernel), X)
    raise InputError(f"{kernel!r} is not a kernel; give one such as Gaussian(), or a function")


def _require_rows(gram: Gram) -> None:
    if not gram.n:
        raise InputError("the data has no rows; an SVM needs at least one of each class")
