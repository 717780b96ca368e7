"""Any measure of the iterates against any cost, a panel a problem."""

import numpy as np

from svmbench.arrays import Array
from svmbench.results.charts.chart import Axis, Chart, Line, Panel
from svmbench.results.comparison import Comparison
from svmbench.results.contest import Contest
from svmbench.results.curves import COSTS, ERRORS, Curve, Curves, band
from svmbench.results.measures import heading
from svmbench.results.style import Series, solver_series

COST_NAMES = {"seconds": "time", "iterations": "iterations", "kernel_evals": "kernel evaluations"}
# The subject of the title, the label of the axis, and the caption.
_ERRORS = {
    "suboptimality": (
        "Convergence",
        "relative error",
        "The objective P of each iterate against the best certified dual bound D of any solver, so "
        "the true relative error is no larger than what is drawn.",
    ),
    "gap": (
        "Gap",
        "certified gap",
        "The gap between each iterate's objective and its own dual bound.",
    ),
    "kkt": (
        "KKT residual",
        "KKT residual",
        "The largest violation of the KKT conditions at each iterate.",
    ),
}
# A logarithmic axis has no zero, and smaller errors are mostly rounding.
_FLOOR = 1e-12


class Convergence:
    """The charts of a study's curves. They share their arrays, of at most `numbers` in all."""

    def __init__(self, study: Comparison, curves: Curves, numbers: int | None = None) -> None:
        self._study, self._series = study, solver_series(study.solvers)
        traced = {
            contest: own
            for contest, own in curves.of.items()
            if any(curve.is_traced for seeds in own.values() for curve in seeds)
        }
        self._floor = min([_FLOOR, *((c.row.get("gap_tol") or 1) / 100 for c in traced)])
        # A band takes three arrays for each pair of a cost and a measure.
        measures = len(curves.measures)
        arrays = sum(
            len(COSTS) + measures if len(seeds) == 1 else 4 * len(COSTS) * measures
            for own in traced.values()
            for seeds in own.values()
        )
        most = max(6, numbers // max(arrays, 1)) if numbers else None
        self._curves = {
            contest: {s: [self._drawn(c, curves.measures, most) for c in own[s]] for s in own}
            for contest, own in traced.items()
        }
        self._places = {contest: (contest.name, [contest]) for contest in traced}

    def words(self, measure: str) -> tuple[str, str, str]:
        if measure in _ERRORS:
            return _ERRORS[measure]
        if measure.startswith("own_"):
            name = f"{measure.removeprefix('own_')} (the solver's word)"
            return name, name, "These values are the solver's own word: nothing has checked them."
        name = heading(self._study, measure)
        return name[0].upper() + name[1:], name, "Measured at each iterate, off the solver's clock."

    def chart(self, cost: str, measure: str) -> Chart | None:
        subject, label, caption = self.words(measure)
        every = [c for own in self._curves.values() for seeds in own.values() for c in seeds]
        x = Axis("seconds" if cost == "seconds" else COST_NAMES[cost], log=True)
        y = Axis(label, log=measure in ERRORS or _spans_decades(every, measure))
        key = {"suboptimality": "gap_tol", "gap": "gap_tol", "kkt": "kkt_tol"}.get(measure, "")
        panels = [
            Panel(*self._places[contest], x, y, lines, best, contest.row.get(key))
            for contest in self._curves
            if (lines := self._lines(contest, cost, measure, x, y))
            for best in [contest in self._study.winners]
        ]
        if not any(len(line.x) > 1 for panel in panels for line in panel.lines):
            return None
        caption += " A marker is the final answer, hollow if it is not optimal."
        remarks = {
            f"The dashed line is {key}.": any(panel.rule for panel in panels),
            "A curve is the median over the solver seeds, in a band from least to most.": any(
                line.low is not None for panel in panels for line in panel.lines
            ),
            "Curves are those of the repeat with the median time.": self._study.varies("repeat"),
            "An iteration means different work to each solver.": cost == "iterations",
            f"Nothing is drawn below {self._floor:g}.": measure in ERRORS,
            "A lone marker took one step or was not traced; trace=true traces every run.": not all(
                curve.is_traced for curve in every
            ),
        }
        caption = " ".join([caption, *(remark for remark, holds in remarks.items() if holds)])
        name = f"{'convergence' if measure == 'suboptimality' else measure}_{cost}"
        title = f"{subject} against {COST_NAMES[cost]}"
        return Chart(name, title, caption, panels, (cost, measure))

    def _lines(self, contest: Contest, cost: str, measure: str, x: Axis, y: Axis) -> list[Line]:
        return [
            _line(self._series[solver], usable, cost, measure, x, y)
            for solver, seeds in self._curves[contest].items()
            if (usable := [c for c in seeds if cost in c.columns and measure in c.columns])
        ]

    def _drawn(self, curve: Curve, measures: list[str], most: int | None) -> Curve:
        """Only the columns that hold something, thinned to `most` points."""
        count = len(curve.columns["seconds"])
        kept: slice | Array = slice(None)
        if most and count > most:
            kept = np.arange(most) * (count - 1) // (most - 1)
        columns = {"seconds": curve.columns["seconds"][kept]}
        columns |= {cost: own[kept] for cost in COSTS[1:] if (own := curve.columns[cost])[-1] > 0}
        for name in measures:
            if np.isfinite(values := curve.columns[name][kept]).any():
                columns[name] = np.maximum(values, self._floor) if name in ERRORS else values
        return Curve(columns, curve.solved)


def _line(series: Series, seeds: list[Curve], cost: str, measure: str, x: Axis, y: Axis) -> Line:
    missed = () if all(seed.solved for seed in seeds) else (-1,)
    pairs = [(seed.columns[cost], seed.columns[measure]) for seed in seeds]
    if len(pairs) > 1:
        drawn = [(a[k], b[k]) for a, b in pairs if (k := x.holds(a) & y.holds(b)).any()]
        if drawn:
            return Line(series, "curve", *band(drawn, y.log), missed=missed)
    return Line(series, "curve", *pairs[0], missed=missed)


def _spans_decades(curves: list[Curve], measure: str) -> bool:
    values = np.concatenate([[], *(c.columns[measure] for c in curves if measure in c.columns)])
    values = values[np.isfinite(values)]
    return len(values) > 0 and bool(0 < 100 * values.min() < values.max())
