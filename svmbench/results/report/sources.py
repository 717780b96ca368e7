"""The studies behind a report, as one comparison."""

import shlex
from contextlib import suppress

import pandas as pd

from svmbench.errors import InputError
from svmbench.kernels.functions import Custom
from svmbench.results.comparison import Comparison
from svmbench.study.best import Score
from svmbench.study.folder import Study
from svmbench.study.models import load_model
from svmbench.study.rows import Row


class Sources:
    """All rows and traces, with identifiers made unique, and the way back to each run's folder."""

    def __init__(self, studies: list[Study]) -> None:
        names = [study.folder.resolve().name for study in studies]
        if len(set(names)) < len(names):
            names = [str(study.folder) for study in studies]
        self.studies, rows, traces = studies, [], []
        for index, (name, study) in enumerate(zip(names, studies, strict=True)):
            rows += [{**row, "run": f"{index}/{row['run']}", "study": name} for row in study.rows]
            own = study.traces()
            traces.append(own.assign(run=f"{index}/" + own["run"].astype(str)))
        self.comparison, self.traces = Comparison(rows), pd.concat(traces)

    def origin(self, row: Row) -> tuple[Study, str]:
        """The row's study, and its `run` there."""
        index, _, run = row["run"].partition("/")
        return self.studies[int(index)], run

    def refit(self, score: Score) -> Row | None:
        return self.origin(score.rows[0])[0].refit_of(score)

    def command(self, score: Score) -> str | None:
        """The `predict` command that uses a best setting."""
        row = score.rows[0]
        study, run = self.origin(row)
        if row.get("fold") is not None:
            run = (self.refit(score) or {}).get("run", "")
        if (file := study.model_file(run)) is None:
            return None
        model = file
        with suppress(InputError):  # A folder with no single best cannot stand for the model.
            model = study.folder if study.best_run()["run"] == run else file
        keys = {"model": model.resolve(), "data": "NEW.csv", "output": "predictions.csv"}
        if isinstance(load_model(file).model.kernel, Custom):
            keys["kernel"] = f"FILE.py:{row['kernel']}"
            for column in (each for each in study.kernel_columns if row.get(each) is not None):
                keys[f"kernel.{column.removeprefix('kernel.')}"] = row[column]
        words = (f"{key}={value}" for key, value in keys.items())
        return f"python -m svmbench predict {shlex.join(words)}"
