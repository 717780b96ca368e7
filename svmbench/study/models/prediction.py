"""Apply a saved model to a file."""

import csv
import io
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.data import Label, ReadOptions, Schema, load_rows
from svmbench.study.models.files import load_model
from svmbench.study.models.saved import SavedModel
from svmbench.study.paths import write_output
from svmbench.study.rows import measures, spreadsheet_cell


@dataclass(frozen=True, eq=False)
class Prediction:
    """An entry for each row of the data, in order, so that the two can be pasted side by side.

    `labels` are a regression's values too. A row that `missing=drop` left out has the label None
    and decision values of NaN. `correct`, `rmse` and `r2` are None where they do not apply or the
    data has no labels. `notes` say what was read.
    """

    labels: Array
    decision_values: Array
    schema: Schema
    notes: tuple[str, ...]
    correct: int | None = None
    rmse: float | None = None
    r2: float | None = None

    @property
    def predicted(self) -> int:
        return int(np.count_nonzero(np.not_equal(self.labels, None)))  # type: ignore[call-overload]

    @property
    def accuracy(self) -> float | None:
        return None if self.correct is None or not self.predicted else self.correct / self.predicted

    @property
    def outliers(self) -> int | None:
        """How many rows a novelty detector rejects."""
        return int(np.count_nonzero(self.labels == -1)) if self.schema.task == "novelty" else None

    def to_csv(self) -> str:
        """`row` (from 1), then `value`, or `label` with `decision_value` or each `score_LABEL`."""
        values = self.decision_values.reshape(len(self.labels), -1).tolist()
        names = [f"score_{label}" for label in self.schema.labels]
        heading = ["label", *(names if len(names) > 2 else ["decision_value"])]
        cells = {label: [_cell(label)] for label in self.schema.labels}
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["row", *(heading := heading if names else ["value"])])
        for row, (label, own) in enumerate(zip(self.labels, values, strict=True), 1):
            found = [None] * len(heading) if label is None else [*cells.get(label, ()), *own]
            writer.writerow([row, *found])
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
    schema = saved.schema
    rows = load_rows(data, schema, ReadOptions(layout=schema.layout, **reading))
    predicted, values = saved.answers(rows.X, rows.unseen)
    scores: dict[str, Any] = {}
    if rows.y is not None and schema.task == "regression":
        scores = measures(schema.task, rows.y, predicted)
    elif rows.y is not None:
        scores = {"correct": int(np.count_nonzero(predicted == rows.y))}
    kept = np.ones(len(values) + len(rows.dropped), dtype=bool)
    kept[list(rows.dropped)] = False
    labels, all_values = np.full(len(kept), None), np.full((len(kept), *values.shape[1:]), np.nan)
    labels[kept], all_values[kept] = schema.decode(predicted), values
    return Prediction(labels, all_values, schema, rows.notes, **scores)


def _cell(label: Label) -> Any:
    # A lone sign is a common label, and no formula.
    return label if label in ("+", "-") else spreadsheet_cell(label)
