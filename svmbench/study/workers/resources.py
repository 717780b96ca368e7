"""A worker's threads and memory."""

import ctypes
import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path

import numba
import psutil
from threadpoolctl import threadpool_limits

from svmbench.compute.machine import available_memory
from svmbench.compute.threads import thread_count
from svmbench.study.job import Share

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS")
_ALLOWED = thread_count()
_STATUS, _RESET = Path("/proc/self/status"), Path("/proc/self/clear_refs")
_WORTH_TRIMMING = 4e6
_SAMPLE_SECONDS, _FRESH_SECONDS = 0.01, 0.05
# What imports and compiling may add to this process, which no solver can budget for.
_OVERHEAD = 256e6

# Resident bytes when freed memory was last given back.
_lowest = 0


def thread_share(share: Share, cores: int) -> int:
    return max(1, min(cores // share.neighbours, share.most_threads or _ALLOWED))


def memory_share(share: Share) -> float:
    return _free_memory(int(time.monotonic() / _FRESH_SECONDS)) / 2 / share.neighbours


@lru_cache(maxsize=1)
def _free_memory(moment: int) -> int:
    """Brief runs share a reading, which costs a tenth of one of them."""
    return available_memory()


@lru_cache(maxsize=1)
def limit_pools(count: int) -> None:
    """Limit every native thread pool of this process, and of those that it starts."""
    # The variables reach the libraries that a solver has yet to load.
    os.environ.update({f"{name}_NUM_THREADS": str(count) for name in _THREAD_VARIABLES})
    os.environ["LOKY_MAX_CPU_COUNT"] = str(count)
    # For child processes only: the numba here reads os.environ, and refuses a change.
    os.putenv("NUMBA_NUM_THREADS", str(count))
    threadpool_limits(count)


@contextmanager
def numba_threads(count: int) -> Iterator[None]:
    """For a plug-in's `parallel=True`. This also starts numba's threads, off the solver's clock."""
    _start_numba()
    before = numba.get_num_threads()
    numba.set_num_threads(min(count, before))
    try:
        yield
    finally:
        numba.set_num_threads(before)


@cache
def _start_numba() -> None:
    numba.get_num_threads()
    limit_pools.cache_clear()  # As it starts, it gives OpenMP every core.


class Peak:
    """How far memory rose above its level at the start of `measuring`."""

    def __init__(
        self, cold: bool = True, limit: tuple[float, Callable[[float], None]] | None = None
    ) -> None:
        """A run that is not `cold` may use, uncounted, the memory that the last one freed.

        With a `limit`, child processes count, and its function is told of any more bytes than that.
        """
        self.megabytes: float | None = None
        self._cold, self._limit = cold, limit
        self._before = self._highest = 0

    @contextmanager
    def measuring(self) -> Iterator[None]:
        self._before = _lean_resident() if self._cold else _resident()
        is_exact = _reset_high_water()
        done = threading.Event()
        if self._limit or not is_exact:
            threading.Thread(target=self._sample, args=(done,), daemon=True).start()
        try:
            yield
        finally:
            done.set()
        own = (_status("VmHWM") if is_exact else _resident()) - self._before
        self.megabytes = round(max(own, self._highest) / 1e6, 2)

    def _sample(self, done: threading.Event) -> None:
        while not done.wait(_SAMPLE_SECONDS):
            own = _resident() - self._before
            others = _memory_of_children() if self._limit else 0
            self._highest = max(self._highest, own + others)
            if self._limit and max(own - _OVERHEAD, 0) + others > self._limit[0]:
                self._limit[1](own + others)


def _memory_of_children() -> int:
    """Their own pages only, since a forked child shares the rest with this process."""
    if hasattr(os, "waitid"):
        try:  # A thousand times as quick as listing the machine's processes.
            os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
        except ChildProcessError:
            return 0
    total = 0
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += child.memory_full_info().uss
    return total


def _lean_resident() -> int:
    """Less what the allocator kept from earlier runs, which would hide the needs of the next."""
    global _lowest
    if (resident := _resident()) > _lowest + _WORTH_TRIMMING and os.name == "posix":
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        resident = _lowest = _resident()
    _lowest = min(_lowest, resident)
    return resident


def _reset_high_water() -> bool:
    """Whether the system keeps a peak for this process. Linux does, but not under gVisor."""
    try:
        _RESET.write_bytes(b"5")
    except OSError:
        return False
    return _status("VmHWM") > 0


def _resident() -> int:
    return _status("VmRSS") or psutil.Process().memory_info().rss


def _status(field: str) -> int:
    with suppress(OSError):
        if found := re.search(rb"%b:\s*(\d+)" % field.encode(), _STATUS.read_bytes()):
            return 1024 * int(found[1])
    return 0
