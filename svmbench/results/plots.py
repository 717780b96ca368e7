"""The report's figures for notebooks: each takes a study's DataFrame and returns matplotlib axes.

Where the rows need several panels the result is an array of axes. With `ax` given they must fit
one: filter the DataFrame first.
"""

from typing import TYPE_CHECKING, Any

import pandas as pd
from matplotlib.axes import Axes

from svmbench.errors import InputError
from svmbench.results.charts import sweeps
from svmbench.results.charts.accuracy import accuracy
from svmbench.results.charts.chart import Chart
from svmbench.results.charts.convergence import convergence
from svmbench.results.charts.profile import profile
from svmbench.results.frames import compare
from svmbench.study.folder import Study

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
    """`y` (suboptimality, gap or kkt) against `x` (seconds or iterations), a panel a problem.

    The traces are read from the folder that `results` came from, unless they are given.
    """
    if traces is None:
        if "folder" not in results.attrs:
            raise InputError("these results name no folder; pass traces=Study(folder).traces()")
        traces = Study(results.attrs["folder"]).traces()
    return _plot(convergence(compare(results), traces, x, y), ax, "runs with trace=true")


def plot_runtime(results: pd.DataFrame, x: str = "C", *, ax: Axes | None = None) -> Any:
    """Seconds against `x`, C or n, with a line for each solver."""
    return _plot(sweeps.runtime(compare(results), x), ax, f"runs at several values of {x}")


def plot_profile(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """Dolan and Moré's performance profile."""
    return _plot(profile(compare(results)), ax, "several solvers on the same problems")


def plot_accuracy(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """The heat map of held-out accuracy over C and gamma, or another parameter of the kernel."""
    return _plot(accuracy(compare(results)), ax, "a sweep of C or gamma with cv= or test=")


def plot_support_vectors(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """The number of support vectors, and of those at their bound, along C."""
    return _plot(sweeps.support_vectors(compare(results)), ax, "optimal runs at several C")


def plot_margin(results: pd.DataFrame, *, ax: Axes | None = None) -> Any:
    """The width of the margin band along C."""
    return _plot(sweeps.margin(compare(results)), ax, "optimal runs at several C")


def plot_boundary(model: "Model", X: Any, *, ax: Axes | None = None) -> Any:
    """The boundary, the margin band and the training points X, on two features, marked by kind."""
    # These load numba, which the other plots do without.
    from svmbench.results.charts.boundary import boundary
    from svmbench.results.teaching import point_table

    points = point_table(model, X)
    if "x2" not in points or "x3" in points:
        raise InputError("the boundary can be drawn only for data with two features")
    return boundary(model, points).plot(ax)


def _plot(chart: Chart | None, ax: Axes | None, needed: str) -> Any:
    if chart is None:
        raise InputError(f"there is nothing to plot: this figure needs {needed}")
    return chart.plot(ax)
