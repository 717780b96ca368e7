"""Keys, values and numbers as text."""

from collections.abc import Mapping
from typing import Any


def describe(setting: Mapping[str, Any]) -> str:
    """A setting as it would be typed: "kernel=rbf C=10"."""
    return " ".join(
        f"C={show(value)}/n" if key == "C_times_n" else f"{key}={show(value)}"
        for key, value in setting.items()
        if value is not None
    )


def show(value: Any) -> str:
    """A key's value as text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e7 else f"{value:.6g}"
    return "" if value is None else str(value)


def number(value: float, style: str = ".3g") -> str:
    """Like `format`, but 0 is plain, exponents are short and few digits may grow to six."""
    if value == 0:
        return "0"
    if style == ".3g":
        style = ".0f" if 99.95 <= abs(value) < 1e6 else "#.3g"
    elif style.endswith(".4g") and 999.95 <= abs(value) < 1e6:
        style = ".0f"
    digits, e, exponent = format(value, style).partition("e")
    return f"{digits}e{int(exponent)}" if e and int(exponent) else digits.removesuffix(".")


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def problems(count: int, total: int) -> str:
    if count < total:
        return f"{count:,} of {total:,} problems"
    return {1: "the problem", 2: "both problems"}.get(total, f"all {total:,} problems")
