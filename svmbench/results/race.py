"""Rank solvers over many problems: performance profiles and shifted geometric means."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np
import pandas as pd

from svmbench.core.protocol import Limits
from svmbench.errors import InputError
from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest
from svmbench.results.curves import Curves
from svmbench.results.words import number

LEVELS = (1e-2, 1e-4, 1e-6)
# Where there was no time limit, an unsolved run is charged this many times the longest run.
_PENALTY = 10


@dataclass(frozen=True, eq=False)
class Race:
    """Each solver seed's seconds to an accuracy `level`, or else to its tolerance.

    They are infinite where it did not get there. Problems that nobody can win are left out.
    """

    study: Comparison
    level: float | None
    seeds: dict[Contest, dict[str, list[float]]]

    @classmethod
    def to_tolerance(cls, study: Comparison) -> "Race":
        posed = [each for each in study.contests if not (each.inseparable or each.unprovable)]
        return cls(study, None, {c: {s: e.times for s, e in c.entries.items()} for c in posed})

    @classmethod
    def to_level(
        cls,
        study: Comparison,
        curves: Curves,
        level: float,
        cost: str = "seconds",
        error: str = "suboptimality",
    ) -> "Race":
        seeds = {
            contest: {
                solver: [curve.cost_to(level, cost, error) for curve in own.get(solver, [])]
                or [math.inf]
                for solver in contest.entries
            }
            for contest, own in curves.of.items()
            if not (contest.inseparable or contest.unprovable or contest.is_zero)
        }
        return cls(study, level, seeds)

    @property
    def goal(self) -> str:
        return "the tolerance" if self.level is None else f"an error of {self.tag}"

    @property
    def tag(self) -> str:
        """The level as in a file's name: 1e-4."""
        return "" if self.level is None else number(self.level, ".0e")

    @cached_property
    def times(self) -> dict[Contest, dict[str, float]]:
        """The medians over the seeds."""
        return {c: {s: median(t) for s, t in own.items()} for c, own in self.seeds.items()}

    @property
    def is_reached(self) -> bool:
        return any(min(seeds) < math.inf for own in self.seeds.values() for seeds in own.values())

    @cached_property
    def common(self) -> pd.DataFrame:
        """`times` of the problems that were put to every solver, with NaN for infinity."""
        solvers = self.study.solvers
        times = [own for own in self.times.values() if len(own) == len(solvers)]
        frame = pd.DataFrame(times, columns=pd.Index(solvers, name="solver"), dtype=float)
        return frame.where(frame < math.inf)

    @cached_property
    def shift(self) -> float:
        """The power of ten at or below the median of the best times."""
        best = self.common.min(axis=1).median()
        return 10.0 ** math.floor(math.log10(best)) if best > 0 else 1.0

    @cached_property
    def penalty(self) -> float:
        rows = self.study.rows
        longest = max(row.get("seconds") or 0 for row in rows)
        # The column is there only where the limit was changed.
        limit = max(row.get("time_limit", Limits.time_limit) or math.inf for row in rows)
        return max(limit, longest) if limit < math.inf else _PENALTY * longest or 1.0

    def profile(self) -> pd.DataFrame:
        times = self._ranked()
        ratios = times.div(times.min(axis=1), axis=0)
        steps = [
            (solver, ratio, solved / len(times))
            for solver in times
            for own in [np.sort(ratios[solver].dropna())]
            for at in [np.union1d([1.0], own)]
            for ratio, solved in zip(at, np.searchsorted(own, at, side="right"), strict=True)
        ]
        return pd.DataFrame(steps, columns=["solver", "ratio", "share"])

    def means(self, shift: float | None = None, penalty: float | None = None) -> pd.DataFrame:
        times = self._ranked()
        shift = self.shift if shift is None else shift
        penalty = self.penalty if penalty is None else penalty
        means = np.exp(np.log(times.fillna(penalty) + shift).mean()) - shift
        table = pd.DataFrame(
            {
                "problems": len(times),
                "solved": times.count(),
                "fastest": times.eq(times.min(axis=1), axis=0).sum(),
                "seconds": means,
                "ratio": means / means.min(),
            }
        ).sort_values("seconds", kind="stable")
        table.attrs.update(shift=shift, penalty=penalty)
        return table

    def _ranked(self) -> pd.DataFrame:
        if self.common.empty:
            raise InputError(
                "no problem was put to every solver with an optimum that can be certified, so "
                "they cannot be ranked"
            )
        return self.common
