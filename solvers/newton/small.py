"""The proximal steps of a problem so small that a return to Python would cost more than a step."""

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.jit import reassociated
from svmbench.compute.reductions import dot
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from ..proximal import advance, clip, growth
from .design import Design
from .progress import forecast, solution_at, tolerances
from .space import STIFF

_MOST_TERMS, _ROW_TERMS = 1.5e6, 200
_MOST_STEPS = 150


def is_small(size: int, width: int) -> bool:
    """Whether Newton's matrix is built and factorised in a tenth of a millisecond or so."""
    return (size + width) * (width**2 + _ROW_TERMS) < _MOST_TERMS


def solve_small(
    problem: Problem, design: Design, control: Control, start: Array
) -> Solution | None:
    """None if the problem needs more steps, or more care over rounding, than this takes."""
    X, d = design.features.packed, design.d
    # A row a variable, whose product with (w, b) is what its slack loses.
    A = np.concatenate([problem.spread(X.toarray() if is_sparse(X) else X), problem.groups], 1)
    A *= design.scaled(problem.y)[:, None]
    terms, limits = design.terms, tolerances(control, design)
    s = design.first_s, min(STIFF / design.unit, 1 / d if d else np.inf)
    most = int(min(control.max_iter or _MOST_STEPS, _MOST_STEPS))
    alpha, point, steps = _proximal_steps(A, terms, design.unscaled(start), *s, limits, most)
    solution = solution_at(problem, control, design.scaled(alpha), point[: design.width], steps)
    return solution if control.shortfall(solution, strict=True) <= 1 else None


@reassociated
def _proximal_steps(
    A: Array,
    terms: tuple[Array, Array, Array, float],
    centre: Array,
    s: float,
    largest_s: float,
    limits: tuple[float, float, float],
    most: int,
) -> tuple[Array, Array, int]:
    """alpha, (w, b) and the Newton steps taken, when the forecast is met or `most` are spent."""
    (r, C, sums, d), (size, length) = terms, A.shape
    width, point, slacks, anchor = length - len(sums), np.zeros(length), r.copy(), np.empty(size)
    margins, steps = np.empty(size), 0
    while steps < most:
        for j in range(size):
            anchor[j] = centre[j] * (1 - s * d)
        (alpha, free), is_solved, first = clip(anchor, slacks, C, s), False, steps
        while not is_solved and steps < most:
            step, damped = _direction(A, _pull(A, alpha, point, sums), free, width, s)
            for j in range(size):
                margins[j] = 0.0
                for k in range(length):
                    margins[j] += A[j, k] * step[k]
            state, squared_norm = (anchor, centre, slacks, C), dot(step[:width], step[:width])
            taken, alpha, free, is_solved = advance(state, s, free, margins, squared_norm, damped)
            if not taken and not squared_norm < np.inf:
                return centre, point, steps
            for k in range(length):
                point[k] += taken * step[k]
            steps += 1
        if is_solved:
            centre, s = alpha, min(growth(steps - first) * s, largest_s)
            residual = _pull(A, alpha, point, sums)[:width]
            if forecast(limits, terms, centre, slacks, point[:width], residual) <= 0.5:
                break
    return centre, point, steps


@reassociated
def _pull(A: Array, alpha: Array, point: Array, sums: Array) -> Array:
    """Minus the gradient in (w, b)."""
    pull, width = np.empty(len(point)), len(point) - len(sums)
    for k in range(len(point)):
        pull[k] = -point[k] if k < width else -sums[k - width]
    for j in range(len(alpha)):
        for k in range(len(point) if alpha[j] else 0):
            pull[k] += alpha[j] * A[j, k]
    return pull


@reassociated
def _direction(A: Array, step: Array, free: Array, width: int, s: float) -> tuple[Array, float]:
    """Turns the pull into Newton's step. Returns that, and its damping as in `Direction`."""
    length, columns = len(step), np.empty((len(step), len(free)))
    for place, j in enumerate(free):
        for k in range(length):
            columns[k, place] = A[np.uintp(j), k]
    hessian, damping, damped = np.empty((length, length)), np.zeros(length), 0.0
    for k in range(length):
        for m in range(k + 1):
            total = 0.0
            for place in range(len(free)):
                total += columns[k, place] * columns[m, place]
            hessian[k, m] = s * total
        damping[k] = 0.0 if k < width or hessian[k, k] else s
        hessian[k, k] += 1.0 if k < width else damping[k]
    _solve(hessian, step)
    for k in range(width, length):
        damped += damping[k] * step[k] ** 2
    return step, damped


@reassociated
def _solve(L: Array, x: Array) -> None:
    """In place, by Cholesky on the lower triangle. Gives NaN where that is not definite."""
    for k in range(len(x)):
        for m in range(k + 1):
            rest = L[k, m]
            for p in range(m):
                rest -= L[k, p] * L[m, p]
            L[k, m] = np.sqrt(rest) if m == k else rest / L[m, m]
        for p in range(k):
            x[k] -= L[k, p] * x[p]
        x[k] /= L[k, k]
    for k in range(len(x) - 1, -1, -1):
        x[k] /= L[k, k]
        for p in range(k):
            x[p] -= L[k, p] * x[k]
