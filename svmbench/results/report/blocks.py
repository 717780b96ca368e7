"""What a report is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from svmbench.results.charts.chart import Chart
from svmbench.results.contest import Contest
from svmbench.results.race import Race
from svmbench.results.table import Table


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Folded:
    """A table that the reader opens when wanted."""

    table: Table


@dataclass(frozen=True)
class Ranking:
    """A table that the page works out again for the problems and solvers in view."""

    table: Table
    race: Race


@dataclass(frozen=True)
class View:
    """One of the charts among which the reader chooses. Only some are `filed` for a paper."""

    chart: Chart
    measure: str
    measure_name: str
    cost: str
    filed: bool


@dataclass(frozen=True)
class Group:
    """Blocks that are in view together, while one of the problems is."""

    blocks: Sequence["Block"]
    about: Sequence[Contest]


#: Text is a paragraph.
Block: TypeAlias = str | Heading | Table | Folded | Ranking | Chart | View | Group
