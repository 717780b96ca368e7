"""How figures look. A solver keeps its colour and marker in every figure of every study."""

import zlib
from collections.abc import Iterable
from functools import cache
from typing import Any, TypeAlias

from matplotlib import font_manager

from svmbench.results.comparison import family

#: Keyword arguments of `Axes.plot`.
Look: TypeAlias = dict[str, Any]

INK, GREY = "#222222", "#888888"
#: What marks a run that is not optimal.
HOLLOW: Look = {"ls": "", "mfc": "white", "mfcalt": "white"}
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
_PLUG_INS = [("#AA4499", "h"), ("#117733", "d"), ("#777777", "*"), ("#663300", "H")]
_DASHES = ["-", "--", ":", "-.", (0, (5, 1, 1, 1, 1, 1))]
_FILLS = ["full", "left", "right", "top", "bottom"]
# For names that DejaVu Sans cannot write, where one of these is installed.
_OTHER_SCRIPTS = [
    "Noto Sans CJK SC",
    "Noto Sans CJK JP",
    "PingFang SC",
    "Microsoft YaHei",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
]


def solver_looks(labels: Iterable[str]) -> dict[str, Look]:
    """Each solver's look. Variants such as "smo (platt)" differ in dashes and marker fill."""
    labels = list(dict.fromkeys(labels))
    families: dict[str, list[str]] = {}
    for label in sorted(labels):
        families.setdefault(family(label), []).append(label)
    looks: dict[str, Look] = {}
    spare: list[tuple[str, str]] = []
    for name, variants in families.items():
        if name in _SOLVERS:
            colour, marker = _SOLVERS[name]
        else:
            spare = spare or list(_PLUG_INS)
            colour, marker = spare.pop(zlib.crc32(name.encode()) % len(spare))
        for i, label in enumerate(variants):
            dashes, fill = _DASHES[i % len(_DASHES)], _FILLS[(i + i // len(_FILLS)) % len(_FILLS)]
            looks[label] = {"color": colour, "marker": marker, "ls": dashes}
            looks[label] |= {"fillstyle": fill, "mfcalt": INK}
    return {label: looks[label] for label in labels}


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
        "grid.color": "#e6e6e6",
        "grid.linewidth": 0.5,
        "lines.linewidth": 1.2,
        "lines.markersize": 4,
        "legend.frameon": False,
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
