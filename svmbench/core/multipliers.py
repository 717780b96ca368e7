"""Multipliers for a model that came without any, so that it too gets a dual bound.

The KKT conditions fix those of the points that are clear of the margin. The others are fitted.
"""

from collections.abc import Iterator

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import reassociated
from svmbench.core.ascent import Ascent
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem

# How far from 0 a slack may be for its point to count as on the margin; each is tried.
_BANDS, _LARGEST_BAND, _REFITS = (1e-9, 1e-7, 1e-5, 1e-3), 1500, 12
# A rough model has no point on its margin. Then this many of the nearest climb the dual; under the
# linear kernel all do, for the work of a few whole passes.
_NEAREST, _PASSES, _WHOLE_PASSES = 1000, 50, 20
# The penalty on a group's excess, over the mean K_ii.
_PENALTY = 0.05
_FEW = 200


def from_slacks(problem: Problem, slacks: Array, offsets: Array) -> Array:
    """The best multipliers that a model's slacks and offsets suggest."""
    guesses = _guesses(problem, slacks, offsets)
    return max((_best_multiple(problem, alpha) for alpha in guesses), key=lambda pair: pair[0])[1]


def _best_multiple(problem: Problem, alpha: Array) -> tuple[float, Array]:
    """D and the multipliers, made feasible, and then scaled down as far as that raises D."""
    alpha = make_feasible(alpha, problem.y, problem.C, problem.sums)
    beta, linear = problem.beta(alpha), alpha @ problem.r
    square = beta @ problem.gram.product(beta) + alpha @ (problem.d * alpha)
    if problem.sums.any() or square <= max(linear, 0.0):
        return linear - square / 2, alpha
    factor = max(linear, 0.0) / square
    return factor * linear / 2, factor * alpha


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
        ascent = Ascent(problem, features, plain, float(offsets.sum()))
        for _ in range(_PASSES):
            if ascent.visits < _WHOLE_PASSES * problem.n:
                ascent.step()
        yield ascent.point()[0]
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
        wanted = old + y[moving] * np.linalg.lstsq(system, target)[0][: len(moving)]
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
