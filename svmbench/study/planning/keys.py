"""The keys, and what each accepts. The readers, the kernels and `Limits` check their own."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache
from importlib import resources
from numbers import Real
from pathlib import Path
from typing import Any, TypeAlias, cast

from omegaconf import OmegaConf

from svmbench.data import SCALINGS
from svmbench.data.options import COLUMN_KEYS
from svmbench.errors import InputError

#: The values of each key. More than one is a sweep.
Sweep: TypeAlias = dict[str, list[Any]]

CONFIGS = Path(str(resources.files("svmbench.configs")))
MAX_RUNS = 1_000_000
GROUPS = ("solver", "kernel", "svm")
READING = (
    *("label", "positive", "drop", "categorical", "verbatim", "missing"),
    *("encoding", "header", "decimal", "text", "weight", "class_weight"),
)
LIMITS = ("gap_tol", "kkt_tol", "time_limit", "max_iter", "memory_limit")
#: Keys of the study as a whole, which cannot be swept.
WHOLE_STUDY = ("jobs", "cluster", "debug", "experiment", "description", "output", "report")
#: The `description` of one case.
CAPTION = "case description"
PATHS = {"data", "test", "output", "experiment"}
COLUMNS = set(COLUMN_KEYS)
#: Keys of which a list is one value.
LISTS = {"drop", "categorical", "verbatim", "positive", "metrics"}
#: Hydra's grammar rejects many letters of paths and column names, and reads 2024_01 as a number.
AS_TYPED = {*PATHS, *COLUMNS, *LISTS, "encoding", "cluster", "description", "data_help"}

_SIZE = re.compile(r"([\d.]+) ?([kmgt])(i?)b?", re.IGNORECASE)
_LEAST_BYTES = 1000
_ALSO_CALLED = {
    "gaussian": "rbf",
    "radial": "rbf",
    "polynomial": "poly",
    "sklearn": "libsvm",
    "svc": "c_svc",
    "svr": "epsilon_svr",
    "regression": "epsilon_svr",
    "scoring": "metrics",
    "cost": "c",
    "folds": "cv",
    "random_state": "seed",
    "target": "label",
    **dict.fromkeys(("file", "train", "path"), "data"),
}


@dataclass(frozen=True)
class PerRow:
    """C=100/n, where n is known only once a run's training rows are."""

    total: float

    def __repr__(self) -> str:
        return f"{self.total!r}/n"


@cache
def built_in(name: str) -> Mapping[str, Any]:
    """One of our own config files. They have no `defaults`, so there is nothing to compose."""
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.load(CONFIGS / f"{name}.yaml")))


def defaults() -> Mapping[str, Any]:
    return built_in("config")


def nearest(word: str, known: Iterable[str]) -> str:
    """The start of a message that suggests the closest known word, if any is close."""
    by_folded = {name.lower(): name for name in known}
    close = get_close_matches(_ALSO_CALLED.get(word.lower(), word.lower()), by_folded, n=1)
    return f"did you mean {by_folded[close[0]]}? " if close else ""


def checked(key: str, value: Any) -> Any:
    """The value in its one spelling, so that C=1 and C=1.0 are the same run."""
    if key in _NULLABLE and isinstance(value, str) and value.lower() == "none":
        value = None
    if key not in _RULES or (value is None and key in _NULLABLE):
        return value
    wanted, convert = _RULES[key]
    try:
        return convert(value)
    except (TypeError, ValueError, OverflowError):
        shown = "null" if value is None else repr(value)
        raise InputError(f"{key} must be {wanted}, not {shown:.60}") from None


def number(text: str) -> Any:
    """1e-6 (which YAML leaves as text), inf and 1/128 as numbers; other text as it is."""
    if not re.fullmatch(r"[-+]?(inf|[\d.]+(e[-+]?\d+)?)(/[\d.]+)?", text, re.IGNORECASE):
        return text
    top, _, bottom = text.partition("/")
    try:
        return int(text) if text.lstrip("+-").isdigit() else float(top) / float(bottom or 1)
    except (ValueError, ZeroDivisionError):
        return text


