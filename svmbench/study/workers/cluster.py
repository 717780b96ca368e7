"""Lanes on Dask. Each Dask worker keeps a process of ours, and uses it as a local lane would."""

import logging
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import CancelledError, Future, wait
from contextlib import suppress
from typing import Any
from uuid import uuid4

from svmbench import __version__
from svmbench.errors import InputError
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job, Outcome, Share
from svmbench.study.workers.lanes import Lane, LaneLost, is_ready, run_job
from svmbench.study.workers.process import Worker, borrow, give_back

_CONNECT_SECONDS = 10
_ROSTER_SECONDS = 0.5
# A Dask worker reports to its scheduler every few seconds at most, even while it is busy.
_SILENT_SECONDS = 15


class ClusterPool:
    """A lane for each Dask worker, including those that join later."""

    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("cluster= needs Dask: pip install 'svmbench[dask]'") from error
        # The client would log each failure with a traceback before raising it.
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self.client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`"
            ) from error
        self.size = 0
        self.compiling = ""
        self.roster: dict[str, int] = {}
        self._taken: set[str] = set()
        self._address = address
        self._asked = 0.0

    def new_lanes(self, most: int) -> list[Lane]:
        if time.monotonic() - self._asked > _ROSTER_SECONDS:
            try:
                self.roster = self._answering()
            except (OSError, RuntimeError, AttributeError, CancelledError) as error:
                raise InputError(
                    f"lost the Dask scheduler at {self._address}; the same command with this "
                    "output= resumes the study"
                ) from error
            self.size, self._asked = len(self.roster), time.monotonic()
        free = [worker for worker in self.roster if worker not in self._taken][:most]
        self._taken.update(free)
        return [_ClusterLane(self, worker) for worker in free]

    def _answering(self) -> dict[str, int]:
        """The threads of each worker. Dask itself waits five minutes for one that is silent."""

        def heard(dask_scheduler: Any, within: float) -> dict[str, int]:  # Travels without us.
            from distributed.metrics import time

            workers = dask_scheduler.workers.items()
            return {name: w.nthreads for name, w in workers if time() - w.last_seen < within}

        return self.client.run_on_scheduler(heard, within=_SILENT_SECONDS)

    def release(self, worker: str) -> None:
        self._asked = 0.0  # It may have died, so the roster must be fresh before it is used again.
        self._taken.discard(worker)

    def share(self, worker: str) -> Share:
        roster = self.roster
        hosts = Counter(address.rpartition(":")[0] for address in roster)
        return Share(max(1, hosts[worker.rpartition(":")[0]]), roster.get(worker, 1))

    def close(self) -> None:
        with suppress(Exception):
            self.client.close(_CONNECT_SECONDS)


class _ClusterLane:
    def __init__(self, pool: ClusterPool, address: str) -> None:
        self._pool, self._address = pool, address
        self._token = uuid4().hex
        self._checked = self._lost = self._aborted = False
        self.doing = ""
        self._asking: Future[None] | None = None

    def run(self, job: Job, inputs: Inputs) -> Outcome:
        self.doing = ""
        if not self._checked:
            self._check_version()
        # Wrapped, or Dask would look through the job's fields for tasks of its own.
        task = _Task(self._token, job, self._pool.share(self._address))
        outcome = self._call(task, None)
        while outcome is None:
            outcome = self._call(task, inputs)
        return outcome

    def abort(self) -> None:
        self._aborted = True

    def close(self) -> None:
        if not self._lost:
            with suppress(Exception):
                run, here = self._pool.client.run, [self._address]
                releasing = _begun(lambda: run(_release, self._token, self._aborted, workers=here))
                releasing.result(_CONNECT_SECONDS)
        self._pool.release(self._address)

    def _check_version(self) -> None:
        def installed() -> str | None:  # Local, so that it travels without svmbench.
            try:
                import svmbench
            except ImportError:
                return None
            return svmbench.__version__

        if (version := self._call(installed)) != __version__:
            found = f"svmbench {version}" if version else "no svmbench"
            raise InputError(
                f"the Dask worker {self._address} has {found}; install svmbench {__version__} there"
            )
        self._checked = True

    def _ask_what_it_does(self) -> None:
        answers = self._pool.client.run(_doing, self._token, workers=[self._address])
        self.doing = answers[self._address]

    def _call(self, function: Any, *arguments: Any) -> Any:
        from distributed import KilledWorker

        client, here = self._pool.client, [self._address]
        waiting = True

        def call() -> Any:
            sent = [
                value and client.scatter([value], here, direct=False, hash=False, timeout=2)[0]
                for value in arguments
            ]
            task = client.submit(function, *sent, key=f"svmbench-{uuid4().hex}", workers=here)
            while waiting:
                with suppress(TimeoutError):
                    return task.result(_CONNECT_SECONDS)
            return None

        future = _begun(call)
        try:
            while not self._aborted and self._address in self._pool.roster:
                if wait([future], _ROSTER_SECONDS).done:
                    return future.result()
                if self._checked and (self._asking is None or self._asking.done()):
                    self._asking = _begun(self._ask_what_it_does)
        except (OSError, KeyError, RuntimeError, CancelledError, KilledWorker) as error:
            self._lost = True
            raise LaneLost(f"{type(error).__name__}: {error}") from error
        finally:
            waiting = False
        self._lost = not self._aborted
        raise LaneLost(f"the Dask worker {self._address} went away")


def _begun(call: Callable[[], Any]) -> Future[Any]:
    """In a thread that may be abandoned: any call to a worker that is suspended blocks."""
    future: Future[Any] = Future()

    def work() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future


# What follows runs on the Dask workers.

_workers: dict[str, Worker] = {}
_stages: dict[str, str] = {}


class _Task:
    def __init__(self, token: str, job: Job, share: Share) -> None:
        self._token, self._job, self._share = token, job, share

    def __call__(self, inputs: Inputs | None) -> Outcome | None:
        """The job's outcome, or None to ask for its inputs."""
        if self._token not in _workers:
            _workers[self._token] = borrow()
        worker, _stages[self._token] = _workers[self._token], ""
        if inputs is None and not is_ready(worker, self._job):
            return None
        return run_job(worker, self._job, inputs, self._share, self._note)

    def _note(self, doing: str | None = None, **_: Any) -> None:
        if doing is not None:
            _stages[self._token] = doing


def _doing(token: str) -> str:
    return _stages.get(token, "")


def _release(token: str, busy: bool) -> None:
    _stages.pop(token, None)
    if worker := _workers.pop(token, None):
        if busy:
            worker.abort()
        else:
            give_back(worker)
