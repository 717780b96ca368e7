"""What a worker process does for a job. Under `debug`, the caller's own process does."""

import random
import socket
import traceback
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from svmbench.arrays import is_sparse
from svmbench.compute.threads import using_threads
from svmbench.core.backend import Solver
from svmbench.core.clock import compiling_seconds
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Status
from svmbench.errors import InputError, Unsupported
from svmbench.kernels.functions import Gaussian
from svmbench.kernels.workspace import Workspace
from svmbench.learning.training import solve
from svmbench.study.component import Component
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job, Outcome, Share
from svmbench.study.sources import forget_imports
from svmbench.study.workers.attempt import Attempt, ended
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
            stack.enter_context(_seeded(job.solver_seed))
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


def check(name: str, solver: Component, gap_tol: float) -> Any:
    """One case of the conformance suite: its verdict, or an `InputError`."""
    from svmbench.conformance import judge

    watchdog.expect()
    with solver.importable():
        try:
            with _watched(solver, Limits()):
                built = solver.solver()
        except InputError as refusal:
            return refusal
        return judge(name, built, watchdog.guard, gap_tol)


def _run(job: Job, limits: Limits) -> Outcome:
    watchdog.doing = "loading the solver"
    try:
        with _watched(job.solver, limits):
            solver, metrics = job.solver.solver(), Metrics(job.metrics)
    except InputError as refusal:
        return replace(ended(Status.FAILED, str(refusal)), refusal="keys")
    watchdog.doing = "preparing the kernel"
    try:
        with _watched(job.kernel, limits):
            posed = _held[0].pose(job, limits.memory_limit or 0)
    except InputError as refusal:
        return replace(ended(Status.FAILED, str(refusal)), refusal="problem")
    problem = posed.problem
    if isinstance(kernel := problem.gram.kernel, Gaussian):
        channel.tell(row={"gamma": kernel.gamma})
    attempt = Attempt(job, solver, posed, limits, metrics)
    if job.solver.built_in and job.kernel.built_in:
        if job.debug:
            return attempt.made()
        _warm_up(job, solver, problem)
        loaded, outcome = compiling_seconds(), attempt.made()
        # Code that was new to this process also set up types and threads, on the solver's clock.
        if compiling_seconds() > loaded and (outcome.row["seconds"] or 1) < _BRIEF_SECONDS:
            outcome = attempt.made()
        return outcome
    before = _checksum(posed)
    try:
        outcome = attempt.made()
    finally:
        if tampered := _checksum(posed) != before:
            channel.retire()
    return ended(Status.FAILED, "it wrote to its inputs; work on a copy") if tampered else outcome


def _watched(component: Component, limits: Limits) -> AbstractContextManager[None]:
    return nullcontext() if component.built_in else watchdog.patience(limits.time_limit)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For a plug-in that draws from the global generators."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


def _warm_up(job: Job, solver: Solver, problem: Problem) -> None:
    """Solve a few rows first, so that loading code counts as no run's time or memory."""
    gram = problem.gram
    key = job.solver.digest, type(gram), type(gram.kernel), is_sparse(gram.X)
    if key not in _warmed_up:
        _warmed_up.add(key)
        classes = (np.flatnonzero(problem.y == label)[:_WARM_UP_ROWS] for label in (-1, 1))
        rows = np.concatenate(list(classes))
        watchdog.expect()
        with suppress(Exception):  # The real run will show whatever is wrong.
            small = Problem(gram.subset(rows), problem.y[rows])
            solve(small, solver, _WARM_UP, guard=watchdog.guard)


def _checksum(posed: Posed) -> int:
    """Of every array that a solver can reach. They are read-only, but native code ignores that."""
    problem, total = posed.problem, 0
    for value in (problem.y, problem.C, *vars(problem.gram.using(Workspace())).values()):
        for array in vars(value).values() if is_sparse(value) else [value]:
            if isinstance(array, np.ndarray):
                contents = array.tobytes() if array.dtype == object else array.ravel("K").data
                total = zlib.crc32(contents, total)
    return total
