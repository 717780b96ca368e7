"""The decomposition loop: which variables are in play, and in which precision."""

import math

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.costs import nanoseconds
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.kernels.cached import CachedGram, cache_lasts, is_worth_caching
from svmbench.kernels.gram import Gram
from svmbench.kernels.mirrored import MOST_KEPT

from ..huge_c import cushions
from .blocks import SMALL, BlockSolver
from .selection import clearances, fill_up, growing_samples
from .state import State

# These five are in the search's unit, which is the margin where there is one.
# A sample is solved to this violation, as are all rows before their first recheck; a draft, to the
# second. More digits would be undone by what comes next.
_SAMPLE_TARGET, _ROUGH_TARGET = 0.5, 0.2
# Where steps cost more than entries, the rows set aside are also rechecked at this violation.
_MIDWAY = 0.02
# Rows this close to violating come into play too, while the model is still rough.
_ROUGH_ROOM = 0.2
# A precision is given up when the error that it leaves in G could be this large.
_TOO_NOISY, _TOO_NOISY_A_DRAFT = 0.02, 0.4
# Rows of the first sample. Fewer save entries, but each sample costs its rounds in Python.
_SMALLEST, _SMALLEST_WIDE = 1400, 400
_LARGEST_CUSHION = 0.1
# Rows are set aside once that leaves at most this share of them.
_SHRINK_TO = 0.8
# Newton solves that may pass without halving the violation: where rounding may be why, and at all.
_FUTILE_IN_NOISE, _FUTILE = 4, 200
_POLISH_NANOSECONDS = 1e9
# What is at stake for each step so far: about three more, on a usual block.
_STEP_NANOSECONDS = 1000
_DOUBLE_ERROR = float(np.finfo(np.float64).eps)


