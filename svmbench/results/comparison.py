"""Sort a study's rows into problems and solvers, so that only like is compared with like."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median, multimode
from typing import Any

from svmbench.core.protocol import Status
from svmbench.errors import InputError
from svmbench.study.rows import MEASURED, Row, encodable

#: What poses a problem. Keys that tend to follow from earlier ones come last.
PROBLEM_KEYS = (
    *("data", "kernel", "C", "label", "positive", "scale", "subsample", "test", "cv", "seed"),
    *("class_weight", "weight", "missing", "categorical", "drop", "text", "fold"),
    *("sigma", "degree", "coef0", "length", "decay", "normalize", "gamma", "n", "d", "problem"),
)
TOLERANCES = ("gap_tol", "kkt_tol")
# A tolerance that float64 cannot meet does not make the bounds worthless.
_TRUSTED_ROUNDING = 1e-9
# Any column not named here is an option of the solver or of its run, such as `threads`.
_NOT_OPTIONS = (
    *(*PROBLEM_KEYS, *TOLERANCES, *MEASURED),
    *("solver", "status", "message", "repeat", "reused", "setting", "run", "refit_accuracy"),
)


@dataclass(frozen=True, eq=False)
class Entry:
    """One solver on one problem: a row for each repeat."""

    rows: list[Row]

    @cached_property
    def worst(self) -> Row:
        """The repeat that speaks for all: one that fell short, else that with the largest gap."""
        return max(self.rows, key=lambda row: (row["status"] != Status.OPTIMAL, _gap(row)))

    @property
    def status(self) -> str:
        return self.worst["status"]

    @property
    def solved(self) -> bool:
        return self.status == Status.OPTIMAL

    @property
    def gap(self) -> float:
        return _gap(self.worst)

    @property
    def lost_to_rounding(self) -> bool:
        """The certificate says that its own bounds cannot be trusted to the tolerance."""
        tolerance = max(_TRUSTED_ROUNDING, *(self.worst.get(key) or 0 for key in TOLERANCES))
        return (self.worst.get("gap_rounding") or 0) > tolerance

    def values(self, column: str) -> list[float]:
        return [row[column] for row in self.rows if row.get(column) is not None]

    def median(self, column: str) -> float:
        values = self.values(column)
        return median(values) if values else math.nan


@dataclass(frozen=True, eq=False)
class Contest:
    """One problem, and each solver's entry. `setting` holds the keys that set it apart."""

    setting: dict[str, Any]
    entries: dict[str, Entry]

    @property
    def name(self) -> str:
        return describe(self.setting)

    @property
    def row(self) -> Row:
        """Any of its rows, for the keys that they all share."""
        return next(iter(self.entries.values())).rows[0]

    @property
    def solved(self) -> dict[str, Entry]:
        return {solver: entry for solver, entry in self.entries.items() if entry.solved}

    @property
    def inseparable(self) -> bool:
        """The problem has no answer, which is no solver's fault."""
        return any(entry.status == Status.NOT_SEPARABLE for entry in self.entries.values())

    @property
    def dual_bound(self) -> float:
        """The best certified lower bound on the optimum."""
        sound = [entry for entry in self.entries.values() if not entry.lost_to_rounding]
        bounds = [bound for entry in sound for bound in entry.values("dual_objective")]
        return max(bounds, default=math.nan)


class Comparison:
    """A study as a grid of problems and solvers.

    `keys` are the fewest columns that tell the problems apart. A solver run with several sets of
    options on one problem counts as several, named like "smo (platt)". `labels` has each row's.
    """

    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = [{key: _plain(value) for key, value in row.items()} for row in rows]
        if not self.rows:
            raise InputError("there are no runs to compare")
        columns = list(dict.fromkeys(key for row in self.rows for key in row))
        if absent := [key for key in ("solver", "status") if key not in columns]:
            raise InputError(f"the results lack the column {absent[0]!r}; pass whole rows")
        self.keys = splitting_keys(self.rows, [key for key in PROBLEM_KEYS if key in columns])
        self.keys.sort(key=lambda key: key == "fold")
        self.keys += splitting_keys(self.rows, TOLERANCES, [*self.keys, "solver"])
        options = [key for key in columns if key not in _NOT_OPTIONS]
        self.labels = _labels(self.rows, self.keys, options)
        self.solvers = list(dict.fromkeys(self.labels))
        contests: dict[tuple[Any, ...], Contest] = {}
        for row, label in zip(self.rows, self.labels, strict=True):
            setting = {key: row.get(key) for key in self.keys}
            contest = contests.setdefault(tuple(setting.values()), Contest(setting, {}))
            contest.entries.setdefault(label, Entry([])).rows.append(row)
        self.contests = list(contests.values())

    def entries(self, solver: str) -> list[tuple[Contest, Entry]]:
        return [(each, each.entries[solver]) for each in self.contests if solver in each.entries]


def splitting_keys(
    rows: Sequence[Row], candidates: Iterable[str], given: Sequence[str] = ()
) -> list[str]:
    """Those candidates that separate rows which `given` and the earlier ones leave together."""
    groups: list[Any] = [tuple(row.get(key) for key in given) for row in rows]
    count, chosen = len(set(groups)), []
    for key in candidates:
        finer = [(group, row.get(key)) for group, row in zip(groups, rows, strict=True)]
        if len(distinct := set(finer)) > count:
            groups, count = finer, len(distinct)
            chosen.append(key)
    return chosen


def family(label: str) -> str:
    """The solver behind a label: "smo" for "smo (platt)"."""
    return label.partition(" (")[0]


def describe(setting: Row) -> str:
    """A setting as it would be typed: "kernel=rbf C=10"."""
    return " ".join(f"{key}={show(value)}" for key, value in setting.items() if value is not None)


def show(value: Any) -> str:
    """A key's value as text."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e7 else f"{value:.6g}"
    return "" if value is None else str(value)


def _labels(rows: Sequence[Row], keys: Sequence[str], options: Sequence[str]) -> list[str]:
    by_solver: dict[str, list[Row]] = {}
    for row in rows:
        by_solver.setdefault(row["solver"], []).append(row)
    swept = {
        solver: splitting_keys(own, options, [*keys, "repeat"]) for solver, own in by_solver.items()
    }
    for solver in _held_apart(rows, keys):
        swept[solver] += TOLERANCES
    return [_label(row, swept[row["solver"]]) for row in rows]


def _held_apart(rows: Sequence[Row], keys: Sequence[str]) -> list[str]:
    """The solvers that met others on a problem, but under another tolerance than most."""
    if not splitting_keys(rows, TOLERANCES, keys):
        return []
    held: dict[str, frozenset[tuple[Any, ...]]] = {}
    for row in rows:
        own = held.get(row["solver"], frozenset())
        held[row["solver"]] = own | {tuple(map(row.get, TOLERANCES))}
    usual = multimode(held.values())
    return [solver for solver, own in held.items() if [own] != usual]


def _label(row: Row, options: Sequence[str]) -> str:
    words = [
        row[key] if isinstance(row[key], str) else describe({key: row[key]})
        for key in options
        if row.get(key) is not None
    ]
    return f"{row['solver']} ({', '.join(words)})" if words else row["solver"]


def _plain(value: Any) -> Any:
    """Hashable, writable as UTF-8, and with None as the one way of being absent."""
    if isinstance(value, str | list | dict):
        return encodable(str(value)) or None
    return None if value != value else value


def _gap(row: Row) -> float:
    return math.inf if row.get("gap") is None else row["gap"]
