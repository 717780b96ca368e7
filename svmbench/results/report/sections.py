"""What the report says, in order. A section with nothing to show is left out."""

from collections.abc import Iterable
from dataclasses import replace

from svmbench.results.charts import sweeps
from svmbench.results.charts.accuracy import heat_map
from svmbench.results.charts.chart import Axis, Chart
from svmbench.results.charts.convergence import Convergence
from svmbench.results.charts.profile import profile
from svmbench.results.charts.speedup import speedup
from svmbench.results.comparison import Comparison
from svmbench.results.curves import COSTS, ERRORS, Curves
from svmbench.results.race import LEVELS, Race
from svmbench.results.ratios import has_peers, ratio_table
from svmbench.results.report import tables
from svmbench.results.report.blocks import Block, Folded, Group, View
from svmbench.results.report.confusion import confusion
from svmbench.results.report.rankings import ranking, time_to_level
from svmbench.results.report.sources import Sources
from svmbench.results.selection import settings_table
from svmbench.study.best import PROTOCOL

# Curves are thinned to this many numbers, which take 5 bytes each in the page at most.
_NUMBERS_IN_CURVES = 700_000
_FILED = {
    *(("suboptimality", cost) for cost in COSTS),
    *(("gap", "iterations"), ("kkt", "seconds")),
}


def sections(sources: Sources) -> dict[str, list[Block]]:
    study = sources.comparison
    pictures = _pictures(sources)
    if len(study.solvers) == 1 and any(isinstance(block, Group) for block in pictures):
        # Its cases were picked one by one, so curves through them would mean nothing.
        return {"Walk-through": pictures, "Tables": _tables(study)}
    curves, along = Curves(study, sources.traces), sweeps.axis_name(sweeps.strength(study))
    found = {
        "Accuracy": _accuracy(sources),
        "Pictures": pictures,
        "Speed": _speed(study),
        "Convergence": (views := _views(study, curves)),
        "Time to accuracy": _levels(study, curves) if views else [],
        "Tables": _tables(study),
        f"Along {along}": _present([sweeps.support_vectors(study), sweeps.margin(study)]),
    }
    if len(study.solvers) > 1:  # Then the solvers are the subject, and the models come last.
        found["Pictures"] = found.pop("Pictures")
    return {title: blocks for title, blocks in found.items() if blocks}


def _accuracy(sources: Sources) -> list[Block]:
    study = sources.comparison
    blocks: list[Block | None] = [heat_map(study, "test_accuracy"), heat_map(study, "test_rmse")]
    if len(study.scores) > 1:
        blocks.append(settings_table(study, study.scores))
    chosen = [score.rows for score in study.best]
    if not chosen and len(study.contests) == 1:
        chosen = [[min(study.contests[0].entries.values(), key=lambda entry: entry.gap).worst]]
    many = [rows for rows in chosen if (rows[0].get("classes") or 0) > 2]
    for index, rows in enumerate(many, 1):
        if table := confusion(sources, rows, f"confusion_{index}"):
            blocks.append(Group([table], [study.contest(rows[0])]))
    return _present(blocks)


def _speed(study: Comparison) -> list[Block]:
    blocks: list[Block | None] = [ratio_table(study) if has_peers(study.rows) else None]
    if ranked := ranking(race := Race.to_tolerance(study)):
        blocks += [ranked, profile([race])]
    blocks.append(sweeps.runtime(study, sweeps.strength(study)))
    # The sizes of just two data sets show no trend.
    sets = {row.get("data") for row in study.rows}
    if len(sets) > 2 or any(map(study.varies, PROTOCOL)):
        blocks.append(sweeps.runtime(study, "n"))
    return _present([*blocks, speedup(study)])


def _views(study: Comparison, curves: Curves) -> list[Block]:
    convergence = Convergence(study, curves, _NUMBERS_IN_CURVES)
    return [
        View(_on_paper(chart), measure, convergence.words(measure)[1], cost, filed)
        for measure in curves.measures
        for cost in COSTS
        if (chart := convergence.chart(cost, measure))
        for usual in ["iterations" if measure.startswith("own_") else "seconds"]
        for filed in [(measure, cost) in _FILED if measure in ERRORS else cost == usual]
    ]


def _on_paper(chart: Chart) -> Chart:
    """Against plain iterations, a gap that falls at a linear rate is a straight line."""
    if chart.name != "gap_iterations":
        return chart
    plain = Axis("iterations")
    return replace(chart, panels=[panel._replace(x=plain) for panel in chart.panels])


def _levels(study: Comparison, curves: Curves) -> list[Block]:
    races = [Race.to_level(study, curves, level) for level in LEVELS]
    races = [race for race in races if race.is_reached]
    ranked = list(filter(None, map(ranking, races)))
    times = [time_to_level(race, curves) for race in races]
    if not ranked:
        return list(times if len(study.solvers) > 1 else map(Folded, times))
    profiles = profile([each.race for each in ranked], "profile_levels")
    return _present([profiles, *ranked, *map(Folded, times)])


def _tables(study: Comparison) -> list[Block]:
    if not study.has("objective"):
        return []
    runs, residuals = tables.runs(study), tables.residuals(study)
    if len(study.solvers) == 1 or len(study.contests) == 1:
        return [runs, Folded(residuals)]
    columns = filter(study.has, ("seconds", "objective", "gap", "kkt"))
    return [*(tables.by_solver(study, c) for c in columns), Folded(residuals), Folded(runs)]


def _pictures(sources: Sources) -> list[Block]:
    contests = sources.comparison.contests
    plane = [each for each in contests if each.row.get("d") in (1, 2) and not each.row.get("fold")]
    if not plane:
        return []
    # Imported here because it loads numba.
    from svmbench.results.report.lessons import lessons

    return lessons(plane, sources)


def _present(blocks: Iterable[Block | None]) -> list[Block]:
    return [block for block in blocks if block is not None]
