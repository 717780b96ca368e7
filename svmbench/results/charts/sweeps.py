"""What changes along C or n: runtime, support vectors and the margin."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import median
from typing import Any, NamedTuple

import numpy as np

from svmbench.results.charts.chart import Axis, Chart, Line, Panel, sample
from svmbench.results.charts.ticks import grid_labels, is_binary
from svmbench.results.comparison import SAMPLES, TOLERANCES, Comparison, splitting_keys
from svmbench.results.contest import Contest
from svmbench.results.style import DASHED, GREY, INK, Series, solver_series
from svmbench.results.words import describe, listed
from svmbench.study.best import PROTOCOL, grouped

#: The keys that trade the margin against the errors.
STRENGTHS = ("lambda", "C_times_n", "C", "nu")
_NAMES = {"C_times_n": "C times n", "n": "training rows n"}
_COUNTS = {
    "n_sv": Series("support vectors", INK, "o", size=2.5),
    "n_bounded": Series("at the bound", GREY, "o", DASHED, size=2.5),
}
_MARGIN = {"margin": Series("margin", INK, "o", size=2.5)}

#: For one problem: each series' values, and whether they are certified.
Measure = Callable[[Contest], dict[Series, tuple[list[float], bool]]]


class _Point(NamedTuple):
    x: float
    values: list[float]
    optimal: bool
    about: Contest


def strength(study: Comparison) -> str:
    """The first of `STRENGTHS` that the study sweeps."""
    swept = (key for key in STRENGTHS if len({row.get(key) for row in study.rows} - {None}) > 1)
    return next(swept, "C")


def axis_name(key: str) -> str:
    return _NAMES.get(key, key)


def runtime(study: Comparison, x: str) -> Chart | None:
    series = solver_series(study.solvers)

    def measure(contest: Contest) -> dict[Series, tuple[list[float], bool]]:
        return {
            series[solver]: (entry.values("seconds"), entry.time < math.inf)
            for solver, entry in contest.entries.items()
            if entry.status != "failed"
        }

    y, caption = Axis("seconds", log=True), "Seconds to the tolerance."
    found = _panels(study, x, PROTOCOL if x == "n" else (), measure, y)
    if not found and x == "n":
        # No data set comes in several sizes, so the sets themselves are the points.
        series = {s: replace(look, dashes=None) for s, look in series.items()}
        found = _panels(study, x, (*PROTOCOL, "data"), measure, y)
        caption += " The sizes are those of different data sets."
    if any(line.missed for panel in found for line in panel.lines):
        caption += " A hollow marker is time spent without reaching it."
    return _chart(study, f"runtime_{x}", f"Runtime against {axis_name(x)}", caption, found, x)


def support_vectors(study: Comparison) -> Chart | None:
    x = strength(study)
    found = _panels(study, x, (), _of_best_answer(_COUNTS), Axis("training rows", count=True))
    title = f"Support vectors along {axis_name(x)}"
    caption = "From the certified answer with the smallest gap."
    return _chart(study, "support_vectors", title, caption, found, x)


def margin(study: Comparison) -> Chart | None:
    x = strength(study)
    found = _panels(study, x, (), _of_best_answer(_MARGIN), Axis("margin 2/|w|", log=True))
    caption = "The width of the band between g = -1 and g = +1, in the kernel's feature space."
    return _chart(study, "margin", f"Margin along {axis_name(x)}", caption, found, x)


def alike(
    study: Comparison, contests: Sequence[Contest], across: Sequence[str]
) -> dict[str, list[Contest]]:
    """Group the problems that differ only in the keys `across`, or in fold and seed."""
    rows = [each.setting | study.nominal[each] for each in contests]
    ignored = {*across, *SAMPLES, "n", "d", "problem"}
    if ignored & {"lambda", "C_times_n"}:
        ignored.add("C")
    free = [key for key in dict.fromkeys([*study.posing, *TOLERANCES]) if key not in ignored]
    # Where the data sets are the points, what goes with each set must not split them up.
    keys = splitting_keys(rows, free, ["data"] if "data" in across else [])
    groups: dict[str, list[Contest]] = {}
    for contest, row in zip(contests, rows, strict=True):
        groups.setdefault(describe({key: row.get(key) for key in keys}), []).append(contest)
    return groups


def _of_best_answer(columns: dict[str, Series]) -> Measure:
    def measure(contest: Contest) -> dict[Series, tuple[list[float], bool]]:
        if not contest.solved:
            return {}
        best = min(contest.solved.values(), key=lambda entry: entry.gap).worst
        if "margin" in columns and best.get("svm") not in (None, "c_svc", "nu_svc"):
            return {}
        found = {series: best.get(column) for column, series in columns.items()}
        return {s: ([v], True) for s, v in found.items() if v is not None and v < math.inf}

    return measure


def _chart(
    study: Comparison, name: str, title: str, caption: str, panels: list[Panel], x: str
) -> Chart | None:
    if any(line.low is not None for panel in panels for line in panel.lines):
        over = [f"{key}s".replace("_", " ") for key in (*SAMPLES, "repeat") if study.varies(key)]
        caption += f" Medians over {listed(over or ['seeds'])}, with a bar from least to most."
    return Chart(name, title, caption, panels, (x, "median")) if panels else None


def _panels(
    study: Comparison, x: str, follows: Sequence[str], measure: Measure, y: Axis
) -> list[Panel]:
    """A panel for each group of problems with several values of x, which `follows` those keys."""
    posed = [each for each in study.contests if not each.inseparable and each.row.get(x)]

    def place(contest: Contest) -> tuple[Any, ...]:
        return tuple(map(study.nominal[contest].get, follows or [x]))

    found: list[tuple[str, list[Contest], dict[Series, list[_Point]]]] = []
    for title, contests in alike(study, posed, (x, *follows)).items():
        if len(places := grouped(contests, place)) < 2:
            continue
        points: dict[Series, list[_Point]] = {}
        for same in places:
            for series, point in _points(same, x, measure).items():
                points.setdefault(series, []).append(point)
        if len({point.x for own in points.values() for point in own}) > 1:
            found.append((title, contests, points))
    if not found:
        return []
    axis, beyond = _axis(x, {p.x for *_, points in found for own in points.values() for p in own})
    return [
        Panel(title, contests, axis, y, lines, not study.winners.isdisjoint(contests))
        for title, contests, points in found
        for lines in [[_line(series, own, beyond) for series, own in points.items()]]
    ]


def _points(same: list[Contest], x: str, measure: Measure) -> dict[Series, _Point]:
    values: dict[Series, list[float]] = {}
    optimal: dict[Series, bool] = {}
    for contest in same:
        for series, (own, certified) in measure(contest).items():
            values.setdefault(series, []).extend(own)
            optimal[series] = optimal.get(series, True) and certified
    at = median(contest.row[x] for contest in same)
    return {s: _Point(at, own, optimal[s], same[0]) for s, own in values.items() if own}


def _axis(key: str, places: set[float]) -> tuple[Axis, float]:
    """The axis, and where the hard margin stands on it: a step beyond the largest finite C."""
    finite = sorted(places - {math.inf})
    beyond = finite[-1] * max(10, (finite[-1] / finite[0]) ** 0.2)
    ticks = None
    if math.inf in places or (key != "n" and is_binary(finite)):
        shown = [*sample(finite, 3), math.inf] if math.inf in places else finite
        ticks = tuple(zip((min(at, beyond) for at in shown), grid_labels(shown), strict=True))
    return Axis(axis_name(key), log=True, ticks=ticks), beyond


def _line(series: Series, points: list[_Point], beyond: float) -> Line:
    points = sorted(points, key=lambda point: point.x)
    table = [(min(p.x, beyond), median(p.values), min(p.values), max(p.values)) for p in points]
    x, middle, low, high = np.array(table, float).T
    missed = [i for i, point in enumerate(points) if not point.optimal]
    line = Line(series, "points", x, middle, missed=missed, about=[p.about for p in points])
    return line._replace(low=low, high=high) if (low < high).any() else line
