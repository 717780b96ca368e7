"""The kinds of SVM. Each fills in the one dual's coefficients, and reads its offsets back.

Importing this does not load numba.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from svmbench.arrays import Array
from svmbench.core.terms import (
    Terms,
    Variant,
    checked_C,
    checked_column,
    checked_labels,
    checked_weights,
    times,
)
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.core.problem import Problem
    from svmbench.kernels.gram import Gram

Task: TypeAlias = Literal["classes", "regression", "novelty"]

# Targets this many standard deviations from zero are centred, which saves their digits.
_FAR = 4.0


@dataclass(frozen=True)
class Formulation(ABC):
    """A dataclass whose fields are the keys `svm.NAME`."""

    name: ClassVar[str]
    task: ClassVar[Task]
    uses_C: ClassVar[bool] = True
    #: Why the best model may be a constant, for the message that says so.
    constant_because: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for key, value in vars(self).items():
            wanted, holds = _OPTIONS.get(key, ("", None))
            if holds and (isinstance(value, bool) or not holds(value)):
                raise InputError(f"svm.{key} must be {wanted}, not {value!r}")

    @abstractmethod
    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        """The coefficients, from each row's label (-1 or +1) or target, and its weight."""

    def read(self, b: Array, rho: Array, is_convex: bool = True) -> tuple[Array, Array]:
        """From the primal's offsets to (scale, intercept): the model is scale f + intercept."""
        return np.ones_like(b), b

    def check_classes(self, lighter: float, heavier: float) -> None:  # noqa: B027
        """Refuse two classes of these total weights, if they make no problem."""

    @property
    def variant(self) -> Variant:
        return Variant(self.name, getattr(self, "loss", "hinge"), getattr(self, "bias", "free"))

    def pose(
        self,
        gram: "Gram",
        y: ArrayLike | None = None,
        C: float | None = 1.0,
        weights: ArrayLike | None = None,
    ) -> "Problem":
        """The problem on these samples. Novelty detection takes no y, and the nu machines no C."""
        from svmbench.core.problem import Problem

        weights = checked_weights(weights, gram.n)
        if self.task == "classes":
            y = checked_labels(y, gram.n, weights)
            self.check_classes(*sorted((weights[y > 0].sum(), weights[y < 0].sum())))
        else:
            y = np.ones(gram.n) if self.task == "novelty" else _checked_targets(y, gram.n)
        terms = self.terms(y, checked_C(C) if self.uses_C else 1.0, weights)
        return Problem.from_terms(gram, terms, self.variant)


@dataclass(frozen=True)
class CSVC(Formulation):
    """Classification, where C prices each margin's shortfall from 1."""

    name, task = "c_svc", "classes"
    loss: str = "hinge"
    bias: str = "free"

    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        return _with_options(Terms(y, np.ones(len(y)), times(C, weights)), self)


@dataclass(frozen=True)
class NuSVC(Formulation):
    """Classification, where at most a share nu of the rows lies inside the margin."""

    name, task, uses_C = "nu_svc", "classes", False
    constant_because = "nu is too small for classes that overlap this much; raise it"
    nu: float = 0.5

    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        return Terms(y, np.zeros(len(y)), weights, shares=self.nu * weights)

    def read(self, b: Array, rho: Array, is_convex: bool = True) -> tuple[Array, Array]:
        # An indefinite kernel's margin may be negative, with each class on the other's side.
        scale = 1 / np.where(rho > 0 if is_convex else rho != 0, rho, 1.0)
        return scale, scale * b

    def check_classes(self, lighter: float, heavier: float) -> None:
        largest = 2 * lighter / (lighter + heavier)
        if self.nu > largest * (1 + 1e-15):
            raise InputError(
                f"the specified nu is infeasible: with classes of these sizes the largest nu is "
                f"{_rounded_down(largest)}, not {self.nu:g}"
            )


@dataclass(frozen=True)
class OneClass(Formulation):
    """Novelty detection: a region that leaves out at most a share nu of the rows."""

    name, task, uses_C = "one_class", "novelty", False
    constant_because = "the samples surround the origin of the feature space; use kernel=rbf"
    nu: float = 0.5

    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        return Terms(y, np.zeros(len(y)), weights, shares=self.nu * weights, free_bias=False)

    def read(self, b: Array, rho: Array, is_convex: bool = True) -> tuple[Array, Array]:
        return np.ones_like(b), -rho


@dataclass(frozen=True)
class EpsilonSVR(Formulation):
    """Regression, where C prices each error beyond epsilon."""

    name, task = "epsilon_svr", "regression"
    constant_because = "the tube holds every target; use a smaller epsilon, if the targets vary"
    epsilon: float = 0.1
    loss: str = "hinge"
    bias: str = "free"

    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        return _with_options(_tube(y, self.epsilon, C, weights, self.bias == "free"), self)


@dataclass(frozen=True)
class NuSVR(Formulation):
    """Regression, with a tube that leaves out at most a share nu of the rows."""

    name, task = "nu_svr", "regression"
    constant_because = "the target is constant"
    nu: float = 0.5

    def terms(self, y: Array, C: float, weights: Array) -> Terms:
        tube = _tube(y, 0.0, C, weights, free_bias=True)
        return replace(tube, shares=self.nu * tube.C / 2)


FORMULATIONS: dict[str, type[Formulation]] = {
    kind.name: kind for kind in (CSVC, NuSVC, OneClass, EpsilonSVR, NuSVR)
}


def _tube(z: Array, epsilon: float, C: float, weights: Array, free_bias: bool) -> Terms:
    """A variable for each row's upper side, then one for each row's lower side."""
    if math.inf == C:
        raise InputError("regression needs a finite C; C=inf is the hard margin of classification")
    counted = z[weights > 0]
    origin = float(counted[0]) if free_bias and abs(counted.mean()) > _FAR * counted.std() else 0.0
    r = np.concatenate([z - origin, origin - z]) - epsilon
    return Terms(np.repeat([1.0, -1.0], len(z)), r, np.tile(C * weights, 2), origin=origin)


def _with_options(terms: Terms, options: CSVC | EpsilonSVR) -> Terms:
    if options.loss == "squared_hinge":
        d = np.divide(0.5, terms.C, out=np.zeros(len(terms.C)), where=terms.C > 0)
        terms = replace(terms, C=times(math.inf, terms.C), d=d)
    if options.bias != "free":
        terms = replace(terms, free_bias=False, constant=float(options.bias == "penalised"))
    return terms


def _checked_targets(y: Any, n: int) -> Array:
    targets = checked_column(y, n, "targets", "numbers")
    if (bad := ~(np.abs(targets) < 1e100)).any():
        row = int(bad.argmax())
        raise InputError(
            f"targets must be finite and below 1e100; row {row + 1} has {targets[row]}"
        )
    return targets


def _rounded_down(value: float) -> str:
    """Four digits that do not pass the value, so that they can be used as they are."""
    unit = 10.0 ** (3 - math.floor(math.log10(value)))
    return f"{math.floor(value * unit * (1 + 4e-16)) / unit:g}"


_OPTIONS: dict[str, tuple[str, Any]] = {
    "nu": ("above 0 and at most 1", lambda nu: isinstance(nu, Real) and 0 < float(nu) <= 1),
    "epsilon": ("0 or more", lambda e: isinstance(e, Real) and 0 <= float(e) < math.inf),
    "loss": ("hinge or squared_hinge", lambda loss: loss in ("hinge", "squared_hinge")),
    "bias": ("free, none or penalised", lambda bias: bias in ("free", "none", "penalised")),
}
