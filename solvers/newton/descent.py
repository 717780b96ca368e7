"""Coordinate descent on the dual, as an opening for wide data.

There a Newton system is dear, while the problem is often so well conditioned that a few dozen
passes over the rows solve it. The bias is the multiplier, in an augmented Lagrangian, of
sum(beta) = b / c, where c is the constant added to K, or inf for a free bias. As a feature it
would make all rows alike, and double the passes. Other sums are left to Newton's method.
"""

import math
import random

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.compute.reductions import dot
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from .design import Design
from .progress import excess, solution_at, tolerances
from .sweeps import BETA, flattened, near_rows, sweep, tabulate

_MOST_PASSES = 1000
# Descent may take as long as this many factorisations of Newton's system.
_FACTORISATIONS = 30
# The penalty on sum(beta)^2 / 2, over the mean K_ii; and, for a small C, how far b moves
# when every multiplier is at its bound on one side.
_PENALTY, _LEAST_PULL = 0.02, 3.0
# While C K_ii / sqrt(row length) is below this, descent is the quicker on data of any shape.
_EASY, _EASY_PASSES, _FEW_ROWS = 0.3, 30, 1000
_PASS_OVERHEAD_NANOSECONDS = 4000
# Digits of the violation that the passes must be on course to gain.
_DIGITS = 2
# A row is set aside when it is this share of the last violation away from moving. All are looked
# at again after the work of a few whole passes, or the rest would reach the wrong optimum.
_REACH, _RETURN = 0.2, 4


class Descent:
    def __init__(self, problem: Problem, design: Design, start: Array) -> None:
        self._problem, self._design, X = problem, design, design.features.packed
        self._constant = problem.terms.constant
        self._unit = max(design.unit - self._constant, 0.0)
        (n, d), self._C = X.shape, problem.C
        pass_nanoseconds = 20 * n + (1.5 if is_sparse(X) else 0.5) * X.size
        self._overhead = int(n * _PASS_OVERHEAD_NANOSECONDS / pass_nanoseconds) + 1
        factorisation = min(n, d) ** 3 / 100 / pass_nanoseconds
        passes = min(_FACTORISATIONS * factorisation, _MOST_PASSES) if factorisation > 1 else 0.0
        if problem.is_squared:
            self._C = 0.5 / problem.d[problem.C > 0]
        is_easy = self._C.max() * self._unit < _EASY * (X.size / n) ** 0.5 and n > _FEW_ROWS
        self._free_passes = _EASY_PASSES if is_easy else 0.1 * passes
        #: Zero where Newton's method is cheap from the start.
        self.affordable_passes = 0.0 if problem.sums.any() else max(passes, self._free_passes)
        self._beta, self._linear = problem.beta(start), dot(start, problem.r)
        self.passes = 0

    def run(self, control: Control) -> Solution | None:
        """A solution that meets the tolerances; None if the passes or a limit ran out first."""
        problem, features, constant = self._problem, self._design.features, self._constant
        table = tabulate(problem.dual, self._beta, features.diagonal() - constant)
        X, w, skipped = flattened(features.packed), features.weights(self._beta), int(constant > 0)
        self._w, self._beta, draws = w, table[:, BETA], random.Random(control.seed)
        penalty = _PENALTY * self._unit + _LEAST_PULL / float(self._C.sum())
        self._bias = bias = _Bias(problem, penalty, float(self._beta.sum()))
        rows, limits = np.flatnonzero(problem.C[: problem.n]), tolerances(control, self._design)
        budget, visits, since_all = self.affordable_passes * problem.n, 0, 0
        reach, least, target, failures = math.inf, math.inf, 1.0, 0
        while visits < budget and not control.limit_reached(self.passes):
            visits, since_all = visits + len(rows) + self._overhead, since_all + len(rows)
            found = sweep(X, table, rows, draws.getrandbits(63), w, skipped, *bias.pulled(), reach)
            bias.follow(found.total)
            rows, reach = rows[: found.kept], _REACH * found.violation
            self.passes, self._linear = self.passes + 1, self._linear + found.linear
            least, is_late = min(least, found.violation), visits > self._free_passes * problem.n
            if is_late and least > self._design.aim * 10 ** (-_DIGITS * visits / budget):
                return None  # Not on course.
            if excess(limits, found.gap, self._linear / 2, found.violation) <= target:
                solution = solution_at(problem, control, *self.point()[:2], self.passes)
                if (shortfall := control.shortfall(solution, strict=True)) <= 1:
                    return solution
                failures += 1
                target *= 0.8 / min(shortfall, 3.0 ** min(failures, 5))
            elif since_all < _RETURN * problem.n or len(rows) > 0.9 * problem.n:
                continue
            rows, since_all = near_rows(table, features.scores(w), bias.b, reach), 0
            visits += problem.n // 2
        return None

    def point(self) -> tuple[Array, Array, Array]:
        """alpha, w and the offsets, after `run`."""
        problem, w, b = self._problem, self._w.copy(), self._bias.b
        if self._constant:
            w[-1] = b / math.sqrt(self._constant)
        alpha = np.maximum(problem.y * problem.spread(self._beta), 0.0)
        return alpha, w, np.full(len(problem.sums), b)


class _Bias:
    """b, which follows sum(beta) at the rate `penalty`. Without a bias, both are 0."""

    def __init__(self, problem: Problem, penalty: float, total: float) -> None:
        self._constant = math.inf if len(problem.sums) else problem.terms.constant
        self.penalty = self._usual = min(penalty, self._constant)
        self._total, self._before, self.b = total, 0.0, total * problem.terms.constant

    def pulled(self) -> tuple[float, float]:
        """b and the penalty after the multiplier's step, which lengthens while b creeps one way."""
        if self._constant:
            imbalance = self._total - self.b / self._constant
            is_creeping = self._before * (imbalance - 0.8 * self._before) > 0
            penalty = self.penalty * 2 if is_creeping else max(self.penalty / 2, self._usual)
            self.penalty, self._before = min(penalty, 1e3 * self._usual, self._constant), imbalance
            self.b += self.penalty * imbalance
        return self.b, self.penalty

    def follow(self, change: float) -> None:
        self._total, self.b = self._total + change, self.b + self.penalty * change
