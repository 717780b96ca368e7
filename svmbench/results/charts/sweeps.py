"""What changes along C or n: runtime, support vectors and the margin."""

import math
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmbench.errors import InputError
from svmbench.results.charts.chart import Chart, evenly, selection_note
from svmbench.results.charts.ticks import make_logarithmic, short
from svmbench.results.comparison import PROBLEM_KEYS, TOLERANCES, Comparison, splitting_keys
from svmbench.results.contest import Contest
from svmbench.results.style import GREY, HOLLOW, INK, Look, solver_looks
from svmbench.results.words import describe
from svmbench.study.rows import Row

#: Problems that differ only in these are samples of one setting, and share a point of a figure.
REPLICATES = ("seed", "fold")
# These follow from the training rows, so they differ between the samples of one setting.
_FOLLOWERS = ("gamma", "n", "d")
_COUNTS: dict[str, Look] = {
    "support vectors": {"color": INK, "marker": "."},
    "at the bound C": {"color": GREY, "marker": ".", "ls": "--"},
}
_MOST_PANELS, _MOST_MARKERS = 12, 12

#: For one problem: each series' values, and whether they are certified.
Measure = Callable[[Contest], dict[str, tuple[list[float], bool]]]


def runtime(study: Comparison, x: str = "C") -> Chart | None:
    if x not in ("C", "n"):
        raise InputError(f"x must be C or n, not {x!r}")

    def measure(contest: Contest) -> dict[str, tuple[list[float], bool]]:
        return {
            solver: (entry.values("seconds"), entry.solved)
            for solver, entry in contest.entries.items()
            if entry.status != "failed"
        }

    across: tuple[str, ...] = (x,) if x == "C" else (x, "subsample", "test", "cv")
    data, note = _series(study, x, across, measure)
    joined = True
    if data.empty and x == "n":
        # No data set comes in several sizes, so the sets themselves are the points.
        joined = False
        data, note = _series(study, x, (*across, "data"), measure)
        note += " The sizes are those of different data sets."
    if data.empty:
        return None
    looks = solver_looks(study.solvers)
    looks = {
        solver: look if joined else look | {"ls": ""}
        for solver, look in looks.items()
        if solver in set(data["series"])
    }
    caption = "Seconds to the tolerance."
    if not data["optimal"].all():
        caption += " A hollow marker is time spent without reaching it."
    xlabel = "C" if x == "C" else "training rows n"
    draw = _lines(data, x, looks, log_y=True)
    return Chart(
        f"runtime_{x}", f"Runtime against {x}", caption + note, data, draw, xlabel, "seconds", looks
    )


def support_vectors(study: Comparison) -> Chart | None:
    columns = dict(zip(_COUNTS, ("n_sv", "n_bounded"), strict=True))
    data, note = _series(study, "C", ("C",), _of_best_answer(columns))
    if data.empty:
        return None
    title = "Support vectors along C"
    caption = "From the certified answer with the smallest gap." + note
    draw = _lines(data, "C", _COUNTS, log_y=False)
    return Chart("support_vectors", title, caption, data, draw, "C", "training rows", _COUNTS)


def margin(study: Comparison) -> Chart | None:
    data, note = _series(study, "C", ("C",), _of_best_answer({"margin": "margin"}))
    if data.empty:
        return None
    caption = "The width of the band between g = -1 and g = +1, in the kernel's feature space."
    draw = _lines(data, "C", {"margin": _COUNTS["support vectors"]}, log_y=True)
    return Chart("margin", "Margin along C", caption + note, data, draw, "C", "margin 2/|w|")


def panels(contests: Sequence[Contest], across: Sequence[str]) -> dict[str, list[Contest]]:
    """Group the problems that differ only in the keys `across`, or in fold and seed."""
    rows = [contest.row for contest in contests]
    free = [k for k in (*PROBLEM_KEYS, *TOLERANCES) if k not in (*across, *REPLICATES, "problem")]
    # Where the data sets are the points, what goes with each set must not split them up.
    given = ["data"] if "data" in across else []
    keys = splitting_keys(rows, [key for key in free if key not in _FOLLOWERS], given)
    given += [*keys, *REPLICATES, *(["n"] if "n" in across else [])]
    keys += splitting_keys(rows, [key for key in free if key in _FOLLOWERS], given)
    groups: dict[str, list[Contest]] = {}
    for contest, row in zip(contests, rows, strict=True):
        groups.setdefault(describe({key: row.get(key) for key in keys}), []).append(contest)
    return groups


