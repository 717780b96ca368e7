"""One problem, and what each solver made of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

from svmbench.results.words import describe
from svmbench.study.best import grouped
from svmbench.study.rows import Row

# A tolerance that float64 cannot meet does not make the bounds worthless.
_TRUSTED_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Entry:
    """One solver on one problem: a row for each solver seed and repeat."""

    rows: list[Row]

    @cached_property
    def seeds(self) -> list["Entry"]:
        """The repeats of each solver seed."""
        return [Entry(own) for own in grouped(self.rows, lambda row: row.get("solver_seed"))]

    @cached_property
    def worst(self) -> Row:
        """The run that speaks for all: one that fell short, else that with the largest gap."""
        return max(self.rows, key=_shortfall)

    @property
    def status(self) -> str:
        return self.worst["status"]

    @property
    def outcome(self) -> str:
        """The status; of several seeds, how many are optimal, if any is."""
        solved = sum(seed.solved for seed in self.seeds)
        if len(self.seeds) == 1 or not solved:
            return self.status
        share = f"{solved} of {len(self.seeds)} optimal"
        return share if self.solved else f"{share} ({self.status})"

    @property
    def solved(self) -> bool:
        """Whether every run is certified."""
        return self.status == "optimal"

    @property
    def gap(self) -> float:
        return _gap(self.worst)

    @cached_property
    def times(self) -> list[float]:
        """Each seed's seconds to the tolerance; infinite for one that did not get there."""
        return [seed.median("seconds") if seed.solved else math.inf for seed in self.seeds]

    @cached_property
    def time(self) -> float:
        """The median of `times`, which is finite if over half of the seeds got there."""
        return median(self.times)

    @property
    def lost_to_rounding(self) -> bool:
        """The certificate says that its own bounds cannot be trusted to the tolerance."""
        return (self.worst.get("gap_rounding") or 0) > _tolerance(self.worst)

    def values(self, column: str) -> list[float]:
        return [row[column] for row in self.rows if row.get(column) is not None]

    def median(self, column: str) -> float:
        """Over the repeats of each seed, and then over the seeds."""
        if len(self.rows) == 1:
            return math.nan if (value := self.rows[0].get(column)) is None else value
        medians = [median(own) for seed in self.seeds if (own := seed.values(column))]
        return median(medians) if medians else math.nan

    def figure(self, column: str) -> float:
        """What a table shows: repeats give one answer, so their worst; times and seeds vary."""
        if column == "seconds" or len(self.seeds) > 1:
            return self.median(column)
        return math.nan if (value := self.worst.get(column)) is None else value


@dataclass(frozen=True, eq=False)
class Contest:
    """One problem, and each solver's entry. `setting` holds the keys that set it apart."""

    setting: dict[str, Any]
    entries: dict[str, Entry]

    @property
    def name(self) -> str:
        return describe(self.setting)

    @property
    def row(self) -> Row:
        """Any of its rows, for the keys that they all share."""
        return next(iter(self.entries.values())).rows[0]

    @cached_property
    def solved(self) -> dict[str, Entry]:
        return {solver: entry for solver, entry in self.entries.items() if entry.solved}

    @cached_property
    def inseparable(self) -> bool:
        """The problem has no answer, which is no solver's fault."""
        return any(entry.status == "not_separable" for entry in self.entries.values())

    @cached_property
    def unprovable(self) -> bool:
        """Its kernel is not proved semidefinite, so no solver can be certified on it."""
        return not self.solved and any(e.status == "stationary" for e in self.entries.values())

    @cached_property
    def is_zero(self) -> bool:
        """The optimum counts as zero, so that no relative error means anything.

        That is the one case in which a run has a gap of 0 though its bounds are far apart in ratio.
        """
        bounds = (
            (entry.worst.get("objective"), entry.worst.get("dual_objective"))
            for entry in self.solved.values()
            if entry.gap == 0
        )
        return any(P == D == 0 or relative_range([P, D]) > 0.1 for P, D in bounds)

    @cached_property
    def dual_bound(self) -> float:
        """The best certified lower bound on the optimum."""
        sound = [entry for entry in self.entries.values() if not entry.lost_to_rounding]
        bounds = [bound for entry in sound for bound in entry.values("dual_objective")]
        return max(bounds, default=math.nan)


def relative_range(objectives: Iterable[float | None]) -> float:
    """From the least to the most, over the largest in size. Objectives may be negative."""
    known = [objective for objective in objectives if objective is not None]
    size = max(map(abs, known), default=0.0)
    return (max(known) - min(known)) / size if 0 < size < math.inf else 0.0


def _shortfall(row: Row) -> tuple[bool, bool, float]:
    return row["status"] != "optimal", row["status"] != "stationary", _gap(row)


def _tolerance(row: Row) -> float:
    return max(_TRUSTED_ROUNDING, row.get("gap_tol") or 0, row.get("kkt_tol") or 0)


def _gap(row: Row) -> float:
    return math.inf if row.get("gap") is None else row["gap"]
