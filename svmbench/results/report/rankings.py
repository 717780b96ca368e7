"""The report's tables of a race: each problem's times, and the ranking over all."""

import math

from svmbench.results.contest import Contest
from svmbench.results.curves import Curves
from svmbench.results.race import Race
from svmbench.results.report.blocks import Ranking
from svmbench.results.report.tables import pivoted, share_of_seeds
from svmbench.results.table import BLANK, Cell, Table, number_cell, spread_cell
from svmbench.results.words import number


def time_to_level(race: Race, curves: Curves) -> Table:
    def cell(contest: Contest, solver: str) -> Cell:
        seeds, times = race.seeds[contest][solver], race.times[contest]
        if times[solver] == math.inf:
            return Cell(f"not reached{share_of_seeds(seeds)}", short=True)
        text = spread_cell(times[solver], [time for time in seeds if time < math.inf]).text
        is_bound = not any(curve.is_traced for curve in curves.of[contest][solver])
        best = len(times) > 1 and times[solver] == min(times.values())
        return Cell("<" * is_bound + text + share_of_seeds(seeds), times[solver], best)

    note = (
        f"Seconds until the objective was first proved to be within {race.tag} of the optimum, "
        "read from the traces; the fastest is in bold. A time marked < is that of a whole run "
        "with no trace."
    )
    if race.study.is_seeded:
        note += (
            " Medians over the solver seeds, with the range and the count of those that got there."
        )
    name, title = f"time_to_{race.tag}", f"Time to {race.goal}"
    return pivoted(race.study, list(race.times), cell, name, title, note)


def ranking(race: Race) -> Ranking | None:
    """rankings.js writes the same cells. A mean that holds a penalty is not shown as a time."""
    if len(race.study.solvers) < 2 or len(race.common) < 2 or not race.common.count().any():
        return None
    means, problems = race.means(), len(race.common)
    is_charged, body = means["solved"].iloc[0] < problems, []
    for solver, row in means.iterrows():
        solved, ratio = int(row["solved"]), row["ratio"]
        mean = number_cell(row["seconds"], ".3g", best=ratio == 1)
        factor = Cell(f"{number(ratio)}x", ratio)
        if solved < problems:
            mean = Cell(f"{problems - solved} unsolved", short=True)
        if solved < problems or is_charged:
            factor = Cell(f"{factor.text} with penalties", ratio, short=True)
            factor = factor if solved else Cell(BLANK, short=True)
        counts = Cell(f"{solved} of {problems}", solved), number_cell(row["fastest"], ".0f")
        body.append([Cell(str(solver)), *counts, mean, factor])
    note = (
        f"The shifted geometric mean of the seconds to {race.goal}, with a shift of "
        f"{race.shift:g} s, over the problems that were put to every solver."
    )
    if (means["solved"] < problems).any():
        note += f" For the order, a problem left unsolved has a penalty of {race.penalty:.3g} s."
    header = ["solver", "solved", "fastest", "mean (s)", "ratio to the best"]
    name = f"geometric_means_{race.tag}".rstrip("_")
    return Ranking(Table(name, f"Ranking by time to {race.goal}", header, body, note), race)
