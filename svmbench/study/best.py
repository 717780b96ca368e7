"""Which setting of a study is the best. Only what a user would choose a model by is compared.

Seeds, folds and repeats are averaged. Solvers and tolerances answer the same problem, so the most
exact speaks for them. Subsamples and ways of holding rows out give scores that do not compare, so
the one that trains on most rows is used.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any, TypeVar

from svmbench.study.rows import CONTEXT, MEASURED, Row

T = TypeVar("T")

#: Runs that differ only in these are samples of one setting.
AVERAGED = ("seed", "solver_seed", "fold", "repeat")
#: How many rows train, and which test.
PROTOCOL = ("subsample", "test", "cv")
_TARGET = ("label", "positive")
_SAMPLE = ("seed", "fold", *PROTOCOL)
_INCIDENTAL = {*AVERAGED, *CONTEXT, "n", "d", "classes", "status", "message", "study"}
_EFFORT = {
    "solver",
    "gap_tol",
    "kkt_tol",
    "time_limit",
    "max_iter",
    "memory_limit",
    "reuse",
    "trace",
}
_FINISHED = ("optimal", "stationary")


@dataclass(frozen=True, eq=False)
class Score:
    """One solver's held-out `measure` at one setting, over its seeds, folds and repeats.

    `keys` are the columns that its rows share. The first row's model stands for it.
    """

    rows: list[Row]
    keys: dict[str, Any]
    measure: str

    @cached_property
    def mean(self) -> float:
        return fmean(row[self.measure] for row in self.rows)

    @cached_property
    def spread(self) -> float:
        """The standard deviation."""
        # From the first value, so that equal values have no spread from rounding.
        moves = [row[self.measure] - self.rows[0][self.measure] for row in self.rows]
        mean = fmean(moves)
        return math.sqrt(fmean((move - mean) ** 2 for move in moves))

    @property
    def task(self) -> tuple[Any, ...]:
        """Scores compare only within one."""
        return self.measure, *map(self.keys.get, ("data", *_TARGET))

    @property
    def optimal(self) -> bool:
        return all(row["status"] == "optimal" for row in self.rows)

    @property
    def is_error(self) -> bool:
        return self.measure == "test_rmse"

    @property
    def noun(self) -> str:
        return "RMSE" if self.is_error else "accuracy"

    @property
    def style(self) -> str:
        if not self.is_error:
            return ".2%"
        return ".0f" if 999.95 <= self.mean < 1e6 else "#.4g"

    @property
    def merit(self) -> tuple[bool, float, float]:
        # Rounded, since equal means that are summed from other folds may differ in the last bit.
        mean = float(f"{self.mean:.12g}")
        finished = all(row["status"] in _FINISHED for row in self.rows)
        return finished, -mean if self.is_error else mean, -(self.keys.get("C") or 0)

    def __str__(self) -> str:
        """Such as "88.50% on the test rows, as the mean of 10 seeds (standard deviation 6.34%)"."""
        cv = self.keys.get("cv")
        text = f"{self.mean:{self.style}} "
        text += f"in {cv:.0f}-fold cross-validation" if cv else "on the test rows"
        seeds = len({(_get(row, "seed"), _get(row, "solver_seed")) for row in self.rows})
        if seeds > 1:
            text += f", as the mean of {seeds:,} seeds"
        if cv or seeds > 1:
            text += f" (standard deviation {self.spread:{self.style}})"
        return text


def is_measured(column: str) -> bool:
    """Whether a column holds what a run found, not what it was asked."""
    return column in MEASURED or column.startswith(("train_", "test_")) or column == "outliers"


def held_out_measure(row: Row) -> str | None:
    """The column that a run's model is chosen by. Nothing says which novelty detector is right."""
    svm = _get(row, "svm") or "c_svc"
    return None if svm == "one_class" else "test_rmse" if svm.endswith("svr") else "test_accuracy"


