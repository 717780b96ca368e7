"""Apply a saved model to a file."""

import csv
import io
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import Label, ReadOptions, load_rows, with_unseen
from svmbench.study.models.files import load_model
from svmbench.study.models.saved import SavedModel
from svmbench.study.paths import write_output
from svmbench.study.rows import spreadsheet_cell


@dataclass(frozen=True, eq=False)
class Prediction:
    """An entry for each row of the data, in order, so that the two can be pasted side by side.

    A row that `missing=drop` left out has the label None and the decision value NaN. `correct`
    is None where the data has no labels. `notes` say what was read.
    """

    labels: Array
    decision_values: Array
    correct: int | None
    notes: tuple[str, ...]

    @property
    def predicted(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.decision_values)))

    @property
    def accuracy(self) -> float | None:
        return None if self.correct is None or not self.predicted else self.correct / self.predicted

    def to_csv(self) -> str:
        """The columns `row` (from 1), `label` and `decision_value`."""
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["row", "label", "decision_value"])
        cells = {label: _cell(label) for label in set(self.labels)}
        pairs = zip(self.labels, self.decision_values.tolist(), strict=True)
        for row, (label, value) in enumerate(pairs, 1):
            writer.writerow([row, cells[label], None if label is None else value])
        return text.getvalue()

    def write(self, path: str | os.PathLike[str]) -> None:
        text = self.to_csv()
        # Without the byte-order mark, Excel garbles labels that are not ASCII.
        write_output(path, text.encode("ascii" if text.isascii() else "utf-8-sig"))


def predict(model: SavedModel | str | os.PathLike[str], data: Any, **reading: Any) -> Prediction:
    """Apply a model, its file or a study's best to a file, a DataFrame, an array or strings.

    `reading` takes the keys `label`, `encoding`, `missing`, `header` and `decimal`.
    """
    saved = model if isinstance(model, SavedModel) else load_model(model)
    options = ReadOptions(layout=saved.schema.layout, **reading)
    rows = load_rows(data, saved.schema, options)
    values = with_unseen(saved.decision_function(rows.X), saved.model, rows.unseen)
    correct = None if rows.y is None else int(np.count_nonzero((values > 0) == (rows.y > 0)))
    kept = np.ones(len(values) + len(rows.dropped), dtype=bool)
    kept[list(rows.dropped)] = False
    all_labels, all_values = np.full(len(kept), None), np.full(len(kept), np.nan)
    all_labels[kept], all_values[kept] = saved.labels_of(values), values
    return Prediction(all_labels, all_values, correct, rows.notes)


def _cell(label: Label | None) -> Any:
    # A lone sign is a common label, and no formula.
    return label if label in ("+", "-") else spreadsheet_cell(label)
