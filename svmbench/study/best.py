"""Which setting of a study is the best."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, pstdev

from svmbench.core.protocol import Status
from svmbench.study.rows import Row


@dataclass(frozen=True)
class Score:
    """A setting's held-out accuracy: the mean and standard deviation over its folds."""

    rows: list[Row]
    accuracy: float
    spread: float

    @property
    def optimal(self) -> bool:
        return all(row["status"] == Status.OPTIMAL for row in self.rows)


def scores(rows: Iterable[Row]) -> list[Score]:
    """The score of each setting that has an accuracy in every fold."""
    settings = defaultdict(list)
    for row in rows:
        settings[row["setting"]].append(row)
    scored = []
    for runs in settings.values():
        accuracies = [row["test_accuracy"] for row in runs]
        folds = runs[0]["cv"] if _is_number(runs[0].get("cv")) else 1
        if all(map(_is_number, accuracies)) and len(runs) >= folds:
            scored.append(Score(runs, fmean(accuracies), pstdev(accuracies)))
    return scored


def best_settings(rows: Iterable[Row]) -> dict[str, Score]:
    """For each data set, the setting with the highest mean accuracy; empty without cv or test.

    A setting with a run that is not optimal wins only if all have one. Ties go to the smaller C,
    then to the earlier row. For a DataFrame, pass `table.to_dict("records")`.
    """
    candidates = defaultdict(list)
    for score in scores(rows):
        candidates[score.rows[0]["data"]].append(score)
    return {data: max(found, key=_merit) for data, found in candidates.items()}


def _merit(score: Score) -> tuple[bool, float, float]:
    # Rounded, since equal means that are summed from different folds may differ in the last bit.
    return score.optimal, round(score.accuracy, 12), -score.rows[0]["C"]


def _is_number(value: float | None) -> bool:
    return value is not None and not math.isnan(value)
