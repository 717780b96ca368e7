"""Convergence curves, measured against the best certified lower bound."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from svmbench.errors import InputError
from svmbench.results.charts.chart import Chart, evenly, selection_note
from svmbench.results.charts.ticks import make_logarithmic
from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest
from svmbench.results.style import GREY, HOLLOW, solver_looks
from svmbench.results.words import describe

_Y_LABELS = {
    "suboptimality": "(P \N{MINUS SIGN} best D) / P",
    "gap": "certified gap",
    "kkt": "KKT residual",
}
_MEANINGS = {
    "suboptimality": "The objective P of each iterate against the best certified dual bound D of "
    "any solver, so the true relative error is no larger than what is drawn.",
    "gap": "The gap between each iterate's objective and its own dual bound.",
    "kkt": "The largest violation of the KKT conditions at each iterate.",
}
# A logarithmic axis has no zero, and smaller errors are mostly rounding.
_FLOOR = 1e-12
_MOST_PANELS, _PANELS_FOR_ONE_SOLVER = 20, 6


def convergence(
    study: Comparison, traces: pd.DataFrame, x: str = "seconds", y: str = "suboptimality"
) -> Chart | None:
    """A panel for each problem, with the first traced repeat of each solver."""
    for key, value, choices in (("x", x, ("seconds", "iterations")), ("y", y, _Y_LABELS)):
        if value not in choices:
            raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}")
    lengths = traces["run"].value_counts().to_dict()
    traced = [
        contest
        for contest in study.contests
        if not contest.row.get("fold")
        and any(lengths.get(run, 0) > 1 for run in _runs(contest, lengths).values())
    ]
    if not traced:
        return None
    shown = evenly(traced, _MOST_PANELS if len(study.solvers) > 1 else _PANELS_FOR_ONE_SOLVER)
    data = _points(shown, traces, lengths)
    data = data[(data[x] > 0) & np.isfinite(data[y])]
    if data.empty:
        return None
    looks = solver_looks(study.solvers)
    key = "kkt_tol" if y == "kkt" else "gap_tol"
    tolerances = {contest.row.get(key) for contest in shown}
    tolerance = tolerances.pop() if len(tolerances) == 1 else None
    floor = min(_FLOOR, (tolerance or 1) / 100)

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        make_logarithmic(ax, "x")
        make_logarithmic(ax, "y")
        ax.grid(True)
        if tolerance:
            ax.axhline(tolerance, color=GREY, lw=0.7, ls="--")
        for solver, curve in rows.groupby("solver", sort=False):
            look, errors = looks[str(solver)], np.maximum(curve[y].to_numpy(), floor)
            ax.plot(curve[x].to_numpy(), errors, **look, markevery=[], label=solver)
            end = look if curve["status"].iloc[0] == "optimal" else look | HOLLOW
            ax.plot(curve[x].iloc[-1], errors[-1], **end, zorder=3)

    caption = f"{_MEANINGS[y]} A marker is the final answer, hollow if it is not optimal."
    if tolerance:
        caption += f" The dashed line is {key}."
    if x == "iterations":
        caption += " An iteration means different work to each solver."
    if (data[y] < floor).any():
        caption += f" Smaller values are drawn at {floor:g}."
    if any(lengths[run] == 1 for each in shown for run in _runs(each, lengths).values()):
        caption += " A lone marker took one step or was not traced; trace=true traces every run."
    if "fold" in study.keys:
        caption += " First fold only."
    caption += selection_note(len(shown), len(traced), "problems")
    subject = {"suboptimality": "Convergence", "gap": "Gap", "kkt": "KKT residual"}[y]
    return Chart(
        f"{'convergence' if y == 'suboptimality' else y}_{x}",
        f"{subject} against {'time' if x == 'seconds' else x}",
        caption,
        data,
        draw,
        x,
        _Y_LABELS[y],
        {solver: look for solver, look in looks.items() if solver in set(data["solver"])},
    )


def _runs(contest: Contest, lengths: dict[object, int]) -> dict[str, str]:
    """Each solver's first run that has a trace, unless rounding makes it meaningless."""
    return {
        solver: runs[0]
        for solver, entry in contest.entries.items()
        if (runs := [row["run"] for row in entry.rows if row["run"] in lengths])
        and not entry.lost_to_rounding
    }


def _points(
    contests: list[Contest], traces: pd.DataFrame, lengths: dict[object, int]
) -> pd.DataFrame:
    curves = pd.DataFrame(
        {
            "panel": describe({k: v for k, v in contest.setting.items() if k != "fold"}),
            "solver": solver,
            "status": contest.entries[solver].status,
            "run": run,
            "best_dual": contest.dual_bound,
        }
        for contest in contests
        for solver, run in _runs(contest, lengths).items()
    )
    points = curves.merge(traces, on="run")
    # Fresh solves with growing limits are timed apart, and noise must not turn their curve back.
    points["seconds"] = points[::-1].groupby("run")["seconds"].cummin()
    # An early iterate may hold a better bound than any final answer.
    traced_bound = points.groupby("panel")["dual_objective"].transform("max")
    points["best_dual"] = np.fmax(points["best_dual"], traced_bound)
    points["suboptimality"] = (points["objective"] - points["best_dual"]) / points["objective"]
    return points.drop(columns="run")
