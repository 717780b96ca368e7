"""Subgradient descent on the hinge loss, with a dual bound of its own."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.core.control import Control
from svmbench.core.optimality import best_bias
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported
from svmbench.kernels.linear import LinearGram

# Without max_iter, a run goes past the first count only if it looks set to end by the second.
_USUAL_STEPS, _MOST_STEPS = 50_000, 1_000_000
# The iterate is checked each time the iteration count has grown by this factor.
_CHECK_GROWTH = 1.25
# Multiply-adds of one compiled call at worst, so that the time limit and Ctrl-C are noticed.
_SLICE_WORK = 5e8
_LARGEST_KEPT_GRAM = 512e6


class _State(NamedTuple):
    """Three expansions over the samples, each beside its product with K."""

    beta: Array
    scores: Array
    mean_beta: Array
    mean_scores: Array
    #: s * y, where s is C on the margin violators. The subgradient of P is w less its expansion.
    pull: Array
    pull_scores: Array
    #: The part of `pull` that `pull_scores` does not hold yet.
    change: Array


@dataclass(frozen=True)
class Subgradient:
    """Minimises sum max(0, 1 - m_i) + lambda |w|^2, where lambda = 1/(2C), which is P/C.

    The bias is not penalised: it is set to its best value at every step, which leaves a strongly
    convex function of w. A step of 1/(lambda (t + 1)) then moves alpha to a weighted mean of
    itself and s. Both are feasible, so the method takes any kernel and bounds the optimum from
    below. The answer is the mean of the iterates, weighted by t^3. It is slow for large C.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        if problem.hard_margin:
            raise Unsupported("the hinge loss needs a finite C; use solver=smo for C=inf")
        gram, y, C, n = problem.gram, problem.y, problem.C, problem.n
        K = gram.block() if _gram_is_worth_keeping(problem, control) else None
        state = _State(*(np.zeros(n) for _ in _State._fields))
        last = control.max_iter or _USUAL_STEPS
        t, next_check = 0, 1
        while True:
            if K is None:
                t += 1
                _find_pull(state, y, C)
                state.pull_scores[:] += gram.product(state.change)
                _descend(state, t)
            else:
                until = min(next_check, t + math.ceil(_SLICE_WORK / n**2))
                _descend_until(state, y, C, K, t, until)
                t = until
            if t < next_check and control.seconds_left() > 0:
                continue
            solution = Solution(np.abs(state.mean_beta), iterations=t)
            shortfall = control.shortfall(solution, state.mean_scores)
            if shortfall <= 1:
                return solution
            if control.max_iter is None:  # The gap falls about as 1/t.
                last = _MOST_STEPS if t * shortfall <= _MOST_STEPS else _USUAL_STEPS
            if stopped := control.limit_reached(t, last):
                return replace(solution, stopped=stopped)
            control.report(solution)
            next_check = min(math.ceil(t * _CHECK_GROWTH), last)


def _gram_is_worth_keeping(problem: Problem, control: Control) -> bool:
    # The linear kernel multiplies through w, which beats rows of K unless those are short.
    if isinstance(problem.gram, LinearGram) and problem.n > 1000:
        return False
    return 8 * problem.n**2 <= min(_LARGEST_KEPT_GRAM, control.memory_limit)


@compiled
def _descend_until(state: _State, y: Array, C: Array, K: Array, done: int, until: int) -> None:
    change, pull_scores = state.change, state.pull_scores
    for t in range(done + 1, until + 1):
        _find_pull(state, y, C)
        # Few points cross the margin in a late step, so this is far less than a full product.
        for i in range(len(y)):
            if change[i] != 0:
                _add_multiple(pull_scores, change[i], K[i])
        _descend(state, t)


@inlined
def _add_multiple(total: Array, factor: float, row: Array) -> None:
    for k in range(len(total)):
        total[k] += factor * row[k]


@compiled
def _find_pull(state: _State, y: Array, C: Array) -> None:
    """s is C_i where m_i < 1 and 0 where m_i > 1. Points with m_i = 1 share out y's = 0."""
    G = y - state.scores
    b = best_bias(G, y, C)
    # s_i y_i is at the top of its range where G_i > b, and at the bottom, C_i lower, where G_i < b.
    imbalance, tied = 0.0, 0.0
    for i in range(len(y)):
        imbalance += C[i] * ((G[i] > b) - (y[i] < 0))
        tied += C[i] * (G[i] == b)
    share = min(max(-imbalance / tied, 0.0), 1.0) if tied > 0 else 0.0
    for i in range(len(y)):
        pull = C[i] * ((G[i] > b) + share * (G[i] == b) - (y[i] < 0))
        state.change[i] = pull - state.pull[i]
        state.pull[i] = pull


@compiled
def _descend(state: _State, t: int) -> None:
    step = 2 / (t + 1)
    weight = 4 * t / (t + 1) ** 2  # t^3 over the sum of the cubes so far
    _move_towards(state.beta, state.pull, step)
    _move_towards(state.scores, state.pull_scores, step)
    _move_towards(state.mean_beta, state.beta, weight)
    _move_towards(state.mean_scores, state.scores, weight)


@inlined
def _move_towards(values: Array, target: Array, fraction: float) -> None:
    for k in range(len(values)):
        values[k] += fraction * (target[k] - values[k])
