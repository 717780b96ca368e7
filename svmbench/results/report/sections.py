"""What the report says, in order. A section with nothing to show is left out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import pandas as pd

from svmbench.results.charts import sweeps
from svmbench.results.charts.accuracy import accuracy
from svmbench.results.charts.chart import Chart
from svmbench.results.charts.convergence import convergence
from svmbench.results.charts.profile import profile
from svmbench.results.comparison import Comparison
from svmbench.results.ranking import common_contests
from svmbench.results.ratios import has_peers, ratio_table
from svmbench.results.report import tables
from svmbench.results.selection import best_sentence
from svmbench.results.table import Table
from svmbench.study.best import best_settings


@dataclass(frozen=True)
class Folded:
    """A table that the reader opens when wanted."""

    table: Table


@dataclass(frozen=True)
class Heading:
    text: str


#: Text is a paragraph.
Block: TypeAlias = str | Heading | Table | Folded | Chart


def sections(
    study: Comparison, traces: pd.DataFrame, pictures: list[Block]
) -> dict[str, list[Block]]:
    is_lesson = any(isinstance(block, Heading) for block in pictures)
    if is_lesson and len(study.solvers) == 1:
        # Its cases were picked one by one, so curves through them would mean nothing.
        return {"Walk-through": pictures, "Tables": _tables(study)}
    views = [("seconds", "suboptimality"), ("iterations", "suboptimality"), ("seconds", "kkt")]
    return {
        "Accuracy": _present([*_best_settings(study), accuracy(study)]),
        "Pictures": pictures,
        "Tables": _tables(study),
        "Convergence": _present(convergence(study, traces, x, y) for x, y in views),
        "Speed": _speed(study),
        "Along C": _present([sweeps.support_vectors(study), sweeps.margin(study)]),
    }


def _tables(study: Comparison) -> list[Block]:
    if all(row.get("objective") is None for row in study.rows):
        return []
    runs, residuals = tables.runs(study), tables.residuals(study)
    if len(study.solvers) == 1 or len(study.contests) == 1:
        return [runs, Folded(residuals)]
    pivots = [tables.by_solver(study, column) for column in ("objective", "gap", "kkt", "seconds")]
    return [*pivots, Folded(residuals), Folded(runs)]


def _speed(study: Comparison) -> list[Block]:
    blocks: list[Block | None] = [ratio_table(study) if has_peers(study.rows) else None]
    common = common_contests(study)
    if len(study.solvers) > 1 and len(common) > 1 and any(each.solved for each in common):
        blocks += [profile(study), tables.means(study)]
    return _present([*blocks, sweeps.runtime(study, "C"), sweeps.runtime(study, "n")])


def _best_settings(study: Comparison) -> list[str]:
    return [best_sentence(study, best, None) for best in best_settings(study.rows).values()]


def _present(blocks: Iterable[Block | None]) -> list[Block]:
    return [block for block in blocks if block is not None]
