"""A study's DataFrame, pivoted by solver, kernel and C."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any

import pandas as pd

from svmbench.errors import InputError
from svmbench.results import ratios
from svmbench.results.comparison import Comparison
from svmbench.results.curves import COSTS, ERRORS, Curves
from svmbench.results.race import LEVELS, Race
from svmbench.study.folder import Study


def compare(results: pd.DataFrame) -> Comparison:
    rows: Any = results.astype(object).where(results.notna(), None).to_dict("records")
    return Comparison(rows)


def traces_of(results: pd.DataFrame, traces: pd.DataFrame | None) -> pd.DataFrame:
    """Those given, or else those of the folder that `results` came from."""
    if traces is not None:
        return traces
    if "folder" not in results.attrs:
        raise InputError("these results name no folder; pass traces=Study(folder).traces()")
    return Study(results.attrs["folder"]).traces()


def race(results: pd.DataFrame, level: float | None, traces: pd.DataFrame | None) -> Race:
    study = compare(results)
    if level is None:
        return Race.to_tolerance(study)
    return Race.to_level(study, Curves(study, traces_of(results, traces)), _checked(level)[0])


def require_choice(key: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}")


def pivot(results: pd.DataFrame, column: str, *, optimal_only: bool = False) -> pd.DataFrame:
    """`column` with a row for each problem and a column for each solver.

    The index is kernel and C, and any other key that tells two problems apart, so nothing is
    averaged but repeats and solver seeds: numbers by their median, and text is the worst run's.
    """
    if column not in results:
        raise InputError(f"there is no column {column!r}; choose from {', '.join(results)}")
    study = compare(results)
    is_number = pd.api.types.is_numeric_dtype(results[column])
    cells = [
        {
            solver: entry.median(column) if is_number else entry.worst[column]
            for solver, entry in (contest.solved if optimal_only else contest.entries).items()
        }
        for contest in study.contests
    ]
    return _by_problem(study, cells, study.solvers)


def objective_table(results: pd.DataFrame) -> pd.DataFrame:
    """The primal objective that each solver reached, certified optimal or not."""
    return pivot(results, "objective")


def kkt_table(results: pd.DataFrame) -> pd.DataFrame:
    """The KKT residual that each solver reached."""
    return pivot(results, "kkt")


def runtime_table(results: pd.DataFrame) -> pd.DataFrame:
    """Median seconds to the tolerance; NaN where a solver did not get there."""
    study = compare(results)
    cells = [{s: _known(entry.time) for s, entry in c.entries.items()} for c in study.contests]
    return _by_problem(study, cells, study.solvers)


def time_to_accuracy(
    results: pd.DataFrame,
    levels: float | Iterable[float] = LEVELS,
    *,
    cost: str = "seconds",
    error: str = "suboptimality",
    traces: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """The `cost` at which each solver's `error` first fell to each level; NaN where it never did.

    A row for each problem and level, and a column for each solver, with the median over its seeds.
    """
    require_choice("cost", cost, COSTS)
    require_choice("error", error, ERRORS)
    levels, study = _checked(levels), compare(results)
    curves = Curves(study, traces_of(results, traces))
    races = [Race.to_level(study, curves, level, cost, error) for level in levels]
    cells = [
        {solver: _known(time) for solver, time in each.times.get(contest, {}).items()}
        for contest in study.contests
        for each in races
    ]
    return _by_problem(study, cells, study.solvers, levels).astype(float)


def performance_profile(
    results: pd.DataFrame, level: float | None = None, *, traces: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Dolan and Moré's profile: the `share` of problems solved within `ratio` of the best time.

    A row for each step of each solver's curve. Solved means optimal, or at the accuracy `level`.
    """
    return race(results, level, traces).profile()


def shifted_geometric_means(
    results: pd.DataFrame,
    shift: float | None = None,
    penalty: float | None = None,
    *,
    level: float | None = None,
    traces: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """exp(mean log(seconds + shift)) - shift for each solver, best first.

    `shift` is by default the power of ten at or below the median of the best times. An
    unsolved run is charged `penalty` seconds: by default the time limit, or without one ten times
    the longest run. The values used are in the frame's `attrs`.
    """
    return race(results, level, traces).means(shift, penalty)


def time_ratios(results: pd.DataFrame, reference: str | None = None) -> pd.DataFrame:
    """Median seconds over those of `reference` (by default `auto`), with the fastest peer's."""
    study = compare(results)
    cells = ratios.time_ratios(study, reference)
    return _by_problem(study, cells, list(cells[0]))


def _by_problem(
    study: Comparison,
    cells: list[dict[str, Any]],
    solvers: list[str],
    levels: list[float] | None = None,
) -> pd.DataFrame:
    leading = [key for key in ("data", "kernel", "C") if study.has(key)]
    keys: list[str] = [key for key in leading if key != "data" or key in study.keys]
    keys += [key for key in study.keys if key not in keys]
    settings = pd.DataFrame([contest.row for contest in study.contests], columns=keys)
    if levels:
        settings = settings.merge(pd.DataFrame({"level": levels}), how="cross")
    index = pd.MultiIndex.from_frame(settings) if len(settings.columns) else None
    return pd.DataFrame(cells, index, pd.Index(solvers, name="solver"))


def _checked(levels: Any) -> list[float]:
    given = list(levels) if isinstance(levels, Iterable) else [levels]
    if not given or not all(isinstance(x, Real) and 0 < float(x) < math.inf for x in given):
        raise InputError(f"levels must be positive errors, such as [1e-2, 1e-4], not {levels!r}")
    return [float(level) for level in given]


def _known(time: float) -> float:
    return time if time < math.inf else math.nan
