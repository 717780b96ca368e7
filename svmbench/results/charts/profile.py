"""The performance profile as a figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from svmbench.results.charts.chart import Chart
from svmbench.results.charts.ticks import make_logarithmic
from svmbench.results.comparison import Comparison
from svmbench.results.ranking import common_contests, performance_profile
from svmbench.results.style import solver_looks

_MARKERS = 4


def profile(study: Comparison) -> Chart | None:
    problems = len(common_contests(study))
    if len(study.solvers) < 2 or not problems:
        return None
    data = performance_profile(study)
    data.insert(0, "panel", "")
    looks = solver_looks(study.solvers)
    edge = max(2.0, data["ratio"].max() ** 1.08)

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        make_logarithmic(ax, "x")
        ax.set(xlim=(1, edge), ylim=(-0.03, 1.03))
        ax.grid(True)
        for i, (solver, steps) in enumerate(rows.groupby("solver", sort=False)):
            ratios, shares = [*steps["ratio"], edge], [*steps["share"], steps["share"].iloc[-1]]
            look = looks[str(solver)]
            ax.plot(ratios, shares, drawstyle="steps-post", label=solver, markevery=[], **look)
            # Staggered markers keep curves that coincide visible.
            at = edge ** ((np.arange(_MARKERS) + (i + 0.5) / len(looks)) / _MARKERS)
            heights = np.take(shares, np.searchsorted(ratios, at, side="right") - 1)
            ax.plot(at, heights, **look)[0].set_linestyle("")

    caption = (
        f"Dolan and Moré's profile over {problems:,} problems: the share that a solver finished "
        "within a factor τ of the fastest. The left edge is how often it won, the right how often "
        "it reached the tolerance at all."
    )
    xlabel = "τ, time over that of the fastest solver"
    title = "Performance profile"
    return Chart("profile", title, caption, data, draw, xlabel, "share of problems", looks)