class Search:
    """The multipliers on their way to the optimum."""

    state: State

    def __init__(self, problem: Problem, control: Control, size: int | None, mixed: bool) -> None:
        self.problem, self.control, self._stuck = problem, control, False
        self.single = mixed and problem.size > SMALL and problem.gram.has_single_precision()
        self._coarse = problem.gram.coarse() if self.single else None
        gram = self._coarse or problem.gram
        alpha = np.zeros(problem.size) if control.warm_start is None else control.warm_start
        #: Rougher entries still, for as long as the model is rough too.
        self._draft = self._coarse and (None if alpha.any() else self._coarse.coarse())
        is_cached = not self._draft and _is_worth_caching(gram)
        #: Whether variables that are far from violating are only presumed to stay so.
        self.presumes = self._coarse is not None and not is_cached
        self._blocks = BlockSolver(gram, control, size)
        # A cached row spans all samples, so a sample would save nothing while the cache lasts.
        whole = alpha.any() or (is_cached and cache_lasts(gram))
        self._samples = (
            [np.arange(problem.size)]
            if whole
            else growing_samples(problem.y, _SMALLEST_WIDE if self.presumes else _SMALLEST)
        )
        self._has_margin = bool(problem.r.min() == problem.r.max() > 0)
        #: The size of a G that matters: the margin, or else how far G is spread over the rows.
        self.unit = float(problem.r[0]) if self._has_margin else math.inf
        if not alpha.any():
            self._fill(alpha, self._samples[-1])
        self._restart(alpha)

    @property
    def steps(self) -> int:
        return self._blocks.steps

    @property
    def is_coarse(self) -> bool:
        return self._coarse is not None

    def raise_precision(self) -> None:
        """One step up from a draft to finer integers, to float32, to float64."""
        if self._draft and self._coarse:
            state, sample, self._draft = self.state, self._samples[-1], None
            state.write_back()
            near = state.clearances(state.active.ends())[sample] <= _ROUGH_ROOM * self.unit
            state.sharpen(self._coarse, sample[near] if near.any() else sample)
            return
        is_rougher = self._coarse and self._coarse.single_error > self.problem.gram.single_error
        self.single, self._coarse = bool(is_rougher), None
        self._restart(self.state.multipliers())

    def whole_noise(self) -> float:
        """The typical error in G, with that from the multipliers that are set aside."""
        roots = self.state.exact.lengths()
        return (
            self._error * roots.max() * math.sqrt(((self.state.multipliers() * roots) ** 2).sum())
        )

    @property
    def _error(self) -> float:
        gram = self._draft or self._coarse or self.problem.gram
        return gram.single_error if self.single else _DOUBLE_ERROR

    def descend(self, target: float) -> Status | None:
        """Go on until no pair violates by more than `target`, or rounding stands in the way."""
        self._stuck = False
        gradual = len(self._samples) > 1
        if self.unit == math.inf and (stopped := self._find_unit(target)):
            return stopped
        while len(self._samples) > 1:
            if stopped := self._solve_active(max(target, _SAMPLE_TARGET * self.unit)):
                return stopped
            self._grow()
        if gradual:
            if stopped := self._solve_active(max(target, _SAMPLE_TARGET * self.unit)):
                return stopped
            # A sample's model misjudges some rows. Find them before polishing, not after.
            self._recheck(_ROUGH_ROOM * self.unit)
        if self._draft and (stopped := self._solve_active(max(target, _ROUGH_TARGET * self.unit))):
            return stopped
        if self._draft:
            self.raise_precision()
        if _MIDWAY * self.unit > 3 * target and self._is_recheck_cheap():
            if stopped := self._solve_active(_MIDWAY * self.unit):
                return stopped
            self._recheck(0.0)
        steps_at_recheck = -1
        while not (stopped := self._solve_active(target)):
            everyone = len(self.state.active.rows) == self.problem.size
            if everyone or self.steps == steps_at_recheck:
                break
            self._recheck(0.0)
            if self._stuck:
                break
            steps_at_recheck = self.steps
        return stopped

    def presume_nothing(self) -> None:
        self.presumes = False
        self._recheck(0.0)

    def polish(self, target: float) -> None:
        """Newton's method out of turn, where rounding has stopped SMO short.

        Where the gap counts, each margin now aims higher by its own rounding. That costs P
        little, while a margin in doubt costs C times the doubt.
        """
        problem, state = self.problem, self.state
        if self.control.gap_tol and not problem.sums.any():
            doubts = 4 * cushions(problem, state.multipliers())
            state.aim_at(problem.y * (problem.r + np.minimum(doubts, _LARGEST_CUSHION * self.unit)))
        self._blocks.newton(state.active, target, 0.0, _POLISH_NANOSECONDS)

    def verify(self) -> float:
        """The violation, with G in float64 for every variable that it could depend on."""
        state = self.state
        if self.problem.size <= SMALL:  # Nothing was set aside, and one product does it.
            state.alpha[:] = state.active.alpha
            state.G[:] = state.active.G[:] = state.aims - state.exact.product(
                state.alpha * self.problem.y
            )
        else:
            state.write_back()
            if not self.problem.gram.convexity.proved:  # A stale G may have moved any distance.
                state.update(np.arange(self.problem.size))
            elif self.control.gap_tol or not self._has_margin:  # Every support vector enters P.
                state.update((state.alpha > 0).nonzero()[0])
            is_kept = int(np.count_nonzero(state.alpha)) <= MOST_KEPT
            state.activate(state.verify(self.is_coarse and is_kept))
        return state.ends().violation

    def _restart(self, alpha: Array) -> None:
        gram = self._draft or self._coarse or self.problem.gram
        if not self._coarse and _is_worth_caching(gram):
            room = self.control.memory_limit / 2
            gram = CachedGram(gram, np.dtype(np.float32 if self.single else np.float64), room)
        self.state = State(self.problem, alpha, gram, self.single)
        if self.control.known and self.control.warm_start is not None:
            self.state.recall(self.control.known)
        if alpha.any() or self.control.known:
            self.state.update(self._samples[-1])
        self.state.activate(self._samples[-1])

    def _fill(self, alpha: Array, order: Array) -> None:
        """Give the present sample its share of the groups' sums."""
        problem, sample = self.problem, self._samples[-1]
        if problem.sums.any():
            groups, C = problem.groups, problem.C
            shares = 1.0 if len(self._samples) == 1 else C[sample] @ groups[sample] / (C @ groups)
            fill_up(alpha, problem.y, C, shares * problem.sums, order)

    def _find_unit(self, target: float) -> Status | None:
        """Solve the first sample until its violation is small beside the spread of its G."""
        sample = self._samples[-1]
        while True:
            state, steps = self.state, self.steps
            self.unit = self._spread(sample)
            violation = state.active.ends().violation
            if len(self._samples) == 1 or violation <= max(target, _SAMPLE_TARGET * self.unit):
                return None
            stopped = self._solve_active(max(target, _ROUGH_TARGET * self.unit))
            if stopped or self.steps == steps or self._stuck:
                return stopped
            self.state.write_back()
            self.state.update(sample)
            self.state.activate(sample)

    def _spread(self, sample: Array) -> float:
        return float(self.state.G[sample[self.problem.C[sample] > 0]].std()) + 1e-300

    def _grow(self) -> None:
        """Take on the next sample, and play on with those of its variables that matter."""
        self._samples.pop()
        state, sample = self.state, self._samples[-1]
        state.write_back()
        state.update(sample)
        self.unit = self.unit if self._has_margin else self._spread(sample)
        room = state.clearances(state.active.ends())[sample]
        near = room <= _ROUGH_ROOM * self.unit
        if self.problem.sums.any():  # The worst violators take up what the sums now lack.
            before = state.alpha[sample]
            self._fill(state.alpha, sample[np.where(before > 0, np.inf, room).argsort()])
            near |= state.alpha[sample] != before
            state.update(sample[near])
        state.activate(sample[near] if near.any() else sample)

    def _is_recheck_cheap(self) -> bool:
        """Beside the steps so far, which foretell those that a late surprise would undo."""
        active = self.state.active
        entries = (self.problem.size - len(active.rows)) * np.count_nonzero(active.alpha)
        cost = nanoseconds(entries * self.problem.gram.entry_cost)
        return bool(0 < cost < _STEP_NANOSECONDS * self.steps)

    def _recheck(self, room: float) -> None:
        state, ends = self.state, self.state.active.ends()
        state.write_back()
        # After a draft, all guesses of G must be about as old, for a few to speak for the rest.
        presumes = self.presumes and not self._draft
        fresh = state.recheck_nearest(ends, room) if presumes else state.recheck(ends)
        # What was found will move the others about as far as it violates.
        room = room or state.ends().violation / 2
        near = fresh[state.clearances(ends)[fresh] <= room]
        state.activate(np.sort(near) if len(near) else fresh)

    def _solve_active(self, target: float) -> Status | None:
        least, newtons = math.inf, self._blocks.newtons
        while True:
            active = self.state.active
            ends = active.ends()
            if ends.violation < least / 2:
                least, newtons = ends.violation, self._blocks.newtons
            typical, worst = active.noise(self._error)
            futile = self._blocks.newtons - newtons
            too_noisy = (_TOO_NOISY_A_DRAFT if self._draft else _TOO_NOISY) * self.unit
            if self.single and (typical > too_noisy or futile > _FUTILE_IN_NOISE):
                self.raise_precision()
                least = math.inf
                continue
            if futile > (_FUTILE_IN_NOISE if worst > min(least / 10, target) else _FUTILE):
                self._stuck = True
                return None
            enough = target if self.single else max(target, typical)
            if not ends.violation > enough:
                return None
            if stopped := self.control.limit_reached(self.steps):
                return stopped
            if len(active.rows) > SMALL:
                stay = clearances(active.alpha, active.G, active.y, active.C, ends) <= 0
                if np.count_nonzero(stay) <= _SHRINK_TO * len(stay):
                    self.state.write_back()
                    active.keep(stay)
            if not self._blocks.improve(active, enough, ends):
                if not self.single:
                    return None
                self.raise_precision()
            if self.control.tracing:
                self.control.report(Solution(self.state.multipliers(), iterations=self.steps))


def _is_worth_caching(gram: Gram) -> bool:
    return is_worth_caching(gram) and gram.n > SMALL
