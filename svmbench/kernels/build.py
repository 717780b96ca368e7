"""Bind a kernel to samples."""

from typing import Any

from svmbench.errors import InputError
from svmbench.kernels.convexity import Check, Convexity
from svmbench.kernels.custom import CustomGram
from svmbench.kernels.definiteness import Definiteness, examine
from svmbench.kernels.functions import (
    Custom,
    Gaussian,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    Subsequence,
)
from svmbench.kernels.gram import Gram
from svmbench.kernels.linear import LinearGram
from svmbench.kernels.proof import examined
from svmbench.kernels.stored import PrecomputedGram
from svmbench.kernels.wide import WideGram

_UNCHECKED = Convexity(False, None, "the kernel matrix was not checked: leave out check=False")
_SIGMOID = Convexity(False, None, "the sigmoid kernel is not semidefinite: rbf and poly are")


def make_gram(kernel: Kernel, X: Any, check: bool | Check = True) -> Gram:
    """The `Gram` of a kernel on samples. A plain callable counts as `Custom(callable)`.

    Unless `check` is false, an empty X is refused, and a matrix that is not semidefinite by
    construction is examined as `Check` describes. `convexity` holds the outcome.
    """
    gram = _bind(kernel, X)
    if check:
        _prepare(gram)
    if isinstance(gram.kernel, Sigmoid):
        gram.convexity = _SIGMOID
    elif not is_semidefinite_by_construction(gram.kernel):
        gram.convexity = _UNCHECKED
        if check:
            return examined(gram, check if isinstance(check, Check) else Check())
    return gram


def settled(kernel: Kernel, X: Any) -> Kernel:
    """With the default gamma of these samples, for a `Gram` that also holds others."""
    return _bind(kernel, X).kernel if getattr(kernel, "gamma", 0) is None else kernel


def check_psd(kernel: Kernel, X: Any) -> Definiteness:
    """Whether a kernel is positive semidefinite on these samples, and its smallest eigenvalue."""
    gram = _bind(kernel, X)
    _prepare(gram)
    return examine(gram)


def is_semidefinite_by_construction(kernel: Kernel) -> bool:
    if isinstance(kernel, Polynomial):
        return kernel.coef0 >= 0
    return not isinstance(kernel, Precomputed | Custom | Sigmoid)


def _bind(kernel: Any, X: Any) -> Gram:
    match kernel:
        case Linear():
            return LinearGram(kernel, X)
        case Polynomial() | Gaussian() | Sigmoid():
            return WideGram(kernel, X)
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


def _prepare(gram: Gram) -> None:
    if not gram.n:
        raise InputError("the data has no rows; an SVM needs at least one of each class")
    if isinstance(gram, CustomGram):
        gram.probe_symmetry()
