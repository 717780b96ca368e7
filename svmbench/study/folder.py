"""Read a study's folder. docs/studies.md describes its format."""

import json
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from svmbench.arrays import Array
from svmbench.errors import InputError
from svmbench.study.best import Score, best_settings
from svmbench.study.journal import RUN_FIELDS, TRACE_FIELDS, read_lines
from svmbench.study.paths import user_path
from svmbench.study.rows import MEASURED, TRACE, Row, to_frame

if TYPE_CHECKING:
    import pandas as pd

    from svmbench.data import Schema

FORMAT = 2
MANIFEST, RUNS, TRACES = "study.json", "runs.jsonl", "traces.jsonl"
TABLE, CONFIG = "results.csv", "config.yaml"
SUBFOLDERS = ("models", "data", "logs", "points")
_MANIFEST_KEYS = {
    *("command", "experiment", "description", "notes", "provenance", "cases", "runs", "refits"),
    *("columns", "kernel_columns", "solver_columns"),
}
# Format 1 knew one formulation, so its rows do not name it.
_FORMAT_1_ROW = {"classes": 2, "svm": "c_svc", "loss": "hinge", "bias": "free"}
_LATER_COLUMNS = (*_FORMAT_1_ROW, "nu", "epsilon", "multiclass", "solver_seed", *MEASURED)


class Study:
    """A study's folder as it stands: finished, interrupted or still being written.

    Its table holds the finished runs that its config plans. `run` arguments are values of the
    `run` column. Only `table` and `traces` import pandas.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = user_path(folder)
        manifest = read_manifest(self.folder)
        #: The shell command, or the Python call, that repeats the study.
        self.command: str = manifest["command"]
        #: The experiment's name, or None.
        self.experiment: str | None = manifest["experiment"]
        self.description: str | None = manifest["description"]
        #: What was read, and what was left out.
        self.notes: list[str] = manifest["notes"]
        #: `started`, `python`, `platform`, `cpu`, `cores` and `blas` as plain values; `versions`
        #: by package; `data`, the hash of each data set by name; `git`, the user's commit.
        self.provenance: dict[str, Any] = manifest["provenance"]
        self.columns: list[str] = manifest["columns"]
        self._is_format_1 = manifest["svmbench_study"] == 1
        if self._is_format_1:
            self.columns = list(dict.fromkeys([*self.columns, *_LATER_COLUMNS]))
        #: The columns that hold the kernels' parameters, and the solvers' options.
        self.kernel_columns: list[str] = manifest["kernel_columns"]
        self.solver_columns: list[str] = manifest["solver_columns"]
        self.planned: list[str] = manifest["runs"]
        self._cases = {key: text for text, settings in manifest["cases"] for key in settings}
        self._refits: dict[str, str] = manifest["refits"]

    @cached_property
    def rows(self) -> list[Row]:
        """A dict a finished run, in the order of the sweep."""
        return [self._records[run]["row"] for run in self.planned if run in self._records]

    def table(self) -> "pd.DataFrame":
        """`rows` as a DataFrame; its `attrs` hold `folder` and `notes`."""
        table = to_frame(self.rows, self.columns)
        table.attrs = {"folder": str(self.folder.resolve()), "notes": self.notes}
        return table

    def traces(self) -> "pd.DataFrame":
        """A row a trace point: `run seconds iterations objective dual_objective gap kkt`, and more.

        The rest are `kernel_evals`, the measures that were asked for, and a solver's `own_NAME`.
        """
        import pandas as pd

        found = {line["run"]: line for line in read_lines(self.folder / TRACES, TRACE_FIELDS)}
        lines = [found[row["run"]] for row in self.rows if row["run"] in found]
        points = [
            {"run": line["run"], **dict(zip(line.get("columns", TRACE), point, strict=False))}
            for line in lines
            for point in line["points"]
        ]
        columns = dict.fromkeys([*TRACE, *(c for line in lines for c in line.get("columns", ()))])
        table = pd.DataFrame(points, columns=["run", *columns])
        return table.astype(dict.fromkeys(columns, float) | {"iterations": int})

    def case_description(self, run: str) -> str | None:
        """The `description` of the experiment's case that the run came from."""
        return self._cases.get(self._records[run]["row"]["setting"])

    def model_file(self, run: str) -> Path | None:
        """The run's model file, or None if it gave no answer."""
        path = model_path(self.folder, run)
        return path if path.is_file() else None

    def training_data(self, run: str) -> tuple[Array, Array] | None:
        """X as the solver saw it (scaled) and y as a `Dataset` codes it, for up to 2 features."""
        path = points_path(self.folder, self._records[run]["split"])
        if not path.is_file():
            return None
        points = np.load(path)
        return points[:, :-1], points[:, -1]

    def schema(self, run: str) -> "Schema | None":
        """The labels and columns of the run's data. Format 1 has them in its model files only."""
        from svmbench.data import Schema

        path = schema_path(self.folder, self._records[run].get("inputs", ""))
        if path.is_file():
            return Schema.from_json(json.loads(path.read_bytes()))
        if (model := self.model_file(run)) is None:
            return None
        with np.load(model) as archive:
            return Schema.from_json(json.loads(archive["header"].tobytes())["schema"])

    def confusion(self, run: str) -> list[list[int]] | None:
        """A classifier's counts by [true][predicted] class: on test rows, or else training rows."""
        record = self._records[run]
        if not record.get("confusion"):
            return None
        counts = np.zeros(2 * [record["row"]["classes"]], int)
        true, predicted, count = np.array(record["confusion"]).T
        counts[true, predicted] = count
        return counts.tolist()

    def refit(self, setting: str) -> Row | None:
        """The run on all training rows that followed cross-validation, for a best setting."""
        record = self._records.get(self._refits.get(setting, ""))
        return record["row"] if record else None

    def refit_of(self, score: Score) -> Row | None:
        """That of its first seed; in format 1, of whichever seed scored highest."""
        return next(filter(None, (self.refit(row["setting"]) for row in score.rows)), None)

    @cached_property
    def best(self) -> dict[str, Score]:
        """The best setting for each data set, label and task; empty without held-out rows."""
        return best_settings(self.rows)

    def best_run(self) -> Row:
        """The run whose model stands for the study."""
        choose = f"name a file in {self.folder / 'models'}; the run column gives its name"
        answered = [row for row in self.rows if row["objective"] is not None]
        if not answered:
            raise InputError(f"no run in {self.folder} gave a model; see its message column")
        if len({row["data"] for row in self.rows}) > 1:
            raise InputError(f"{self.folder} covers several data sets; {choose}")
        if len(self.best) > 1:
            raise InputError(f"{self.folder} learns several labels or tasks; {choose}")
        if self.best:
            (score,) = self.best.values()
            row = score.rows[0] if score.rows[0]["fold"] is None else self.refit_of(score)
            if row is None and self._is_format_1:
                # It refitted one setting by an earlier rule, and has no other model of all rows.
                row = next(filter(None, map(self.refit, self._refits)), None)
            if row is not None and row["objective"] is not None:
                return row
        is_novelty = all(row["svm"] == "one_class" for row in self.rows)
        if any(row["fold"] is not None for row in self.rows) and not is_novelty:
            raise InputError(f"{self.folder} has no refitted model; resume the study, or {choose}")
        if len({row["problem"] for row in self.rows}) > 1:
            why = "among novelty detectors" if is_novelty else "without cv= or test="
            raise InputError(f"{self.folder} has no best setting {why}; {choose}")
        return min(answered, key=_doubt)

    @cached_property
    def _records(self) -> dict[str, Any]:
        wanted, records = {*self.planned, *self._refits.values()}, {}
        for record in read_lines(self.folder / RUNS, RUN_FIELDS):
            if (row := record["row"])["run"] in wanted:
                if self._is_format_1:
                    row = _FORMAT_1_ROW | {"solver_seed": row.get("seed")} | row
                records[row["run"]] = record | {"row": {key: row.get(key) for key in self.columns}}
        return records


