"""Values in Hydra's override grammar, with `geomspace` and `logspace` added."""

import math
from functools import cache
from typing import Any

import numpy as np
from hydra.core.override_parser.overrides_parser import OverridesParser, create_functions
from hydra.core.override_parser.types import ChoiceSweep, Override
from hydra.errors import HydraException

from svmbench.study.planning.keys import MAX_RUNS, number


def parse(text: str) -> list[Any]:
    """The values, or the `Glob` that stands for them. A ValueError says what is wrong."""
    try:
        override: Override = _parser().parse_rule(f"key={text}", "override")
    except HydraException as error:
        raise ValueError(str(error).strip().partition("\n")[0] or "unexpected character") from error
    parsed: Any = override._value
    if override.is_interval_sweep():
        raise ValueError("an interval has no steps; use range or geomspace")
    if override.is_range_sweep() and not (
        parsed.step and 0 < (parsed.stop - parsed.start) / parsed.step <= MAX_RUNS
    ):
        raise ValueError(f"it must give from 1 to {MAX_RUNS:,} values")
    is_listed = override.is_range_sweep() or isinstance(parsed, ChoiceSweep)
    return [*map(Override._convert_value, override.sweep_iterator() if is_listed else [parsed])]


def _geomspace(first: Any, last: Any, count: int) -> ChoiceSweep:
    """`count` values from `first` to `last`, evenly spaced on a logarithmic axis."""
    start, stop = (float(number(str(end))) for end in (first, last))
    if not (0 < start < math.inf and 0 < stop < math.inf and 0 < count <= MAX_RUNS):
        raise ValueError("it takes two positive numbers and a count, as in geomspace(0.01,100,5)")
    # Rounded, so that a wider grid meets the values of a narrower one exactly.
    return ChoiceSweep(list=[float(f"{x:.13g}") for x in np.geomspace(start, stop, count)])


def _logspace(first: Any, last: Any, count: int, base: int = 10) -> ChoiceSweep:
    """The same by exponents, as in numpy."""
    return _geomspace(float(base) ** first, float(base) ** last, count)


@cache
def _parser() -> OverridesParser:
    functions = create_functions()
    functions.register("geomspace", _geomspace)
    functions.register("logspace", _logspace)
    return OverridesParser(functions)
