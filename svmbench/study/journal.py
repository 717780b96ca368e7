"""Files of one JSON record a line, which only grow."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from svmbench.errors import InputError

_ROW = dict.fromkeys(("run", "status", "setting", "problem", "data", "kernel", "solver"), str)
#: The fields that each record must have, and their types.
RUN_FIELDS: dict[str, Any] = {"row": _ROW | {"n": int, "repeat": int}, "split": str}
TRACE_FIELDS: dict[str, Any] = {"run": str, "points": list}


def read_lines(path: Path, fields: dict[str, Any]) -> Iterator[Any]:
    """A line that a crash cut short is a run that never finished, and is passed over."""
    if not path.exists():
        return
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = json.loads(line)
            except ValueError:
                continue
            if absent := _absent(record, fields):
                raise InputError(
                    f"line {number} of {path} is damaged: it has no {absent!r}; delete that line, "
                    "and resuming the study does that run again"
                )
            yield record


def append_line(path: Path, **record: Any) -> None:
    append(path, json.dumps(record, separators=(",", ":")).encode() + b"\n")


def append(path: Path, contents: bytes) -> None:
    """All of it or, when the disk fills, none."""
    with path.open("ab", buffering=0) as file:
        size, written = file.tell(), 0
        try:
            while written < len(contents):
                written += file.write(contents[written:])
        except OSError:
            file.truncate(size)
            raise


def end_line(path: Path) -> None:
    """Close a line that a crash cut short, so that it does not spoil the next one."""
    with path.open("a+b") as file:
        if size := file.seek(0, os.SEEK_END):
            file.seek(size - 1)
            if file.read(1) != b"\n":
                file.write(b"\n")


def _absent(record: Any, fields: dict[str, Any]) -> str | None:
    for name, kind in fields.items():
        value = record.get(name) if isinstance(record, dict) else None
        if not isinstance(value, dict if isinstance(kind, dict) else kind):
            return name
        if isinstance(kind, dict) and (inner := _absent(value, kind)):
            return inner
    return None
