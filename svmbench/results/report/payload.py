"""All the tables and panels of a report as compressed data, from which its page draws them."""

import base64
import gzip
import json
import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import asdict
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_hex
from matplotlib.markers import MarkerStyle
from matplotlib.transforms import Affine2D

from svmbench.arrays import Array
from svmbench.results import latex
from svmbench.results.charts.chart import Chart, Line, Panel
from svmbench.results.comparison import Comparison, kernel_keys
from svmbench.results.contest import Contest
from svmbench.results.race import Race
from svmbench.results.style import GREY, GRID, INK, PAPER, Series, on_dark
from svmbench.results.table import Table
from svmbench.results.words import describe

_SHARED = ("axes", "series", "places", "races", "arrays")
_UNSOLVED = -1
_OUTLINE_SCALE = 12


class Payload:
    """What many panels share (arrays, axes, series, titles) is kept once, and named by its place.

    Problems are named by their place in the study.
    """

    def __init__(self, study: Comparison) -> None:
        self._study = study
        self._problems = {contest: place for place, contest in enumerate(study.contests)}
        self._blocks: list[dict[str, Any]] = []
        self._shared: dict[str, list[Any]] = {kind: [] for kind in _SHARED}
        # Objects are known by their id, which is quick; they are held so that it stays theirs.
        self._known: dict[Hashable, tuple[int, Any]] = {}
        #: Those of the figures' words.
        self.letters: set[str] = set()

    def add_table(self, table: Table, pieces: latex.Typeset, race: Race | None) -> int:
        columns = range(len(table.header))
        return self._add(
            **{key: getattr(table, key) for key in ("name", "title", "note", "keys", "pivoted")},
            header=table.header,
            numeric=[table.is_numeric(column) for column in columns],
            rows=[[cell.text for cell in row] for row in table.body],
            marks=[
                "".join("b" if c.best else "s" if c.short else " " for c in row).rstrip()
                for row in table.body
            ],
            problems=[self._problems[contest] for contest, _ in table.about if contest],
            solvers=[solver for _, solver in table.about if solver],
            footer=[cell.text for row in table.footer for cell in row],
            values=[[cell.value for cell in row] for row in table.body] if table.footer else None,
            latex=vars(pieces),
            race=race and self._share("races", race, self._race),
        )

    def add_chart(self, chart: Chart) -> int:
        panels = [self._panel(panel) for panel in chart.panels]
        return self._add(name=chart.name, title=chart.title, columns=chart.columns, panels=panels)

    def add_group(self, about: Sequence[Contest]) -> int:
        return self._add(about=[self._problems[contest] for contest in about])

    def dark_colours(self) -> dict[str, str]:
        used = (each[key] for each in self._shared["series"] for key in ("colour", "edge"))
        return {colour: on_dark(colour) for colour in (INK, GREY, GRID, PAPER, *used) if colour}

    def packed(self, **more: Any) -> dict[str, str]:
        """`json`, and `numbers`: the arrays, one after another, as float32."""
        arrays = self._shared["arrays"]
        data = self._shared | more
        data |= {"blocks": self._blocks, "arrays": [len(array) for array in arrays]}
        data |= {"solvers": self._study.solvers, "problems": len(self._problems)}
        data["colours"] = {"ink": INK, "grey": GREY, "grid": GRID, "paper": PAPER}
        data["ramp"] = [to_hex(c) for c in mpl.colormaps["viridis"](np.linspace(0, 1, 64))]
        data["frames"] = {"float": latex.FLOAT, "long": latex.LONG}
        with np.errstate(over="ignore"):
            numbers = np.concatenate([[], *arrays]).astype("<f4").tobytes()
        text = json.dumps(data, separators=(",", ":"), allow_nan=False, check_circular=False)
        return {"json": _compressed(text.encode()), "numbers": _compressed(numbers)}

    def _add(self, **block: Any) -> int:
        self._blocks.append(block)
        return len(self._blocks) - 1

    def _share(
        self, kind: str, thing: Any, make: Callable[[Any], Any], key: Hashable = None
    ) -> int:
        key = key or id(thing)
        if key not in self._known:
            self._known[key] = len(self._shared[kind]), thing
            self._shared[kind].append(made := make(thing))
            if kind not in ("arrays", "races"):
                self.letters.update(str(made))
        return self._known[key][0]

    def _array(self, array: Array) -> int:
        return self._share("arrays", array, np.asarray)

    def _panel(self, panel: Panel) -> dict[str, Any]:
        packed: dict[str, Any] = {
            "place": self._share("places", panel, self._place, (id(panel.about), panel.title)),
            "x": self._share("axes", panel.x, asdict),
            "y": self._share("axes", panel.y, asdict),
            "lines": [self._line(line) for line in panel.lines],
        }
        for key in ("best", "rule", "labels", "to_scale", "note"):
            if value := getattr(panel, key):
                packed[key] = value
        if panel.legend:
            packed["legend"] = [self._share("series", each, _series) for each in panel.legend]
        if heat := panel.heat:
            tiles = [tile._asdict() | {"about": self._problems[tile.about]} for tile in heat.tiles]
            packed["heat"] = heat._asdict() | {"tiles": tiles}
        if panel.race:
            packed["race"] = self._share("races", panel.race, self._race)
        return packed

    def _place(self, panel: Panel) -> dict[str, Any]:
        """A panel can be had alone, so its title states the kernel and its parameters too."""
        kernel = kernel_keys([contest.row for contest in panel.about])
        more = {key: value for key, value in kernel.items() if f"{key}=" not in panel.title}
        title = f"{panel.title} {describe({} if panel.race else more)}".strip()
        return {"title": title, "about": [self._problems[contest] for contest in panel.about]}

    def _line(self, line: Line) -> list[Any]:
        series = self._share("series", line.series, _series)
        more: dict[str, Any] = {"missed": line.missed} if line.missed else {}
        if line.low is not None and line.high is not None:
            more |= {"low": self._array(line.low), "high": self._array(line.high)}
        if line.about:
            more["about"] = [self._problems[contest] for contest in line.about]
        return [series, line.kind, self._array(line.x), self._array(line.y), more]

    def _race(self, race: Race) -> dict[str, Any]:
        """A row of `times` for each of its `problems`, with null for a solver that did not run."""
        rows = ([own.get(solver) for solver in self._study.solvers] for own in race.times.values())
        times = [[_UNSOLVED if time == math.inf else time for time in row] for row in rows]
        problems = [self._problems[contest] for contest in race.times]
        return {"problems": problems, "times": times, "shift": race.shift, "penalty": race.penalty}


def _series(series: Series) -> dict[str, Any]:
    """With its marker as a polygon of size 1."""
    marker = MarkerStyle(series.marker)
    # Curves are flattened to within a unit, so a circle must be large to stay round.
    transform = marker.get_transform() + Affine2D().scale(_OUTLINE_SCALE)
    polygons = marker.get_path().to_polygons(transform) if series.marker else []
    outline = (np.array(polygons[0]) / _OUTLINE_SCALE).round(3).tolist() if polygons else None
    return asdict(series) | {"marker": outline}


def _compressed(data: bytes) -> str:
    return base64.b64encode(gzip.compress(data, 6, mtime=0)).decode()
