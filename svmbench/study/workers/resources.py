"""A worker's threads and memory."""

import ctypes
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from svmbench.compute.threads import thread_count
from svmbench.study.job import Share

_THREAD_VARIABLES = ("OMP", "OPENBLAS", "MKL", "BLIS")
_ALLOWED = thread_count()
_STATUS, _RESET = Path("/proc/self/status"), Path("/proc/self/clear_refs")
_WORTH_TRIMMING = 4e6
_SAMPLE_SECONDS = 0.005

# Resident bytes when freed memory was last given back.
_lowest = 0


def claim_threads(wanted: int | None, share: Share, cores: int) -> int:
    """Limit every native thread pool to `wanted`, or else to this worker's part of the cores."""
    count = wanted or max(1, min(cores // share.neighbours, share.most_threads or _ALLOWED))
    _limit_pools(count)
    return count


def memory_allowance(share: Share) -> float:
    return psutil.virtual_memory().available / 2 / share.neighbours


@lru_cache(maxsize=1)
def _limit_pools(count: int) -> None:
    # The variables reach the libraries that a solver has yet to load.
    os.environ.update({f"{name}_NUM_THREADS": str(count) for name in _THREAD_VARIABLES})
    threadpool_limits(count)


class Peak:
    """How far resident memory rose above its level at the start of `measuring`."""

    def __init__(self, cold: bool = True) -> None:
        """A run that is not `cold` may use, uncounted, the memory that the last one freed."""
        self.megabytes: float | None = None
        self._cold = cold

    @contextmanager
    def measuring(self) -> Iterator[None]:
        try:
            if self._cold:
                _release_freed_memory()
            _RESET.write_bytes(b"5")
        except OSError:
            yield from self._sampled()
        else:
            yield from self._from_linux()

    def _from_linux(self) -> Iterator[None]:
        _, before = _peak_and_resident()
        yield
        self.megabytes = round(max(_peak_and_resident()[0] - before, 0) / 1e6, 2)

    def _sampled(self) -> Iterator[None]:
        process, done = psutil.Process(), threading.Event()
        levels = [process.memory_info().rss] * 2

        def sample() -> None:
            while not done.wait(_SAMPLE_SECONDS):
                levels[1] = max(levels[1], process.memory_info().rss)

        threading.Thread(target=sample, daemon=True).start()
        try:
            yield
        finally:
            done.set()
        self.megabytes = round((max(levels[1], process.memory_info().rss) - levels[0]) / 1e6, 2)


def _release_freed_memory() -> None:
    """What the allocator kept from earlier runs would hide the needs of the next."""
    global _lowest
    if (resident := _peak_and_resident()[1]) > _lowest + _WORTH_TRIMMING:
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        _lowest = _peak_and_resident()[1]
    else:
        _lowest = min(_lowest, resident)


def _peak_and_resident() -> tuple[int, int]:
    peak, resident = re.findall(rb"Vm(?:HWM|RSS):\s*(\d+)", _STATUS.read_bytes())
    return 1024 * int(peak), 1024 * int(resident)
