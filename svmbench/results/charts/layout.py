"""A chart's panels as one matplotlib figure."""

import math
import re
import textwrap
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmbench.errors import InputError
from svmbench.results.charts.chart import Chart, Panel
from svmbench.results.charts.drawing import draw, handle
from svmbench.results.style import settings

# In inches: one column of a paper, and the full width of its page.
_COLUMN, _PAGE = 3.33, 7.0
_CHARACTERS_AN_INCH = 14


def plot(chart: Chart, ax: Axes | None = None) -> Any:
    """Draw on `ax` or a new pyplot figure. Returns the axes: one, or an array of panels."""
    if ax is None:
        from matplotlib import pyplot

        axes = _fill(pyplot.figure(layout="constrained"), chart)
        return axes[0] if len(axes) == 1 else np.array(axes)
    panel, *others = chart.panels
    if others:
        raise InputError(
            f"these rows need {len(chart.panels)} panels ({panel.title}; {others[0].title}; ...): "
            "leave out ax, or pass the rows of one panel"
        )
    with mpl.rc_context({"text.parse_math": False}):
        draw(ax, panel)
        ax.set(xlabel=panel.x.label, ylabel=panel.y.label, title=panel.title)
        if key := panel.key:
            ax.legend(list(map(handle, key)), [series.label for series in key])
    return ax


def figure(chart: Chart) -> Figure:
    """A figure apart from pyplot, laid out once however often it is saved."""
    made = Figure(layout="constrained")
    _fill(made, chart)
    with mpl.rc_context(settings()):
        if engine := made.get_layout_engine():
            engine.execute(made)
        made.set_layout_engine(None)
    return made


def _fill(made: Figure, chart: Chart) -> list[Axes]:
    panels = chart.on_paper
    first, several = panels[0], len(panels) > 1
    columns = _columns(panels)
    rows = math.ceil(len(panels) / columns)
    width = _PAGE if several else _COLUMN
    height = 0.4 + rows * min(2.4, 0.25 + (0.85 if several else 0.6) * width / columns)
    key = list(dict.fromkeys(series for panel in panels for series in panel.key))
    names = [textwrap.fill(series.label, int(width * _CHARACTERS_AN_INCH) - 4) for series in key]
    in_a_row = max(1, int(width * 17 / (max(map(len, names), default=0) + 6)))
    legend_rows = math.ceil(len(key) / in_a_row)
    made.set_size_inches(width, height + 0.16 * (legend_rows + "".join(names).count("\n")))
    same_x, same_y = (len({getattr(panel, side) for panel in panels}) == 1 for side in "xy")
    same_x = same_x and (first.x.log or bool(first.x.ticks or first.x.limits))
    named_once = several and len({(panel.x.label, panel.y.label) for panel in panels}) == 1
    with mpl.rc_context(settings()):
        grid = made.subplots(rows, columns, sharex=same_x, sharey=same_y, squeeze=False)
        axes = list(grid.flat)
        for ax, panel in zip(axes, panels, strict=False):
            draw(ax, panel, several)
            ax.set_title(_fitted(panel.title, (width - 0.6) / columns))
            if named_once:  # Placing even an empty label measures the ticks of its row.
                ax.xaxis.set_label_coords(0.5, 0.5)
                ax.yaxis.set_label_coords(0.5, 0.5)
            else:
                ax.set(xlabel=panel.x.label, ylabel=panel.y.label)
        for index in range(len(panels), len(axes)):
            axes[index].remove()
            axes[index - columns].tick_params(labelbottom=True)
        left_out = len(panels) < len(chart.panels)
        note = f"{len(panels)} of {len(chart.panels):,} panels" if left_out else ""
        if below := "\n".join(filter(None, [first.x.label * named_once, note])):
            made.supxlabel(below, size="medium")
        if named_once:
            made.supylabel(first.y.label, size="medium")
        if key:
            ncols = math.ceil(len(key) / legend_rows)
            made.legend(
                list(map(handle, key)),
                names,
                loc="outside upper center",
                ncols=ncols,
                columnspacing=1,
            )
    return axes[: len(panels)]


def _fitted(title: str, inches: float) -> str:
    """Names of data sets and kernels speak for themselves."""
    title = re.sub("(^| )(data|kernel|svm|loss)=", r"\1", title)
    return textwrap.fill(title, int(_CHARACTERS_AN_INCH * inches), break_on_hyphens=False)


def _columns(panels: list[Panel]) -> int:
    """A row for each value of the titles' first key, where that makes a full grid."""
    count, most = len(panels), 2 if panels[0].heat else 3 if panels[0].legend else 5
    in_a_row, left_over = divmod(count, len({panel.title.partition(" ")[0] for panel in panels}))
    if not left_over and 2 < in_a_row <= most:
        return in_a_row
    return min(most, count if count <= 3 else math.ceil(math.sqrt(count)))
