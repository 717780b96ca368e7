"""Subgradient descent on the hinge loss, with a dual bound of its own.

A subgradient of P at w is w - sum s_i y_i phi(x_i), where s_i is C_i on the margin's violators and
0 on the rest. So a step moves the expansion beta of w towards the "pull" s * y.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled
from svmbench.core.certifying import certify
from svmbench.core.control import Control
from svmbench.core.offsets import best_offsets
from svmbench.core.optimality import Dual
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported
from svmbench.kernels.linear import LinearGram
from svmbench.kernels.stored import store

# Without max_iter, a run goes past the first count only if it looks set to end by the second.
_USUAL_STEPS, _MOST_STEPS = 50_000, 1_000_000
# A round multiplies the step count by a factor in this range: the less, the nearer the end is.
_LEAST_GROWTH, _MOST_GROWTH = 1.15, 1.5
# Before this many steps, or by less than this share, a change of P says nothing about t0.
_FIRST_STEPS, _REAL_CHANGE = 1000, 1e-4
# A round watches the samples that crossed the margin in the last one, and those that are within
# this many times its movement of doing so.
_REACH = 2.0
# Multiply-adds of one compiled call at worst, so that the time limit and Ctrl-C are noticed.
_SLICE_WORK = 5e8
_LARGEST_MATRIX = 512e6
# Past this many watched samples, the linear kernel multiplies faster through w than by rows of K.
_LINEAR_ROWS = 1000
_FAR_AWAY = 1e300


@dataclass(frozen=True)
class Subgradient:
    """Minimises sum max(0, 1 - m_i) + lambda |w|^2, where lambda = 1/(2C), which is P/C.

    The bias is not penalised: it is set to its best value at every step, which leaves a strongly
    convex function of w. Step t has the length 1/(lambda (t + t0)), where t0 starts at Polyak's
    step. The steps come in ever longer rounds. The answer is a round's mean w, and its mean s
    is a feasible alpha, which bounds the optimum from below. It is slow for large C.
    """

    def solve(self, problem: Problem, control: Control) -> Solution:
        if problem.hard_margin:
            raise Unsupported("the hinge loss needs a finite C; use solver=smo for C=inf")
        descent = _Descent(problem, control)
        stored = Problem(descent.gram, problem.y, problem.C)
        solution, last = descent.round(1), control.max_iter or _USUAL_STEPS
        best, least_objective = solution, math.inf
        while (shortfall := (proof := certify(stored, solution)).shortfall(control.limits)) > 1:
            t = descent.t
            if proof.objective < least_objective:
                best, least_objective = solution, proof.objective
            if control.max_iter is None:  # The gap falls about as 1/t.
                last = _MOST_STEPS if t * shortfall <= _MOST_STEPS else _USUAL_STEPS
            if stopped := control.limit_reached(t, last):
                return replace(best, iterations=t, stopped=stopped)
            control.report(solution)
            descent.adapt(proof.objective)
            until = math.ceil(t * min(max(shortfall, _LEAST_GROWTH), _MOST_GROWTH))
            # The mean of a short round is poor, so none is left for the end.
            solution = descent.round(until if until * _LEAST_GROWTH < last else last)
        return solution


class _Watched(NamedTuple):
    """The samples that may cross the margin in a round.

    `y`, `C`, `G` and `pull` have one more entry, which stands for all the others.
    """

    y: Array
    C: Array
    G: Array
    pull: Array
    beta: Array
    #: What G would be if beta were `pull`.
    pulled_G: Array
    beta_sum: Array
    pull_sum: Array


class _Descent:
    """The iterate beta, with G = y - K beta.

    As in LIBSVM's shrinking, a sample far from the margin keeps its s for a round.
    """

    def __init__(self, problem: Problem, control: Control) -> None:
        self.y, self.C, self.control = problem.y.copy(), problem.C.copy(), control
        self.room = min(_LARGEST_MATRIX, control.memory_limit / 2)
        self.gram = store(problem.gram, self.room)
        self.t, self.t0, self.objective = 0, 1.0, math.inf
        self.beta, self.mean_pull = np.zeros(problem.n), np.zeros(problem.n)
        self.errors = np.full(problem.n, np.inf)

    def round(self, until: int) -> Solution:
        """Step until t is `until` or time is up, and return the means over those steps."""
        y, C, beta, start = self.y, self.C, self.beta, self.t
        G, pull = y - self.gram.product(beta), np.zeros(len(y))
        b = _update_pull(G, y, C, pull, np.empty(len(y)))
        pulled_G = y - self.gram.product(pull)
        if start == 0:  # Polyak's step is P(0) over the subgradient's squared length.
            self.t0 = 2 / self._best_share(pull) - 1

        errors, next_move = b - G, 2 / (start + 1 + self.t0) * (pulled_G - G)
        reach = _REACH * max(np.abs(errors - self.errors).max(), np.abs(next_move).max())
        has_crossed = np.abs(pull - self.mean_pull) > 1e-9 * np.abs(pull)
        is_near = has_crossed | (np.abs(errors) <= reach)
        near, surplus = is_near.nonzero()[0], pull[~is_near].sum()
        # In the choice of b, the others weigh as one violator whose bound is their net pull.
        side = math.copysign(1.0, surplus)
        watched = _Watched(
            y=np.append(y[near], side),
            C=np.append(C[near], abs(surplus)),
            G=np.append(G[near], side * _FAR_AWAY),
            pull=np.append(pull[near], surplus),
            beta=beta[near],
            pulled_G=pulled_G[near],
            beta_sum=np.zeros(len(near)),
            pull_sum=np.zeros(len(near)),
        )
        self._take_steps(watched, near, until)

        # Steps towards a fixed pull telescope.
        steps, end = self.t - start, self.t + self.t0
        self.beta = beta + (pull - beta) * (steps / end * (2 * end - steps - 1) / (end - 1))
        mean_beta = beta + (pull - beta) * ((steps + 1) / end)
        self.beta[near], mean_beta[near] = watched.beta, watched.beta_sum / steps
        pull[near] = watched.pull_sum / steps
        self.errors, self.mean_pull = errors, pull
        return Solution(self._best_share(pull) * np.abs(pull), mean_beta, iterations=self.t)

    def adapt(self, objective: float) -> None:
        """Polyak's step can be far too short for later, so t0 shrinks while that lowers P."""
        if self.t >= _FIRST_STEPS and abs(objective / self.objective - 1) > _REAL_CHANGE:
            self.t0 = max(1.0, self.t0 / 2) if objective < self.objective else 2 * self.t0
        self.objective = objective

    def _best_share(self, pull: Array) -> float:
        """sum s / |sum s_i y_i phi(x_i)|^2, at most 1: the multiple of s with the best dual."""
        total, squared_norm = np.abs(pull).sum(), (pull * self.gram.product(pull)).sum()
        return float(total / squared_norm) if squared_norm > total else 1.0

    def _take_steps(self, watched: _Watched, near: Array, until: int) -> None:
        count, change = len(near), np.empty(len(near) + 1)
        through_w = isinstance(self.gram, LinearGram) and count > _LINEAR_ROWS
        K = None if through_w or 8 * count**2 > self.room else self.gram.block(near, near)
        while self.t < until:
            if K is None:
                self.t += 1
                _update_pull(watched.G, watched.y, watched.C, watched.pull, change)
                watched.pulled_G[:] -= self.gram.product(change[:-1], near, near)
                _descend(watched, 2 / (self.t + self.t0))
            else:
                steps = min(until - self.t, math.ceil(_SLICE_WORK / (count + 10) ** 2))
                _descend_by_rows(watched, K, self.t + self.t0, steps)
                self.t += steps
            if self.control.seconds_left() <= 0:
                return


