"""Multipliers for a model that came without any, so that it too gets a dual bound.

The KKT conditions fix those of the points that are clear of the margin. The others are fitted.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import lstsq

from svmbench.arrays import Array
from svmbench.compute.jit import reassociated
from svmbench.core.ascent import Ascent
from svmbench.core.feasibility import make_feasible
from svmbench.core.optimality import find_ends
from svmbench.core.problem import Problem

# How far from 0 a slack may be for its point to count as on the margin; each is tried.
_BANDS, _LARGEST_BAND, _REFITS = (1e-9, 1e-7, 1e-5, 1e-3, 1e-2), 1500, 12
# Multipliers that violate the dual's KKT conditions by less end the search.
_SOLVED = 1e-9
# A rough model has no point on its margin. Then this many of the nearest climb the dual; under the
# linear kernel all do, for the work of a few whole passes.
_NEAREST, _PASSES, _WHOLE_PASSES = 1000, 50, 20
# The penalty on a group's excess, over the mean K_ii.
_PENALTY = 0.05
_FEW = 200


def from_slacks(problem: Problem, slacks: Array, offsets: Array) -> Array:
    """The best multipliers that a model's slacks and offsets suggest."""
    best, highest, aim = np.zeros(problem.size), -np.inf, np.abs(problem.r).max() or 1.0
    for guess in _guesses(problem, slacks, offsets):
        alpha = make_feasible(guess, problem.y, problem.C, problem.sums)
        scores, ridge = problem.gram.product(beta := problem.beta(alpha)), problem.d * alpha
        G = problem.y * (problem.r - ridge) - problem.spread(scores)
        if find_ends(alpha, G, problem.y, problem.C, len(problem.sums)).violation < _SOLVED * aim:
            return alpha
        # Where the sums allow it, scaling down may raise D.
        linear, square = alpha @ problem.r, beta @ scores + alpha @ ridge
        is_kept = problem.sums.any() or square <= max(linear, 0.0)
        factor = 1.0 if is_kept else max(linear, 0.0) / square
        if not (value := factor * (linear - factor * square / 2)) <= highest:
            best, highest = factor * alpha, value
    return best


def _guesses(problem: Problem, slacks: Array, offsets: Array) -> Iterator[Array]:
    C, last_size = problem.C, 0
    if problem.hard_margin:
        slacks = slacks - slacks[C > 0].max()
    if problem.is_squared:
        plain = np.divide(np.maximum(slacks, 0), problem.d, out=np.zeros(len(C)), where=C > 0)
        # A large C magnifies the slacks' errors; only their signs are then of use.
        bands = [np.flatnonzero(plain)] if np.count_nonzero(plain) <= _FEW else []
        distances = np.where(C > 0, -slacks, np.inf)
    else:
        plain = np.where((slacks > 0) & (C < np.inf), C, 0.0)
        distances = np.where(C > 0, np.abs(slacks), np.inf)
        bands = [np.flatnonzero(distances <= band) for band in _BANDS]
    yield plain
    for free in bands:
        if last_size < len(free) <= _LARGEST_BAND:
            last_size = len(free)
            yield _fitted(problem, plain.copy(), free)
    if (features := problem.gram.features()) and not problem.sums.any():
        yield Ascent(problem, features, plain, float(offsets.sum())).climb(_WHOLE_PASSES)
        return
    nearest = np.argsort(distances)[: min(_NEAREST, np.count_nonzero(C))]
    # Neighbours in the data are often alike, which would slow the ascent.
    yield _climbed(problem, plain.copy(), np.random.default_rng(0).permutation(nearest), offsets)


def _block(problem: Problem, alpha: Array, some: Array) -> tuple[Array, Array, Array]:
    """Minus D's Hessian and D's gradient, in y alpha of some variables; and each sum's excess."""
    y, d, rows = problem.y[some], problem.d[some], problem.rows[some]
    K = problem.gram.block(rows, rows)
    K[np.diag_indices_from(K)] += d
    G = y * (problem.r[some] - d * alpha[some]) - problem.gram.product(problem.beta(alpha), rows)
    return K, G, (alpha * problem.y) @ problem.groups - problem.sums


def _fitted(problem: Problem, alpha: Array, free: Array) -> Array:
    """Make the variables `free` stationary by least squares, fixing those that leave the box."""
    y, C = problem.y[free], problem.C[free]
    alpha[free] = np.where(C < np.inf, C / 2, 0.0)
    K, G, excess = _block(problem, alpha, free)
    unit, groups = max(float(K.diagonal().max()), 1e-300), len(problem.sums)
    moving = np.arange(len(free))
    for _ in range(_REFITS):
        border = unit * problem.groups[free[moving]]
        system = np.block(
            [[K[np.ix_(moving, moving)], border], [border.T, np.zeros((groups,) * 2)]]
        )
        target, old = np.append(G[moving], -unit * excess), alpha[free[moving]]
        step = lstsq(system, target, 1e-15 * len(system), lapack_driver="gelsy")[0]
        wanted = old + y[moving] * step[: len(moving)]
        alpha[free[moving]] = new = np.clip(wanted, 0, C[moving])
        G -= K[:, moving] @ (change := y[moving] * (new - old))
        excess += change @ border / unit
        if (new == wanted).all() or not len(moving := moving[new == wanted]):
            break
    return alpha


def _climbed(problem: Problem, alpha: Array, some: Array, offsets: Array) -> Array:
    """Coordinate ascent on some variables. An augmented Lagrangian holds the sums."""
    (K, G, excess), border = _block(problem, alpha, some), problem.groups[some]
    penalty, y, own = _PENALTY * K.diagonal().mean(), problem.y[some], alpha[some]
    if len(offsets):
        K += penalty * border @ border.T
        G -= border @ offsets
    excess -= (y * own) @ border
    for _ in range(_PASSES):
        G -= penalty * border @ (excess + (y * own) @ border)
        _ascend(K, G, own, y, problem.C[some])
    alpha[some] = own
    return alpha


@reassociated
def _ascend(K: Array, G: Array, alpha: Array, y: Array, C: Array) -> None:
    for j in range(len(G)):
        new = min(max(alpha[j] + y[j] * G[j] / K[j, j], 0.0), C[j])
        if new != alpha[j] and new < np.inf:
            step, alpha[j] = y[j] * (new - alpha[j]), new
            for k in range(len(G)):
                G[k] -= step * K[j, k]