def scores(rows: Iterable[Row]) -> list[Score]:
    """The score of each setting and solver that has a value in every fold of every seed."""
    rows = list(rows)
    if all(_get(row, held_out_measure(row)) is None for row in rows):
        return []
    columns = dict.fromkeys(column for row in rows for column in row)
    asked = [name for name in columns if name not in _INCIDENTAL and not is_measured(name)]
    # A column that a user has added to the table may differ between the runs of one setting.
    settings = [own for own in grouped(rows, lambda row: row.get("setting") or id(row)) if own[1:]]
    asked = [
        name
        for name in asked
        if name in ("C", "gamma") or all(_get(a, name) == _get(b, name) for a, *_, b in settings)
    ]
    pairs = zip(rows, steadied(rows, asked), strict=True)
    found = []
    for group in grouped(pairs, lambda pair: tuple(pair[1].values())):
        keys, runs = group[0][1], [row for row, _ in group]
        # A seed whose folds are not all in yet is left out.
        seeds = grouped(runs, lambda row: _get(row, "seed"))
        runs = [row for own in seeds if _has_every_fold(own) for row in own]
        measure = held_out_measure(keys)
        if runs and measure and all(_get(row, measure) is not None for row in runs):
            found.append(Score(runs, keys, measure))
    return found


def best_settings(rows: Iterable[Row]) -> dict[str, Score]:
    """The best setting for each data set; empty without cv or test.

    One with a run that stopped short wins only if all have one. Ties go to the smaller C, then to
    the earlier row. A data set that is learnt for several labels or tasks has a best for each.
    For a DataFrame, pass `table.to_dict("records")`.
    """
    return best_of(scores(rows))


def best_of(scored: Iterable[Score]) -> dict[str, Score]:
    best: dict[str, Score] = {}
    for task in grouped(scored, lambda score: score.task):
        protocols = grouped(task, lambda score: tuple(map(score.keys.get, PROTOCOL)))
        rivals = max(protocols, key=lambda own: _get(own[0].rows[0], "n") or 0)
        winner = max(most_exact(rivals), key=lambda score: score.merit)
        name = winner.keys["data"]
        best[f"{name} ({len(best) + 1})" if name in best else name] = winner
    return best


def most_exact(scored: Iterable[Score]) -> list[Score]:
    """Of the scores of one setting, the one that the certificates speak for."""

    def problem(score: Score) -> Hashable:
        return _get(score.rows[0], "problem") or id(score)

    def setting(score: Score) -> Hashable:
        """For solvers or tolerances that were given different seeds, and so different problems."""
        return tuple(value for key, value in score.keys.items() if key not in _EFFORT)

    def doubt(score: Score) -> tuple[float, ...]:
        if score.merit[0]:
            return 0, *(score.keys.get(key) or math.inf for key in ("gap_tol", "kkt_tol"))
        gaps = (_get(row, "gap") for row in score.rows)
        return 1, max(math.inf if gap is None else gap for gap in gaps)

    for alike in (problem, setting):
        scored = [min(same, key=doubt) for same in grouped(scored, alike)]
    return list(scored)


def steadied(rows: Sequence[Row], columns: Sequence[str]) -> list[dict[str, Any]]:
    """Those columns of each row, but equal for all samples of one setting.

    C=100/n and the default gamma follow the training rows; they get the first sample's value. A
    gamma that was given is told from the default by being in every sample.
    """
    keys = [{column: _get(row, column) for column in columns} for row in rows]
    fixed = [column for column in columns if column not in ("C", "gamma", *PROTOCOL, *AVERAGED)]
    for group in grouped(range(len(rows)), lambda i: tuple(map(keys[i].get, fixed))):
        if keys[group[0]].get("C_times_n"):
            for i in group:
                keys[i]["C"] = keys[group[0]]["C"]
        samples = grouped(group, lambda i: tuple(_get(rows[i], key) for key in _SAMPLE))
        gammas = [dict.fromkeys(keys[i].get("gamma") for i in own) for own in samples]
        given = set.intersection(*map(set, gammas)) | {None}
        first: dict[int, Any] = {}
        for own, values in zip(samples, gammas, strict=True):
            fitted = enumerate(value for value in values if value not in given)
            steady = {value: first.setdefault(place, value) for place, value in fitted}
            for i in own:
                if keys[i].get("gamma") in steady:
                    keys[i]["gamma"] = steady[keys[i]["gamma"]]
    return keys


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    """The items with equal keys, in the order in which they first come."""
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return list(groups.values())


def _has_every_fold(runs: list[Row]) -> bool:
    return len({_get(row, "fold") for row in runs}) >= (_get(runs[0], "cv") or 1)


def _get(row: Row, column: str | None) -> Any:
    """None for an empty cell, which a DataFrame gives as NaN."""
    value = row.get(column or "")
    return None if value != value else value