@compiled
def _descend_by_rows(watched: _Watched, K: Array, start: float, steps: int) -> None:
    change, pulled_G = np.empty(len(K) + 1), watched.pulled_G
    for step in range(1, steps + 1):
        _update_pull(watched.G, watched.y, watched.C, watched.pull, change)
        for i in range(len(K)):
            factor, row = change[i], K[i]
            if factor != 0:  # Only the samples that have crossed the margin.
                for k in range(len(K)):
                    pulled_G[k] -= factor * row[k]
        _descend(watched, 2 / (start + step))


@compiled
def _update_pull(G: Array, y: Array, C: Array, pull: Array, change: Array) -> float:
    """s is C_i where m_i < 1 and 0 where m_i > 1; those with m_i = 1 share out y's = 0. Gives b."""
    b = best_offsets(Dual(y, np.ones(len(y)), C, np.zeros(len(y)), np.zeros(1)), y - G)[0]
    # s_i y_i is at the top of its range where G_i > b, and at the bottom, C_i lower, where G_i < b.
    imbalance, tied = 0.0, 0.0
    for i in range(len(y)):
        imbalance += C[i] * ((G[i] > b) - (y[i] < 0))
        tied += C[i] * (G[i] == b)
    share = min(max(-imbalance / tied, 0.0), 1.0) if tied > 0 else 0.0
    for i in range(len(y)):
        new = C[i] * ((G[i] > b) + share * (G[i] == b) - (y[i] < 0))
        change[i], pull[i] = new - pull[i], new
    return b


@compiled
def _descend(watched: _Watched, length: float) -> None:
    _, _, G, pull, beta, pulled_G, beta_sum, pull_sum = watched
    for k in range(len(beta)):
        beta[k] += length * (pull[k] - beta[k])
        G[k] += length * (pulled_G[k] - G[k])
        beta_sum[k] += beta[k]
        pull_sum[k] += pull[k]
