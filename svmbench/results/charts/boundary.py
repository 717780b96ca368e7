"""The picture of an SVM on two features: boundary, margin band, and the points by kind."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from svmbench.arrays import Array
from svmbench.learning.model import Model
from svmbench.learning.points import Kind
from svmbench.results.charts.chart import Chart
from svmbench.results.style import GREY, INK, Look

# One light and one dark, so that the classes differ without colour too.
_CLASSES = {1: "#EEA820", -1: "#2860A8"}
_TINTS = ["#e2ebf6", "#fdf3dc"]
_GRID = 200
_MOST_NUMBERED, _MOST_AS_VECTORS = 12, 2000
_KINDS: dict[str, Look] = {
    Kind.NOT_SUPPORT: {"marker": "o", "ms": 3.5, "mew": 0},
    Kind.ON_MARGIN: {"marker": "o", "ms": 7, "mew": 1.2},
    Kind.INSIDE_MARGIN: {"marker": "s", "ms": 5, "mew": 0.7},
    Kind.ON_HYPERPLANE: {"marker": "D", "ms": 5, "mew": 0.7},
    Kind.MISCLASSIFIED: {"marker": "X", "ms": 7, "mew": 0.7},
}


def boundary(
    model: Model | None, points: pd.DataFrame, name: str = "boundary", title: str = ""
) -> Chart:
    """`points` has x1, x2 and y, and with a model also `kind`. Without one, only they are drawn."""
    X = points[["x1", "x2"]].to_numpy()
    kinds = points["kind"] if model else pd.Series(Kind.NOT_SUPPORT, points.index)
    extent = np.ptp(X, axis=0)
    # Distances are part of the lesson, so the axes share a scale unless the data's forbid it.
    to_scale = extent.max() <= 5 * extent.min()
    pad = np.where(extent > 0, 0.1 * (extent.max() if to_scale else extent), 1.0)
    if len(X) <= _MOST_NUMBERED:
        pad *= 4
    low, high = X.min(axis=0) - pad, X.max(axis=0) + pad

    def draw(ax: Axes, _: pd.DataFrame) -> None:
        if model:
            _draw_model(ax, model, low, high)
        for kind, look in _KINDS.items():
            for label, colour in _CLASSES.items():
                own = X[(kinds == kind) & (points["y"] == label)]
                style: Look = look | {
                    "mfc": colour,
                    "mec": INK,
                    "rasterized": len(X) > _MOST_AS_VECTORS,
                }
                ax.plot(own[:, 0], own[:, 1], ls="", **style)
        if len(X) <= _MOST_NUMBERED:
            for index, place in zip(points.index, X, strict=True):
                ax.annotate(str(index), place, (6, 5), textcoords="offset points")
        ax.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        ax.set_aspect("equal" if to_scale else "auto")
        ax.locator_params(nbins=6)

    legend: dict[str, Look] = {
        f"y = {label:+d}": {"ls": "", "marker": "o", "ms": 5, "color": colour}
        for label, colour in _CLASSES.items()
    }
    if model:
        legend |= {
            "boundary g = 0": {"color": INK},
            "margin g = ±1": {"color": INK, "lw": 0.7, "ls": "--"},
        }
        for kind in filter(set(kinds).__contains__, _KINDS):
            legend[str(kind)] = _KINDS[kind] | {"ls": "", "mfc": GREY, "mec": INK}
    data = points.reset_index().assign(panel="")
    return Chart(name, title, "", data, draw, "x₁", "x₂", legend, size=(5.4, 3.6))


def _draw_model(ax: Axes, model: Model, low: Array, high: Array) -> None:
    x1, x2 = np.meshgrid(*np.linspace(low, high, _GRID).T)
    g = model.decision_function(np.column_stack([x1.ravel(), x2.ravel()])).reshape(x1.shape)
    beyond = np.abs(g).max() + 2
    # The band is left white between the two classes' sides.
    ax.contourf(x1, x2, g, [-beyond, -1, 1, beyond], colors=[_TINTS[0], "white", _TINTS[1]])
    for level in (-1, 0, 1):
        if g.min() < level < g.max():
            dashes, width = ("--", 0.7) if level else ("-", 1.3)
            ax.contour(x1, x2, g, [level], colors=INK, linestyles=dashes, linewidths=width)
