"""Cheap forecasts of the stopping test, and the variables that are worth working on."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.reductions import dot, from_sort_key, sort_key
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from ..huge_c import clearing_factor
from .design import Design

# A slack is expected to move by this share of its own last move and of the mean one.
_REACH = 0.4


def solution_at(problem: Problem, control: Control, alpha: Array, w: Array, steps: int) -> Solution:
    """An iterate, as it is reported and judged."""
    factor = clearing_factor(problem, alpha, None, w) if control.gap_tol else 1.0
    alpha = make_feasible(alpha.copy(), problem.y, problem.C, problem.sums)
    control.report(solution := Solution(alpha, w=factor * w, iterations=steps))
    return solution


def tolerances(control: Control, design: Design) -> tuple[float, float, float]:
    """The `limits` of `excess`."""
    return float(control.gap_tol or np.inf), float(control.kkt_tol or np.inf), design.aim


@compiled
def excess(
    limits: tuple[float, float, float], gap: float, objective: float, violation: float
) -> float:
    """About the factor by which the tolerances are missed, given P - D and the worst violation.

    Where C is huge the gap is cleared by scaling w, and is then about twice the violation.
    """
    gap_tol, kkt_tol, aim = limits
    if not violation:
        return 0.0
    relative = min(2 * violation / aim, gap / abs(objective) if objective else np.inf, 1e300)
    return max(relative / gap_tol, 2 * violation / kkt_tol)


@reassociated
def forecast(
    limits: tuple[float, float, float],
    terms: tuple[Array, Array, Array, float],
    alpha: Array,
    slacks: Array,
    w: Array,
    residual: Array,
) -> float:
    """The `excess` of alpha and w. `terms` are r, C, the sums and d; `residual` is X'beta - w."""
    (r, C, _, d), apart = terms, dot(residual, residual)
    gap, objective, worst = apart / 2, 0.0, sort_key(np.sqrt(apart / dot(w, w)) if apart else 0.0)
    for j in range(len(C)):
        pull = slacks[j] - d * alpha[j]
        room = C[j] - alpha[j] if pull > 0 else alpha[j]
        pull = abs(pull) if room > 0 else 0.0
        gap += pull * (pull / (2 * d) if d else room)
        objective += alpha[j] * (r[j] + slacks[j] - d * alpha[j]) / 2
        worst = max(worst, sort_key(pull))
    return excess(limits, gap, objective, from_sort_key(worst))


@reassociated
def unsettled(alpha: Array, slacks: Array, before: Array, C: Array) -> Array:
    """The variables that are off their bounds, or would be if their slacks moved again as they
    have since `before`.
    """
    typical, variables, count = 0.0, np.empty(len(C), np.intp), 0
    for j in range(len(C)):
        typical += abs(slacks[j] - before[j])
    typical /= len(C)
    for j in range(len(C)):
        reach = _REACH * (abs(slacks[j] - before[j]) + typical)
        can_rise = (alpha[j] < C[j]) & (slacks[j] >= -reach)
        can_fall = (alpha[j] > 0) & (slacks[j] <= reach)
        variables[np.uintp(count)] = j
        count += can_rise | can_fall
    return variables[:count]
