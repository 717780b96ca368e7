"""A study's DataFrame, pivoted by solver, kernel and C."""

from typing import Any

import pandas as pd

from svmbench.errors import InputError
from svmbench.results import ratios
from svmbench.results.comparison import Comparison


def compare(results: pd.DataFrame | Comparison) -> Comparison:
    if isinstance(results, Comparison):
        return results
    rows: Any = results.astype(object).where(results.notna(), None).to_dict("records")
    return Comparison(rows)


def pivot(results: pd.DataFrame, column: str, *, optimal_only: bool = False) -> pd.DataFrame:
    """`column` with a row for each problem and a column for each solver.

    The index is kernel and C, and any other key that tells two problems apart, so nothing is
    averaged but repeats: numbers by their median, and text is that of the worst repeat.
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
    return pivot(results, "seconds", optimal_only=True)


def time_ratios(results: pd.DataFrame, reference: str | None = None) -> pd.DataFrame:
    """Median seconds over those of `reference` (by default `auto`), with the fastest peer's."""
    study = compare(results)
    cells = ratios.time_ratios(study, reference)
    return _by_problem(study, cells, list(cells[0]))


def _by_problem(study: Comparison, cells: list[dict[str, Any]], solvers: list[str]) -> pd.DataFrame:
    leading = [key for key in ("data", "kernel", "C") if key in study.rows[0]]
    keys: list[str] = [key for key in leading if key != "data" or key in study.keys]
    keys += [key for key in study.keys if key not in keys]
    settings = pd.DataFrame([contest.row for contest in study.contests], columns=keys)
    index = pd.MultiIndex.from_frame(settings) if keys else None
    return pd.DataFrame(cells, index, pd.Index(solvers, name="solver"))
