"""Coordinate descent on the dual, as an opening for wide data.

There a Newton system is dear, while the problem is often so well conditioned that a few dozen
passes over the rows solve it. y'alpha = 0 is held by an augmented Lagrangian whose multiplier is b,
so a free bias is not penalised. Other sums are left to Newton's method.
"""

import random

import numpy as np

from svmbench.arrays import Array, frozen, is_sparse
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.reductions import dot
from svmbench.compute.simd import item, prefetch
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.optimality import Dual
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.kernels.features import Features

from ..huge_c import clearing_factor

_MOST_PASSES = 1000
# Descent may take as long as this many factorisations of Newton's system.
_FACTORISATIONS = 30
# The penalty on (y'alpha)^2 / 2, over the mean K_ii; and, for a small C, how far b moves
# when every multiplier is at its bound on one side.
_PENALTY, _LEAST_PULL = 0.01, 3.0
# Going this far past each coordinate's optimum saves a quarter of the passes.
_OVERSHOOT = 1.4
# While C K_ii / sqrt(row length) is below this, descent is the quicker on data of any shape.
_EASY, _EASY_PASSES, _FEW_ROWS = 0.3, 30, 1000
_PASS_OVERHEAD_NANOSECONDS = 4000
# Digits of the violation that the passes must be on course to gain.
_DIGITS = 2
# Rows that were set aside return after the work of this many whole passes, or the rest would be
# polished towards the wrong optimum.
_RETURN = 20
_NO_INDICES = frozen(np.empty(0, np.int32))


class Descent:
    def __init__(self, problem: Problem, gram: Features, alpha: Array) -> None:
        self._problem, self._gram, X = problem, gram, gram.packed
        (n, d), self._unit = X.shape, float(gram.diagonal().mean())
        sparse = is_sparse(X)
        self._rows: tuple[Array, Array, Array] = (
            (X.data, X.indices, X.indptr) if sparse else (X.ravel(), _NO_INDICES, _NO_INDICES)
        )
        pass_nanoseconds = 20 * n + (1.5 * X.nnz if sparse else 0.5 * X.size)
        self._overhead = int(n * _PASS_OVERHEAD_NANOSECONDS / pass_nanoseconds) + 1
        factorisation = min(n, d) ** 3 / 100 / pass_nanoseconds
        #: Zero where Newton's method is cheap from the start.
        self.affordable_passes = 0.0
        if factorisation > 1:
            self.affordable_passes = min(_FACTORISATIONS * factorisation, _MOST_PASSES)
        self._C = 0.5 / problem.d[problem.C > 0] if problem.is_squared else problem.C
        is_easy = self._C.max() * self._unit < _EASY * (X.size / n) ** 0.5 and n > _FEW_ROWS
        self._free_passes = _EASY_PASSES if is_easy else 0.1 * self.affordable_passes
        self.affordable_passes = (
            0.0 if problem.sums.any() else max(self.affordable_passes, self._free_passes)
        )
        self.alpha, self.w, self.b = alpha.copy(), gram.weights(problem.beta(alpha)), 0.0
        self.passes = 0

    def run(self, control: Control) -> Solution | None:
        """A solution that meets the tolerances; None if the passes or a limit ran out first."""
        problem, draws = self._problem, random.Random(control.seed)
        y, C, diagonal = problem.y, problem.C, problem.spread(problem.gram.diagonal()) + problem.d
        pull = _PENALTY * self._unit + _LEAST_PULL / float(self._C.sum())
        penalty = usual = len(problem.sums) * pull + 1e-150
        imbalance, before = dot(self.alpha, y), 0.0
        order, aim = np.flatnonzero(C), float(np.abs(problem.r).mean())
        active, state = len(order), (self.alpha, diagonal, problem.dual)
        budget, least = self.affordable_passes * problem.size, np.inf
        visits, since_all, violation, target = 0, 0, np.inf, (control.kkt_tol or 1e-2) / 2
        while visits < budget and not control.limit_reached(self.passes):
            visits, self.passes = visits + active + self._overhead, self.passes + 1
            # The step of the multiplier method, which lengthens while b creeps one way.
            creeping = before * (imbalance - 0.8 * before) > 0
            penalty = min(2 * penalty, 1e3 * usual) if creeping else max(penalty / 2, usual)
            self.b += penalty * imbalance
            since_all += active
            is_whole, rows = active == len(order), _shuffled(order[:active], draws.getrandbits(63))
            active, violation, change = _one_pass(
                self._rows, state, rows, self.w, self.b, penalty, violation
            )
            self.b += penalty * change
            before, imbalance = imbalance, imbalance + change
            least, spent = min(least, violation), visits / budget
            if visits > self._free_passes * problem.size and least > aim * 10 ** (-_DIGITS * spent):
                return None  # Not on course.
            if violation <= target and is_whole:
                solution, shortfall = self._judge(control)
                if shortfall <= 1:
                    return solution
                target = 0.8 * violation / min(shortfall, 100)
            elif violation <= target or since_all > _RETURN * len(order):
                active, since_all = len(order), 0
        return None

    def _judge(self, control: Control) -> tuple[Solution, float]:
        problem, factor = self._problem, 1.0
        alpha = make_feasible(self.alpha.copy(), problem.y, problem.C, problem.sums)
        if control.gap_tol:
            factor = clearing_factor(problem, alpha, self._gram.scores(self.w), self.w)
        solution = Solution(alpha, w=factor * self.w, iterations=self.passes)
        control.report(solution)
        return solution, control.shortfall(solution, strict=True)


