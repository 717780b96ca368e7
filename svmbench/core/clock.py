"""A stopwatch that leaves out what is not the solver's work: compiling and tracing."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any

from numba.core import event


class _Compiling(event.Listener):
    """Adds up the time in which numba compiles or loads cached code, in any thread."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._depth = 0
        self._since = 0.0
        self.total = 0.0

    def on_start(self, event: Any) -> None:
        with self._lock:
            if self._depth == 0:
                self._since = perf_counter()
            self._depth += 1

    def on_end(self, event: Any) -> None:
        with self._lock:
            self._depth -= 1
            if self._depth == 0:
                self.total += perf_counter() - self._since

    def working_time(self) -> float:
        """A clock that stands still during compilation."""
        with self._lock:
            return (self._since if self._depth > 0 else perf_counter()) - self.total


_compiling = _Compiling()
event.register("numba:compiler_lock", _compiling)


def compiling_seconds() -> float:
    """How long this process has spent on compiling or loading code."""
    return _compiling.total


class Clock:
    """Seconds of a solver's own work."""

    def __init__(self) -> None:
        self._start = _compiling.working_time()
        self._paused_at: float | None = None
        self.paused_seconds = 0.0

    def seconds(self) -> float:
        now = _compiling.working_time() if self._paused_at is None else self._paused_at
        return now - self._start - self.paused_seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        if self._paused_at is not None:
            yield
            return
        since = self._paused_at = _compiling.working_time()
        try:
            yield
        finally:
            self.paused_seconds += _compiling.working_time() - since
            self._paused_at = None
