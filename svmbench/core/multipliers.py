"""Multipliers for a model that came without any, so that it too gets a dual bound."""

from collections.abc import Iterator

import numpy as np

from svmbench.arrays import Array
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem

# How far from 0 a slack may be for its point to count as on the margin; each is tried.
_BANDS = (1e-9, 1e-7, 1e-5, 1e-3, 1e-2)
_NEAREST, _LARGEST_BAND = (30, 200), 1500
_REFITS = 12


def from_slacks(problem: Problem, slacks: Array) -> Array:
    """The best multipliers that the KKT conditions suggest."""

    def objective(alpha: Array) -> float:
        beta = problem.beta(alpha)
        return alpha @ (problem.r - problem.d * alpha / 2) - beta @ problem.gram.product(beta) / 2

    y, C, sums = problem.y, problem.C, problem.sums
    return max((make_feasible(a, y, C, sums) for a in _guesses(problem, slacks)), key=objective)


def _guesses(problem: Problem, slacks: Array) -> Iterator[Array]:
    C, last_size = problem.C, -1
    yield np.zeros(problem.size)
    if problem.is_squared:
        alpha = np.divide(np.maximum(slacks, 0), problem.d, out=np.zeros(len(C)), where=C > 0)
        yield alpha.copy()
        # A large C magnifies the slacks' errors; only their signs are then of use.
        if 0 < len(free := np.flatnonzero(alpha)) <= _NEAREST[-1]:
            _fit_free(problem, alpha, free)
            yield alpha
        return
    if problem.hard_margin:
        slacks = slacks - slacks[C > 0].max()
    distances = np.where(C > 0, np.abs(slacks), np.inf)
    # A rough model has no point on its margin; then the nearest ones take up the slack.
    nearest = np.sort(distances)[[k for k in _NEAREST if k < np.count_nonzero(C)]]
    for band in sorted([*_BANDS, *nearest]):
        free = np.flatnonzero(distances <= band)
        if len(free) == last_size:
            continue
        last_size = len(free)
        alpha = np.where((slacks > 0) & (C < np.inf), C, 0.0)
        if 0 < len(free) <= _LARGEST_BAND:
            _fit_free(problem, alpha, free)
        yield alpha


def _fit_free(problem: Problem, alpha: Array, free: Array) -> None:
    """Make the variables `free` stationary by least squares, fixing those that leave the box."""
    y, C, d, rows = problem.y[free], problem.C[free], problem.d[free], problem.rows[free]
    alpha[free] = np.where(C < np.inf, C / 2, 0.0)
    K = problem.gram.block(rows, rows) + np.diag(d)
    G = y * problem.r[free] - problem.gram.product(problem.beta(alpha), rows)
    unit, groups = max(float(K.diagonal().max()), 1e-300), len(problem.sums)
    moving = np.arange(len(free))
    for _ in range(_REFITS):
        border = unit * problem.groups[free[moving]]
        system = np.block(
            [[K[np.ix_(moving, moving)], border], [border.T, np.zeros((groups,) * 2)]]
        )
        target = np.append(G[moving], unit * (problem.sums - (alpha * problem.y) @ problem.groups))
        old = alpha[free[moving]]
        wanted = old + y[moving] * np.linalg.lstsq(system, target)[0][: len(moving)]
        alpha[free[moving]] = new = np.clip(wanted, 0, C[moving])
        G -= K[:, moving] @ (y[moving] * (new - old))
        if (new == wanted).all() or not len(moving := moving[new == wanted]):
            return
