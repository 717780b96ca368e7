"""Feasible multipliers, from a solver's raw ones or from a model's margins alone."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.core.optimality import rank, unrank
from svmbench.core.problem import Problem

# y'alpha within this share of sum(alpha) is zero but for rounding.
_BALANCE = 1e-14
# How far from 1 a margin may be for its point to count as on the margin; each is tried.
_BANDS = (1e-9, 1e-7, 1e-5, 1e-3, 1e-2)
_NEAREST, _LARGEST_BAND = (30, 200), 1500
_REFITS = 12


def make_feasible(alpha: Array, y: Array, C: Array, balance: float = 0.0) -> Array:
    """Project onto 0 <= alpha <= C and y'alpha = balance; alpha itself if it is there already.

    The imbalance is spread in proportion to each multiplier's distance from its bounds, so those
    at a bound stay there and the support does not grow. If that is not room enough, the heavier
    class is scaled down.
    """
    return alpha if is_feasible(alpha, y, C, balance) else _projected(alpha, y, C, balance)


@compiled
def is_feasible(alpha: Array, y: Array, C: Array, balance: float) -> bool:
    outside, excess, total, _ = _breaches(alpha, y, C)
    return outside == 0 and abs(excess - balance) <= _BALANCE * total


@compiled
def breach(alpha: Array, y: Array, C: Array) -> float:
    """The worst breach of the box or of y'alpha = 0, over the largest alpha."""
    outside, excess, _, largest = _breaches(alpha, y, C)
    return max(outside, abs(excess)) / (largest if largest > 0 else 1.0)


@reassociated
def _breaches(alpha: Array, y: Array, C: Array) -> tuple[float, float, float, float]:
    outside, excess, total, largest = 0, 0.0, 0.0, 0
    for i in range(len(alpha)):
        outside = max(outside, rank(max(-alpha[i], alpha[i] - C[i])))
        largest = max(largest, rank(alpha[i]))
        excess += alpha[i] * y[i]
        total += alpha[i]
    return unrank(outside), excess, total, unrank(largest)


def _projected(alpha: Array, y: Array, C: Array, balance: float) -> Array:
    alpha = np.minimum(np.maximum(alpha, 0), C)
    excess = float((alpha * y).sum()) - balance
    if excess == 0:
        return alpha
    room = np.minimum(alpha, C - alpha)
    if room.sum() < abs(excess):
        room = np.where(y * excess > 0, alpha, 0.0)
    if room.sum() < abs(excess):  # Only a balance other than zero can need the other class to grow.
        room = np.where(y * excess > 0, alpha, np.minimum(C - alpha, abs(excess)))
    return np.minimum(np.maximum(alpha - y * room * (excess / room.sum()), 0), C)


def from_margins(problem: Problem, margins: Array) -> Array:
    """The best multipliers that the KKT conditions suggest for a model that came without any."""
    y, C = problem.y, problem.C
    if problem.hard_margin:
        margins = margins - margins[C > 0].min() + 1
    best, best_dual, last_size = np.zeros(problem.n), 0.0, -1
    distances = np.where(C > 0, np.abs(margins - 1), np.inf)
    # A rough model has no point on its margin; then the nearest ones take up the slack.
    nearest = np.sort(distances)[[k for k in _NEAREST if k < np.count_nonzero(C)]]
    for band in sorted([*_BANDS, *nearest]):
        free = np.flatnonzero(distances <= band)
        if len(free) == last_size:
            continue
        last_size = len(free)
        alpha = np.where((margins < 1) & (C < np.inf), C, 0.0)
        if 0 < len(free) <= _LARGEST_BAND:
            _fit_free(problem, alpha, free)
        alpha = make_feasible(alpha, y, C)
        dual = alpha.sum() - (alpha * y) @ problem.gram.product(alpha * y) / 2
        if dual > best_dual:
            best, best_dual = alpha, dual
    return best


def _fit_free(problem: Problem, alpha: Array, free: Array) -> None:
    """Put the points `free` on the margin by least squares, fixing those that leave the box."""
    y, C = problem.y[free], problem.C[free]
    alpha[free] = np.where(C < np.inf, C / 2, 0.0)
    K = problem.gram.block(free, free)
    G = y - problem.gram.product(alpha * problem.y, free)
    unit = max(float(K.diagonal().max()), 1e-300)
    moving = np.arange(len(free))
    for _ in range(_REFITS):
        system = np.full((len(moving) + 1,) * 2, unit)
        system[:-1, :-1], system[-1, -1] = K[np.ix_(moving, moving)], 0.0
        target = np.append(G[moving], -unit * (alpha @ problem.y))
        old = alpha[free[moving]]
        wanted = old + y[moving] * np.linalg.lstsq(system, target)[0][:-1]
        alpha[free[moving]] = new = np.clip(wanted, 0, C[moving])
        G -= K[:, moving] @ (y[moving] * (new - old))
        if (new == wanted).all() or not len(moving := moving[new == wanted]):
            return
