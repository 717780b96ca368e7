"""The kernels, as plain validated parameters. `make_gram` binds one to samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, TypeAlias

from svmbench.errors import InputError


@dataclass(frozen=True)
class Linear:
    """K(x, z) = x.z"""

    name: ClassVar[str] = "linear"


@dataclass(frozen=True)
class Polynomial:
    """K(x, z) = (gamma x.z + coef0)^degree"""

    name: ClassVar[str] = "poly"
    degree: int = 2
    gamma: float = 1.0
    coef0: float = 1.0

    def __post_init__(self) -> None:
        _require_count("degree", self.degree)
        _require_positive("gamma", self.gamma)
        _require("coef0", self.coef0, "a finite number", math.isfinite)


@dataclass(frozen=True)
class Gaussian:
    """K(x, z) = exp(-gamma |x - z|^2), where gamma = 1/(2 sigma^2).

    With neither given, gamma is 1/(d var X) of the training samples.
    """

    name: ClassVar[str] = "rbf"
    gamma: float | None = None
    sigma: float | None = None

    def __post_init__(self) -> None:
        if self.gamma is not None and self.sigma is not None:
            raise InputError("give kernel.gamma or kernel.sigma, not both: gamma = 1/(2 sigma^2)")
        if self.gamma is not None:
            _require_positive("gamma", self.gamma)
        if self.sigma is not None:
            _require("sigma", self.sigma, "a positive number", lambda s: 1e-150 < s < 1e150)


@dataclass(frozen=True)
class Sigmoid:
    """K(x, z) = tanh(gamma x.z + coef0), which is seldom positive semidefinite.

    By default gamma is 1/(d var X) of the training samples.
    """

    name: ClassVar[str] = "sigmoid"
    gamma: float | None = None
    coef0: float = 0.0

    def __post_init__(self) -> None:
        if self.gamma is not None:
            _require_positive("gamma", self.gamma)
        _require("coef0", self.coef0, "a finite number", math.isfinite)


@dataclass(frozen=True)
class Subsequence:
    """The string kernel: shared subsequences of `length` letters, weighted by decay^span."""

    name: ClassVar[str] = "string"
    length: int = 3
    decay: float = 0.5
    normalize: bool = True

    def __post_init__(self) -> None:
        _require_count("length", self.length)
        _require("decay", self.decay, "above 0 and at most 1", lambda decay: 0 < decay <= 1)
        if self.normalize not in (True, False):
            raise InputError(f"kernel.normalize must be true or false, not {self.normalize!r}")


@dataclass(frozen=True)
class Precomputed:
    """The samples are the Gram matrix; a new sample is its row against the training samples."""

    name: ClassVar[str] = "precomputed"


@dataclass(frozen=True)
class Custom:
    """A user's kernel: `function(A, B)` returns the len(A) x len(B) matrix of its values."""

    name: ClassVar[str] = "custom"
    function: Callable[[Any, Any], Any]


VectorKernel: TypeAlias = Linear | Polynomial | Gaussian | Sigmoid
Kernel: TypeAlias = VectorKernel | Subsequence | Precomputed | Custom


def _require(key: str, value: Any, wanted: str, holds: Callable[[Any], bool]) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not holds(value):
        raise InputError(f"kernel.{key} must be {wanted}, not {value!r}")


def _require_positive(key: str, value: Any) -> None:
    _require(key, value, "a positive number", lambda number: 0 < number < math.inf)


def _require_count(key: str, value: Any) -> None:
    _require(key, value, "a whole number from 1 to 1000", lambda count: count in range(1, 1001))
