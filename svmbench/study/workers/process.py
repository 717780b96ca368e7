"""A worker process from the outside. Importing this is quick, so that a worker can start first."""

import atexit
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from subprocess import PIPE, Popen
from tempfile import TemporaryFile
from typing import Any

from svmbench.errors import InputError
from svmbench.study.workers import channel, child

# Unlike multiprocessing, this does not import __main__: scripts need no guard and notebooks work.
_MAIN = f"import sys; sys.path = sys.argv[1:]; from {child.__name__} import serve; serve()"
_SIGKILL = getattr(signal, "SIGKILL", signal.SIGTERM)
_KEPT_OUTPUT = 1 << 16
# A process that is suspended while its parent is not cannot watch its own time limit.
_SUSPENDED_SECONDS = 10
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
        self._closed = self._greeted = False
        self._lock = threading.Lock()
        self._output = ""
        self._last_used = 0.0

    def start(self) -> None:
        """Make sure that a process is running, without waiting for its imports."""
        # One that is about to exit from idleness would take the next call with it.
        fresh = time.monotonic() - self._last_used < channel.IDLE_SECONDS - 10
        if not (self._process and fresh and self._process.returncode is None):
            self.stop()
            with self._lock:
                if self._closed:
                    raise WorkerDied("the study has ended")
                self._spawn()

    def call(self, name: str, *arguments: Any, listen: Callable[..., None] | None = None) -> Any:
        """Run "module:function" there. `listen` receives the facts that it tells on the way."""
        import cloudpickle

        request = cloudpickle.dumps((name, arguments))
        self.start()
        requests, answers = self._process.stdin, self._process.stdout
        try:
            pickle.dump(request, requests)
            requests.flush()
            if not self._greeted:
                self._greeted = any(line.endswith(channel.GREETING) for line in answers)
            while (message := pickle.load(answers))[0] == "facts":
                if listen is not None:
                    listen(**message[1])
        except (EOFError, OSError, pickle.UnpicklingError):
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
        with self._lock:
            if self._process:
                self._process.kill()
                self._keeper.join()
                self._read_log()
                for file in (self._log, self._process.stdout, self._process.stdin):
                    with suppress(OSError):
                        file.close()
                self._process, self.memory = None, {}

    def abort(self) -> None:
        """End the process for good, from any thread. A call in progress raises `WorkerDied`."""
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()

    def _spawn(self) -> None:
        started: SimpleQueue[Any] = SimpleQueue()
        self._keeper = threading.Thread(target=_keep, args=(started,), daemon=True)
        self._keeper.start()
        if isinstance(found := started.get(), Exception):
            raise InputError(f"cannot start a worker process: {found}") from found
        self._process, self._log = found
        self._last_used, self._greeted = time.monotonic(), False
        self.memory["place"] = _place()

    def _read_log(self) -> None:
        log = self._log
        if size := log.seek(0, os.SEEK_END):
            log.seek(max(0, size - _KEPT_OUTPUT))
            self._output += log.read(_KEPT_OUTPUT).decode(errors="replace")
            log.seek(0)  # The position is the worker's too.
            log.truncate()

    def _death(self) -> WorkerDied:
        process = self._process
        self._keeper.join(1)
        self.stop()
        code = process.returncode
        if code == 1 and _DEADLINE_MARK in self._output:
            return WorkerDied("it ignored the time limit, so its process was killed", overtime=True)
        if hasattr(process, "was_suspended"):
            return WorkerDied("its process was suspended and did not resume, so it was killed")
        if code >= 0:
            return WorkerDied(f"its process exited with status {code}")
        hint = ", perhaps for lack of memory" if -code == _SIGKILL else ""
        return WorkerDied(f"its process crashed: {signal.strsignal(-code)} (signal {-code}){hint}")


def _keep(started: SimpleQueue[Any]) -> None:
    """Start a process and outlive it, since Linux kills it when the thread that started it ends."""
    # BLAS threads spin when they start, so they are left until a job asks for them.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    try:
        log = TemporaryFile(buffering=0)  # noqa: SIM115
        process = Popen(
            [sys.executable, "-c", _MAIN, *_place()[1]],
            stdin=PIPE,
            stdout=PIPE,
            stderr=log,
            env=environment,
            start_new_session=True,
        )
    except Exception as error:
        started.put(error)
        return
    started.put((process, log))
    _wait(process)
    if hasattr(os, "killpg"):
        with suppress(OSError):  # Processes that the solver forked would keep the pipes open.
            os.killpg(process.pid, _SIGKILL)


def _wait(process: Popen[bytes]) -> None:
    """Until it ends, or has stayed suspended for so long that it is ended."""
    with suppress(AttributeError, ChildProcessError):  # Not every system has waitid.
        changed = partial(os.waitid, os.P_PID, process.pid)
        while (state := changed(os.WEXITED | os.WSTOPPED | os.WNOWAIT)) and (
            state.si_code == os.CLD_STOPPED
        ):
            # Counted in sleeps, since a batch system suspends this process as well.
            for _ in range(int(10 * _SUSPENDED_SECONDS)):
                time.sleep(0.1)
                if not changed(os.WSTOPPED | os.WNOWAIT | os.WNOHANG):
                    break
            else:
                vars(process)["was_suspended"] = True
                process.kill()
    process.wait()


def _place() -> tuple[str, list[str], dict[str, str]]:
    """What a new process would inherit. Its threads are set by each job."""
    environment = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    return os.getcwd(), [*map(str, sys.path)], environment  # noqa: PTH109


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
    if (before := worker.memory.get("place", place := _place())) != place:
        changed = {name: place[2].get(name) for name, _ in before[2].items() ^ place[2].items()}
        with suppress(WorkerDied):
            worker.call(f"{child.__name__}:adopt", *place[:2], changed)
            worker.memory["place"] = place
    return worker


def give_back(worker: Worker) -> None:
    """Keep a worker for the next study, without the data that it holds."""
    if worker.memory.pop("inputs", None):
        with suppress(WorkerDied):
            worker.call("svmbench.study.workers.solving:forget")
    _idle.append(worker)


@atexit.register
def _stop_idle() -> None:
    with suppress(KeyboardInterrupt):  # A second Ctrl-C. They end with this process anyway.
        while _idle:
            _idle.pop().stop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)
