"""A figure as data: the notebook functions, the report and the CSV files all start from it."""

import math
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from svmbench.errors import InputError
from svmbench.results.style import Look, settings

T = TypeVar("T")

_MOST_COLUMNS = 5
# In inches: about one column of a paper, and the full width of its page.
_PANEL_SIZE, _PAGE_WIDTH = (4.4, 3.0), 7.2
_CHARACTERS_AN_INCH = 14


@dataclass(frozen=True, eq=False)
class Chart:
    """`data` has a `panel` column of titles; `draw(ax, rows)` fills the panel of those rows."""

    name: str
    title: str
    caption: str
    data: pd.DataFrame
    draw: Callable[[Axes, pd.DataFrame], None]
    xlabel: str
    ylabel: str
    legend: dict[str, Look] = field(default_factory=dict)
    share_x: bool = True
    share_y: bool = True
    #: The most panels in a row, and the size in inches of a figure with only one.
    columns: int = _MOST_COLUMNS
    size: tuple[float, float] = _PANEL_SIZE

    def plot(self, ax: Axes | None = None) -> Any:
        """Draw on `ax` or a new pyplot figure. Returns the axes: one, or an array of panels."""
        if ax is None:
            from matplotlib import pyplot

            axes = self._fill(pyplot.figure(layout="constrained"))
            return axes[0] if len(axes) == 1 else np.array(axes)
        if len(panels := self.data["panel"].unique()) > 1:
            raise InputError(
                f"these rows need {len(panels)} panels ({panels[0]}; {panels[1]}; ...): "
                "leave out ax, or pass the rows of one panel"
            )
        with mpl.rc_context({"text.parse_math": False}):
            self.draw(ax, self.data)
            ax.set(xlabel=self.xlabel, ylabel=self.ylabel, title=panels[0])
            if self.legend:
                ax.legend(self._handles(), list(self.legend))
        return ax

    def figure(self) -> Figure:
        """A figure apart from pyplot, laid out once however often it is saved."""
        figure = Figure(layout="constrained")
        self._fill(figure)
        with mpl.rc_context(settings()):
            if engine := figure.get_layout_engine():
                engine.execute(figure)
            figure.set_layout_engine(None)
        return figure

    def _fill(self, figure: Figure) -> list[Axes]:
        panels = list(self.data.groupby("panel", sort=False))
        columns = _columns([str(title) for title, _ in panels], self.columns)
        rows = math.ceil(len(panels) / columns)
        width, height = self.size
        if len(panels) > 1:
            width = _PAGE_WIDTH
            height = 0.4 + rows * min(2.4, 0.25 + 0.85 * width / columns)
        longest = max(map(len, self.legend), default=0)
        in_a_row = max(1, int(width * _CHARACTERS_AN_INCH / (longest + 3)))
        legend_rows = math.ceil(len(self.legend) / in_a_row)
        figure.set_size_inches(width, height + 0.2 * legend_rows)
        with mpl.rc_context(settings()):
            grid = figure.subplots(
                rows, columns, sharex=self.share_x, sharey=self.share_y, squeeze=False
            )
            axes = list(grid.flat)
            for ax, (title, own) in zip(axes, panels, strict=False):
                self.draw(ax, own)
                ax.set_title(_fitted(str(title), (width - 0.6) / columns))
            for index in range(len(panels), len(axes)):
                axes[index].remove()
                axes[index - columns].tick_params(labelbottom=True)
            if len(panels) == 1:
                axes[0].set(xlabel=self.xlabel, ylabel=self.ylabel)
            else:
                for ax in axes:  # Placing even an empty label measures the ticks of its row.
                    ax.xaxis.set_label_coords(0.5, 0.5)
                    ax.yaxis.set_label_coords(0.5, 0.5)
                figure.supxlabel(self.xlabel, size="medium")
                figure.supylabel(self.ylabel, size="medium")
            if self.legend:
                ncols = math.ceil(len(self.legend) / legend_rows)
                labels = list(self.legend)
                figure.legend(self._handles(), labels, loc="outside upper center", ncols=ncols)
        return axes[: len(panels)]

    def _handles(self) -> list[Line2D]:
        return [Line2D([], [], **look) for look in self.legend.values()]


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most that many of the items, from the first to the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]


def selection_note(shown: int, total: int, things: str = "panels") -> str:
    return f" Shown are {shown} of {total:,} {things}, evenly spaced." if shown < total else ""


def _fitted(title: str, inches: float) -> str:
    """Names of data sets and kernels speak for themselves."""
    title = re.sub("(^| )(data|kernel)=", r"\1", title)
    return textwrap.fill(title, int(_CHARACTERS_AN_INCH * inches), break_on_hyphens=False)


def _columns(titles: list[str], most: int) -> int:
    """A row for each value of the titles' first key, where that makes a full grid."""
    count = len(titles)
    in_a_row, left_over = divmod(count, len({title.partition(" ")[0] for title in titles}))
    if not left_over and 2 < in_a_row <= most:
        return in_a_row
    return min(most, count if count <= 3 else math.ceil(math.sqrt(count)))
