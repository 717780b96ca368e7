"""A figure as data: the notebook functions, the report's page and its files all start from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from svmbench.arrays import Array
from svmbench.results.contest import Contest
from svmbench.results.race import Race
from svmbench.results.style import Series

T = TypeVar("T")

# A figure on paper has all its panels if they fit a page, and else a few of them.
_PANELS_ON_A_PAGE, _PANELS_IN_A_SAMPLE = 20, 6


@dataclass(frozen=True)
class Axis:
    """Without `limits` and `ticks` it fits what is drawn. A `count` starts at 0, in whole steps."""

    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    ticks: tuple[tuple[float, str], ...] | None = None
    count: bool = False

    def holds(self, values: Array) -> Array:
        return np.isfinite(values) & (values > 0) if self.log else np.isfinite(values)


class Line(NamedTuple):
    """One series in one panel.

    A `curve` has a marker at its end and a band from `low` to `high`; `points` have a marker and
    a bar each. `steps` rise at each x. In a `path`, NaN lifts the pen, and a tinted one is filled.
    The markers at the places `missed` are hollow. `about` has each point's problem, if they differ.
    """

    series: Series
    kind: Literal["curve", "points", "steps", "path"]
    x: Array
    y: Array
    low: Array | None = None
    high: Array | None = None
    missed: Sequence[int] = ()
    about: Sequence[Contest] = ()


class Tile(NamedTuple):
    """A cell of a heat map."""

    x: int
    y: int
    value: float
    text: str
    best: bool
    about: Contest


class Heat(NamedTuple):
    """`limits` are the worst value and the best, which is drawn lightest."""

    tiles: list[Tile]
    limits: tuple[float, float]
    unit: str


class Panel(NamedTuple):
    """One pair of axes, about some problems. `best` says that the best setting is among them.

    `rule` is the height of a dashed line, and `labels` are (x, y, text). `legend` replaces the
    series of the lines there. `numbers` replace the lines in the CSV file, and start with a header.
    A profile has its `race`, so that the page can work it out again for fewer problems.
    """

    title: str
    about: Sequence[Contest]
    x: Axis
    y: Axis
    lines: Sequence[Line] = ()
    best: bool = False
    rule: float | None = None
    labels: Sequence[tuple[float, float, str]] = ()
    legend: Sequence[Series] = ()
    heat: Heat | None = None
    to_scale: bool = False
    note: str = ""
    numbers: Sequence[Sequence[Any]] = ()
    race: Race | None = None

    @property
    def key(self) -> list[Series]:
        """The entries of its legend."""
        series = self.legend or dict.fromkeys(line.series for line in self.lines)
        return [each for each in series if each.label]


@dataclass(frozen=True, eq=False)
class Chart:
    """`name` is the stem of its files, and `columns` head x and y in the CSV file."""

    name: str
    title: str
    caption: str
    panels: list[Panel]
    columns: tuple[str, str] = ("x", "y")

    @property
    def on_paper(self) -> list[Panel]:
        if len(self.panels) <= _PANELS_ON_A_PAGE:
            return self.panels
        return sample(self.panels, _PANELS_IN_A_SAMPLE, [panel.best for panel in self.panels])

    def numbers(self) -> Iterator[Sequence[Any]]:
        """The lines of the CSV file."""
        panels = self.on_paper
        header = max((panel.numbers[0] for panel in panels if panel.numbers), key=len, default=None)
        yield ["panel", *(header or ["series", *self.columns, "least", "most", "optimal"])]
        for panel in panels:
            for values in panel.numbers[1:]:
                named = dict(zip(panel.numbers[0], values, strict=True))
                yield [panel.title, *map(named.get, header or ())]
            for line in () if header else panel.lines:
                spread = [line.y if each is None else each for each in (line.low, line.high)]
                for i, point in enumerate(np.column_stack([line.x, line.y, *spread]).tolist()):
                    missed = line.missed if line.kind == "curve" else i in line.missed
                    yield [panel.title, line.series.label, *point, not missed]


def sample(items: Sequence[T], most: int, wanted: Sequence[bool] = ()) -> list[T]:
    """At most that many items, in order: those `wanted`, and others from the first to the last."""
    if len(items) <= most:
        return list(items)
    first = np.flatnonzero(wanted)[: most // 2]
    places = np.linspace(0, len(items) - 1, most - len(first)).round()
    return [items[int(place)] for place in np.union1d(first, places)]