@compiled
def _shuffled(rows: Array, seed: int) -> Array:
    """In place, by a linear congruential generator: numpy's takes as long as a narrow pass."""
    draw = np.uint64(seed)
    for last in range(len(rows) - 1, 0, -1):
        draw = draw * np.uint64(6364136223846793005) + np.uint64(1)
        other = (draw >> np.uint64(32)) * np.uint64(last + 1) >> np.uint64(32)
        rows[last], rows[other] = rows[other], rows[last]
    return rows


@reassociated
def _one_pass(
    X: tuple[Array, Array, Array],
    state: tuple[Array, Array, Dual],
    order: Array,
    w: Array,
    b: float,
    penalty: float,
    last_violation: float,
) -> tuple[int, float, float]:
    """Maximise over each multiplier in turn. Returns the rows kept, the violation and the change
    in y'alpha.

    Rows that press on their bound harder than anything violated last time go to the end of `order`.
    """
    (values, features, starts), (alpha, diagonal, (y, r, C, ridge, _)) = X, state
    n = len(starts) - 1 if len(starts) else len(values) // len(w)
    kept, violation, change, d, last = 0, 0.0, 0.0, len(w), len(order) - 1
    for position in range(len(order)):
        i, score = np.uintp(order[position]), 0.0
        row = np.uintp(order[position] - n * (order[position] >= n))
        # Rows come in random order, which the processor cannot foresee.
        later, soon = order[min(position + 8, last)], order[min(position + 3, last)]
        prefetch(alpha, later)
        prefetch(y, later)
        prefetch(C, later)
        prefetch(diagonal, later)
        prefetch(r, later)
        prefetch(ridge, later)
        later, soon = later - n * (later >= n), soon - n * (soon >= n)
        if len(starts):
            prefetch(starts, later)
            for p in range(starts[soon], starts[soon + 1], 8):
                prefetch(values, p)
                prefetch(features, p)
            first, end = np.uintp(starts[row]), np.uintp(item(starts, np.intp(row) + 1))
            for p in range(first, end):
                score += values[p] * w[np.uintp(features[p])]
        else:
            for p in range(soon * d, soon * d + min(d, 64), 8):
                prefetch(values, p)
            first = end = row * np.uintp(d)
            for k in range(np.uintp(d)):
                score += values[first + k] * w[k]
        shortfall = r[i] - ridge[i] * alpha[i] - y[i] * (score + b + penalty * change)
        new = min(max(alpha[i] + _OVERSHOOT * shortfall / (diagonal[i] + penalty), 0.0), C[i])
        if new != alpha[i] or 0 < new < C[i] or abs(shortfall) <= last_violation:
            order[position], order[kept] = order[kept], i
            kept += 1
        if new == alpha[i]:
            continue
        violation = max(violation, abs(shortfall))
        step, alpha[i] = y[i] * (new - alpha[i]), new
        change += step
        if len(starts):
            for p in range(first, end):
                w[np.uintp(features[p])] += step * values[p]
        else:
            for k in range(np.uintp(d)):
                w[k] += step * values[first + k]
    return kept, violation, change
