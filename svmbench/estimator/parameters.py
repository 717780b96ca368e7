"""scikit-learn's parameters, checked and put into the framework's terms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import Field, field, make_dataclass
from inspect import get_annotations
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar, dataclass_transform

import numpy as np

from svmbench.arrays import Samples
from svmbench.errors import InputError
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
from svmbench.kernels.vector import VectorGram

#: What is wanted, in words, and the test of it.
Rule: TypeAlias = tuple[str, Callable[[Any], bool]]

Estimator = TypeVar("Estimator", bound=type)

_KINDS = {k.name: k for k in (Linear, Polynomial, Gaussian, Sigmoid, Subsequence, Precomputed)}
# The abstract classes come last, as they are slow to test.
_NUMBER, _WHOLE = (float, int, Real), (int, Integral)


def one_of(*names: str) -> Rule:
    return " or ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names


def _either(first: Rule, second: Rule) -> Rule:
    return f"{first[0]} or {second[0]}", lambda value: first[1](value) or second[1](value)


def _number(wanted: str, holds: Callable[[Any], bool], kinds: Any = _NUMBER) -> Rule:
    return wanted, lambda value: isinstance(value, kinds) and holds(value)


def _is_kernel(kernel: Any) -> bool:
    if isinstance(kernel, str):
        return kernel in _KINDS
    return isinstance(kernel, Kernel) or (callable(kernel) and not isinstance(kernel, type))


def _is_solver(solver: Any) -> bool:
    return isinstance(solver, str) or (hasattr(solver, "solve") and not isinstance(solver, type))


_NONE: Rule = "None", lambda value: value is None
_SWITCH: Rule = "True or False", lambda value: isinstance(value, bool | np.bool_)
_COUNT = _number("a whole number from 0", lambda count: count >= 0, _WHOLE)
_NOT_NEGATIVE = _number("a number from 0", lambda value: 0 <= value < math.inf)
POSITIVE = _number("a positive number", lambda value: 0 < value < math.inf)

RULES: dict[str, Rule] = {
    "C": _number("a positive number or inf", lambda C: C > 0),
    "nu": _number("above 0 and at most 1", lambda nu: 0 < nu <= 1),
    "epsilon": _NOT_NEGATIVE,
    "kernel": (f"one of {', '.join(_KINDS)}, a kernel object or a function", _is_kernel),
    "degree": _COUNT,
    "gamma": _either(one_of("scale", "auto"), _NOT_NEGATIVE),
    "coef0": _number("a finite number", math.isfinite),
    "tol": _either(POSITIVE, _NONE),
    "gap_tol": _either(POSITIVE, _NONE),
    "cache_size": ("a positive number of megabytes", POSITIVE[1]),
    "max_iter": _number(
        "a positive whole number, or -1 for no limit", lambda most: most > 0 or most == -1, _WHOLE
    ),
    "class_weight": _either(
        one_of("balanced"), ("a dict or None", lambda value: isinstance(value, dict | None))
    ),
    "decision_function_shape": one_of("ovr", "ovo"),
    "break_ties": _SWITCH,
    "shrinking": _SWITCH,
    # "deprecated" is scikit-learn's own default, which arrives through its get_params().
    "probability": (_SWITCH[0], _either(_SWITCH, one_of("deprecated"))[1]),
    "fit_intercept": _SWITCH,
    "intercept_scaling": _number("a number from 1e-100 to 1e50", lambda s: 1e-100 <= s <= 1e50),
    "dual": _either(one_of("auto"), _SWITCH),
    "penalty": ("'l2' ('l1' poses another problem: use scikit-learn's)", one_of("l2")[1]),
    "multi_class": (
        "'ovr' ('crammer_singer' poses another problem: use scikit-learn's)",
        one_of("ovr")[1],
    ),
    "verbose": _either(_SWITCH, _COUNT),
    "random_state": _either(
        ("None, a RandomState", lambda state: isinstance(state, np.random.RandomState | None)),
        _number("a whole number from 0 to 2**32 - 1", lambda seed: 0 <= seed < 2**32, _WHOLE),
    ),
    "solver": ("a backend's name or a solver object, such as Mine()", _is_solver),
}


@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(field,))
def with_init(estimator: Estimator) -> Estimator:
    """Give a class the `__init__` of a dataclass with its annotated names, and those of its bases.

    It must not be one itself: tools such as Dask would take two fits with equal fields as the same.
    """
    fields: dict[str, Any] = {}
    for base in reversed(estimator.__mro__):
        for name, kind in get_annotations(base).items():
            if not name.startswith("_") and name in vars(base):
                given = vars(base)[name]
                fields[name] = (
                    name,
                    kind,
                    given if isinstance(given, Field) else field(default=given),
                )
    template = make_dataclass(estimator.__name__, fields.values(), kw_only=True)
    estimator.__init__ = vars(template)["__init__"]  # type: ignore[misc]
    return estimator


def check_parameters(given: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, (wanted, holds) in rules.items():
        if name in given and not holds(given[name]):
            raise InputError(f"{name} must be {wanted}, not {given[name]!r}")


def kernel_kind(kernel: Any) -> type | None:
    """The class of kernel that the parameter stands for, if any."""
    if isinstance(kernel, str):
        return _KINDS.get(kernel)
    return Custom if callable(kernel) else type(kernel)


def make_kernel(kernel: Any, degree: int, gamma: Any, coef0: float, X: Samples) -> Kernel:
    """A gamma of None stands for "scale", 1/(d var X), which the `Gram` then fills in."""
    if not isinstance(kernel, str):
        return Custom(kernel) if callable(kernel) else kernel
    if kernel not in ("rbf", "poly", "sigmoid"):
        return _KINDS[kernel]()
    gamma = None if gamma == "scale" else 1 / X.shape[1] if gamma == "auto" else float(gamma)
    if kernel == "poly":
        gamma = vars(VectorGram(Gaussian(), X).kernel)["gamma"] if gamma is None else gamma
        return Polynomial(int(degree), gamma, float(coef0))
    return Gaussian(gamma) if kernel == "rbf" else Sigmoid(gamma, float(coef0))