def _of_best_answer(columns: dict[str, str]) -> Measure:
    def measure(contest: Contest) -> dict[str, tuple[list[float], bool]]:
        if not contest.solved:
            return {}
        best = min(contest.solved.values(), key=lambda entry: entry.gap).worst
        found = {name: best.get(column) for name, column in columns.items()}
        return {name: ([v], True) for name, v in found.items() if v is not None and v < math.inf}

    return measure


def _series(
    study: Comparison, x: str, across: Sequence[str], measure: Measure
) -> tuple[pd.DataFrame, str]:
    """A row for each point of each panel that has several values of x, and a note on them."""
    found = {}
    posed = [each for each in study.contests if not each.inseparable and each.row.get(x)]
    for title, contests in panels(posed, across).items():
        places: dict[tuple[Any, ...], list[Contest]] = {}
        for contest in contests:
            places.setdefault(_place(contest.row, across), []).append(contest)
        points = [point for same in places.values() for point in _points(same, x, measure)]
        if len({point[1] for point in points}) > 1:
            found[title] = sorted(points, key=lambda point: point[1])
    shown = evenly(list(found), _MOST_PANELS)
    columns = ["panel", "series", x, "median", "least", "most", "optimal"]
    data = pd.DataFrame([(t, *point) for t in shown for point in found[t]], columns=columns)
    note = selection_note(len(shown), len(found))
    if (data["least"] < data["most"]).any():
        over = [f"{key}s" for key in REPLICATES if key in study.keys] or ["repeats"]
        note = f" Medians over {' and '.join(over)}, with a bar from least to most.{note}"
    return data, note


def _place(row: Row, across: Sequence[str]) -> tuple[Any, ...]:
    # Folds differ in n by a row or two, and still share a point.
    return tuple(row.get(key) for key in across if key != "n" or row.get("fold") is None)


def _points(same: list[Contest], x: str, measure: Measure) -> list[tuple[Any, ...]]:
    values: dict[str, list[float]] = {}
    optimal: dict[str, bool] = {}
    for contest in same:
        for series, (own, certified) in measure(contest).items():
            values.setdefault(series, []).extend(own)
            optimal[series] = optimal.get(series, True) and certified
    at = median(contest.row[x] for contest in same)
    return [(s, at, median(v), min(v), max(v), optimal[s]) for s, v in values.items() if v]


def _lines(
    data: pd.DataFrame, x: str, looks: dict[str, Look], *, log_y: bool
) -> Callable[[Axes, pd.DataFrame], None]:
    finite = np.unique(data[x][np.isfinite(data[x])])
    # The hard margin stands a step beyond the largest finite C.
    beyond = finite[-1] * max(10, (finite[-1] / finite[0]) ** 0.2)

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        make_logarithmic(ax, "x")
        if np.isinf(data[x]).any():
            ticks = evenly(list(finite), 4)
            ax.set_xticks([*ticks, beyond], [short(tick) for tick in (*ticks, math.inf)])
        if log_y:
            make_logarithmic(ax, "y")
        else:
            ax.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
            ax.set_ylim(-0.04 * data["most"].max(), 1.06 * data["most"].max())
        ax.grid(True)
        for series, line in rows.groupby("series", sort=False):
            look, at, missed = looks[str(series)], line[x].clip(upper=beyond), ~line["optimal"]
            every = math.ceil(len(line) / _MOST_MARKERS)
            ax.plot(at, line["median"], **look, markevery=every, label=series)
            if missed.any():
                ax.plot(at[missed], line["median"][missed], **look | HOLLOW)
            if (line["least"] < line["most"]).any():
                ax.vlines(at, line["least"], line["most"], color=look["color"], lw=0.7)

    return draw
