"""The fast backends, beyond what the speed experiments show.

Usage: python -m svmbench.experiments.benchmarks.solvers PART ...

  costs     each Gaussian case: the default tolerance, one thread, and the machine's limit
  dense     dense data of 5 to 60 features and 4,000 to 20,000 rows, against the peers
  small     100, 500 and 2,000 rows with each kernel, against LIBSVM
  poly      polynomial kernels, against the peers
  covtype   time and memory on 5,000, 50,000 and all rows of covtype

The data comes from SVMBENCH_DATA.
"""

import cProfile
import pstats
import sys
from collections.abc import Iterator, Mapping
from statistics import geometric_mean, median
from time import sleep

import numpy as np
from sklearn.datasets import make_classification

import svmbench
from svmbench.arrays import Array, Samples, is_sparse
from svmbench.compute.threads import using_threads
from svmbench.core.backend import Solver
from svmbench.core.control import Control
from svmbench.core.lookup import make_solver
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Status
from svmbench.data import ReadOptions, load_data
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial
from svmbench.kernels.layout import in_layout
from svmbench.kernels.workspace import Workspace
from svmbench.learning.result import Result
from svmbench.learning.training import solve
from svmbench.results.ratios import PEER_GAP

from .cases import CASES
from .racing import SETTLE_SECONDS, matrix_product_rate

_USUAL = Limits(gap_tol=None, kkt_tol=1e-3)
# Multiply-adds in the exponential and the sum that follows it.
_EXP_COST = 7


def costs() -> None:
    rate = matrix_product_rate()
    print(f"float32 matrix product: {rate / 1e9:.0f} G multiply-adds a second")
    gaps, threads = [], []
    for name, (file, C, gamma) in CASES.items():
        data = load_data(file)
        problem = Problem.from_data(data.X, data.y, Gaussian(gamma), C)
        runs: list[list[Result]] = [[], [], []]
        for _ in range(5):
            runs[0].append(solve(problem, "auto", _USUAL))
            runs[1].append(solve(problem, "auto"))
            with using_threads(1):
                runs[2].append(solve(problem, "auto", _USUAL))
        assert all(run.status == Status.OPTIMAL for kind in runs for run in kind)
        usual, tight, alone = (median(run.seconds for run in kind) for kind in runs)
        gaps.append(tight / usual)
        threads.append(alone / usual)
        entries = runs[0][0].kernel_evals
        nonzeros = data.X.nnz if is_sparse(data.X) else np.count_nonzero(data.X)
        limit = entries * (nonzeros / problem.n + _EXP_COST) / rate
        print(
            f"{name}: {usual:.3f} s; gap 1e-6 {gaps[-1]:.2f}x; one thread {threads[-1]:.2f}x; "
            f"{entries / 1e6:.0f} M entries, {usual / limit:.1f}x the limit; {_shares(problem)}",
            flush=True,
        )
    print(f"means: gap 1e-6 {geometric_mean(gaps):.2f}x, one thread {geometric_mean(threads):.2f}x")


def _shares(problem: Problem) -> str:
    profile, cold = cProfile.Profile(), problem.using(Workspace())
    profile.runcall(make_solver("auto").solve, cold, Control(cold, _USUAL))
    timings = pstats.Stats(profile).get_stats_profile()
    parts = {"tiles": ["share"], "cached rows": ["parallel_map"], "SMO": ["block_steps"]}
    shares = {
        part: sum(f.cumtime for name, f in timings.func_profiles.items() if name in names)
        / timings.total_tt
        for part, names in parts.items()
    }
    shares["the rest"] = 1 - sum(shares.values())
    return ", ".join(f"{part} {share:.0%}" for part, share in shares.items())


def dense() -> None:
    ratios = [
        _against(f"{name} {X.shape}", Problem.from_data(X, y, Gaussian(), C), _peers())
        for name, X, y, C in _dense_sets()
    ]
    print(f"against the fastest peer: {geometric_mean(ratios):.1f}x, at least {min(ratios):.1f}x")


