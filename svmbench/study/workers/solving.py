"""What a worker process does for a job. Only a worker imports this: it starts the watchdog."""

import random
import socket
import traceback
import zlib
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmbench.arrays import is_sparse
from svmbench.compute.threads import using_threads
from svmbench.core.clock import compiling_seconds
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Solver, Status
from svmbench.core.solving import Result, solve
from svmbench.errors import InputError, Unsupported
from svmbench.kernels.functions import Gaussian
from svmbench.study.component import Component
from svmbench.study.inputs import Inputs
from svmbench.study.job import Job, Outcome, Share
from svmbench.study.models import model_bytes
from svmbench.study.rows import CERTIFIED
from svmbench.study.workers import child
from svmbench.study.workers.posing import Posed, Poser
from svmbench.study.workers.resources import Peak, claim_threads, memory_allowance
from svmbench.study.workers.watchdog import watchdog

_WARM_UP_ROWS = 16
_WARM_UP = Limits(gap_tol=1e-2, time_limit=0.2, max_iter=20)
_BRIEF_SECONDS = 0.05
_LONGEST_MESSAGE = 1000

_held: list[Poser] = []
_warmed_up: set[Any] = set()


def hold(inputs: Inputs) -> None:
    _held[:] = [Poser(inputs)]


def forget() -> None:
    _held.clear()


def run(job: Job, share: Share, cores: int) -> Outcome:
    threads = claim_threads(job.threads, share, cores)
    child.tell(host=socket.gethostname(), threads=threads)
    limits = replace(job.limits, memory_limit=job.limits.memory_limit or memory_allowance(share))
    with using_threads(threads), job.solver.sources.importable(), job.kernel.sources.importable():
        try:
            return _run(job, limits)
        except Unsupported as reason:
            return Outcome({"status": Status.UNSUPPORTED.value, "message": str(reason)})
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            traceback.print_exc()
            return _failure(f"{type(error).__name__}: {error}".removesuffix(": "))


def check(name: str, solver: Component, gap_tol: float) -> Any:
    """One case of the conformance suite: its verdict, or an `InputError`."""
    from svmbench.conformance import judge

    watchdog.expect()
    with solver.sources.importable():
        try:
            with _watched(solver, Limits()):
                built = solver.solver()
        except InputError as refusal:
            return refusal
        return judge(name, built, watchdog.guard, gap_tol)


def _run(job: Job, limits: Limits) -> Outcome:
    try:
        with _watched(job.solver, limits):
            solver = job.solver.solver()
    except InputError as refusal:
        return replace(_failure(str(refusal)), refusal="solver")
    try:
        with _watched(job.kernel, limits):
            posed = _held[0].pose(job, limits.memory_limit or 0)
    except InputError as refusal:
        return replace(_failure(str(refusal)), refusal="problem")
    problem = posed.problem
    if isinstance(kernel := problem.gram.kernel, Gaussian):
        child.tell(gamma=kernel.gamma)
    if job.solver.built_in and job.kernel.built_in:
        _warm_up(job, solver, problem)
        loaded, outcome = compiling_seconds(), _solve(job, solver, posed, limits)
        # Code that was new to this process also set up types and threads, on the solver's clock.
        if compiling_seconds() > loaded and (outcome.row["seconds"] or 1) < _BRIEF_SECONDS:
            outcome = _solve(job, solver, posed, limits)
        return outcome
    random.seed(job.split.seed)
    np.random.seed(job.split.seed % 2**32)  # noqa: NPY002
    before = _checksum(posed)
    try:
        outcome = _solve(job, solver, posed, limits)
    finally:
        if tampered := _checksum(posed) != before:
            child.retire()
    return _failure("it wrote to its inputs; work on a copy") if tampered else outcome


def _solve(job: Job, solver: Solver, posed: Posed, limits: Limits) -> Outcome:
    def rescue(last: Solution, control: Control) -> Outcome:
        seconds, evaluations = control.seconds(), control.kernel_evaluations()
        with using_threads(1):  # The other threads may be the ones that hang.
            result = solve(posed.problem, _Replay(last), limits)
            timed = replace(result, seconds=seconds, kernel_evals=evaluations, trace=control.trace)
            return _outcome(job, posed, timed, None)

    watchdog.expect(rescue)
    peak = Peak(cold=not job.reuse)
    with peak.measuring():
        result = solve(
            posed.problem,
            solver,
            limits,
            seed=job.split.seed,
            warm_start=posed.warm_start,
            trace=job.trace,
            guard=watchdog.guard,
        )
    watchdog.expect()
    return _outcome(job, posed, result, peak.megabytes)


def _outcome(job: Job, posed: Posed, result: Result, peak_mb: float | None) -> Outcome:
    row: dict[str, Any] = {
        "status": result.status.value,
        "message": str(result.message)[:_LONGEST_MESSAGE],
        "seconds": None if np.isnan(result.seconds) else result.seconds,
        "peak_mb": peak_mb,
        "reused": posed.stored or posed.warm_start is not None,
    }
    outcome = Outcome(row, [tuple(map(float, p)) for p in result.trace], points=posed.part.points())
    if (model := result.model) is not None:
        row |= {name: np.asarray(getattr(result.certificate, name)).item() for name in CERTIFIED}
        row["iterations"], row["kernel_evals"] = result.iterations, int(result.kernel_evals)
        row["train_accuracy"] = model.train_accuracy
        row["test_accuracy"] = posed.test_accuracy(model)
        about = job.about | {"status": row["status"], "gap": row["gap"]}
        outcome.model = model_bytes(posed.part.saved(model, about))
        outcome.alpha = model.alpha if job.reuse else None
    return outcome


def _watched(component: Component, limits: Limits) -> AbstractContextManager[None]:
    return nullcontext() if component.built_in else watchdog.patience(limits.time_limit)


def _failure(message: str) -> Outcome:
    return Outcome({"status": Status.FAILED.value, "message": message[:_LONGEST_MESSAGE]})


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
    for value in (problem.y, problem.C, *vars(problem.gram.cold()).values()):
        for array in vars(value).values() if is_sparse(value) else [value]:
            if isinstance(array, np.ndarray):
                contents = array.tobytes() if array.dtype == object else array.ravel("K").data
                total = zlib.crc32(contents, total)
    return total


@dataclass(frozen=True)
class _Replay:
    """Hands a hung solver's last iterate to the usual certification."""

    solution: Solution

    def solve(self, problem: Problem, control: Control) -> Solution:
        return self.solution
