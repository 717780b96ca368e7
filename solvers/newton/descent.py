"""Coordinate descent on the dual, as an opening for wide data.

There a Newton system is dear, while the problem is often so well conditioned that a few dozen
passes over the rows solve it. y'alpha = 0 is held by an augmented Lagrangian whose multiplier is b,
so the bias is not penalised.
"""

import numpy as np

from svmbench.arrays import Array, frozen, is_sparse
from svmbench.compute.jit import reassociated
from svmbench.compute.simd import prefetch
from svmbench.core.control import Control
from svmbench.core.multipliers import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.kernels.linear import LinearGram

from ..huge_c import clearing_factor

_MOST_PASSES = 1000
# Descent may take as long as this many factorisations of Newton's system.
_FACTORISATIONS = 30
# The penalty on (y'alpha)^2 / 2, over the mean K_ii; and, for a small C, how far b moves
# when every multiplier is at its bound on one side.
_PENALTY, _LEAST_PULL = 0.01, 3.0
# Going this far past each coordinate's optimum saves a quarter of the passes.
_OVERSHOOT = 1.4
# Below this C K_ii, descent is worth a few passes on data of any shape.
_EASY, _EASY_PASSES, _FEW_ROWS = 0.5, 20, 1000
# Digits of the violation that the passes must be on course to gain.
_DIGITS = 2
_NO_INDICES = frozen(np.empty(0, np.int32))


class Descent:
    def __init__(self, problem: Problem, gram: LinearGram, alpha: Array) -> None:
        self._problem, self._gram, X = problem, gram, gram.packed
        n, d = X.shape
        sparse = is_sparse(X)
        self._rows: tuple[Array, Array, Array] = (
            (X.data, X.indices, X.indptr) if sparse else (X.ravel(), _NO_INDICES, _NO_INDICES)
        )
        pass_nanoseconds = 20 * n + (1.5 * X.nnz if sparse else 0.5 * X.size)
        factorisation = min(n, d) ** 3 / 100 / pass_nanoseconds
        #: Zero where Newton's method is cheap from the start.
        self.affordable_passes = 0.0
        if factorisation > 1:
            self.affordable_passes = min(_FACTORISATIONS * factorisation, _MOST_PASSES)
        elif problem.C.max() * gram.diagonal().mean() < _EASY and n > _FEW_ROWS:
            self.affordable_passes = _EASY_PASSES
        self.alpha, self.w, self.b = alpha.copy(), gram.weights(alpha * problem.y), 0.0
        self.passes = 0

    def run(self, control: Control) -> Solution | None:
        """A solution that meets the tolerances; None if the passes or a limit ran out first."""
        problem, rng = self._problem, np.random.default_rng(control.seed)
        y, C, diagonal = problem.y, problem.C, problem.gram.diagonal()
        penalty = usual = _PENALTY * float(diagonal.mean()) + _LEAST_PULL / float(C.sum()) + 1e-150
        imbalance = 0.0
        active = everyone = np.flatnonzero(C)
        budget, least = self.affordable_passes * problem.n, np.inf
        visits, violation, target = 0, np.inf, (control.kkt_tol or 1e-2) / 2
        while visits < budget and not control.limit_reached(self.passes):
            # A pass over very few rows is charged for its overhead too.
            visits, self.passes = visits + max(len(active), problem.n // 20), self.passes + 1
            # The step of the multiplier method, which lengthens while b creeps one way.
            before, imbalance = imbalance, float((self.alpha * y).sum())
            creeping = before * (imbalance - 0.8 * before) > 0
            penalty = min(2 * penalty, 1e3 * usual) if creeping else max(penalty / 2, usual)
            self.b += penalty * imbalance
            order = rng.permutation(active)
            data = *self._rows, y, C, diagonal
            kept, violation, self.b = _one_pass(
                *data, order, self.alpha, self.w, self.b, penalty, violation
            )
            active = order[:kept]
            least, spent = min(least, violation), visits / budget
            if spent > 0.1 and least > 10 ** (-_DIGITS * spent):
                return None  # Not on course.
            if violation > target:
                continue
            if len(order) == len(everyone):
                solution, shortfall = self._judge(control)
                if shortfall <= 1:
                    return solution
                target = 0.8 * violation / min(shortfall, 100)
            else:
                active, violation = everyone, np.inf
        return None

    def _judge(self, control: Control) -> tuple[Solution, float]:
        problem = self._problem
        alpha = make_feasible(self.alpha.copy(), problem.y, problem.C)
        scores = self._gram.scores(self.w)
        factor = clearing_factor(problem, alpha, scores, self.w) if control.gap_tol else 1.0
        solution = Solution(alpha, w=factor * self.w, iterations=self.passes)
        control.report(solution)
        return solution, control.shortfall(solution, factor * scores, strict=True)


@reassociated
def _one_pass(
    values: Array,
    features: Array,
    starts: Array,
    y: Array,
    C: Array,
    diagonal: Array,
    order: Array,
    alpha: Array,
    w: Array,
    b: float,
    penalty: float,
    last_violation: float,
) -> tuple[int, float, float]:
    """Maximise over each multiplier in turn. Returns the rows kept, the violation and b.

    Rows that press on their bound harder than anything violated last time are dropped from `order`.
    """
    kept, violation, d = 0, 0.0, len(w)
    for position in range(len(order)):
        i, score = order[position], 0.0
        if len(starts):
            # Rows come in random order, which the processor cannot foresee.
            coming = order[min(position + 3, len(order) - 1)]
            for p in range(starts[coming], starts[coming + 1], 8):
                prefetch(values, p)
                prefetch(features, p)
            for p in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                score += values[p] * w[np.uintp(features[p])]
        else:
            row = values[i * d : (i + 1) * d]
            for k in range(d):
                score += row[k] * w[k]
        shortfall = 1 - y[i] * (score + b)
        new = min(max(alpha[i] + _OVERSHOOT * shortfall / (diagonal[i] + penalty), 0.0), C[i])
        if new != alpha[i] or 0 < new < C[i] or abs(shortfall) <= last_violation:
            order[kept] = i
            kept += 1
        if new == alpha[i]:
            continue
        violation = max(violation, abs(shortfall))
        step, alpha[i] = y[i] * (new - alpha[i]), new
        b += penalty * step
        if len(starts):
            for p in range(np.uintp(starts[i]), np.uintp(starts[i + 1])):
                w[np.uintp(features[p])] += step * values[p]
        else:
            row = values[i * d : (i + 1) * d]
            for k in range(d):
                w[k] += step * row[k]
    return kept, violation, b