def _doubt(row: Row) -> tuple[bool, float]:
    """Without a dual bound there is no gap, and the KKT violation takes its place."""
    finished = row["status"] in ("optimal", "stationary")
    return not finished, row["kkt"] if row["gap"] is None else row["gap"]


def load(folder: str | PathLike[str]) -> "pd.DataFrame":
    """The results of a study, a row a run."""
    return Study(folder).table()


def is_part_of_a_study(path: Path) -> bool:
    """Whether a study keeps its own records under that name."""
    if path.parent.name in SUBFOLDERS:
        return (path.parents[1] / MANIFEST).exists()
    ours = path.name in (MANIFEST, RUNS, TRACES, TABLE, CONFIG)
    return ours and path.with_name(MANIFEST).exists()


def model_path(folder: Path, run: str) -> Path:
    return folder / "models" / f"{run}.npz"


def log_path(folder: Path, run: str) -> Path:
    return folder / "logs" / f"{run}.txt"


def points_path(folder: Path, split: str) -> Path:
    return folder / "points" / f"{split}.npy"


def schema_path(folder: Path, inputs: str) -> Path:
    return folder / "data" / f"{inputs}.json"


def rows_path(folder: Path, name: str) -> Path:
    return folder / "data" / f"{name}.npz"


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        version = int(manifest["svmbench_study"])
    except OSError as error:
        raise InputError(f"{folder} is not a study: {_why_no_study(folder)}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} is not a study: {path} is damaged or not ours") from error
    if version > FORMAT:
        raise InputError(f"{folder} has format {version}, newer than {FORMAT}; upgrade svmbench")
    if absent := _MANIFEST_KEYS - set(manifest):
        raise InputError(f"{path} is damaged: it lacks {min(absent)!r}")
    return manifest


def _why_no_study(path: Path) -> str:
    if not path.is_dir():
        return "it is a file; name its folder" if path.exists() else "there is no such folder"
    below = [*path.glob(f"*/{MANIFEST}"), *path.glob(f"*/*/{MANIFEST}")]
    if not below:
        return f"it has no {MANIFEST}"
    return f"the latest one in it is {max(below, key=lambda file: file.stat().st_mtime).parent}"
