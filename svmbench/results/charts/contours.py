"""A model's boundaries, margins, regions or tube, as lines of a picture."""

import colorsys
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from contourpy import contour_generator
from matplotlib.colors import to_hex
from scipy.ndimage import gaussian_filter

from svmbench.arrays import Array
from svmbench.results.charts.chart import Line
from svmbench.results.style import DASHED, Series

if TYPE_CHECKING:
    from svmbench.learning.model import Model

# Light and dark by turns, so that classes differ without colour too.
_COLOURS = ["#2860A8", "#EEA820", "#117755", "#E080B0", "#882222", "#56B4E9", "#5B3A9B", "#A5A53A"]
_GRID, _TINT = 160, 0.15
_BOUNDARY = Series("boundary g = 0", width=1.3)
_MARGIN = Series("margin g = ±1", dashes=DASHED, width=0.7)


def class_colour(number: int) -> str:
    if number < len(_COLOURS):
        return _COLOURS[number]
    return to_hex(colorsys.hls_to_rgb(number * 0.618 % 1, 0.3 + 0.2 * (number % 2), 0.7))


def regions(model: "Model", low: Array, high: Array) -> list[Line]:
    """Over the rectangle from `low` to `high`."""
    x1, x2 = np.meshgrid(*np.linspace(low, high, _GRID).T)
    places = np.column_stack([x1.ravel(), x2.ravel()])

    def outline(series: Series, values: Array, level: float) -> Line:
        """Of where the values are above the level."""
        contours = contour_generator(x1, x2, values, line_type="Separate", fill_type="OuterOffset")
        rings: Any = contours.lines(level)
        if series.tint:
            shapes = zip(*contours.filled(level, np.inf), strict=True)
            rings = [ring for points, starts in shapes for ring in np.split(points, starts[1:-1])]
        lifted = [np.vstack([ring, [np.nan, np.nan]]) for ring in rings]
        x, y = np.vstack([np.empty((0, 2)), *lifted])[:-1].T
        return Line(series, "path", x, y)

    def tint(number: int, label: str = "") -> Series:
        return Series(label, class_colour(number), tint=_TINT)

    if model.classes > 2:
        predicted = model.predict(places).reshape(x1.shape)
        # A vote has no smooth value to follow, and a slight blur takes the grid's steps out.
        shares = [gaussian_filter(1.0 * (predicted == k), 1.0) for k in range(model.classes)]
        border = Series("boundary", width=0.8)
        lines = [outline(tint(k), share, 0.5) for k, share in enumerate(shares)]
        lines += [outline(border, share, 0.5) for share in shares]
    else:
        g = model.decision_function(places).reshape(x1.shape)
        if model.task == "novelty":
            lines = [outline(tint(0, "region g > 0"), g, 0)]
        else:  # The band is left blank between the two classes' sides.
            lines = [outline(tint(0), -g, 1), outline(tint(1), g, 1)]
            lines += [outline(_MARGIN, g, level) for level in (-1, 1)]
        lines.append(outline(_BOUNDARY, g, 0))
    return [line for line in lines if len(line.x)]


def tube(x: Array, predicted: Array, epsilon: float) -> list[Line]:
    area = Series(f"tube g ± {epsilon:.3g}", class_colour(0), tint=_TINT)
    edge = replace(_MARGIN, label="")
    around = np.concatenate([predicted - epsilon, predicted[::-1] + epsilon])
    return [
        Line(area, "path", np.concatenate([x, x[::-1]]), around),
        *(Line(edge, "path", x, predicted + shift) for shift in (-epsilon, epsilon)),
        Line(replace(_BOUNDARY, label="prediction g"), "path", x, predicted),
    ]
