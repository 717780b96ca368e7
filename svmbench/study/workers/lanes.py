"""A lane runs one job after another in one worker process, here or on a cluster."""

import threading
from collections.abc import Callable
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
    def run(self, job: Job, inputs: Inputs) -> Outcome: ...

    def abort(self) -> None:
        """From another thread: end the job in progress."""

    def close(self) -> None:
        """From the lane's own thread, after its last job."""


class Pool(Protocol):
    """Where lanes come from. `size` is how many may run at once, as things stand."""

    size: int
    compiling: bool

    def new_lanes(self, most: int) -> list[Lane]: ...

    def close(self) -> None: ...


def is_ready(worker: Worker, job: Job) -> bool:
    """Whether the worker holds the job's inputs. One with older code is replaced first."""
    for component in (job.solver, job.kernel):
        # Installed modules are imported once a process, so an edit calls for a new one.
        installed = isinstance(component.target, str) and not component.sources.files
        if installed and worker.memory.get(str(component.target), component.code) != component.code:
            worker.stop()
    worker.start()
    worker.memory |= {
        str(c.target): c.code for c in (job.solver, job.kernel) if isinstance(c.target, str)
    }
    return worker.memory.get("inputs") == job.split.inputs


def run_job(
    worker: Worker,
    job: Job,
    inputs: Inputs | None,
    share: Share,
    on_compile: Callable[[bool], None] = lambda compiling: None,
) -> Outcome:
    """The one way in which a job is run. `inputs` may be None if the worker is ready."""
    facts: dict[str, Any] = {}

    def listen(compiling: bool | None = None, **told: Any) -> None:
        facts.update(told)
        if compiling is not None:
            on_compile(compiling)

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
        self.compiling = False
        self._free = threading.Semaphore(jobs)

    def new_lanes(self, most: int) -> list[Lane]:
        lanes: list[Lane] = []
        while len(lanes) < most and self._free.acquire(blocking=False):
            lanes.append(_LocalLane(self))
        return lanes

    def note_compiling(self, compiling: bool) -> None:
        self.compiling = compiling

    def release(self) -> None:
        self._free.release()

    def close(self) -> None:
        """The workers stay, for the next study of this process."""


class _LocalLane:
    def __init__(self, pool: LocalPool) -> None:
        self._pool = pool
        self._worker = borrow()
        self._aborted = self._closing = False

    def run(self, job: Job, inputs: Inputs) -> Outcome:
        return run_job(self._worker, job, inputs, Share(self._pool.size), self._pool.note_compiling)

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
