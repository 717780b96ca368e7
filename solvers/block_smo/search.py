"""The decomposition loop: which rows are in play, and in which precision."""

import math

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.optimality import violating_pair
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.kernels.cached import WORTH_CACHING, CachedGram

from ..huge_c import cushions
from .active import ActiveSet
from .blocks import SMALL, BlockSolver
from .gradient import Gradient
from .selection import clearances, growing_samples

# A sample is solved to this violation, and all rows to the second before they are first rechecked.
_SAMPLE_TARGET, _ROUGH_TARGET = 0.5, 0.2
# Rows this close to violating come into play too, while the model is still rough.
_ROUGH_ROOM = 0.2
# Rows are set aside once that leaves at most this share of them.
_SHRINK_TO = 0.8
# float32 is given up when the error that it leaves in G could be this large.
_TOO_NOISY = 0.02
# Newton solves that may pass without halving the violation: where rounding may be why, and at all.
_FUTILE_IN_NOISE, _FUTILE = 4, 200
_POLISH_NANOSECONDS = 1e9
_LARGEST_CUSHION = 0.1
_CACHE_BYTES = 8e8


class Search:
    """The multipliers on their way to the optimum."""

    _gradient: Gradient
    _active: ActiveSet
    #: The dual's linear term times y: y itself, unless `polish` has raised the margins aimed at.
    _aims: Array

    def __init__(self, problem: Problem, control: Control, size: int | None, mixed: bool) -> None:
        self.problem, self.control, self._stuck = problem, control, False
        self.single = mixed and problem.n > SMALL and problem.gram.has_single_precision()
        self._cached = problem.gram.entry_cost > WORTH_CACHING and problem.n > SMALL
        self._blocks = BlockSolver(problem.gram, control, size)
        self._alpha = np.zeros(problem.n) if control.warm_start is None else control.warm_start
        # A cached row spans all samples, so a sample would save nothing while the cache lasts.
        whole = self._alpha.any() or (self._cached and 4 * problem.n**2 < 8 * _CACHE_BYTES)
        self._samples = [np.arange(problem.n)] if whole else growing_samples(problem.y)
        self._restart()

    @property
    def steps(self) -> int:
        return self._blocks.steps

    def multipliers(self) -> Array:
        self._alpha[self._active.rows] = self._active.alpha
        return self._alpha.copy()

    def use_double_precision(self) -> None:
        self._write_back()
        self.single = False
        self._restart()

    def descend(self, target: float) -> Status | None:
        """Go on until no pair violates by more than `target`, or rounding stands in the way."""
        self._stuck = False
        gradual = len(self._samples) > 1
        while len(self._samples) > 1:
            if stopped := self._solve_active(max(target, _SAMPLE_TARGET)):
                return stopped
            self._samples.pop()
            self._write_back()
            self._gradient.update(self._samples[-1], self._alpha)
            self._activate_near(self._samples[-1], _ROUGH_ROOM)
        if gradual:
            # A sample's model misjudges some rows. Find them before polishing, not after.
            if stopped := self._solve_active(max(target, _ROUGH_TARGET)):
                return stopped
            self._recheck(_ROUGH_ROOM)
        steps_at_recheck = -1
        while not (stopped := self._solve_active(target)):
            everyone = len(self._active.rows) == self.problem.n
            if everyone or self.steps == steps_at_recheck:
                break
            self._recheck(0.0)
            if self._stuck:
                break
            steps_at_recheck = self.steps
        return stopped

    def polish(self, target: float) -> None:
        """Newton's method out of turn, where rounding has stopped SMO short.

        Where the gap counts, each margin now aims above 1 by its own rounding. That costs P
        little, while a margin in doubt costs C times the doubt.
        """
        if self.control.gap_tol:
            y = self.problem.y
            aims = y * (1 + np.minimum(4 * cushions(self.problem, self._alpha), _LARGEST_CUSHION))
            self._write_back()
            self._gradient.shift(aims - self._aims)
            self._aims = aims
            self._activate(self._active.rows)
        self._blocks.newton(self._active, target, 0.0, _POLISH_NANOSECONDS)

    def verify(self) -> tuple[float, Array]:
        """The violation and K beta, in float64 for every row that they could depend on."""
        y, active = self.problem.y, self._active
        if self.problem.n <= SMALL:  # Nothing was set aside, and one product does it.
            G = active.G = self._aims - self.problem.gram.product(active.alpha * y)
            top, bottom = active.ends()
        else:
            self._write_back()
            if self.control.gap_tol:  # The gap is relative to P, which every support vector enters.
                self._gradient.update((self._alpha > 0).nonzero()[0], self._alpha)
            self._activate(self._gradient.verify(self._alpha))
            G = self._gradient.G
            top, bottom = violating_pair(self._alpha, G, y, self.problem.C)
        return top - bottom, self._aims - G

    def _restart(self) -> None:
        self._dtype = np.dtype(np.float32 if self.single else np.float64)
        self._gram, self._aims = self.problem.gram, self.problem.y
        if self._cached:
            room = min(_CACHE_BYTES, self.control.memory_limit / 2)
            self._gram = CachedGram(self._gram, self._dtype, room)
        self._gradient = Gradient(self.problem, self._gram, self._dtype)
        if self._alpha.any():
            self._gradient.update(self._samples[-1], self._alpha)
        self._activate(self._samples[-1])

    def _activate(self, rows: Array) -> None:
        G = self._gradient.G
        self._active = ActiveSet(self.problem, self._gram, self._dtype, rows, self._alpha, G)

    def _activate_near(self, rows: Array, room: float) -> None:
        """Play on with those of `rows` that violate against the present ends, or nearly do."""
        state = self._alpha, self._gradient.G, self.problem.y, self.problem.C
        near = rows[clearances(*state, *self._active.ends())[rows] <= room]
        self._activate(np.sort(near) if len(near) else rows)

    def _recheck(self, room: float) -> None:
        self._write_back()
        self._activate_near(self._gradient.recheck(self._alpha, *self._active.ends()), room)

    def _write_back(self) -> None:
        active = self._active
        self._alpha[active.rows] = active.alpha
        self._gradient.record(active.rows, active.G, self._alpha)

    def _solve_active(self, target: float) -> Status | None:
        least, newtons = math.inf, self._blocks.newtons
        while True:
            top, bottom = self._active.ends()
            if top - bottom < least / 2:
                least, newtons = top - bottom, self._blocks.newtons
            typical, worst = self._active.noise()
            futile = self._blocks.newtons - newtons
            if self.single and (typical > _TOO_NOISY or futile > _FUTILE_IN_NOISE):
                self.use_double_precision()
                least = math.inf
                continue
            if futile > (_FUTILE_IN_NOISE if worst > min(least / 10, target) else _FUTILE):
                self._stuck = True
                return None
            enough = target if self.single else max(target, typical)
            if not top - bottom > enough:
                return None
            if stopped := self.control.limit_reached(self.steps):
                return stopped
            self._shrink(top, bottom)
            if not self._blocks.improve(self._active, enough, top - bottom):
                if not self.single:
                    return None
                self.use_double_precision()
            if self.control.tracing:
                self.control.report(Solution(self.multipliers(), iterations=self.steps))

    def _shrink(self, top: float, bottom: float) -> None:
        active = self._active
        if len(active.rows) <= SMALL:
            return
        stay = clearances(active.alpha, active.G, active.y, active.C, top, bottom) <= 0
        if np.count_nonzero(stay) <= _SHRINK_TO * len(stay):
            self._write_back()
            active.keep(stay)
