"""Steps on the hinge loss.

Step t has the length 1/(lambda (t + t0)), where t0 starts at Polyak's step. A round's answer is its
mean w, with its mean slopes as alpha.
"""

import math
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from .slopes import Slopes, set_pull, update_pull

# Before this many steps, or by less than this share, a change of P says nothing about t0.
_FIRST_STEPS, _REAL_CHANGE = 1000, 1e-4
# A round watches the samples that crossed the margin in the last one, and those that are within
# this many times its movement of doing so.
_REACH = 2.0
# Multiply-adds of one compiled call at worst, so that the time limit and Ctrl-C are noticed.
_SLICE_WORK = 5e8
# Past this many watched samples, the linear kernel multiplies faster through w than by rows of K.
_LINEAR_ROWS = 1000


class _Watched(NamedTuple):
    """The samples that may cross the margin in a round. `pull_sum` has an entry a variable."""

    #: Its sums are what the other samples' pull leaves.
    slopes: Slopes
    beta: Array
    scores: Array
    #: What the scores would be if beta were the pull.
    pulled: Array
    beta_sum: Array
    pull_sum: Array


class HingeDescent:
    """The iterate beta. As in LIBSVM's shrinking, a sample far from the margin keeps its slope."""

    def __init__(self, problem: Problem, control: Control, room: float) -> None:
        self.problem, self.control, self.room = problem, control, room
        self.t, self.t0, self.objective = 0, 1.0, math.inf
        self.beta, self.mean_pull = np.zeros(problem.n), np.zeros(problem.size)
        self.slacks = np.full(problem.size, np.inf)

    def round(self, until: int, objective: float = math.inf) -> Solution:
        """Step until t is `until` or time is up. `objective` is P of the last round's answer."""
        problem, beta, start = self.problem, self.beta, self.t
        self._adapt(objective)
        scores, slopes = problem.gram.product(beta), Slopes.of(problem)
        update_pull(slopes, scores)
        pull, aim, slacks = slopes.pull, slopes.change, problem.slacks(scores, slopes.offsets)
        pulled = problem.gram.product(aim)
        if start == 0:  # Polyak's step is P(0) over the subgradient's squared length.
            self.t0 = 2 / self._best_share(pull) - 1

        next_move = 2 / (start + 1 + self.t0) * np.abs(pulled - scores).max()
        near = self._near(pull, slacks, _REACH * max(np.abs(slacks - self.slacks).max(), next_move))
        chosen = problem.spread(near).nonzero()[0]
        sums = problem.sums - np.where(problem.spread(near), 0.0, pull) @ problem.groups
        count = int(np.count_nonzero(near))
        part = slopes.part(chosen, count, sums)
        totals = np.zeros(count), np.zeros(len(chosen))
        watched = _Watched(part, beta[near], scores[near], pulled[near], *totals)
        self._take_steps(watched, near.nonzero()[0], until)

        # Steps towards a fixed pull telescope.
        steps, end = self.t - start, self.t + self.t0
        self.beta = beta + (aim - beta) * (steps / end * (2 * end - steps - 1) / (end - 1))
        mean_beta = beta + (aim - beta) * ((steps + 1) / end)
        self.beta[near], mean_beta[near] = watched.beta, watched.beta_sum / steps
        pull[chosen] = watched.pull_sum / steps
        self.slacks, self.mean_pull = slacks, pull
        share = 1.0 if problem.sums.any() else self._best_share(pull)
        return Solution(share * np.abs(pull), mean_beta, iterations=self.t)

    def _adapt(self, objective: float) -> None:
        """Polyak's step can be far too short for later, so t0 shrinks while that lowers P."""
        if self.t >= _FIRST_STEPS and abs(objective - self.objective) > _REAL_CHANGE * abs(
            objective
        ):
            self.t0 = max(1.0, self.t0 / 2) if objective < self.objective else 2 * self.t0
        self.objective = objective

    def _near(self, pull: Array, slacks: Array, reach: float) -> Array:
        """Whether to watch each row. Each group keeps the variable that is next to its offset."""
        problem = self.problem
        distances = np.where(problem.C > 0, np.abs(slacks), np.inf)
        is_near = (np.abs(pull - self.mean_pull) > 1e-9 * np.abs(pull)) | (distances <= reach)
        for members in problem.groups.T if len(problem.sums) else [problem.C]:
            is_near[np.where(members, distances, np.inf).argmin()] = True
        return np.logical_or.reduce(is_near.reshape(-1, problem.n))

    def _best_share(self, pull: Array) -> float:
        """r's / |sum s_i y_i phi(x_i)|^2, at most 1: the multiple of s with the best dual."""
        beta = self.problem.beta(np.abs(pull))
        total = (np.abs(pull) * self.problem.r).sum()
        squared_norm = (beta * self.problem.gram.product(beta)).sum()
        return float(total / squared_norm) if squared_norm > total > 0 else 1.0

    def _take_steps(self, watched: _Watched, near: Array, until: int) -> None:
        gram, count = self.problem.gram, len(near)
        through_w = gram.features() and count > _LINEAR_ROWS
        K = None if through_w or 8 * count**2 > self.room else gram.block(near, near)
        while self.t < until:
            if K is None:
                self.t += 1
                update_pull(watched.slopes, watched.scores)
                watched.pulled[:] += gram.product(watched.slopes.change, near, near)
                _descend_once(watched, 2 / (self.t + self.t0))
            else:
                steps = min(until - self.t, math.ceil(_SLICE_WORK / (count + 10) ** 2))
                _descend_by_rows(watched, K, self.t + self.t0, steps)
                self.t += steps
            if self.control.seconds_left() <= 0:
                return


@compiled
def _descend_by_rows(watched: _Watched, K: Array, start: float, steps: int) -> None:
    pulled, change = watched.pulled, watched.slopes.change
    for step in range(1, steps + 1):
        set_pull(watched.slopes, watched.scores)
        for i in range(len(K)):
            factor = change[i]
            if factor != 0:  # Only the samples that have crossed the margin.
                for k in range(len(K)):
                    pulled[k] += factor * K[i, k]
        _descend(watched, 2 / (start + step))


@inlined
def _descend(watched: _Watched, length: float) -> None:
    slopes, beta, scores, pulled, beta_sum, pull_sum = watched
    pull, n = slopes.pull, len(beta)
    for k in range(n):
        aim = pull[k] + pull[np.uintp(n + k)] if len(pull) > n else pull[k]
        beta[k] += length * (aim - beta[k])
        scores[k] += length * (pulled[k] - scores[k])
        beta_sum[k] += beta[k]
    for j in range(len(pull)):
        pull_sum[j] += pull[j]


@compiled
def _descend_once(watched: _Watched, length: float) -> None:
    _descend(watched, length)
