"""One panel on matplotlib's axes."""

import math
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, PathPatch, Rectangle
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from svmbench.results.charts.chart import Heat, Line, Panel
from svmbench.results.charts.ticks import make_logarithmic
from svmbench.results.style import GREY, INK, Series

_UNJOINED: dict[str, Any] = {"ls": ""}
_GROUND = {"fc": "white", "lw": 0, "alpha": 0.85, "pad": 0.5}
_STEP_MARKERS = 4
_MOST_MARKERS, _MOST_AS_VECTORS, _MOST_LABELLED = 12, 500, 12


def draw(ax: Axes, panel: Panel, crowded: bool = False) -> None:
    """`crowded` says that it shares the page's width with others."""
    if panel.heat:
        _heat(ax, panel.heat, 7 if crowded else _MOST_LABELLED)
    for name, axis, drawn in (("x", panel.x, ax.xaxis), ("y", panel.y, ax.yaxis)):
        if axis.log:
            make_logarithmic(ax, "x" if name == "x" else "y")
        if axis.count:
            drawn.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
            ax.update_datalim([(1, 0)], updatex=False)
        if axis.ticks is not None:
            ticks = axis.ticks[:: math.ceil(len(axis.ticks) / (4 if crowded else 6)) or 1]
            drawn.set_ticks([at for at, _ in ticks], [text for _, text in ticks])
        if axis.limits:
            ax.set(**{f"{name}lim": axis.limits})
    ax.grid(not (panel.heat or panel.legend))
    if panel.rule:
        ax.axhline(panel.rule, color=GREY, lw=0.7, ls="--")
    for line in panel.lines:
        (_area if line.series.tint else _line)(ax, line, panel)
    for x, y, text in panel.labels:
        ax.annotate(text, (x, y), (5, 4), textcoords="offset points", bbox=_GROUND)
    if panel.to_scale:
        ax.set_aspect("equal")


def handle(series: Series) -> Artist:
    """Its symbol in a legend."""
    if series.tint:
        return Patch(color=series.colour, alpha=series.tint, lw=0)
    return Line2D([], [], **_look(series))


def _look(series: Series) -> dict[str, Any]:
    dashes = "" if series.dashes is None else (0, series.dashes) if series.dashes else "-"
    look = {"color": series.colour, "ls": dashes, "lw": series.width, "ms": series.size}
    return look | {"marker": series.marker, "mec": series.edge or series.colour, "mew": 0.8}


def _line(ax: Axes, line: Line, panel: Panel) -> None:
    look, colour = _look(line.series), line.series.colour
    missed = np.isin(np.arange(len(line.x)), line.missed)
    kept = (panel.x.holds(line.x) & panel.y.holds(line.y)) | (line.kind == "path")
    x, y, missed = line.x[kept], line.y[kept], missed[kept]
    if not len(x):
        return
    if line.kind == "curve":
        look["markevery"], missed[-1] = [len(x) - 1], bool(line.missed)
    elif line.kind == "steps":
        # Staggered markers keep curves that coincide visible.
        look |= {"drawstyle": "steps-post", "markevery": []}
        first = ([each.series for each in panel.lines].index(line.series) + 0.5) / len(panel.lines)
        at = x[-1] ** ((np.arange(_STEP_MARKERS) + first) / _STEP_MARKERS)
        ax.plot(at, y[np.searchsorted(x, at, "right") - 1], **_look(line.series) | _UNJOINED)
    elif line.series.dashes is not None:
        look["markevery"] = math.ceil(len(x) / _MOST_MARKERS)
    is_dense = line.kind == "points" and len(x) > _MOST_AS_VECTORS
    ax.plot(x, y, **look, label=line.series.label, rasterized=is_dense)
    if missed.any():
        hollow: dict[str, Any] = _look(line.series) | _UNJOINED | {"mfc": "white", "zorder": 3}
        ax.plot(x[missed], y[missed], **hollow, rasterized=is_dense)
    if line.low is not None and line.high is not None:
        if line.kind == "curve":
            ax.fill_between(x, line.low[kept], line.high[kept], color=colour, alpha=0.2, lw=0)
        else:
            ax.vlines(x, line.low[kept], line.high[kept], color=colour, lw=0.7, rasterized=is_dense)


def _area(ax: Axes, line: Line, _: Panel) -> None:
    points, lifted = np.column_stack([line.x, line.y]), np.isnan(line.x)
    codes = np.where(np.append(True, lifted[:-1]), Path.MOVETO, Path.LINETO)
    outline = Path(points[~lifted], codes[~lifted])
    ax.add_artist(PathPatch(outline, color=line.series.colour, alpha=line.series.tint, lw=0))


def _heat(ax: Axes, heat: Heat, room: int) -> None:
    worst, best = heat.limits
    grid = np.full((max(t.y for t in heat.tiles) + 1, max(t.x for t in heat.tiles) + 1), np.nan)
    for tile in heat.tiles:
        grid[tile.y, tile.x] = tile.value
    colours = "viridis" if worst <= best else "viridis_r"
    image = ax.imshow(grid, colours, aspect="auto", origin="lower", interpolation="none")
    image.set_clim(*sorted(heat.limits))
    ax.figure.colorbar(image, ax=ax, format="{x:.4g}" + heat.unit).outline.set_visible(False)
    ax.spines[:].set_visible(False)
    for tile in heat.tiles:
        if text := tile.text if max(grid.shape) <= room else "*" * tile.text.endswith("*"):
            is_light = abs(tile.value - worst) > 0.55 * abs(best - worst)
            colour = INK if is_light else "white"
            ax.text(tile.x, tile.y, text, ha="center", va="center", size=6.5, color=colour)
        if tile.best:
            outline = Rectangle((tile.x - 0.5, tile.y - 0.5), 1, 1, fill=False, ec=INK, lw=1.6)
            ax.add_patch(outline).set_clip_on(False)
