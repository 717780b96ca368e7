"""The held-out score over C and another parameter, as a heat map."""

from typing import Any

from svmbench.results.charts.chart import Axis, Chart, Heat, Panel, Tile
from svmbench.results.charts.sweeps import STRENGTHS, alike, axis_name
from svmbench.results.charts.ticks import grid_labels
from svmbench.results.comparison import Comparison, splitting_keys
from svmbench.results.contest import Contest
from svmbench.results.selection import averaged_over
from svmbench.results.words import number
from svmbench.study.best import Score, most_exact

_PARAMETERS = (*STRENGTHS, "sigma", "gamma", "degree", "coef0", "length", "decay", "epsilon")
_KINDS = ("data", "svm", "kernel", "scale", "subsample", "test", "cv")


def heat_map(study: Comparison, measure: str) -> Chart | None:
    """Of `test_accuracy` or `test_rmse`, over the first two parameters that are swept."""
    scored = most_exact(score for score in study.scores if score.measure == measure)
    # The best setting comes last, so that no other takes its place.
    by_contest = {
        study.contest(score.rows[0]): score
        for score in sorted(scored, key=lambda score: score in study.best)
    }
    swept = splitting_keys([score.keys for score in scored], _PARAMETERS, _KINDS)[:2]
    posed = [contest for contest in study.contests if contest in by_contest]
    groups = {title: own for title, own in alike(study, posed, swept).items() if len(own) > 1}
    if not swept or not groups:
        return None
    first = scored[0]
    # Panels share their colours only where their scores compare.
    values: dict[tuple[Any, ...], list[float]] = {}
    for score in (by_contest[contest] for own in groups.values() for contest in own):
        values.setdefault(score.task, []).append(_value(score))
    panels = [
        _panel(study, title, {contest: by_contest[contest] for contest in own}, swept, limits)
        for title, own in groups.items()
        for ranked in [sorted(values[by_contest[own[0]].task], reverse=first.is_error)]
        for limits in [(ranked[0], ranked[-1])]
    ]
    held_out = "the folds that were left out" if study.has("fold") else "the test rows"
    caption = f"{'The root mean squared error' if first.is_error else 'In percent,'} on {held_out}"
    caption += f", as the mean over the {over}." if (over := averaged_over(study)) else "."
    if any(panel.best for panel in panels):
        caption += " The best setting is outlined."
    if not all(score.optimal for score in by_contest.values()):
        caption += " *A run was not certified optimal."
    title = f"{first.noun[0].upper()}{first.noun[1:]} over {' and '.join(map(axis_name, swept))}"
    return Chart(first.noun.lower(), title, caption, panels)


def _panel(
    study: Comparison,
    title: str,
    scored: dict[Contest, Score],
    swept: list[str],
    limits: tuple[float, float],
) -> Panel:
    sides = [*swept, ""][:2]
    # A kernel that lacks a parameter has one row.
    grids = [sorted({s.keys.get(key) for s in scored.values()}, key=_order) for key in sides]
    places = [{value: place for place, value in enumerate(grid)} for grid in grids]
    first, tiles = next(iter(scored.values())), []
    numbers: list[list[Any]] = [[*swept, first.noun.lower(), "spread", "optimal", "best"]]
    for contest, score in scored.items():
        x, y = (own[score.keys.get(key)] for own, key in zip(places, sides, strict=True))
        text = number(_value(score), ".3g" if score.is_error else ".1f") + "*" * (not score.optimal)
        best = score in study.best
        tiles.append(Tile(x, y, _value(score), text, best, contest))
        numbers.append([*map(score.keys.get, swept), score.mean, score.spread, score.optimal, best])
    across, up = map(_axis, sides, grids)
    heat = Heat(tiles, limits, "" if first.is_error else "%")
    is_best = any(tile.best for tile in tiles)
    return Panel(title, list(scored), across, up, best=is_best, heat=heat, numbers=numbers)


def _axis(key: str, grid: list[float | None]) -> Axis:
    known = [value for value in grid if value is not None]
    ticks = tuple(enumerate(grid_labels(known)))
    return Axis(axis_name(key) if known else "", limits=(-0.5, len(grid) - 0.5), ticks=ticks)


def _order(value: float | None) -> tuple[bool, float]:
    return value is None, value or 0


def _value(score: Score) -> float:
    return score.mean if score.is_error else 100 * score.mean
