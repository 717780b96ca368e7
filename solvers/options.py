"""Checks of the backends' options."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from svmbench.errors import InputError


def require_choice(key: str, value: Any, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(f"solver.{key} must be one of {', '.join(choices)}, not {value!r}")


def require_positive(key: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or value <= 0 or value != value:
        raise InputError(f"solver.{key} must be a positive number, not {value!r}")
