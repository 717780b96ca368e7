"""What a worker process does for a job. Under `debug`, the caller's own process does."""

import math
import socket
import traceback
import zlib
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from svmbench.arrays import is_sparse
from svmbench.compute.threads import using_threads
from svmbench.core.backend import Solver
from svmbench.core.clock import compiling_seconds
from svmbench.core.protocol import Limits, Status
from svmbench.errors import InputError, Unsupported
from svmbench.kernels.workspace import Workspace
from svmbench.learning.training import train
from svmbench.study.component import Component
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job, Outcome, Share
from svmbench.study.sources import forget_imports
from svmbench.study.workers.attempt import Attempt, ended, refused
from svmbench.study.workers.channel import channel
from svmbench.study.workers.posing import Posed, Poser
from svmbench.study.workers.resources import limit_pools, memory_share, numba_threads, thread_share
from svmbench.study.workers.scoring import Metrics
from svmbench.study.workers.watchdog import watchdog

_WARM_UP_ROWS = 16
_WARM_UP = Limits(gap_tol=1e-2, time_limit=0.2, max_iter=20)
_BRIEF_SECONDS = 0.05

_held: list[Poser] = []
_warmed_up: set[Any] = set()


def hold(inputs: Inputs) -> None:
    _held[:] = [Poser(inputs)]


def forget() -> None:
    _held.clear()
    forget_imports()


def run(job: Job, share: Share, cores: int) -> Outcome:
    threads = job.threads or thread_share(share, cores)
    place = {"host": socket.gethostname(), "threads": threads}
    channel.tell(row=place)
    limits = replace(job.limits, memory_limit=job.limits.memory_limit or memory_share(share))
    with ExitStack() as stack:
        if not all(component.built_in for component in job.components):
            stack.enter_context(numba_threads(threads))
        if job.debug:
            stack.enter_context(threadpool_limits(threads))
        else:
            limit_pools(threads)
        stack.enter_context(using_threads(threads))
        for component in job.components:
            stack.enter_context(component.importable())
        try:
            outcome = _run(job, limits)
        except Unsupported as reason:
            outcome = ended(Status.UNSUPPORTED, str(reason))
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            if job.debug:
                raise
            traceback.print_exc()
            outcome = ended(Status.FAILED, f"{type(error).__name__}: {error}".removesuffix(": "))
    outcome.row |= place
    return outcome


def check(name: str | None, solver: Component, gap_tol: float) -> Any:
    """A conformance case's verdict; without a name, the solver's cases. Or an `InputError`."""
    from svmbench.conformance import claimed_cases, judge

    watchdog.expect()
    with solver.importable():
        try:
            with _watched(solver, Limits()):
                built = solver.solver()
                if name is None:
                    return claimed_cases(built)
        except InputError as refusal:
            return refusal
        return judge(name, built, watchdog.guard, gap_tol)


def _run(job: Job, limits: Limits) -> Outcome:
    watchdog.doing = "loading the solver"
    try:
        with _watched(job.solver, limits):
            solver, metrics = job.solver.solver(), Metrics(job.metrics)
    except InputError as refusal:
        return refused(refusal, "keys")
    watchdog.doing = "preparing the kernel"
    try:
        with _watched(job.kernel, limits):
            posed = _held[0].pose(job, solver, limits)
    except InputError as refusal:
        return refused(refusal, "problem")
    channel.tell(row=posed.fitted)
    attempt = Attempt(job, posed, limits, metrics)
    if job.debug or posed.together:
        return attempt.made(solver)
    if job.solver.built_in and job.kernel.built_in:
        _warm_up(job, solver, posed)
        return _settled(attempt, solver, may_repeat=True)
    before = _checksum(posed)
    try:
        outcome = _settled(attempt, solver, may_repeat="numba" in job.solver.packages)
    finally:
        if tampered := _checksum(posed) != before:
            channel.retire()
    return ended(Status.FAILED, "it wrote to its inputs; work on a copy") if tampered else outcome


def _settled(attempt: Attempt, solver: Solver, may_repeat: bool) -> Outcome:
    """Code that was new to this process also set up types and threads, on the solver's clock."""
    loaded, outcome = compiling_seconds(), attempt.made(solver)
    is_brief = (outcome.row.get("seconds") or math.inf) < _BRIEF_SECONDS
    if may_repeat and is_brief and compiling_seconds() > loaded:
        return attempt.made(attempt.job.solver.solver())
    return outcome


def _watched(component: Component, limits: Limits) -> AbstractContextManager[None]:
    return nullcontext() if component.built_in else watchdog.patience(limits.time_limit)


def _warm_up(job: Job, solver: Solver, posed: Posed) -> None:
    """Solve a few rows first, so that loading code counts as no run's time or memory."""
    gram, data = posed.gram, posed.part.train
    kind = type(gram), type(gram.kernel), is_sparse(gram.X), job.svm.variant, posed.problem is None
    if (key := (job.solver.digest, kind)) not in _warmed_up:
        _warmed_up.add(key)
        groups = data.y if data.schema.task == "classes" else np.arange(data.n) % 2
        firsts = (np.flatnonzero(groups == each)[:_WARM_UP_ROWS] for each in np.unique(groups)[:3])
        rows = np.concatenate(list(firsts))
        small = gram.subset(rows), data.y[rows], job.svm, 1.0, None, solver, _WARM_UP
        watchdog.expect()
        with suppress(Exception):  # The real run will show whatever is wrong.
            train(*small, classes=len(data.labels), multiclass=job.multiclass, guard=watchdog.guard)


def _checksum(posed: Posed) -> int:
    """Of every array that a solver can reach. They are read-only, but native code ignores that."""
    problem, total = posed.problem, 0
    terms = (problem.y, problem.C, problem.r, problem.d) if problem else ()
    gram = problem.gram if problem else posed.gram
    for value in (*terms, *vars(gram.using(Workspace())).values()):
        for array in vars(value).values() if is_sparse(value) else [value]:
            if isinstance(array, np.ndarray):
                contents = array.tobytes() if array.dtype == object else array.ravel("K").data
                total = zlib.crc32(contents, total)
    return total