def _dense_sets() -> Iterator[tuple[str, Array, Array, float]]:
    for n in (4000, 10_000, 19_000):
        for file, C in (("magic.npz", 10), ("ijcnn1.bz2", 32), ("covtype50k.npz", 10)):
            X, y = _sample(file, n)
            yield file, in_layout(X, sparse=False), y, C
        for d, C in ((5, 1), (20, 10), (60, 1)):
            X, y = make_classification(n, d, n_informative=d // 2 + 1, flip_y=0.05, random_state=n)
            yield "generated", X, 2 * y - 1, C


def small() -> None:
    for file in ("magic.npz", "a9a.bz2", "ijcnn1.bz2", "reuters.bz2"):
        for n in (100, 500, 2000):
            X, y = _sample(file, n)
            kernels: list[Kernel] = [Gaussian(), Polynomial(3, 1 / X.shape[1]), Linear()]
            for kernel in kernels:
                peers = {"libsvm": make_solver("libsvm")}
                _against(f"{file} {n} {kernel.name}", Problem.from_data(X, y, kernel), peers, 0)


def poly() -> None:
    ratios = []
    for file, n in (("magic.npz", 10_000), ("a9a.bz2", 10_000), ("ijcnn1.bz2", 20_000)):
        X, y = _sample(file, n)
        for degree in (2, 3):
            problem = Problem.from_data(X, y, Polynomial(degree, 1 / X.shape[1]), 10)
            ratios.append(_against(f"{file} {n} degree {degree}", problem, _peers()))
    print(f"against the fastest peer: {geometric_mean(ratios):.1f}x, at least {min(ratios):.1f}x")


def covtype() -> None:
    data = load_data("covtype.data.gz", ReadOptions(label=54, positive="2"))
    X = data.X - data.X.min(axis=0)
    X /= X.max(axis=0)
    table = svmbench.run(
        data=(X, data.y),
        subsample=[5000, 50_000, None],
        solver="auto",
        C=32,
        kernel__gamma=32,
        gap_tol=None,
        kkt_tol=1e-3,
        time_limit=3600,
    )
    print(table[["n", "status", "gap", "n_sv", "kernel_evals", "seconds", "peak_mb"]].to_string())


def _sample(file: str, n: int) -> tuple[Samples, Array]:
    data = load_data(file)
    rows = np.sort(np.random.default_rng(n).choice(len(data.y), n, replace=False))
    return data.X[rows], data.y[rows]


def _peers() -> dict[str, Solver]:
    onedal = {f"onedal {p}": make_solver("onedal", precision=p) for p in ("float32", "float64")}
    return onedal | {"libsvm": make_solver("libsvm")}


def _against(
    title: str, problem: Problem, peers: Mapping[str, Solver], pause: float = SETTLE_SECONDS
) -> float:
    """How many times as fast `auto` is as the fastest peer whose answer counts."""
    field, times = {"auto": make_solver("auto"), **peers}, dict[str, list[float]]()
    for _ in range(3):
        for name, solver in list(field.items()):
            sleep(pause)
            result = solve(problem, solver, _USUAL)
            near = name in peers and result.certificate and result.certificate.gap <= PEER_GAP
            counts = result.status == Status.OPTIMAL or near
            times.setdefault(name, []).append(result.seconds if counts else np.inf)
        fastest = min(min(times[name]) for name in peers)
        field = {
            name: s
            for name, s in field.items()
            if min(times[name]) <= 2 * fastest or name == "auto"
        }
    ours, *theirs = (median(seconds) for seconds in times.values())
    listed = ", ".join(f"{name} {median(seconds) * 1e3:.3g} ms" for name, seconds in times.items())
    print(f"{title}: {min(theirs) / ours:.1f}x ({listed})", flush=True)
    return min(theirs) / ours


if __name__ == "__main__":
    parts = {part.__name__: part for part in (costs, dense, small, poly, covtype)}
    for name in sys.argv[1:] or parts:
        parts[name]()
