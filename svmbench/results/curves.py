"""Each run's trace, measured against the best certified bound on its problem."""

import math
from dataclasses import dataclass
from statistics import median

import numpy as np
import pandas as pd

from svmbench.arrays import Array
from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest, Entry

COSTS = ("seconds", "iterations", "kernel_evals")
ERRORS = ("suboptimality", "gap", "kkt")
_BOUNDS = ("objective", "dual_objective")


@dataclass(frozen=True, eq=False)
class Curve:
    """One solver seed's way through one problem. A run that was not traced has only its end."""

    columns: dict[str, Array]
    solved: bool

    @property
    def is_traced(self) -> bool:
        return len(self.columns["seconds"]) > 1

    def cost_to(self, level: float, cost: str = "seconds", error: str = "suboptimality") -> float:
        """The cost of the first iterate whose error is at most `level`; infinite without one."""
        reached = self.columns[error] <= level
        first = reached.argmax()
        return float(self.columns[cost][first]) if reached[first] else math.inf


class Curves:
    """`of[problem][solver]` has a curve for each solver seed, from its repeat of median time."""

    def __init__(self, study: Comparison, traces: pd.DataFrame) -> None:
        names = dict.fromkeys([*COSTS, *_BOUNDS, *ERRORS[1:], *traces.columns.drop("run")])
        table = traces.reindex(columns=list(names))
        self._columns = {name: table[name].to_numpy(float) for name in names}
        self._places = traces.groupby("run", sort=False).indices
        others = (name for name in names if name not in (*COSTS, *_BOUNDS, *ERRORS))
        #: What can be drawn against a cost: the errors, metrics, and a solver's own values.
        self.measures = [*ERRORS, *(name for name in others if table[name].notna().any())]
        self.of = {contest: self._of(contest) for contest in study.contests}

    def _of(self, contest: Contest) -> dict[str, list[Curve]]:
        curves = {
            solver: [self._curve(seed) for seed in entry.seeds]
            for solver, entry in contest.entries.items()
            if entry.values("objective")
            and (entry.status == "stationary" or not entry.lost_to_rounding)
        }
        every = [curve.columns for own in curves.values() for curve in own]
        # An early iterate may hold a better bound than any final answer.
        bounds = np.concatenate([[contest.dual_bound], *(c["dual_objective"] for c in every)])
        has_bound = not (contest.is_zero or contest.unprovable)
        bound = np.fmax.reduce(bounds) if has_bound else math.nan
        with np.errstate(invalid="ignore", divide="ignore"):
            for columns in every:
                objective = columns["objective"]
                size = np.maximum(np.abs(objective), abs(bound))
                columns["suboptimality"] = (objective - bound) / size
        return curves

    def _curve(self, seed: Entry) -> Curve:
        seconds = seed.median("seconds")
        timed = [row for row in seed.rows if row.get("seconds")] or seed.rows
        traced = [row for row in timed if len(self._places.get(row.get("run"), ())) > 1]
        row = min(traced or timed, key=lambda row: abs((row.get("seconds") or 0) - seconds))
        if (places := self._places.get(row.get("run"))) is None:
            columns = {name: np.array([row.get(name)], float) for name in self._columns}
        else:
            columns = {name: column[places] for name, column in self._columns.items()}
        # Fresh solves with growing limits are timed apart, and noise must not turn a curve back.
        clock = np.minimum.accumulate(columns["seconds"][::-1])[::-1]
        # An even number of repeats has no run at its median, where the curve must still end.
        columns["seconds"] = clock * (seconds / row["seconds"] if row.get("seconds") else 1)
        return Curve(columns, seed.solved)


def band(seeds: list[tuple[Array, Array]], logarithmic: bool) -> tuple[Array, Array, Array, Array]:
    """x, and the median, least and most y of several curves, from their median start to end.

    Beyond its own ends a curve keeps its first or last value.
    """
    seeds = sorted(seeds, key=lambda seed: seed[0][-1])
    start, end = (median(x[side] for x, _ in seeds) for side in (0, -1))
    middle = seeds[len(seeds) // 2][0]
    grid = np.append(middle[(middle >= start) & (middle < end)], end)
    heights = np.array(
        [np.interp(np.log(grid), np.log(x), np.log(y) if logarithmic else y) for x, y in seeds]
    )
    heights = np.exp(heights) if logarithmic else heights
    return grid, np.median(heights, axis=0), heights.min(axis=0), heights.max(axis=0)
