"""The studies behind a report, as one comparison."""

import pandas as pd

from svmbench.results.comparison import Comparison
from svmbench.results.selection import predict_command
from svmbench.study.best import Score
from svmbench.study.folder import Study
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
        return self.origin(score.rows[0])[0].refit(score.rows[0]["setting"])

    def command(self, score: Score) -> str | None:
        """The `predict` command that uses a best setting."""
        study, run = self.origin(score.rows[0])
        if score.rows[0].get("fold") is None:
            return predict_command(study, run)
        return predict_command(study, refit["run"]) if (refit := self.refit(score)) else None
