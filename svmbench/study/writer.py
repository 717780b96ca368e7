"""Write a study's folder, so that a crash at any moment loses at most the runs in progress."""

import codecs
import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock, Timeout

from svmbench.core.protocol import Status
from svmbench.errors import InputError
from svmbench.study import folder as layout
from svmbench.study.job import Outcome
from svmbench.study.paths import DRAFTS, replace_file, user_path
from svmbench.study.rows import Row, to_csv

_LOCK = ".lock"
# These depend on what is installed and on free memory, and cost little to find again.
_TRIED_AGAIN = (Status.FAILED, Status.UNSUPPORTED)


class Writer:
    """Holds the folder's lock. Nothing changes before `begin`, so bad input leaves no trace."""

    #: What the folder holds once this is closed.
    study: layout.Study

    def __init__(self, output: str | None, manifest: dict[str, Any], config: str) -> None:
        self.folder = Path("outputs") if output is None else user_path(output)
        self._manifest = {"svmbench_study": layout.FORMAT, **manifest}
        self._config = config.encode(errors="backslashreplace")
        self._begun = False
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

    def finished(self) -> set[str]:
        """Every run in the folder that need not be made again, from whichever command."""
        records = layout.read_lines(self.folder / layout.RUNS)
        statuses = {record["row"]["run"]: record["row"]["status"] for record in records}
        return {run for run, status in statuses.items() if status not in _TRIED_AGAIN}

    def begin(self) -> None:
        """Make this command's sweep the folder's table."""
        if self._begun:
            return
        with self._writing():
            self._write_manifest()
            self._begun = True
            replace_file(self.folder / layout.CONFIG, self._config)
            self._write_table()
            for journal in (layout.RUNS, layout.TRACES):
                _end_line(self.folder / journal)

    def save(self, row: Row, split: str, outcome: Outcome) -> None:
        """The line in the journal comes last: a run exists once that is whole."""
        self.begin()
        run = row["run"]
        with self._writing():
            if outcome.model is not None:
                _put(layout.model_path(self.folder, run), outcome.model)
            if outcome.output:
                _put(layout.log_path(self.folder, run), outcome.output.encode())
            else:
                layout.log_path(self.folder, run).unlink(missing_ok=True)
            points = layout.points_path(self.folder, split)
            if outcome.points is not None and not points.exists():
                np.save(contents := io.BytesIO(), outcome.points)
                _put(points, contents.getvalue())
            if outcome.trace:
                _append(self.folder / layout.TRACES, _line(run=run, points=outcome.trace))
            _append(self.folder / layout.RUNS, _line(row=row, split=split))
            cells = to_csv([map(row.get, self._manifest["columns"])])
            _append(self.folder / layout.TABLE, cells.removeprefix(codecs.BOM_UTF8))

    def set_refits(self, runs: dict[str, str]) -> None:
        self._manifest["refits"] = runs
        with self._writing():
            self._write_manifest()

    def _write_manifest(self) -> None:
        replace_file(self.folder / layout.MANIFEST, json.dumps(self._manifest, indent=1).encode())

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
        elif any(p.name != _LOCK and not p.match(DRAFTS) for p in self.folder.iterdir()):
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


def _put(path: Path, contents: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    replace_file(path, contents)


def _line(**record: Any) -> bytes:
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def _append(path: Path, contents: bytes) -> None:
    """All of it or, when the disk fills, none."""
    with path.open("ab", buffering=0) as file:
        size, written = file.tell(), 0
        try:
            while written < len(contents):
                written += file.write(contents[written:])
        except OSError:
            file.truncate(size)
            raise


def _end_line(path: Path) -> None:
    """Close a line that a crash cut short, so that it does not spoil the next one."""
    with path.open("a+b") as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                file.write(b"\n")
