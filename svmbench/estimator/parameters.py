"""scikit-learn's parameters, checked and put into the framework's terms."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from svmbench.arrays import Samples
from svmbench.errors import InputError
from svmbench.kernels.functions import (
    Custom,
    Gaussian,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    Subsequence,
)
from svmbench.kernels.vector import VectorGram

NO_PROBABILITIES = (
    "svmbench.SVC gives no probabilities; use CalibratedClassifierCV(SVC(), ensemble=False)"
)

_KINDS = {kind.name: kind for kind in (Linear, Polynomial, Gaussian, Subsequence, Precomputed)}


def _is_positive(value: Any) -> bool:
    return isinstance(value, Real) and 0 < float(value) < math.inf


def _is_one_of(value: Any, *names: str) -> bool:
    return isinstance(value, str) and value in names


_RULES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "C": ("a positive number or inf", lambda C: isinstance(C, Real) and float(C) > 0),
    "kernel": (
        f"one of {', '.join(_KINDS)}, a kernel object or a function",
        lambda kernel: (
            _is_one_of(kernel, *_KINDS)
            or isinstance(kernel, Kernel)
            or (callable(kernel) and not isinstance(kernel, type))
        ),
    ),
    "gamma": (
        "'scale', 'auto' or a positive number",
        lambda gamma: _is_one_of(gamma, "scale", "auto") or _is_positive(gamma),
    ),
    "tol": ("a positive number or None", lambda tol: tol is None or _is_positive(tol)),
    "cache_size": ("a positive number of megabytes", _is_positive),
    "max_iter": (
        "a positive whole number, or -1 for no limit",
        lambda count: isinstance(count, Integral) and (int(count) > 0 or count == -1),
    ),
    "class_weight": (
        "None, 'balanced' or a dict",
        lambda value: value is None or isinstance(value, dict) or _is_one_of(value, "balanced"),
    ),
    "decision_function_shape": ("'ovr' or 'ovo'", lambda shape: _is_one_of(shape, "ovr", "ovo")),
    "solver": (
        "a backend's name or a solver object, such as Mine()",
        lambda solver: (
            isinstance(solver, str) or (hasattr(solver, "solve") and not isinstance(solver, type))
        ),
    ),
}


def check_parameters(given: Mapping[str, Any]) -> None:
    if _is_one_of(given["kernel"], "sigmoid"):
        raise InputError(
            "the sigmoid kernel is not offered: it is indefinite, so no optimum could be "
            "certified; use kernel='rbf'"
        )
    # "deprecated" is scikit-learn's own default, which arrives through its get_params().
    if given["probability"] not in (False, "deprecated"):
        raise InputError(NO_PROBABILITIES)
    for name, (wanted, holds) in _RULES.items():
        if not holds(given[name]):
            raise InputError(f"{name} must be {wanted}, not {given[name]!r}")


def kernel_kind(kernel: Any) -> type | None:
    """The class of kernel that the parameter stands for, if any."""
    if isinstance(kernel, str):
        return _KINDS.get(kernel)
    return Custom if callable(kernel) else type(kernel)


def make_kernel(kernel: Any, degree: int, gamma: Any, coef0: float, X: Samples) -> Kernel:
    if not isinstance(kernel, str):
        return Custom(kernel) if callable(kernel) else kernel
    if kernel not in ("rbf", "poly"):
        return _KINDS[kernel]()
    if gamma == "scale":  # This is the Gaussian kernel's own default, 1/(d var X).
        if kernel == "rbf":
            return Gaussian()
        gamma = vars(VectorGram(Gaussian(), X).kernel)["gamma"]
    gamma = 1 / X.shape[1] if gamma == "auto" else float(gamma)
    return Gaussian(gamma) if kernel == "rbf" else Polynomial(degree, gamma, coef0)
