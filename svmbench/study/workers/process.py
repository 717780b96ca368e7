"""A worker process from the outside. Importing this is quick, so that a worker can start first."""

import atexit
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals.loky.backend.context import get_context

from svmbench.errors import InputError
from svmbench.study.workers import child

_SIGKILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_KEPT_OUTPUT = 1 << 16
# How faulthandler starts its report when a deadline passes.
_DEADLINE_MARK = "Timeout ("


class WorkerDied(Exception):
    """The call got no answer. `overtime` says that the watchdog ended the process."""

    def __init__(self, reason: str, overtime: bool = False) -> None:
        super().__init__(reason)
        self.overtime = overtime


class Worker:
    """One process that is reused from call to call, and replaced when it dies.

    `memory` is for the caller to note what the current process holds; a new one starts empty.
    """

    def __init__(self) -> None:
        self.memory: dict[str, Any] = {}
        self._process: Any = None
        self._closed = False
        self._lock = threading.Lock()
        self._output = ""
        self._last_used = 0.0

    def start(self) -> None:
        """Make sure that a process is running, without waiting for its imports."""
        # One that is about to exit from idleness would take the next call with it.
        fresh = time.monotonic() - self._last_used < child.IDLE_SECONDS - 10
        if not (self._process and fresh and self._process.is_alive()):
            self.stop()
            with self._lock:
                if self._closed:
                    raise WorkerDied("the study has ended")
                _spawner().submit(self._spawn).result()

    def call(self, name: str, *arguments: Any, listen: Callable[..., None] | None = None) -> Any:
        """Run "module:function" there. `listen` receives the facts that it tells on the way."""
        request = cloudpickle.dumps((name, arguments))
        self.start()
        try:
            self._connection.send_bytes(request)
            while (message := self._receive())[0] == "facts":
                if listen is not None:
                    listen(**message[1])
        except (EOFError, OSError):
            raise self._death() from None
        self._last_used = time.monotonic()
        kind, value = message
        if kind != "answer":
            self.stop()
        if kind == "error":
            raise WorkerDied(value)
        return value

    def take_output(self) -> str:
        """The end of what the process has printed since this was last asked."""
        if self._process:
            self._read_log()
        output, self._output = self._output, ""
        return output

    def stop(self) -> None:
        """End the process and any that it started. The next call starts another."""
        self._kill()
        with self._lock:
            if self._process:
                self._process.join()
                self._read_log()
                self._connection.close()
                self._log.close()
                with suppress(OSError):
                    Path(self._log_path).unlink()
                self._process, self.memory = None, {}

    def abort(self) -> None:
        """End the process for good, from any thread. A call in progress raises `WorkerDied`."""
        self._closed = True
        self._kill()

    def _kill(self) -> None:
        with self._lock:
            if self._process and self._process.is_alive():
                os.kill(self._process.pid, _SIGKILL)
                _kill_group(self._process.pid)

    def _spawn(self) -> None:
        # loky's processes do not import __main__, so scripts need no guard and notebooks work.
        # It is joblib's copy: a second one would take over the start method that joblib registers.
        context = get_context("loky")
        this = multiprocessing.current_process()
        was_daemon, this.daemon = this.daemon, False  # Dask's workers are, and could start none.
        try:
            descriptor, self._log_path = tempfile.mkstemp(prefix="svmbench-")
            self._log = os.fdopen(descriptor, "r+b", 0)
            self._connection, far_end = context.Pipe()
            process = context.Process(target=child.serve, args=(far_end, self._log_path))
            process.daemon = True
            process.start()
            far_end.close()
        except OSError as error:
            raise InputError(f"cannot start a worker process: {error}") from error
        finally:
            this.daemon = was_daemon
        self._process, self._last_used = process, time.monotonic()
        self.memory["place"] = _place()

    def _receive(self) -> tuple[str, Any]:
        # A process that the solver forked may keep the pipe open after the worker has died.
        while not self._connection.poll(0.2):
            if not self._process.is_alive() and not self._connection.poll():
                raise EOFError
        return pickle.loads(self._connection.recv_bytes())

    def _read_log(self) -> None:
        if size := self._log.seek(0, os.SEEK_END):
            self._log.seek(max(0, size - _KEPT_OUTPUT))
            self._output += self._log.read(_KEPT_OUTPUT).decode(errors="replace")
            self._log.truncate(0)

    def _death(self) -> WorkerDied:
        process = self._process
        process.join(1)
        _kill_group(process.pid)
        self.stop()
        code = process.exitcode or 0
        if code == 1 and _DEADLINE_MARK in self._output:
            return WorkerDied("it ignored the time limit, so its process was killed", overtime=True)
        if code >= 0:
            return WorkerDied(f"its process exited with status {code}")
        hint = ", perhaps for lack of memory" if -code == _SIGKILL else ""
        return WorkerDied(f"its process crashed: {signal.strsignal(-code)} (signal {-code}){hint}")


def _place() -> tuple[Path, list[str]]:
    return Path.cwd(), sys.path.copy()


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with suppress(OSError):
            os.killpg(leader, _SIGKILL)


_idle: list[Worker] = []


def start_early(count: int) -> None:
    """Have `count` idle workers, so that their imports overlap whatever this process does next."""
    while len(_idle) < count:
        _idle.append(worker := Worker())
        worker.start()


def borrow() -> Worker:
    """A worker from an earlier study if there is one, since starting takes a second."""
    try:
        worker = _idle.pop()
    except IndexError:
        return Worker()
    if worker.memory.get("place", _place()) != _place():
        with suppress(WorkerDied):
            worker.call("svmbench.study.workers.child:adopt", *_place())
            worker.memory["place"] = _place()
    return worker


def give_back(worker: Worker) -> None:
    """Keep a worker for the next study, without the data that it holds."""
    if worker.memory.pop("inputs", None):
        with suppress(WorkerDied):
            worker.call("svmbench.study.workers.solving:forget")
    _idle.append(worker)


@atexit.register
def stop_idle() -> None:
    while _idle:
        _idle.pop().stop()


@cache
def _spawner() -> ThreadPoolExecutor:
    """A thread that lasts: Linux kills a worker when the thread that started it ends."""
    return ThreadPoolExecutor(1, "svmbench-spawner")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
    os.register_at_fork(after_in_child=_spawner.cache_clear)
