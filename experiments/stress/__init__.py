"""Random problems, degenerate ones included, through every backend.

No backend may raise, run far past its time limit, give NaN, or be `optimal` at an objective that
another answer refutes; and `auto` must solve whatever any backend solves.
"""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from svmbench.arrays import Array
from svmbench.core.certificate import Certificate
from svmbench.core.feasibility import make_feasible
from svmbench.core.lookup import make_solver
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Status
from svmbench.learning.result import Result
from svmbench.learning.training import solve

from .matrices import random_matrix
from .problems import random_problem

_GAP_TOL = 1e-6
_GRACE_SECONDS = 5.0
# `auto` is held to its promise under this limit, which no slow machine should reach.
_AMPLE_SECONDS = 20.0
# Outside a worker process, only an iteration limit can stop a peer.
_PEER_ITERATIONS = {"libsvm": 20_000, "onedal": 20, "liblinear": 500}
# These factor all of K before they look at the clock.
_DENSE, _MOST_DENSE_ROWS = ("cvxopt", "osqp"), 1000

Findings = tuple[dict[str, Result], list[str]]
_solver = cache(make_solver)


def examine(seed: int, solvers: Sequence[str], time_limit: float) -> Findings:
    """Each backend's result on one problem, and a line for each broken promise."""
    results, faults = _solve_with_each(random_problem(seed), solvers, time_limit)
    return results, [*faults, *_wrong_figures(results)]


def examine_matrix(seed: int, solvers: Sequence[str], time_limit: float) -> Findings:
    """Likewise for a given matrix, which the first backend also solves in another row order.

    If K is not semidefinite, only a feasible point of a higher dual objective refutes an answer.
    The second solve starts from a random corner, so that it may find another local maximum.
    """
    matrix, rng = random_matrix(seed), np.random.default_rng(seed)
    problem = matrix.problem()
    solvers = [name for name in solvers if name not in _DENSE or problem.n <= _MOST_DENSE_ROWS]
    results, faults = _solve_with_each(problem, solvers, time_limit, matrix.flaw == "none")
    reached = [_dual_reached(problem, result.alpha) for result in results.values()]

    shuffled = matrix.problem(rng.permutation(problem.n))
    corner = np.minimum(shuffled.C, min(matrix.task.C, 1e5)) * rng.integers(2, size=problem.size)
    start = corner if problem.n <= _MOST_DENSE_ROWS else None
    limits = _limits(solvers[0], _AMPLE_SECONDS if start is None else time_limit)
    again = results["reordered"] = solve(shuffled, _solver(solvers[0]), limits, warm_start=start)
    highest = max(_dual_reached(shuffled, again.alpha), *reached)
    for name, result in results.items():
        proof = result.certificate if result.status == Status.OPTIMAL else None
        if proof and highest > proof.objective + 2 * _GAP_TOL * abs(proof.objective):
            faults.append(f"{name} is optimal at {proof.objective}, but D reaches {highest}")
    return results, [*faults, *_wrong_figures(results)]


def _limits(name: str, time_limit: float) -> Limits:
    return Limits(_GAP_TOL, time_limit=time_limit, max_iter=_PEER_ITERATIONS.get(name))


def _solve_with_each(
    problem: Problem, solvers: Sequence[str], time_limit: float, is_easy: bool = False
) -> Findings:
    results: dict[str, Result] = {}
    faults = []

    def run(name: str, seconds: float) -> None:
        try:
            results[name] = result = solve(problem, _solver(name), _limits(name, seconds))
        except Exception as error:
            faults.append(f"{name} raised {error!r}")
            return
        if result.seconds > seconds + _GRACE_SECONDS:
            faults.append(f"{name} ran for {result.seconds:.0f} s")

    for name in solvers:
        run(name, time_limit)
    solved = [name for name, result in results.items() if result.status == Status.OPTIMAL]
    if (solved or is_easy) and "auto" in results and "auto" not in solved:
        if results["auto"].status == Status.TIME_LIMIT:
            run("auto", _AMPLE_SECONDS)
        # The price of negativity depends on just where an answer lies, so another's may be lower.
        enough = [Status.OPTIMAL] if is_easy else [Status.OPTIMAL, Status.STATIONARY]
        if (status := results["auto"].status) not in enough:
            rival = f"{', '.join(solved)} solved it" if solved else "the matrix is exact"
            faults.append(f"auto is {status} but {rival}")
    return results, faults


def _wrong_figures(results: dict[str, Result]) -> Iterator[str]:
    proofs = {name: result.certificate for name, result in results.items() if result.certificate}
    # Bounds that rounding has blurred refute nothing.
    sound = [p for p in proofs.values() if p.gap_rounding <= _GAP_TOL and not p.unproved]
    lower = max((p.dual_objective - _share(p, p.gap_rounding) for p in sound), default=-math.inf)
    upper = min((p.objective + _share(p, p.gap_rounding) for p in sound), default=math.inf)
    for name, proof in proofs.items():
        if np.isnan([proof.objective, proof.b, proof.norm]).any():
            yield f"{name} gave NaN"
        if results[name].status == Status.OPTIMAL:
            doubt = _share(proof, _GAP_TOL)
            if not (lower <= proof.objective + doubt and proof.dual_objective - doubt <= upper):
                yield f"{name} is optimal at {proof.objective}, not in {lower, upper}"


def _share(proof: Certificate, gap: float) -> float:
    """Twice a relative gap, in the objective's units. Without an upper bound, of D alone."""
    bounds = filter(math.isfinite, (proof.objective, proof.dual_objective))
    return 2 * gap * max(map(abs, bounds), default=0.0)


def _dual_reached(problem: Problem, alpha: Array | None) -> float:
    """D at a feasible point near alpha, apart from the certificate, less its own rounding."""
    if alpha is None or not alpha.max() < 1e100:  # It ran off along a negative eigenvalue.
        return -math.inf
    alpha = make_feasible(alpha, problem.y, problem.C, problem.sums)
    beta, gram = problem.beta(alpha), problem.gram
    size = alpha @ np.abs(problem.r) + (np.abs(beta) @ gram.lengths()) ** 2
    linear = alpha @ (problem.r - problem.d * alpha / 2)
    return float(linear - beta @ gram.product(beta) / 2 - 1e-14 * size)
