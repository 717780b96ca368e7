"""What a backend is, and which problems it takes. Importing this does not load numba."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from svmbench.core.protocol import Solution
from svmbench.core.terms import Variant
from svmbench.errors import InputError

if TYPE_CHECKING:
    from svmbench.core.control import Control
    from svmbench.core.problem import Problem


@runtime_checkable
class Solver(Protocol):
    """A backend. Its options are dataclass fields; it raises `Unsupported` to decline.

    It gets only the plain two-class problem, unless its attribute `takes` is "all", or lists
    the values that it takes of `svm`, `loss` or `bias`: {"bias": ["none", "penalised"]}.
    """

    def solve(self, problem: "Problem", control: "Control") -> Solution: ...


def not_taken(solver: object, variant: Variant) -> str:
    """Why a solver does not get problems of this variant; empty if it does."""
    takes = getattr(solver, "takes", {})
    if takes == "all":
        return ""
    if not isinstance(takes, Mapping) or not set(takes) <= set(Variant._fields):
        raise InputError(
            f'a solver\'s `takes` must be "all", or lists under svm, loss or bias, not {takes!r}'
        )
    for key, value in variant._asdict().items():
        taken = takes.get(key, Variant._field_defaults[key])
        if value not in (taken := [taken] if isinstance(taken, str) else list(taken)):
            name = key if key == "svm" else f"svm.{key}"
            return f"it takes {name}={','.join(taken)} only, not {value}; use solver=auto"
    return ""
