"""Sequential minimal optimisation, in the textbook's symbols.

Read `_step` for the update of a pair, and `_Run.solve` and `_Run._alternate` for the outer loops.
two_variable.py has the formulas for L, H and the clipped alpha2, smo_selection.py chooses the
pairs, and smo_cache.py keeps rows of K. The errors E_i = g(x_i) - y_i are kept as E_i = b - G_i,
with G = y - K beta and beta = alpha y, so that a change of b costs nothing.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.core.control import Control
from svmbench.core.offsets import best_offsets
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status

from .huge_c import clearing_factor
from .options import require_choice, require_positive
from .smo_cache import NONE, RowCache
from .smo_selection import Rule, State, best_partner, choose_pair, is_platt
from .two_variable import two_variable_step

_RULES = {
    "platt": Rule.PLATT_ALL,
    "max_violating": Rule.MAX_VIOLATING,
    "second_order": Rule.SECOND_ORDER,
}
# Entries of G updated between two looks at the limits: a few hundredths of a second.
_SLICE_WORK = 20_000_000


class Step(NamedTuple):
    """E1, E2, eta, L and H are as a step on rows i and j found them; the rest as it left them."""

    i: int
    j: int
    E1: float
    E2: float
    eta: float
    L: float
    H: float
    alpha1: float
    alpha2: float
    b: float


@dataclass(frozen=True)
class SMO:
    """Maximises the dual over two multipliers at a time.

    `selection` is how the pair is chosen: by Platt's heuristics, as the pair that violates the
    KKT conditions most (Keerthi et al.), or by the gain in the dual (Fan, Chen and Lin).
    `cache_mb` bounds the rows of K that are kept.
    """

    selection: str = "platt"
    cache_mb: float = 1000

    def __post_init__(self) -> None:
        require_choice("selection", self.selection, list(_RULES))
        require_positive("cache_mb", self.cache_mb)

    def solve(self, problem: Problem, control: Control, log: list[Step] | None = None) -> Solution:
        """Each step is appended to `log`, if one is given."""
        return _Run(self, problem, control, log).solve()


@inlined
def _step(state: State, i: int, j: int, b: float) -> Step:
    """Optimise alpha_i and alpha_j, then update b and the errors."""
    alpha, G, y, C = state.alpha, state.G, state.y, state.C
    K1, K2 = state.K[state.slot[i]], state.K[state.slot[j]]
    K11, K12, K22 = K1[i], K1[j], K2[j]
    y1, y2 = y[i], y[j]
    E1, E2 = b - G[i], b - G[j]
    eta = K11 + K22 - 2 * K12

    alpha1, alpha2, L, H = two_variable_step(
        alpha[i], alpha[j], y1, y2, C[i], C[j], G[j] - G[i], eta
    )
    d1, d2 = alpha1 - alpha[i], alpha2 - alpha[j]
    alpha[i], alpha[j] = alpha1, alpha2

    b1 = b - E1 - y1 * K11 * d1 - y2 * K12 * d2
    b2 = b - E2 - y1 * K12 * d1 - y2 * K22 * d2
    b = b1 if 0 < alpha1 < C[i] else b2 if 0 < alpha2 < C[j] else (b1 + b2) / 2

    for k in range(len(G)):
        G[k] -= y1 * d1 * K1[k] + y2 * d2 * K2[k]
    return Step(i, j, E1, E2, eta, L, H, alpha1, alpha2, b)


@compiled
def _take_steps(
    state: State, rule: int, epsilon: float, b: float, pair: Array, count: int
) -> tuple[int, Step, int]:
    """Up to `count` steps, ending early where no pair is left or a row of K is missing.

    Returns their number, the last one, and the missing row or NONE. `pair` carries over between
    calls: i and j if they are chosen already, and the previous i.
    """
    i, j, previous = pair[0], pair[1], pair[2]
    last = Step(NONE, NONE, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, b)
    taken, fruitless, missing = 0, 0, NONE
    while taken < count and fruitless < len(state.y):
        if i == NONE:
            i, j = choose_pair(state, rule, epsilon, last.b, previous)
        if i == NONE:
            break
        if j == NONE and state.slot[i] != NONE:
            j = best_partner(state, i)
        if state.slot[i] == NONE or state.slot[j] == NONE:
            missing = i if state.slot[i] == NONE else j
            break
        before = state.alpha[i], state.alpha[j]
        step = _step(state, i, j, last.b)
        if (step.alpha1, step.alpha2) != before:
            taken, last, fruitless = taken + 1, step, 0
        else:  # It was lost in rounding. Only Platt's scan would offer another pair.
            fruitless += 1 if is_platt(rule) else len(state.y)
        i, j, previous = NONE, NONE, i
    pair[0], pair[1], pair[2] = i, j, previous
    return taken, last, missing


class _Run:
    """One solve: the loops around the compiled steps."""

    def __init__(
        self, options: SMO, problem: Problem, control: Control, log: list[Step] | None
    ) -> None:
        self.problem, self.control, self.log = problem, control, log
        self.rule = _RULES[options.selection]
        n, start = problem.n, control.warm_start
        control.require_memory(8 * 32 * n, "raise memory_limit, or try solver=auto")
        # Two thirds go to whole rows, and the rest to Platt's loop over the free multipliers.
        self.cache_bytes = min(options.cache_mb * 1e6, control.memory_limit / 2) / 3
        self.cache = RowCache.of(problem.gram, 2 * self.cache_bytes)
        self.alpha = np.zeros(n) if start is None else start.copy()
        self.G = self._fresh_G()
        self.b = 0.0 if start is None else best_offsets(problem.dual, problem.y - self.G)[0]
        self.random = np.random.default_rng(control.seed)
        self.steps = 0
        self.stopped: Status | None = None
        # A step moves alpha by about 1/eta, so a huge C would otherwise take for ever.
        self.max_iter = control.max_iter or max(10**7, 10**5 * n)

    def solve(self) -> Solution:
        """Meet the KKT conditions to within epsilon, and lower it until the certificate holds."""
        epsilon, refreshed_at = 1.0, 0
        while True:
            if self.rule == Rule.PLATT_ALL:
                self._alternate(epsilon)
            else:
                self._sweep(self.rule, epsilon)
            if self.stopped:
                return self._solution()
            if self.steps > refreshed_at + 100 * self.problem.n:
                self.G, refreshed_at = self._fresh_G(), self.steps  # Drops the rounding drift.
            scores = self.problem.y - self.G
            factor = clearing_factor(self.problem, self.alpha, scores)
            solution = Solution(factor * self.alpha, iterations=self.steps)
            shortfall = self.control.shortfall(solution, factor * scores)
            if shortfall <= 1 or epsilon < 1e-15:
                return solution
            epsilon /= min(10, 1.2 * shortfall)

    def _alternate(self, epsilon: float) -> None:
        """Platt's outer loop: the free multipliers, then all, until all are left as they were."""
        y, C = self.problem.y, self.problem.C
        while not self.stopped:
            free = ((self.alpha > 0) & (self.alpha < C)).nonzero()[0]
            if 3 * len(free) > len(y):
                self._sweep(Rule.PLATT_FREE, epsilon)
            elif len(free) > 1:
                # While they are few, only their errors follow each step; the rest catch up after.
                before = self.alpha[free]
                self._sweep(Rule.PLATT_FREE, epsilon, free)
                self.G -= self.cache.product((self.alpha[free] - before) * y[free], free)
            steps = self.steps
            self._sweep(Rule.PLATT_ALL, epsilon)
            if self.steps == steps:
                return

    def _sweep(self, rule: Rule, epsilon: float, among: Array | None = None) -> None:
        """Take steps, among some samples or all, until the rule finds no pair or a limit comes."""
        problem, control = self.problem, self.control
        arrays = [self.alpha, self.G, problem.y, problem.C, problem.gram.diagonal()]
        cache = self.cache if among is None else self.cache.part(among, self.cache_bytes)
        alpha, G, *fixed = arrays if among is None else [array[among] for array in arrays]
        state = State.of(alpha, G, *fixed, cache=cache, random=self.random)
        pair = np.full(3, NONE)
        while not self.stopped:
            count = self._steps_at_once(len(G))
            taken, last, missing = _take_steps(state, rule.value, epsilon, self.b, pair, count)
            self.steps, self.b = self.steps + taken, last.b
            if among is not None:
                self.alpha[among] = alpha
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

    def _steps_at_once(self, samples: int) -> int:
        if self.log is not None:
            return 1
        count = min(self.max_iter - self.steps, _SLICE_WORK // (samples + 100) + 1)
        return min(count, self.steps // 4 + 1) if self.control.tracing else count

    def _fresh_G(self) -> Array:
        beta, rows = self.alpha * self.problem.y, self.alpha.nonzero()[0]
        return self.problem.y - self.cache.product(beta[rows], rows)

    def _solution(self) -> Solution:
        return Solution(self.alpha.copy(), iterations=self.steps, stopped=self.stopped)
