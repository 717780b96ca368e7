"""A lane runs one job after another in one worker process, here or on a cluster."""

import threading
from collections.abc import Callable
from importlib import import_module
from typing import Any, Protocol

from svmbench.core.protocol import Status
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job, Outcome, Share
from svmbench.study.provenance import cores
from svmbench.study.workers.process import Worker, WorkerDied, borrow, give_back

_SOLVING = "svmbench.study.workers.solving"


class LaneLost(Exception):
    """The lane's machine has gone, through no fault of the job."""


class Lane(Protocol):
    """`doing` is what its job is at, if that is known and is not solving."""

    doing: str

    def run(self, job: Job, inputs: Inputs) -> Outcome: ...

    def abort(self) -> None:
        """From another thread: end the job in progress."""

    def close(self) -> None:
        """From the lane's own thread, after its last job."""


class Pool(Protocol):
    """Where lanes come from. `size` is how many may run at once, as things stand."""

    size: int
    compiling: str

    def new_lanes(self, most: int) -> list[Lane]: ...

    def close(self) -> None: ...


def is_ready(worker: Worker, job: Job) -> bool:
    """Whether the worker holds the job's inputs. One with older code is replaced first."""
    installed = {f"code {k}": v for each in job.components for k, v in each.installed.items()}
    if any(worker.memory.get(name, code) != code for name, code in installed.items()):
        worker.stop()
    worker.start()
    worker.memory |= installed
    return worker.memory.get("inputs") == job.split.inputs


def run_job(
    worker: Worker,
    job: Job,
    inputs: Inputs | None,
    share: Share,
    on_progress: Callable[..., None] = lambda **news: None,
) -> Outcome:
    """The one way in which a job is run. `inputs` may be None if the worker is ready."""
    facts: dict[str, Any] = {}

    def listen(row: dict[str, Any] | None = None, **news: Any) -> None:
        facts.update(row or {})
        on_progress(**news)

    try:
        if not is_ready(worker, job):
            worker.call(f"{_SOLVING}:hold", inputs)
            worker.memory["inputs"] = job.split.inputs
        outcome = worker.call(f"{_SOLVING}:run", job, share, cores(), listen=listen)
    except WorkerDied as death:
        status = Status.TIME_LIMIT if death.overtime else Status.FAILED
        seconds = job.limits.time_limit if death.overtime else None
        outcome = Outcome({"status": status.value, "message": str(death), "seconds": seconds})
    outcome.row |= facts
    outcome.output = worker.take_output()
    return outcome


class LocalPool:
    def __init__(self, jobs: int) -> None:
        self.size = jobs
        self.compiling = ""
        self._free = threading.Semaphore(jobs)

    def new_lanes(self, most: int) -> list[Lane]:
        lanes: list[Lane] = []
        while len(lanes) < most and self._free.acquire(blocking=False):
            lanes.append(_LocalLane(self))
        return lanes

    def release(self) -> None:
        self._free.release()

    def close(self) -> None:
        """The workers stay, for the next study of this process."""


class DebugPool:
    """The calling thread as the one lane, where breakpoints, profilers and tracebacks work."""

    size, compiling, doing = 1, "", ""

    def __init__(self) -> None:
        self._solving = import_module(_SOLVING)
        self._held: Inputs | None = None

    def new_lanes(self, most: int) -> list[Lane]:
        return [self]

    def run(self, job: Job, inputs: Inputs) -> Outcome:
        if inputs is not self._held:
            self._solving.hold(inputs)
            self._held = inputs
        return self._solving.run(job, Share(), cores())

    def abort(self) -> None:
        """Ctrl-C has reached the solver itself."""

    def close(self) -> None:
        self._solving.forget()


class _LocalLane:
    def __init__(self, pool: LocalPool) -> None:
        self._pool = pool
        self._worker = borrow()
        self._aborted = self._closing = False
        self.doing = ""

    def run(self, job: Job, inputs: Inputs) -> Outcome:
        self.doing = ""
        return run_job(self._worker, job, inputs, Share(self._pool.size), self._note)

    def _note(self, compiling: str | None = None, doing: str | None = None) -> None:
        self._pool.compiling = self._pool.compiling if compiling is None else compiling
        self.doing = self.doing if doing is None else doing

    def abort(self) -> None:
        if not self._closing:
            self._aborted = True
            self._worker.abort()

    def close(self) -> None:
        self._closing = True
        if self._aborted:
            self._worker.stop()
        else:
            give_back(self._worker)
        self._pool.release()
