"""The picture of an SVM on few features: what it has learnt, and the training points by kind."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from svmbench.arrays import Array
from svmbench.results.charts.chart import Axis, Line, Panel
from svmbench.results.charts.contours import class_colour, regions, tube
from svmbench.results.style import GREY, INK, Series

if TYPE_CHECKING:
    from svmbench.learning.model import Model

_MOST_NUMBERED, _CURVE_POINTS = 12, 200
_PLAIN = "not a support vector"
_SUPPORT = "a support vector"
# Marker and size. Later kinds are drawn over earlier ones.
_KINDS = {
    _PLAIN: ("o", 2.5),
    **dict.fromkeys(("inside the margin", "outside the tube"), ("s", 3.8)),
    "on the hyperplane": ("D", 3.8),
    **dict.fromkeys(("misclassified", "an outlier"), ("X", 5.5)),
    _SUPPORT: ("o", 4.5),
    **dict.fromkeys(("on the margin", "on the tube", "on the boundary"), ("o", 5.5)),
}


@dataclass(frozen=True, eq=False)
class Sample:
    """Training rows, with y as a model codes it. `names` are the features', then the label's."""

    X: Array
    y: Array
    task: str
    names: Sequence[str]
    labels: Sequence[str]

    @property
    def is_drawable(self) -> bool:
        return self.X.shape[1] == 2 or (self.X.shape[1] == 1 and self.task == "regression")


def picture(
    sample: Sample, model: "Model | None", named: Collection[int] = (), most: int | None = None
) -> Panel:
    """Without a model only the points are drawn. Those `named` get their numbers, as do a few
    support vectors. Of over `most` points, evenly many are left out.
    """
    count, names = len(sample.y), list(sample.names[:2])
    places, lines = sample.X, []
    if sample.task == "regression":
        across = sample.X[:, 0]
        if sample.X.shape[1] == 2 and model:  # A surface has no tube to see; its predictions do.
            across, names[0] = model.predict(sample.X), "prediction g"
        places, names[1] = np.column_stack([across, sample.y]), sample.names[-1]
    extent = np.ptp(places, axis=0)
    # Distances are part of the lesson, so the axes share a scale unless the data's forbid it.
    to_scale = sample.task != "regression" and extent.max() <= 3 * extent.min()
    pad = np.where(extent > 0, 0.1 * (extent.max() if to_scale else extent), 1.0)
    pad *= 4 if count <= _MOST_NUMBERED else 1
    low, high = places.min(axis=0) - pad, places.max(axis=0) + pad
    if model and sample.task == "regression":
        x = np.linspace(low[0], high[0], _CURVE_POINTS)
        predicted = model.predict(x[:, None]) if sample.X.shape[1] == 1 else x
        lines = tube(x, predicted, model.epsilon)
        low[1], high[1] = min(low[1], lines[0].y.min()), max(high[1], lines[0].y.max())
    elif model:
        lines = regions(model, low, high)

    kinds, drawn = _kinds(sample, model), np.arange(count) % -(-count // (most or count)) == 0
    classes = [
        Series(label, class_colour(number), "o", None, 5)
        for number, label in enumerate(sample.labels if sample.task == "classes" else [""])
    ]
    numbers = np.maximum(sample.y, 0) if sample.task == "classes" else np.zeros(count)
    legend = [*classes, *dict.fromkeys(line.series for line in lines)]
    for kind, (marker, size) in _KINDS.items():
        edge = None if kind == _PLAIN else INK
        look = Series(
            kind, GREY if len(classes) > 1 else class_colour(0), marker, None, size, edge=edge
        )
        legend += [look] * bool(model and (kinds == kind).any())
        for number, each in enumerate(classes):
            if (own := drawn & (kinds == kind) & (numbers == number)).any():
                series = replace(look, label=f"{each.label} {kind}".strip(), colour=each.colour)
                lines.append(Line(series, "points", places[own, 0], places[own, 1]))

    support = np.flatnonzero(kinds != _PLAIN)
    few = range(count) if count <= _MOST_NUMBERED else support[: _MOST_NUMBERED + 1].tolist()
    numbered = {i for i in named if i < count} | set(few if len(few) <= _MOST_NUMBERED else ())
    labels = [(float(places[i, 0]), float(places[i, 1]), str(i)) for i in sorted(numbered)]
    x_axis, y_axis = (Axis(names[i], limits=(float(low[i]), float(high[i]))) for i in (0, 1))
    return Panel(
        "", (), x_axis, y_axis, lines, labels=labels, legend=legend, to_scale=bool(to_scale)
    )


def _kinds(sample: Sample, model: "Model | None") -> Array:
    kinds = np.full(len(sample.y), _PLAIN, object)
    if model and len(model.y):
        return model.kinds
    if model:  # With many classes a point is of another kind in each problem.
        kinds[model.support] = _SUPPORT
        if sample.task == "classes":
            kinds[model.predict(sample.X) != sample.y] = "misclassified"
    return kinds
