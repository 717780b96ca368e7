"""Rank solvers over many problems: performance profiles and shifted geometric means."""

import math

import numpy as np
import pandas as pd

from svmbench.core.protocol import Limits
from svmbench.errors import InputError
from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest
from svmbench.results.frames import compare

# Where there was no time limit, an unsolved run is charged this many times the longest run.
_PENALTY = 10


def common_contests(study: Comparison) -> list[Contest]:
    """The problems that have an answer and were put to every solver."""
    everyone = len(study.solvers)
    return [c for c in study.contests if len(c.entries) == everyone and not c.inseparable]


def performance_profile(results: pd.DataFrame | Comparison) -> pd.DataFrame:
    """Dolan and Moré's profile: the `share` of problems solved within `ratio` of the best time.

    A row for each step of each solver's curve. A run that is not optimal is never within any ratio.
    """
    times = _times(compare(results))
    ratios = times.div(times.min(axis=1), axis=0)
    steps = [
        (solver, ratio, solved / len(times))
        for solver in times
        for own in [np.sort(ratios[solver].dropna())]
        for ratio in np.union1d([1.0], own)
        for solved in [np.searchsorted(own, ratio, side="right")]
    ]
    return pd.DataFrame(steps, columns=["solver", "ratio", "share"])


def shifted_geometric_means(
    results: pd.DataFrame | Comparison, shift: float | None = None, penalty: float | None = None
) -> pd.DataFrame:
    """exp(mean log(seconds + shift)) - shift for each solver, best first.

    `shift` is by default the power of ten at or below the median of the best times. An
    unsolved run is charged `penalty` seconds: by default the time limit, or without one ten times
    the longest run. The values used are in the frame's `attrs`.
    """
    study = compare(results)
    times = _times(study)
    if shift is None:
        best = times.min(axis=1).dropna()
        shift = 10.0 ** math.floor(math.log10(best.median())) if len(best) else 1.0
    if penalty is None:
        longest = max((row.get("seconds") or 0 for row in study.rows), default=0)
        # The column is there only where the limit was changed.
        limit = max(row.get("time_limit", Limits.time_limit) or math.inf for row in study.rows)
        penalty = max(limit, longest) if limit < math.inf else _PENALTY * longest or 1.0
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


def _times(study: Comparison) -> pd.DataFrame:
    """Median seconds, a row a problem; NaN where the solver fell short."""
    if not (contests := common_contests(study)):
        raise InputError("no problem was put to every solver, so they cannot be ranked")
    times = [{s: entry.median("seconds") for s, entry in c.solved.items()} for c in contests]
    return pd.DataFrame(times, columns=pd.Index(study.solvers, name="solver"), dtype=float)
