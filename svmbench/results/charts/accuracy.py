"""Held-out accuracy over C and the kernel's parameter, as a heat map."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from svmbench.results.charts.chart import Chart, evenly, selection_note
from svmbench.results.charts.sweeps import REPLICATES, panels
from svmbench.results.charts.ticks import short
from svmbench.results.comparison import Comparison, splitting_keys
from svmbench.results.contest import Contest
from svmbench.results.style import INK
from svmbench.study.best import Score, best_settings, scores

_KERNEL_KEYS = ("sigma", "degree", "coef0", "length", "decay", "gamma")
_MOST_TICKS, _MOST_LABELLED = 8, 12


def accuracy(study: Comparison) -> Chart | None:
    scored = [
        c for c in study.contests if any(e.values("test_accuracy") for e in c.entries.values())
    ]
    given = ["data", "kernel", "scale", "subsample", "test", "cv", *REPLICATES]
    swept = splitting_keys([contest.row for contest in scored], _KERNEL_KEYS, given)
    key = "gamma" if "gamma" in swept else next(iter(swept), None)
    winners = {best.rows[0]["setting"] for best in best_settings(study.rows).values()}
    found = {}
    for title, contests in panels(scored, ["C", *filter(None, [key])]).items():
        if len(cells := _cells(contests, key, winners)) > 1:
            found[title] = cells
    if not found:
        return None
    shown = evenly(list(found), 6)
    columns = ["panel", "C", key or "parameter", "accuracy", "spread", "optimal", "best"]
    data = pd.DataFrame([(t, *cell) for t in shown for cell in found[t]], columns=columns)
    limits = data["accuracy"].min() * 100, data["accuracy"].max() * 100
    room = _MOST_LABELLED if len(shown) == 1 else 7

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        _heat_map(ax, rows, columns[2], limits, room)

    caption = "In percent, on held-out rows"
    caption += ", as the mean over folds." if "fold" in study.keys else "."
    if data["best"].any():
        caption += " The best setting is outlined."
    if not data["optimal"].all():
        caption += " *A run was not optimal."
    return Chart(
        "accuracy",
        f"Accuracy over C and {key}" if key else "Accuracy along C",
        caption + selection_note(len(shown), len(found)),
        data,
        draw,
        "C",
        key or "",
        share_x=False,
        share_y=False,
        columns=2,
        size=(5.2, 3.4 if key else 1.5),
    )


def _cells(contests: list[Contest], key: str | None, winners: set[str]) -> list[tuple[Any, ...]]:
    """A cell for each (C, parameter): the best setting if it is there, else a certified one."""
    rows = [row for each in contests for entry in each.entries.values() for row in entry.rows]
    cells: dict[tuple[float, Any], list[Score]] = {}
    for score in scores(rows):
        cells.setdefault((score.rows[0]["C"], score.rows[0].get(key or "")), []).append(score)

    def rank(score: Score) -> tuple[bool, bool]:
        return score.rows[0]["setting"] in winners, score.optimal

    chosen = {place: max(found, key=rank) for place, found in cells.items()}
    return [(*place, s.mean, s.spread, s.optimal, rank(s)[0]) for place, s in chosen.items()]


def _heat_map(
    ax: Axes, cells: pd.DataFrame, key: str, limits: tuple[float, float], room: int
) -> None:
    columns, across = pd.factorize(cells["C"], sort=True)
    rows, up = pd.factorize(cells[key].astype(float), sort=True, use_na_sentinel=False)
    grid = np.full((len(up), len(across)), np.nan)
    grid[rows, columns] = percent = cells["accuracy"].to_numpy() * 100
    image = ax.imshow(grid, "viridis", aspect="auto", origin="lower", interpolation="none")
    image.set_clim(*limits)
    ax.figure.colorbar(image, ax=ax, format="{x:.4g}%").outline.set_visible(False)
    for axis, values in ((ax.xaxis, across), (ax.yaxis, up)):
        step = -(-len(values) // min(room, _MOST_TICKS))
        ticks = [i for i in range(0, len(values), step) if not np.isnan(values[i])]
        axis.set_ticks(ticks, [short(values[i]) for i in ticks])
    ax.spines[:].set_visible(False)
    labelled = max(grid.shape) <= room
    for x, y, value, optimal, best in zip(
        columns, rows, percent, cells["optimal"], cells["best"], strict=True
    ):
        if text := (f"{value:.1f}" if labelled else "") + ("" if optimal else "*"):
            colour = INK if value > 0.45 * limits[0] + 0.55 * limits[1] else "white"
            ax.text(x, y, text, ha="center", va="center", size=6.5, color=colour)
        if best:
            outline = Rectangle((x - 0.5, y - 0.5), 1, 1, fill=False, ec=INK, lw=1.6)
            ax.add_patch(outline).set_clip_on(False)
