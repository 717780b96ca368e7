"""How figures look. A solver keeps its colour and marker in every figure of every study."""

import colorsys
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.colors import to_hex, to_rgb

from svmbench.results.comparison import family
from svmbench.study.best import grouped

INK, GREY, GRID, PAPER = "#222222", "#777777", "#e6e6e6", "#ffffff"
SOLID, DASHED = (), (3.7, 1.6)
# Colours from the palettes of Okabe and Ito and of Paul Tol, made for colour-blind readers.
# No two solvers share a marker either, so a figure also survives grey print.
_SOLVERS = {
    "smo": ("#0072B2", "o"),
    "cvxopt": ("#E69F00", "s"),
    "osqp": ("#009E73", "^"),
    "subgradient": ("#CC79A7", "v"),
    "auto": ("#D55E00", "D"),
    "block_smo": ("#56B4E9", "P"),
    "newton": ("#332288", "X"),
    "libsvm": ("#000000", "<"),
    "onedal": ("#882255", ">"),
    "liblinear": ("#999933", "p"),
}
_MARKERS = "hd*osP^Xv"
_DASHES = [SOLID, DASHED, (1, 1.6), (6.4, 1.6, 1, 1.6), (5, 1, 1, 1, 1, 1)]
_ON_DARK = {INK: "#e4e4e4", GRID: "#33373d", PAPER: "#16181c", "#000000": "#ffffff"}
# On the dark page this luminance has a contrast of 4.5 to 1.
_LEAST_LUMINANCE = 0.22
# For names that DejaVu Sans cannot write, where one of these is installed.
_OTHER_SCRIPTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
]


@dataclass(frozen=True)
class Series:
    """A kind of mark, and its entry in a legend. It shows the work of `solvers`, if of any.

    `marker` is one of matplotlib's, `dashes` is None for no line, and sizes are in points. A
    series with a `tint` fills areas, at that opacity.
    """

    label: str
    colour: str = INK
    marker: str = ""
    dashes: tuple[float, ...] | None = SOLID
    size: float = 4
    width: float = 1.2
    edge: str | None = None
    tint: float = 0
    solvers: tuple[str, ...] = ()


def solver_series(labels: Iterable[str]) -> dict[str, Series]:
    """Each solver's look. Variants such as "smo (platt)" differ in dashes and marker."""
    labels, found = list(dict.fromkeys(labels)), {}
    for variants in grouped(sorted(labels), family):
        name = family(variants[0])
        colour, own = _SOLVERS.get(name) or _plug_in(name)
        markers = list(dict.fromkeys(own + _MARKERS))
        for i, label in enumerate(variants):
            marker, dashes = markers[i % len(markers)], _DASHES[i % len(_DASHES)]
            found[label] = Series(label, colour, marker, dashes, solvers=(label,))
    return {label: found[label] for label in labels}


def on_dark(colour: str) -> str:
    """The colour as the dark theme shows it: lightened until it stands out."""
    if colour in _ON_DARK:
        return _ON_DARK[colour]
    rgb = np.array(to_rgb(colour))
    while rgb**2.2 @ [0.2126, 0.7152, 0.0722] < _LEAST_LUMINANCE:
        rgb += 0.05 * (1 - rgb)
    return to_hex(tuple(rgb))


def _plug_in(name: str) -> tuple[str, str]:
    """From the name alone, so that it does not depend on who else is in the study."""
    hue, lightness, marker = hashlib.sha256(name.encode()).digest()[:3]
    colour = colorsys.hls_to_rgb(hue / 256, 0.26 + 0.16 * lightness / 256, 0.7)
    return to_hex(colour), _MARKERS[marker % len(_MARKERS)]


@cache
def settings() -> Any:
    """matplotlib's rcParams while we draw or save."""
    installed = set(font_manager.get_font_names())
    fallbacks = [name for name in _OTHER_SCRIPTS if name in installed]
    return {
        "font.family": ["DejaVu Sans", *fallbacks, "sans-serif"],
        "font.size": 8,
        "axes.titlesize": 8,
        # Fixed, since finding a title's place measures every tick again.
        "axes.titley": 1.0,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.linewidth": 0.6,
        "axes.axisbelow": True,
        "grid.color": GRID,
        "grid.linewidth": 0.5,
        "legend.frameon": False,
        "legend.fontsize": 7,
        "xtick.labelsize": 7,
        "ytick.labelsize": 7,
        # A "$" in a file name is not mathematics.
        "text.parse_math": False,
        "text.usetex": False,
        # Publishers refuse the default Type 3 fonts.
        "pdf.fonttype": 42,
        "svg.fonttype": "none",
        "svg.hashsalt": "svmbench",
    }
