"""Plain threads running compiled code without the GIL.

numba's own `parallel=True` is not safe under fork or in a user's threads; this is.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.extending import intrinsic
from threadpoolctl import ThreadpoolController

from svmbench.arrays import Array
from svmbench.compute.costs import THREAD_COST
from svmbench.compute.jit import compiled, inlined

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# About a millisecond: spinning longer wastes a core, and sleeping sooner adds the time to wake.
_SPINS = 200_000
_NEXT, _FINISHED, _JOINED, _WORK = 0, 8, 9, 10
_QUOTA_FILES = Path("/sys/fs/cgroup/cpu.max"), Path("/sys/fs/cgroup/cpu/cpu.cfs_quota_us")

_limit: ContextVar[int | None] = ContextVar("threads", default=None)


def thread_count() -> int:
    """The limit in force; else OMP_NUM_THREADS, which joblib and schedulers set; else all cores
    that the process and its container may use.
    """
    if limit := _limit.get():
        return limit
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = min(cores or 1, _quota() or cores or 1)
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(wanted))) if wanted.isdigit() else cores


@cache
def _quota() -> int | None:
    """The cores that a container's CPU quota is worth. joblib is imported only if there is one."""
    if not any(path.is_file() and path.read_text()[:1].isdigit() for path in _QUOTA_FILES):
        return None
    from joblib import cpu_count

    return cpu_count()


@contextmanager
def using_threads(count: int | None) -> Iterator[None]:
    """Limit svmbench's own threads for the calling thread. None keeps the default."""
    token = _limit.set(count)
    try:
        yield
    finally:
        _limit.reset(token)


def parallel_map(function: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
    """`map` over the threads. With several items, work inside `function` is single-threaded."""
    queue = list(enumerate(items))[::-1]
    if len(queue) == 1:
        return [function(queue[0][1])]
    outcomes: list[Any] = [None] * len(queue)

    def work() -> None:
        with using_threads(1):
            while True:
                try:
                    position, item = queue.pop()
                except IndexError:
                    return
                outcomes[position] = function(item)

    helpers = [_pool().submit(work) for _ in range(min(thread_count(), len(queue)) - 1)]
    try:
        work()
    finally:
        queue.clear()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    return outcomes


def team_size(units: int, cost: float) -> int:
    """How many threads a job of `cost` multiply-adds in `units` parts deserves."""
    worth = min(units, int(cost / THREAD_COST) + 1)
    return min(worth, thread_count()) if worth > 1 else 1


def share(task: Callable[..., Any], threads: int, units: int, *args: Any) -> int:
    """Run the compiled `task(tally, *args)` in each thread, until `units` parts are finished.

    The task takes parts with `claim` and reports each with `finish`. The caller starts at once
    and does not wait for a thread that wakes too late to get a part. Returns the work reported.
    """
    tally = np.zeros(16, np.int64)
    helpers = [_pool().submit(task, tally, *args) for _ in range(threads - 1)]
    task(tally, *args)
    if helpers and tally[_FINISHED] < units and not _spin(tally, units):
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    return int(tally[_WORK])


def _atomic_add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return builder.atomic_rmw("add", builder.gep(data, [args[1]]), args[2], "acq_rel")

    return types.int64(array, types.intp, types.int64), emit


_fetch_and_add: Any = intrinsic(_atomic_add)


@inlined
def claim(tally: Array) -> int:
    """The number of a part that nobody has taken; past the last one, the task returns."""
    return _fetch_and_add(tally, _NEXT, 1)


@inlined
def finish(tally: Array, work: int) -> None:
    _fetch_and_add(tally, _WORK, work)
    _fetch_and_add(tally, _FINISHED, 1)


@inlined
def join(tally: Array) -> int:
    """This thread's number in the team, for choosing its scratch space."""
    return _fetch_and_add(tally, _JOINED, 1)


@compiled
def _spin(tally: Array, units: int) -> bool:
    """Wait briefly for the last parts: sleeping would take longer than they do."""
    spins = 0
    while spins < _SPINS and _fetch_and_add(tally, _FINISHED, 0) < units:
        spins += 1
    return spins < _SPINS


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(os.cpu_count() or 1, 4), "svmbench")


class _BlasLimit:
    """One BLAS thread for as long as any of our threads asks for it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._limiter: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._limiter = _blas().limit(limits=1)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._limiter.restore_original_limits()


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS must be loaded to be found)

    return ThreadpoolController().select(user_api="blas")


@cache
def single_threaded_blas() -> _BlasLimit:
    """A context for BLAS calls between our own: its idle threads would spin on our cores."""
    return _BlasLimit()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)
    os.register_at_fork(after_in_child=single_threaded_blas.cache_clear)
