"""Which classes a model takes for which."""

from collections.abc import Sequence

import numpy as np

from svmbench.results.report.sources import Sources
from svmbench.results.table import Cell, Table, number_cell
from svmbench.results.words import describe, show
from svmbench.study.rows import Row


def confusion(sources: Sources, rows: Sequence[Row], name: str) -> Table | None:
    """Summed over the runs of one setting, in which each seed and fold counts once."""
    rows = list({(r.get("seed"), r.get("solver_seed"), r.get("fold")): r for r in rows}.values())
    origins = [sources.origin(row) for row in rows]
    schema = origins[0][0].schema(origins[0][1])
    matrices = [matrix for study, run in origins if (matrix := study.confusion(run))]
    if schema is None or len(matrices) < len(rows):
        return None
    labels, first = [show(label) for label in schema.labels], rows[0]
    body = [
        [
            Cell(label),
            *(Cell(str(count), count, best=i == j) for j, count in enumerate(counts)),
            number_cell(counts[i] / sum(counts) if sum(counts) else np.nan, ".1%"),
        ]
        for i, label in enumerate(labels)
        for counts in [np.sum([matrix[i] for matrix in matrices], axis=0).tolist()]
    ]
    which = "test rows" if first.get("test_accuracy") is not None else "training rows"
    which = "folds that were left out" if first.get("fold") is not None else which
    seeds = len({(row.get("seed"), row.get("solver_seed")) for row in rows})
    summed = f", summed over {seeds:,} seeds" if seeds > 1 else ""
    setting = sources.comparison.contest(first).setting
    where = describe({key: value for key, value in setting.items() if key not in ("seed", "fold")})
    note = f"A row for each true class and a column for each predicted one, on the {which}{summed}."
    title = f"Confusion matrix at {where}" if where else "Confusion matrix"
    return Table(name, title, ["true class", *labels, "recall"], body, note)
