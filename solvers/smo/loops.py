"""SMO's outer loops: read `Run.solve`, and `Run._alternate` for Platt's."""

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.offsets import best_offsets
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported

from ..huge_c import clearing_factor
from .cache import NONE, RowCache
from .selection import Rule
from .state import State
from .steps import Step, take_steps
from .two_variable import RUNAWAY

# Entries of G updated between two looks at the limits: a few hundredths of a second.
_SLICE_WORK = 20_000_000


class Run:
    """One solve: the loops around the compiled steps."""

    def __init__(
        self, problem: Problem, control: Control, rule: Rule, room: float, log: list[Step] | None
    ) -> None:
        self.problem, self.control, self.rule, self.log = problem, control, rule, log
        control.require_memory(8 * 32 * problem.size, "raise memory_limit, or try solver=auto")
        # Two thirds go to whole rows, and the rest to Platt's loop over the free multipliers.
        self.cache_bytes = min(room, control.memory_limit / 2) / 3
        self.cache = RowCache.of(problem.gram, 2 * self.cache_bytes)
        diagonal = problem.spread(problem.gram.diagonal()) + problem.d
        # Copies of the read-only arrays, so that numba sees one type and compiles once.
        self.fixed = [problem.y.copy(), problem.C.copy(), problem.d.copy(), diagonal]
        self.b, self.top, self.bottom = np.zeros((3, 2))
        start = control.warm_start
        self.alpha = _first_point(problem) if start is None else start.copy()
        self.G = problem.y * problem.r - self._effect(self.alpha)
        if self.alpha.any():
            self.b[: len(problem.sums)] = best_offsets(problem.dual, self._scores())
        self.random = np.random.default_rng(control.seed)
        self.steps = 0
        self.stopped: Status | None = None
        # A step moves alpha by about 1/eta, so a huge C would otherwise take for ever.
        self.max_iter = control.max_iter or max(10**7, 10**5 * problem.n)

    def solve(self) -> Solution:
        """Meet the KKT conditions to within epsilon, and lower it until the certificate holds."""
        problem, refreshed_at = self.problem, 0
        epsilon = unit = float(np.abs(problem.r).max() or np.abs(self.G).max())
        while True:
            if self.rule == Rule.PLATT_ALL:
                self._alternate(epsilon)
            else:
                self._sweep(self.rule, epsilon)
            if self.stopped:
                return self._solution()
            if self.steps > refreshed_at + 100 * problem.n:  # Drop the rounding drift.
                self.G, refreshed_at = problem.y * problem.r - self._effect(self.alpha), self.steps
            scores = self._scores()
            factor = clearing_factor(problem, self.alpha, scores)
            solution = Solution(factor * self.alpha, iterations=self.steps)
            shortfall = self.control.shortfall(solution, factor * scores)
            if shortfall <= 1 or epsilon <= 1e-15 * unit:
                return solution
            epsilon /= min(10, 1.2 * shortfall)

    def _alternate(self, epsilon: float) -> None:
        """Platt's outer loop: the free multipliers, then all, until all are left as they were."""
        while not self.stopped:
            free = ((self.alpha > 0) & (self.alpha < self.problem.C)).nonzero()[0]
            if 3 * len(free) > self.problem.n:
                self._sweep(Rule.PLATT_FREE, epsilon)
            elif len(free) > 1:
                # While they are few, only their errors follow each step; the rest catch up after.
                before = self.alpha.copy()
                self._sweep(Rule.PLATT_FREE, epsilon, free)
                self.G -= self._effect(self.alpha - before)
            steps = self.steps
            self._sweep(Rule.PLATT_ALL, epsilon)
            if self.steps == steps:
                return

    def _sweep(self, rule: Rule, epsilon: float, among: Array | None = None) -> None:
        """Step, among some multipliers or all, until the rule finds no pair or a limit comes."""
        control, pair = self.control, np.full(3, NONE)
        state, cache = self._state(among)
        while not self.stopped:
            count = self._steps_at_once(len(state.G))
            taken, last, missing = take_steps(state, rule.value, epsilon, pair, count)
            if last.H == np.inf and last.alpha2 >= RUNAWAY:
                raise Unsupported(
                    "the kernel is not semidefinite, so the dual has no maximum without bounds; "
                    "use a finite C and svm.loss=hinge"
                )
            self.steps += taken
            if among is not None:
                self.alpha[among] = state.alpha
                last = last._replace(i=among[last.i], j=among[last.j])
            if taken and self.log is not None:
                self.log.append(last)
            if missing != NONE:
                cache.fetch(missing)
            self.stopped = control.limit_reached(self.steps, self.max_iter)
            if taken:
                control.report(self._solution())
            if taken < count and missing == NONE:
                return

    def _state(self, among: Array | None) -> tuple[State, RowCache]:
        problem, cache, arrays = self.problem, self.cache, [self.alpha, self.G, *self.fixed]
        if among is not None:
            arrays = [array[among] for array in arrays]
            cache = cache.part(problem.rows[among], self.cache_bytes)
        alpha, G, y, C, d, diagonal = arrays
        starts = self.random.integers(len(y), size=len(y))
        shared = cache.K, cache.slot, len(problem.sums), self.b, self.top, self.bottom
        return State(alpha, G, y, C, d, diagonal, starts, *shared), cache

    def _steps_at_once(self, samples: int) -> int:
        if self.log is not None:
            return 1
        count = min(self.max_iter - self.steps, _SLICE_WORK // (samples + 100) + 1)
        return min(count, self.steps // 4 + 1) if self.control.tracing else count

    def _effect(self, alpha: Array) -> Array:
        """What these multipliers take from G."""
        problem = self.problem
        beta = problem.beta(alpha)
        rows = beta.nonzero()[0]
        effect = problem.spread(self.cache.product(beta[rows], rows))
        return effect + problem.d * problem.y * alpha if problem.is_squared else effect

    def _scores(self) -> Array:
        problem = self.problem
        return (problem.y * (problem.r - problem.d * self.alpha) - self.G)[: problem.n]

    def _solution(self) -> Solution:
        return Solution(self.alpha.copy(), iterations=self.steps, stopped=self.stopped)


def _first_point(problem: Problem) -> Array:
    """Zero; or, where a group must reach a sum, its first multipliers at their bounds."""
    alpha = np.zeros(problem.size)
    for group in problem.sums.nonzero()[0]:
        room = problem.C * problem.groups[:, group]
        alpha += np.clip(abs(problem.sums[group]) - (room.cumsum() - room), 0, room)
    return alpha
