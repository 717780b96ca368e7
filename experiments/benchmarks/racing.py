"""Time contenders side by side."""

from collections.abc import Callable, Mapping
from statistics import median
from time import perf_counter, sleep

import numpy as np
from threadpoolctl import threadpool_limits

from svmbench.compute.threads import thread_count

# A contender that takes this long is run only once.
_LONG_SECONDS = 20
# BLAS and OpenMP threads spin for a while after their work, which would slow the next contender.
SETTLE_SECONDS = 0.15


def race(
    title: str, contenders: Mapping[str, Callable[[], object]], rounds: int = 3, calls: int = 1
) -> dict[str, float]:
    """Print and return the median seconds a call, alternating. Ratios are to the first."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            if max(times[name], default=0) < _LONG_SECONDS:
                sleep(SETTLE_SECONDS)
                start = perf_counter()
                for _ in range(calls):
                    contender()
                times[name].append((perf_counter() - start) / calls)
    medians = {name: median(seconds) for name, seconds in times.items()}
    first = next(iter(medians.values()))
    cells = (
        f"{name} {seconds:.3g} s ({seconds / first:.2f}x)" for name, seconds in medians.items()
    )
    print(f"{title}: {', '.join(cells)}", flush=True)
    return medians


def matrix_product_rate() -> float:
    """The machine's float32 multiply-adds a second."""
    matrix, best = np.ones((2048, 2048), np.float32), np.inf
    with threadpool_limits(thread_count()):
        for _ in range(5):
            start = perf_counter()
            matrix @ matrix
            best = min(best, perf_counter() - start)
    return 2048**3 / best
