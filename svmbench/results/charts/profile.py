"""The performance profile as a figure."""

import pandas as pd
from matplotlib.axes import Axes

from svmbench.results.charts.chart import Chart
from svmbench.results.comparison import Comparison
from svmbench.results.ranking import common_contests, performance_profile
from svmbench.results.style import log_ticks, solver_looks


def profile(study: Comparison) -> Chart | None:
    problems = len(common_contests(study))
    if len(study.solvers) < 2 or not problems:
        return None
    data = performance_profile(study)
    data.insert(0, "panel", "")
    looks = solver_looks(study.solvers)
    edge = max(2.0, data["ratio"].max() ** 1.08)

    def draw(ax: Axes, rows: pd.DataFrame) -> None:
        ax.set(xscale="log", xlim=(1, edge), ylim=(-0.03, 1.03))
        log_ticks(ax.xaxis, [1, edge], most=8)
        ax.grid(True)
        for i, (solver, steps) in enumerate(rows.groupby("solver", sort=False)):
            ratios, shares = [*steps["ratio"], edge], [*steps["share"], steps["share"].iloc[-1]]
            # Staggered markers keep curves that coincide visible.
            look, every = looks[str(solver)], (0.2 * (i + 1) / len(looks), 0.2)
            ax.plot(ratios, shares, drawstyle="steps-post", label=solver, markevery=every, **look)

    caption = (
        f"Dolan and Moré's profile over {problems:,} problems: the share that a solver finished "
        "within a factor τ of the fastest. The left edge is how often it won, the right how often "
        "it reached the tolerance at all."
    )
    xlabel = "τ, time over that of the fastest solver"
    title = "Performance profile"
    return Chart("profile", title, caption, data, draw, xlabel, "share of problems", looks)
