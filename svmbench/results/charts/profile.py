"""Performance profiles as a figure."""

from collections.abc import Sequence

import numpy as np

from svmbench.results.charts.chart import Axis, Chart, Line, Panel
from svmbench.results.race import Race
from svmbench.results.style import solver_series


def profile(races: Sequence[Race], name: str = "profile") -> Chart | None:
    """A panel for each race."""
    races = [race for race in races if len(race.study.solvers) > 1 and not race.common.empty]
    if not races:
        return None
    profiles = [race.profile() for race in races]
    edge = max(2.0, *(steps["ratio"].max() ** 1.08 for steps in profiles))
    x = Axis("τ, time over that of the fastest solver", log=True, limits=(1, edge))
    y = Axis("share of problems", limits=(-0.03, 1.03))
    series, panels = solver_series(races[0].study.solvers), []
    for race, steps in zip(races, profiles, strict=True):
        lines = [
            Line(
                series[str(solver)],
                "steps",
                np.append(own["ratio"], edge),
                np.append(own["share"], own["share"].iloc[-1]),
            )
            for solver, own in steps.groupby("solver", sort=False)
        ]
        title = f"to {race.goal}" if race.level else ""
        panels.append(Panel(title, list(race.times), x, y, lines, race=race))
    caption = (
        "Dolan and Moré's profile, over the problems that were put to every solver: the share that "
        "a solver finished within a factor τ of the fastest. The left edge is how often it won, "
        "the right how often it finished at all."
    )
    title = "Performance profiles by accuracy" if races[0].level else "Performance profile"
    return Chart(name, title, caption, panels, ("ratio", "share"))
