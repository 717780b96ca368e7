"""Logarithmic axes for small panels.

matplotlib's own labels collide there, and its minor ticks and mathtext would be most of the time
that a figure takes.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count
from typing import Any, Literal

from matplotlib.axes import Axes
from matplotlib.ticker import Formatter, Locator, MaxNLocator, NullLocator

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_TICKS = 7
# matplotlib's tick space counts labels of about this many characters.
_CHARACTERS_A_SPACE = 5


def make_logarithmic(ax: Axes, name: Literal["x", "y"]) -> None:
    axis = ax.xaxis if name == "x" else ax.yaxis
    # Panels share their axes, and setting a scale again is slow.
    if not isinstance(axis.get_major_locator(), _Fitting):
        ax.set(**{f"{name}scale": "log"})
        axis.set_major_locator(_Fitting())
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(_Plain())


def grid_labels(values: Sequence[float]) -> list[str]:
    """The values of a sweep, to three digits; whole numbers and powers of two exactly."""
    if is_binary(values) and not all(0.1 < value < 1e4 for value in values if value < math.inf):
        powers = (f"2{round(math.log2(v))}" if v < math.inf else "∞" for v in values)
        return [text[0] + text[1:].translate(_SUPERSCRIPTS) for text in powers]
    return list(map(_short, values))


def is_binary(values: Sequence[float]) -> bool:
    """Whether a sweep runs over powers of two."""
    finite = [value for value in values if value < math.inf]
    return len(finite) > 1 and all(v > 0 and round(math.log2(v), 4) % 1 == 0 for v in finite)


def _short(value: float) -> str:
    if value == math.inf:
        return "∞"
    if value <= 0 or (value < 1e5 and round(value, 6) % 1 == 0 and value >= 1):
        return f"{value:.5g}"
    return _labels([float(f"{value:.3g}")])[0]


class _Fitting(Locator):
    """The finest round ticks whose labels fit."""

    def __call__(self) -> list[float]:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        return _fitting_ticks(low, high, axis.get_tick_space(), axis.axis_name == "x")

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        if not 0 < min(v0, v1) <= max(v0, v1) < math.inf:
            return 1.0, 10.0
        return (v0 / 2, v1 * 2) if math.isclose(v0, v1, rel_tol=1e-3) else (v0, v1)


class _Plain(Formatter):
    def __call__(self, x: float, pos: int | None = None) -> str:
        return _labels([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return _labels(values)


@lru_cache
def _fitting_ticks(low: float, high: float, space: int, side_by_side: bool) -> list[float]:
    """matplotlib asks for the same ticks hundreds of times a figure."""
    for candidates in _fine_to_coarse(low, high):
        ticks = [tick for tick in candidates if low <= tick <= high]
        widest = max(map(len, _labels(ticks)), default=0) if side_by_side else 0
        room = space * _CHARACTERS_A_SPACE / max(widest + 2, _CHARACTERS_A_SPACE)
        if len(ticks) <= max(2, min(room, _MOST_TICKS)):
            break
    return ticks


def _fine_to_coarse(low: float, high: float) -> Iterator[Sequence[float]]:
    if high < 6 * low:
        for bins in (5, 3):
            yield MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for digits in ((1, 2, 5), (1, 3)):
        yield [digit * 10.0**power for power in powers for digit in digits]
    for stride in count(1):
        yield [10.0**power for power in powers if power % stride == 0]


def _labels(ticks: Sequence[float]) -> list[str]:
    # Whole decades are written as powers once they are many; other ticks read better plain.
    decades = len(ticks) > 1 and all(math.log10(tick) % 1 == 0 for tick in ticks)
    if all((1e-2 <= tick <= 1e3) if decades else (1e-4 <= tick <= 1e5) for tick in ticks):
        return [f"{tick:g}" for tick in ticks]
    return [_power(tick) for tick in ticks]


def _power(value: float) -> str:
    digits, _, exponent = f"{value:.3e}".partition("e")
    tens = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    return tens if float(digits) == 1 else f"{float(digits):g}\N{MULTIPLICATION SIGN}{tens}"