def _require(holds: bool, value: Any) -> Any:
    if not holds:
        raise ValueError
    return value


def _positive(value: Any) -> float:
    return float(_require(not isinstance(value, bool) and value > 0, value))


def _penalty(value: Any) -> float | PerRow:
    if isinstance(value, str) and (share := re.fullmatch(r"(.+?) ?/ ?n", value)):
        return PerRow(_finite(number(share[1])))
    return _positive(value)


def _finite(value: Any) -> float:
    return _positive(_require(value < math.inf, value))


def _whole(least: int) -> Callable[[Any], int]:
    return lambda v: int(_require(not isinstance(v, bool) and v >= least and v % 1 == 0, v))


def _flag(value: Any) -> bool:
    return bool(_require(value in (True, False), value))


def _bytes(value: Any) -> float:
    if isinstance(value, str) and (size := _SIZE.fullmatch(value)):
        value = float(size[1]) * (1024 if size[3] else 1000) ** (1 + "kmgt".index(size[2].lower()))
    # Someone who writes 4 does not mean four bytes.
    return _positive(_require(value >= _LEAST_BYTES, value))


def _seconds(value: Any) -> float | None:
    return None if _positive(value) == math.inf else float(value)


def _column(value: Any) -> Any:
    return _require(isinstance(value, str | int | float | None), value)


def _test(value: Any) -> Any:
    _require(not (isinstance(value, str) and re.fullmatch(r"[\d.]+ ?%", value)), value)
    return _require(not isinstance(value, Real) or 0 < float(value) < 1, value)


_RULES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "C": ("a positive number, inf, or a number over the rows such as 100/n", _penalty),
    "lambda": ("a positive number", _finite),
    "multiclass": ("ovo or ovr", lambda v: _require(v in ("ovo", "ovr"), v)),
    "data": ("a file, a built-in name or arrays", lambda v: _require(v is not None, v)),
    "test": ("a file, or a share between 0 and 1 such as 0.2", _test),
    **dict.fromkeys(("label", "text", "weight"), ("a column's name or position", _column)),
    "subsample": ("a number of rows, or a share", lambda v: _require(isinstance(v, Real), v)),
    "class_weight": (
        "balanced, or weights by label, written in YAML with spaces as in {yes: 5, no: 1}",
        lambda v: _require(not isinstance(v, dict) or None not in v.values(), v),
    ),
    "description": ("text", lambda v: None if v is None else str(v)),
    "cv": ("a whole number of folds, 2 or more", _whole(2)),
    "scale": (
        "none, standard or minmax",
        lambda v: _require((v or "none") in SCALINGS, v or "none"),
    ),
    "seed": ("a whole number, 0 or more", _whole(0)),
    "solver_seed": ("a whole number, 0 or more", _whole(0)),
    "gap_tol": ("a positive number or null", _positive),
    "kkt_tol": ("a positive number or null", _positive),
    "time_limit": ("a positive number of seconds or null", _seconds),
    "max_iter": ("a whole number, 1 or more, or null", _whole(1)),
    "memory_limit": ("a size such as 4GB or 500MB", _bytes),
    "repeats": ("a whole number, 1 or more", _whole(1)),
    "reuse": ("true or false", _flag),
    "trace": ("true, false or auto", lambda v: v if v == "auto" else _flag(v)),
    "jobs": ("a whole number, or -1 for one a core", lambda v: -1 if v == -1 else _whole(1)(v)),
    "threads": ("a whole number, 1 or more, or null", _whole(1)),
    "report": ("true or false", _flag),
    "debug": ("true or false", _flag),
    "output": ("a folder", lambda v: _require(isinstance(v, str) and bool(v), v)),
}
_NULLABLE = {*LIMITS, "test", "cv", "subsample", "threads", "cluster", "class_weight", "output"}
_NULLABLE |= {"lambda", "solver_seed"}
