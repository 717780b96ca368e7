"""Sort a study's rows into problems and solvers, so that only like is compared with like."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from statistics import multimode
from typing import Any

from svmbench.errors import InputError
from svmbench.results.contest import Contest, Entry
from svmbench.results.words import describe
from svmbench.study.best import Score, best_of, is_measured, scores, steadied
from svmbench.study.rows import KERNEL_PARAMETERS, Row, encodable

#: What poses a problem. Keys that tend to follow from earlier ones come last.
PROBLEM_KEYS = (
    *("data", "svm", "loss", "bias", "multiclass", "kernel", "lambda", "C_times_n", "C", "nu"),
    *("epsilon", "label", "positive", "scale", "subsample", "test", "cv", "seed", "class_weight"),
    *("weight", "missing", "categorical", "verbatim", "drop", "text", "fold"),
    *("sigma", "degree", "coef0", "length", "decay", "normalize", "gamma", "n", "d"),
)
TOLERANCES = ("gap_tol", "kkt_tol")
#: Problems that differ only in these are samples of one setting.
SAMPLES = ("seed", "fold")
# Any column not named here, or measured, is an option of a kernel, a solver or a run.
_NOT_OPTIONS = (
    *(*PROBLEM_KEYS, *TOLERANCES, "classes", "solver", "solver_seed", "status", "message"),
    *("repeat", "reused", "problem", "setting", "run"),
)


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
        _unify_names(self.rows)
        options = [key for key in columns if key not in _NOT_OPTIONS and not is_measured(key)]
        self.keys = _problem_keys(self.rows, columns, options)
        #: The columns that pose a problem here, whether they vary or not.
        self.posing = [key for key in dict.fromkeys([*PROBLEM_KEYS, *self.keys]) if key in columns]
        self._options = _swept_options(self.rows, self.keys, options)
        self.labels = [self.label(row) for row in self.rows]
        self.solvers = list(dict.fromkeys(self.labels))
        contests: dict[tuple[Any, ...], Contest] = {}
        for row, label in zip(self.rows, self.labels, strict=True):
            if (values := tuple(map(row.get, self.keys))) not in contests:
                contests[values] = Contest(dict(zip(self.keys, values, strict=True)), {})
            contests[values].entries.setdefault(label, Entry([])).rows.append(row)
        self._contests, self.contests = contests, list(contests.values())

    def label(self, row: Row, without: str = "") -> str:
        """The row's solver, with the options that set it apart but for `without`."""
        words = [
            row[key] if isinstance(row[key], str) else describe({key: row[key]})
            for key in self._options[row["solver"]]
            if row.get(key) is not None and key != without
        ]
        return f"{row['solver']} ({', '.join(words)})" if words else row["solver"]

    def contest(self, row: Row) -> Contest:
        return self._contests[tuple(map(row.get, self.keys))]

    def entries(self, solver: str) -> list[tuple[Contest, Entry]]:
        return [(each, each.entries[solver]) for each in self.contests if solver in each.entries]

    def has(self, column: str) -> bool:
        return any(row.get(column) is not None for row in self.rows)

    def varies(self, column: str) -> bool:
        return len({row.get(column) for row in self.rows}) > 1

    @cached_property
    def is_seeded(self) -> bool:
        """Whether a solver met one problem with several seeds."""
        return any(len(e.seeds) > 1 for each in self.contests for e in each.entries.values())

    @cached_property
    def nominal(self) -> dict[Contest, dict[str, Any]]:
        """Each problem's keys, with one C and gamma for all samples of a setting."""
        columns = [key for key in self.posing if key not in ("n", "d")]
        keys = steadied([each.row for each in self.contests], columns)
        return dict(zip(self.contests, keys, strict=True))

    @cached_property
    def scores(self) -> list[Score]:
        return scores(self.rows)

    @cached_property
    def best(self) -> list[Score]:
        return list(best_of(self.scores).values())

    @cached_property
    def winners(self) -> set[Contest]:
        """The problems whose models stand for the best settings."""
        return {self.contest(score.rows[0]) for score in self.best}


def kernel_keys(rows: Sequence[Row]) -> dict[str, Any]:
    """The kernel and those of its parameters that all the rows share."""
    same = (k for k in ("kernel", *KERNEL_PARAMETERS) if len({row.get(k) for row in rows}) == 1)
    return {key: rows[0][key] for key in same if rows[0].get(key) is not None}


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


def _unify_names(rows: list[dict[str, Any]]) -> None:
    """Data that two studies know by different names gets the first, if they pose one problem."""
    met: dict[str, dict[str, set[Any]]] = {}
    for row in rows:
        if row.get("problem") and row.get("data"):
            by_name = met.setdefault(row["problem"], {})
            by_name.setdefault(row["data"], set()).add((row.get("study"), row["solver"]))
    names = {
        other: first
        for (first, own), *others in (by_name.items() for by_name in met.values())
        for other, theirs in others
        if own.isdisjoint(theirs)
    }
    for row in rows:
        if row.get("data") in names:
            row["data"] = names[row["data"]]


def _problem_keys(rows: Sequence[Row], columns: Sequence[str], options: Sequence[str]) -> list[str]:
    if "C_times_n" in columns:  # Such a C follows the folds, and tells no settings apart.
        rows = [{**row, "C": None} if row.get("C_times_n") else row for row in rows]
    keys = splitting_keys(rows, [key for key in PROBLEM_KEYS if key in columns])
    if splitting_keys(rows, ["problem"], keys):
        # An option that each problem has one value of belongs to a kernel of the user's own.
        own = [key for key in options if not splitting_keys(rows, [key], ["problem"])]
        keys += splitting_keys(rows, [*own, "problem"], keys)
    keys.sort(key=lambda key: key == "fold")
    return keys + splitting_keys(rows, TOLERANCES, [*keys, "solver"])


def _swept_options(
    rows: Sequence[Row], keys: Sequence[str], options: Sequence[str]
) -> dict[str, list[str]]:
    by_solver: dict[str, list[Row]] = {}
    for row in rows:
        by_solver.setdefault(row["solver"], []).append(row)
    given = [*keys, "repeat", "solver_seed"]
    swept = {solver: splitting_keys(own, options, given) for solver, own in by_solver.items()}
    for solver in _held_apart(rows, keys):
        swept[solver] += TOLERANCES
    return swept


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


def _plain(value: Any) -> Any:
    """Hashable, writable as UTF-8, and with None as the one way of being absent."""
    if isinstance(value, str | list | dict):
        return encodable(str(value)) or None
    return None if value != value else value
