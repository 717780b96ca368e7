"""Show that a study is alive: a bar on a terminal, and now and then a line anywhere else."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from svmbench.core.protocol import Status
from svmbench.results.words import describe
from svmbench.study.rows import Row
from svmbench.study.runner import Observer

if TYPE_CHECKING:
    from rich.progress import Progress

_LINE_SECONDS = 15.0


class Display(Observer):
    def __init__(self, has_bar: bool = True) -> None:
        self._has_bar = has_bar and sys.stderr.isatty()
        self.folder: Path | None = None
        self.failures = False
        self._done = self._total = 0
        self._bar: Progress | None = None
        self._last_line = time.monotonic()
        self._said_compiling = False

    def __enter__(self) -> Self:
        if self._has_bar:
            from rich import progress
            from rich.console import Console
            from rich.table import Column

            text = Column(ratio=1, no_wrap=True, overflow="ellipsis")
            self._bar = progress.Progress(
                progress.BarColumn(20),
                progress.MofNCompleteColumn(),
                progress.TimeElapsedColumn(),
                progress.TextColumn("{task.description}", markup=False, table_column=text),
                console=Console(stderr=True),
                transient=True,
                expand=True,
                refresh_per_second=4,
                redirect_stdout=False,
            )
            self._task = self._bar.add_task("reading the data", total=None)
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def note(self, line: str) -> None:
        if self._bar:
            self._bar.stop()
        print(line, flush=True)
        if self._bar:
            self._bar.start()

    def started(self, folder: Path, done: int, total: int) -> None:
        self.folder, self._done, self._total = folder, done, total
        if done:
            self.note(f"Resuming {folder}: {done:,} of {total:,} runs are finished")
        self._show("starting")

    def finished(self, row: Row) -> None:
        self.failures |= row["status"] == Status.FAILED
        self._done = min(self._done + 1, self._total)
        self._show(_name(row))

    def waiting(self, running: Sequence[Row], compiling: str) -> None:
        if compiling and not self._bar and not self._said_compiling:
            self._said_compiling = True
            print(f"{compiling} ...", file=sys.stderr, flush=True)
        names = "; ".join(map(_name, running[:2])) or "waiting for a worker"
        self._show(compiling or names)

    def _show(self, activity: str) -> None:
        if self._bar:
            done, total = self._done, self._total
            self._bar.update(self._task, completed=done, total=total, description=activity)
        elif time.monotonic() - self._last_line > _LINE_SECONDS:
            self._last_line = time.monotonic()
            print(f"{self._done:,}/{self._total:,} runs: {activity}", file=sys.stderr, flush=True)


def _name(row: Row) -> str:
    name = describe({key: row.get(key) for key in ("solver", "data", "kernel", "C", "fold")})
    return f"{row['doing']}: {name}" if row.get("doing") else name
