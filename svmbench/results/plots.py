"""The report's figures for notebooks: each takes a study's DataFrame and returns matplotlib axes.

Where the rows need several panels the result is an array of axes. With `ax` given they must fit
one: filter the DataFrame first.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from svmbench.errors import InputError
from svmbench.results.charts import sweeps
from svmbench.results.charts.accuracy import heat_map
from svmbench.results.charts.chart import Chart
from svmbench.results.charts.convergence import Convergence
from svmbench.results.charts.layout import plot
from svmbench.results.charts.profile import profile
from svmbench.results.charts.speedup import speedup
from svmbench.results.curves import COSTS, Curves
from svmbench.results.frames import compare, race, require_choice, traces_of

if TYPE_CHECKING:
    from svmbench.learning.model import Model


def plot_convergence(
    results: pd.DataFrame,
    x: str = "seconds",
    y: str = "suboptimality",
    *,
    traces: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Any:
    """`y` (an error, a metric or a solver's own value) against the cost `x`, a panel a problem.

    The traces are read from the folder that `results` came from, unless they are given. Of
    several folds the first is drawn.
    """
    traces = traces_of(results, traces)
    if "fold" in results:
        results = results[~(results["fold"].astype(float) > results["fold"].astype(float).min())]
    study = compare(results)
    curves = Curves(study, traces)
    require_choice("x", x, COSTS)
    require_choice("y", y, curves.measures)
    return _plot(Convergence(study, curves).chart(x, y), ax, "runs with trace=true")


def plot_runtime(results: pd.DataFrame, x: str = "C", *, ax: Axes | None = None) -> Any:
    """Seconds against `x`, such as C or n, with a line for each solver."""
    require_choice("x", x, (*sweeps.STRENGTHS, "n"))
    return _plot(sweeps.runtime(compare(results), x), ax, f"runs at several values of {x}")


def plot_speedup(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """Each solver's speed-up against its threads."""
    return _plot(speedup(compare(results)), ax, "optimal runs at several values of threads")


def plot_profile(
    results: pd.DataFrame,
    level: float | None = None,
    *,
    traces: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Any:
    """Dolan and Moré's performance profile, to the tolerance or to an accuracy `level`."""
    chart = profile([race(results, level, traces)])
    return _plot(chart, ax, "several solvers on the same problems")


def plot_accuracy(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """The heat map of held-out accuracy or RMSE over C and gamma, or other swept parameters."""
    charts = (heat_map(compare(results), measure) for measure in ("test_accuracy", "test_rmse"))
    return _plot(next(filter(None, charts), None), ax, "a sweep of C or gamma with cv= or test=")


def plot_support_vectors(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """The number of support vectors, and of those at their bound, along C."""
    return _plot(sweeps.support_vectors(compare(results)), ax, "optimal runs at several C")


def plot_margin(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """The width of the margin band along C."""
    return _plot(sweeps.margin(compare(results)), ax, "optimal runs at several C")


def plot_boundary(model: "Model", X: Any, y: Any = None, *, ax: Axes | None = None) -> Any:
    """What the model has learnt, and its training points X on two features, marked by kind.

    A regression may have one feature. A model of many classes needs y, the class numbers.
    """
    # This loads scipy, which the other plots do without.
    from svmbench.results.charts.boundary import Sample, picture
    from svmbench.results.teaching import training_rows

    rows = training_rows(model, X)
    y = model.y if y is None else np.asarray(y)
    if len(y) != len(rows):
        raise InputError(f"this picture needs y, with a value for each of the {len(rows)} rows")
    names = [str(name) for name in getattr(X, "columns", ["x₁", "x₂"][: rows.shape[1]])]
    labels = [f"y = {k}" for k in (("-1", "+1") if model.classes == 2 else range(model.classes))]
    sample = Sample(rows, y, model.task, [*names, "y"], labels)
    if not sample.is_drawable:
        raise InputError("the boundary can be drawn only for data with two features")
    return plot(Chart("boundary", "", "", [picture(sample, model)]), ax)


def _plot(chart: Chart | None, ax: Axes | None, needed: str) -> Any:
    if chart is None:
        raise InputError(f"there is nothing to plot: this figure needs {needed}")
    return plot(chart, ax)
