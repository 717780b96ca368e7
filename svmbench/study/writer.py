"""Write a study's folder, so that a crash at any moment loses at most the runs in progress."""

import codecs
import io
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from svmbench.core.protocol import Status
from svmbench.errors import InputError
from svmbench.study import folder as layout
from svmbench.study.inputs import Inputs, Split
from svmbench.study.job import Outcome
from svmbench.study.journal import RUN_FIELDS, append, append_line, end_line, read_lines
from svmbench.study.manifest import Contents
from svmbench.study.models.rows import rows_bytes
from svmbench.study.paths import is_draft, remove_drafts, replace_file, user_path
from svmbench.study.rows import Row, to_csv

_LOCK = ".lock"
# These depend on what is installed and on free memory, and cost little to find again.
_TRIED_AGAIN = (Status.FAILED, Status.UNSUPPORTED)


class Writer:
    """Holds the folder's lock. Nothing changes before `begin`, so bad input leaves no trace."""

    #: What the folder holds once this is closed.
    study: layout.Study

    def __init__(self, output: str | None, describe: Callable[[Path], Contents]) -> None:
        """`describe` is given the folder once it is locked, and may build on what it holds."""
        self.folder = Path("outputs") if output is None else user_path(output)
        self._describe = describe
        self._begun = False
        self._shared: set[tuple[str, str | None, bool]] = set()
        with self._writing():
            if output is None:
                self.folder = self.folder / datetime.now().strftime("%Y-%m-%d/%H-%M-%S")
            self._made = [path for path in (self.folder, *self.folder.parents) if not path.exists()]
            if output is None:
                self.folder = _new_folder(self.folder)
                self._made = [self.folder, *self._made[1:]]
            self._require_ours()
            self.folder.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(self.folder / _LOCK, timeout=0)
            try:
                self._lock.acquire()
            except Timeout:
                raise InputError(
                    f"another command is writing to {self.folder}; wait, or choose another output="
                ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if self._begun:
                # After a full disk this fails too, but the table is still valid, if unsorted.
                with suppress(*([InputError] if failure else [])), self._writing():
                    self.study = self._write_table()
                    with (self.folder / layout.RUNS).open("ab") as journal:
                        os.fsync(journal.fileno())
        finally:
            self._lock.release()
            if not self._begun:
                with suppress(OSError):
                    for path in self._made:
                        (path / _LOCK).unlink(missing_ok=True)
                        path.rmdir()

    @cached_property
    def contents(self) -> Contents:
        with self._writing():
            return self._describe(self.folder)

    def finished(self) -> set[str]:
        """Every run in the folder that need not be made again, from whichever command."""
        records = {r["row"]["run"]: r for r in read_lines(self.folder / layout.RUNS, RUN_FIELDS)}
        return {run for run, record in records.items() if self._is_whole(record)}

    def begin(self) -> None:
        """Make this command's sweep the folder's table."""
        if self._begun:
            return
        with self._writing():
            self._write_manifest()
            self._begun = True
            for name, text in self.contents.files.items():
                _put(self.folder / name, text)
            self._write_table()
            for journal in (layout.RUNS, layout.TRACES):
                end_line(self.folder / journal)
            folders = (str(Path(name).parent) for name in self.contents.files)
            for name in {*layout.SUBFOLDERS, *folders}:
                remove_drafts(self.folder / name, locked=True)

    def save(self, row: Row, inputs: Inputs, split: Split, outcome: Outcome) -> None:
        """The line in the journal comes last: a run exists once that is whole."""
        self.begin()
        run = row["run"]
        with self._writing():
            if (shared := (split.digest, outcome.rows, outcome.points is None)) not in self._shared:
                self._save_shared(inputs, split, outcome)
                self._shared.add(shared)
            if outcome.model is not None:
                _put(layout.model_path(self.folder, run), outcome.model)
            if outcome.output:
                _put(layout.log_path(self.folder, run), outcome.output.encode())
            else:
                layout.log_path(self.folder, run).unlink(missing_ok=True)
            if outcome.trace:
                columns = list(dict.fromkeys(name for point in outcome.trace for name in point))
                values = [[point.get(name) for name in columns] for point in outcome.trace]
                append_line(self.folder / layout.TRACES, run=run, columns=columns, points=values)
            files = {"split": split.digest, "inputs": inputs.digest, "rows": outcome.rows}
            append_line(self.folder / layout.RUNS, row=row, confusion=outcome.confusion, **files)
            cells = to_csv([map(row.get, self.contents.manifest["columns"])])
            append(self.folder / layout.TABLE, cells.removeprefix(codecs.BOM_UTF8))

    def add_refits(self, runs: dict[str, str]) -> None:
        self.contents.manifest["refits"] |= runs
        with self._writing():
            self._write_manifest()

    def _save_shared(self, inputs: Inputs, split: Split, outcome: Outcome) -> None:
        """What the runs of one split have in common."""
        if not _has_contents(path := layout.schema_path(self.folder, inputs.digest)):
            _put(path, json.dumps(inputs.data.schema.to_json()).encode())
        if outcome.rows and not _has_contents(path := layout.rows_path(self.folder, outcome.rows)):
            X, kept = inputs.data.X, inputs.kept_rows(split)[1]
            _put(path, rows_bytes(X if kept is None else X[kept]))
        path = layout.points_path(self.folder, split.digest)
        if outcome.points is not None and not _has_contents(path):
            np.save(contents := io.BytesIO(), outcome.points)
            _put(path, contents.getvalue())

    def _is_whole(self, record: dict[str, Any]) -> bool:
        row, needed = record["row"], []
        if row.get("objective") is not None:
            needed.append(layout.model_path(self.folder, row["run"]))
        if record.get("rows"):
            needed.append(layout.rows_path(self.folder, record["rows"]))
        return row["status"] not in _TRIED_AGAIN and all(map(_has_contents, needed))

    def _write_manifest(self) -> None:
        text = json.dumps(self.contents.manifest, indent=1)
        replace_file(self.folder / layout.MANIFEST, text.encode())

    def _write_table(self) -> layout.Study:
        study, path = layout.Study(self.folder), self.folder / layout.TABLE
        table = to_csv([study.columns, *(row.values() for row in study.rows)])
        if not path.exists() or path.read_bytes() != table:
            replace_file(path, table)
        return study

    def _require_ours(self) -> None:
        if not self.folder.exists():
            return
        if not self.folder.is_dir():
            raise InputError(f"output={self.folder} is a file; choose a new folder")
        if (self.folder / layout.MANIFEST).exists():
            layout.read_manifest(self.folder)
        elif any(p.name != _LOCK and not is_draft(p) for p in self.folder.iterdir()):
            raise InputError(
                f"{self.folder} holds files but is not a study; give output= a new folder"
            )

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            remedy = "choose another output="
            if self._begun:
                remedy = (
                    f"finished runs are kept, and output={self.folder} resumes once that is fixed"
                )
            raise InputError(
                f"cannot write to {self.folder}: {error.strerror}; {remedy}"
            ) from error


def _new_folder(wanted: Path) -> Path:
    """Commands that start in the same second must not meet."""
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = wanted if number == 1 else wanted.with_name(f"{wanted.name}-{number}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def _has_contents(path: Path) -> bool:
    """A power cut can leave a file empty, and a user can delete it."""
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False


def _put(path: Path, contents: bytes) -> None:
    try:
        replace_file(path, contents)
    except FileNotFoundError:
        path.parent.mkdir(parents=True)
        replace_file(path, contents)
