"""Speed-up against threads."""

import math
from dataclasses import replace

import numpy as np

from svmbench.results.charts.chart import Axis, Chart, Line, Panel
from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest
from svmbench.results.style import DASHED, GREY, Series, solver_series
from svmbench.study.best import grouped

_IDEAL = Series("ideal", GREY, dashes=DASHED, width=0.7)


def speedup(study: Comparison) -> Chart | None:
    """A panel for each problem on which a solver reached the tolerance at several `threads`."""
    if not study.varies("threads"):
        return None
    names = {
        label: study.label(row, without="threads")
        for row, label in zip(study.rows, study.labels, strict=True)
    }
    looks = solver_series(names.values())
    series = [
        replace(looks[names[labels[0]]], solvers=tuple(labels))
        for labels in grouped(names, names.__getitem__)
    ]
    counts = sorted({row["threads"] for row in study.rows if row.get("threads")})
    x = Axis("threads", ticks=tuple((count, f"{count:.0f}") for count in counts))
    y, panels = Axis("speed-up"), []
    for contest in study.contests:
        if lines := [line for each in series if (line := _line(contest, each))]:
            ends = np.array([min(line.x[0] for line in lines), max(line.x[-1] for line in lines)])
            ideal = Line(_IDEAL, "path", ends, ends / ends[0])
            panels.append(Panel(contest.name, [contest], x, y, [*lines, ideal]))
    caption = (
        "A solver's median time to the tolerance on its fewest threads, over its time on more."
    )
    chart = Chart("speedup", "Speed-up against threads", caption, panels, ("threads", "speedup"))
    return chart if panels else None


def _line(contest: Contest, series: Series) -> Line | None:
    entries = (contest.entries[label] for label in series.solvers if label in contest.entries)
    points = sorted(
        (entry.worst["threads"], entry.time)
        for entry in entries
        if entry.worst.get("threads") and 0 < entry.time < math.inf
    )
    if len(points) < 2:
        return None
    threads, seconds = np.array(points, float).T
    return Line(series, "points", threads, seconds[0] / seconds)
