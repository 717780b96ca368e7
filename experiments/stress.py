"""Random problems, degenerate ones included, through every backend.

python -m svmbench.experiments.stress [COUNT [FIRST_SEED [SOLVER,...]]]

No backend may raise, run far past its time limit, or be `optimal` at an objective that another's
bound refutes; and `auto` must solve whatever any backend solves.
"""

import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from svmbench.arrays import Array
from svmbench.core.lookup import solver_names
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Status
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial
from svmbench.learning.result import Result
from svmbench.learning.training import solve

_GAP_TOL = 1e-6
_GRACE_SECONDS = 5.0
# Outside a worker process, only an iteration limit can stop a peer.
_PEER_ITERATIONS = {"libsvm": 100_000, "onedal": 20, "liblinear": 2000}


def random_problem(seed: int) -> Problem:
    rng = np.random.default_rng(seed)
    n, d = int(np.exp(rng.uniform(np.log(2), np.log(400)))), int(np.exp(rng.uniform(0, np.log(60))))
    X = _random_samples(rng, n, d)
    signal = X @ rng.normal(size=d) if rng.random() < 0.7 else np.square(X).sum(axis=1)
    signal = signal + rng.choice([0, 0.1, 1, 100]) * signal.std() * rng.normal(size=n)
    y = np.where(signal > np.quantile(signal, rng.choice([0.5, 0.5, 0.8, 0.98])), 1.0, -1.0)
    y[:2] = 1, -1
    X = X * rng.choice([1, 1, 1, 1e-3, 1e3]) + rng.choice([0, 0, 0, 1, 1e4])
    if rng.random() < 0.15:
        X = X * 10 ** rng.uniform(-3, 3, d)
    weights = rng.choice([0, 0.1, 1, 7], n) if rng.random() < 0.25 else np.ones(n)
    weights[:2] = 1
    C = np.inf if rng.random() < 0.08 else 10 ** rng.uniform(-3, 5)
    gamma = 10 ** rng.uniform(-4, 4) / (d * X.var() or 1.0)
    kernels: list[Kernel] = [
        Linear(),
        Gaussian(),
        Gaussian(gamma),
        Polynomial(int(rng.integers(2, 5)), *(float(rng.choice(s)) for s in ([1, 1 / d], [0, 1]))),
    ]
    kernel = kernels[rng.choice(4, p=[0.35, 0.15, 0.25, 0.25])]
    return Problem.from_data(
        sparse.csr_array(X) if rng.random() < 0.3 else X, y, kernel, C, weights
    )


def _random_samples(rng: np.random.Generator, n: int, d: int) -> Array:
    X = rng.normal(size=(n, d))
    match rng.integers(8):
        case 0:  # A small grid, so ties and contradicting duplicates.
            return X.round()
        case 1:
            return X[rng.integers(max(1, n // 3), size=n)]
        case 2:
            return X * (rng.random((n, d)) < 0.15)
        case 3:
            return X[:, :1] * rng.normal(size=d)
        case 4:
            return np.where(rng.random(d) < 0.5, 3.0, X)
        case 5:
            return X * np.exp(rng.normal(size=(n, 1)) * 1.5)
    return X


def examine(
    seed: int, solvers: Sequence[str], time_limit: float
) -> tuple[dict[str, Result], list[str]]:
    """Each backend's result on one problem, and a line for each broken promise."""
    problem = random_problem(seed)
    results, faults = {}, []
    for name in solvers:
        limits = Limits(_GAP_TOL, time_limit=time_limit, max_iter=_PEER_ITERATIONS.get(name))
        try:
            results[name] = solve(problem, name, limits)
        except Exception as error:
            faults.append(f"{name} raised {error!r}")
    proofs = {name: result.certificate for name, result in results.items() if result.certificate}
    # Bounds that rounding has blurred refute nothing.
    sound = [proof for proof in proofs.values() if proof.gap_rounding <= _GAP_TOL]
    lower = max((proof.dual_objective for proof in sound), default=0.0)
    upper = min((proof.objective for proof in sound), default=np.inf)
    solved = [name for name, result in results.items() if result.status == Status.OPTIMAL]
    for name in solved:
        if not lower * (1 - 2 * _GAP_TOL) <= proofs[name].objective <= upper * (1 + 3 * _GAP_TOL):
            faults.append(f"{name} is optimal at {proofs[name].objective}, not in {lower, upper}")
    for name, result in results.items():
        if result.seconds > time_limit + _GRACE_SECONDS:
            faults.append(f"{name} ran for {result.seconds:.0f} s")
    if solved and "auto" in results and "auto" not in solved:
        faults.append(f"auto is {results['auto'].status} but {', '.join(solved)} solved it")
    return results, faults


def main(count: str = "2000", first_seed: str = "0", solvers: str = "") -> int:
    names = solvers.split(",") if solvers else solver_names()
    tally: dict[str, Counter[str]] = {name: Counter() for name in names}
    broken = 0
    for seed in range(int(first_seed), int(first_seed) + int(count)):
        results, faults = examine(seed, names, time_limit=0.3)
        for name, result in results.items():
            tally[name][result.status.value] += 1
        for fault in faults:
            print(f"seed {seed}: {fault}", flush=True)
        broken += len(faults)
    for name, statuses in tally.items():
        print(f"{name:12}", dict(statuses.most_common()))
    print(f"{broken} broken promises")
    return int(broken > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
