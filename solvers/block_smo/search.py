"""The decomposition loop, on the rows that are still in play."""

import math

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.optimality import violating_pair
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.kernels.cached import WORTH_CACHING, CachedGram

from .active import ActiveSet
from .finish import newton_cost, newton_on_block
from .gradient import Gradient
from .inner import block_steps
from .selection import clearances, working_set

T = dict(
    q=1024,
    qx=256,
    share=0.1,
    keep=0.5,
    grow=2,
    first=2048,
    stage=0.5,
    margin=0.2,
    early=0.2,
    m2=0,
    local=1,
    whole=1.5,
    shrink=0.8,
)

# Each block is solved to this share of its starting violation, in at most so many steps a row.
_INNER_SHARE = 0.1
_STEPS_A_ROW = 30
# Rows are set aside once that leaves at most this share of them.
_SHRINK_TO = 0.8
# float32 is given up when the error that it leaves in G could be this large.
_TOO_NOISY = 0.02
# Up to this many rows, float32 and shrinking cost more than they save.
_SMALL = 200


class Search:
    """The multipliers on their way to the optimum."""

    def __init__(self, problem: Problem, control: Control, size: int | None, mixed: bool) -> None:
        self.problem, self.control, self.steps = problem, control, 0
        self.single = mixed and problem.n > _SMALL and problem.gram.has_single_precision()
        self._cached = problem.gram.entry_cost > WORTH_CACHING
        self._size = size or (T["qx"] if self._cached else T["q"])
        self._smo_nanoseconds, self._newton_price = 0.0, 1.0
        self._alpha = np.zeros(problem.n) if control.warm_start is None else control.warm_start
        self._samples = [np.arange(problem.n)] if self._alpha.any() else self._growing_samples()
        self._restart()

    def multipliers(self) -> Array:
        self._alpha[self._active.rows] = self._active.alpha
        return self._alpha.copy()

    def use_double_precision(self) -> None:
        self._alpha, self.single = self.multipliers(), False
        self._restart()

    def descend(self, target: float) -> Status | None:
        """Go on until no pair violates by more than `target`, or rounding stands in the way."""
        while len(self._samples) > 1:
            if stopped := self._solve_active(max(target, T["stage"])):
                return stopped
            self._samples.pop()
            self._write_back()
            self._gradient.update(self._samples[-1], self._alpha)
            self._activate_near(self._samples[-1], T["margin"])
        for goal in [T["early"]] * (T["early"] > target) + [target] * 1000:
            steps = self.steps
            if stopped := self._solve_active(goal):
                return stopped
            if len(self._active.rows) == self.problem.n or (
                self.steps == steps and self._rechecked and goal == target
            ):
                return None
            self._write_back()
            self._activate_near(
                self._gradient.recheck(self._alpha, *self._active.ends()),
                T["m2"] if goal > target else 0,
            )
            self._rechecked = True
        return None

    def verify(self) -> tuple[float, Array]:
        """The violation and K beta, in float64 for every row that they could depend on."""
        self._write_back()
        self._activate(self._gradient.verify(self._alpha))
        y, G = self.problem.y, self._gradient.G
        top, bottom = violating_pair(self._alpha, G, y, self.problem.C)
        return top - bottom, y - G

    def _growing_samples(self) -> list[Array]:
        """All rows, half of them, a quarter and so on; the search takes the smallest first.

        A sample's model shows which of the next rows matter, so most never enter an update.
        """
        y, samples, share = self.problem.y, [np.arange(self.problem.n)], 1.0
        if len(y) < T["first"] or self._cached:
            return samples
        # Multiples of the golden ratio spread each class evenly, whatever the order of the rows.
        keys = np.where(y > 0, np.cumsum(y > 0), np.cumsum(y < 0)) * 0.6180339887498949
        keys -= np.floor(keys)
        while share * len(y) >= T["first"]:
            share /= T["grow"]
            samples.append((keys < share).nonzero()[0])
        return samples

    def _restart(self) -> None:
        self._dtype = np.dtype(np.float32 if self.single else np.float64)
        self._gram = self.problem.gram
        if self._cached:
            self._gram = CachedGram(
                self._gram, self._dtype, min(8e8, self.control.memory_limit / 2)
            )
        self._gradient = Gradient(self.problem, self._gram, self._dtype)
        self._reach = float(self._gradient.roots.max())
        self._rechecked = False
        self._gradient.update(self._samples[-1], self._alpha)
        self._activate(self._samples[-1])

    def _activate(self, rows: Array) -> None:
        G = self._gradient.G
        self._active = ActiveSet(self.problem, self._gram, self._dtype, rows, self._alpha, G)

    def _activate_near(self, rows: Array, margin: float) -> None:
        top, bottom = self._active.ends()
        state = (
            self._alpha[rows],
            self._gradient.G[rows],
            self.problem.y[rows],
            self.problem.C[rows],
        )
        if not T.get("local"):
            top, bottom = violating_pair(*state)
        near = rows[clearances(*state, top, bottom) <= margin]
        self._activate(np.sort(near) if len(near) else rows)

    def _write_back(self) -> None:
        self._gradient.record(self._active.rows, self._active.G, self.multipliers())

    def _solve_active(self, target: float) -> Status | None:
        while True:
            top, bottom = self._active.ends()
            noise = self._noise()
            if self.single and noise > _TOO_NOISY:
                self.use_double_precision()
                continue
            enough = target if self.single else max(target, noise)
            if top - bottom <= enough:
                return None
            if stopped := self.control.limit_reached(self.steps):
                return stopped
            self._shrink(top, bottom)
            if not self._improve(enough, top - bottom):
                return None
            if self.control.tracing:
                self.control.report(Solution(self.multipliers(), iterations=self.steps))

    def _noise(self) -> float:
        """The typical rounding error of G in the working precision."""
        alpha = self._active.alpha
        size = math.sqrt(np.einsum("i,i", alpha, alpha))
        return float(np.finfo(self._dtype).eps) * (1 + self._reach**2 * size)

    def _shrink(self, top: float, bottom: float) -> None:
        active = self._active
        if len(active.rows) <= _SMALL:
            return
        stay = clearances(active.alpha, active.G, active.y, active.C, top, bottom) <= 0
        if np.count_nonzero(stay) <= T["shrink"] * len(stay):
            self._write_back()
            active.keep(stay)

    def _improve(self, target: float, violation: float) -> bool:
        """Solve one block. Newton takes over once SMO has spent what Newton would cost."""
        active = self._active
        if self._smo_nanoseconds > 1e6:
            free = np.flatnonzero((active.alpha > 0) & (active.alpha < active.C))
            size = min(len(active.rows), len(free) + max(self._size, len(free) // 2))
            cost = newton_cost(size, len(free), self.problem.gram.entry_cost)
            if self._smo_nanoseconds > self._newton_price * cost and self._fits(size):
                self._smo_nanoseconds = 0.0
                if self._newton(self._choose(size, free, 1.0), target, violation):
                    return True
                self._newton_price *= 4
        block = self._choose(self._size, active.previous, T["keep"])
        return self._smo(block, target)

    def _fits(self, size: int) -> bool:
        return 24 * size**2 <= min(self.control.memory_limit, 1e9)

    def _choose(self, size: int, preferred: Array, share: float) -> Array:
        active = self._active
        if len(active.rows) <= T["whole"] * size:
            return np.arange(len(active.rows))
        return working_set(active.alpha, active.G, active.y, active.C, preferred, size, share)

    def _smo(self, block: Array, target: float) -> bool:
        active, size = self._active, len(block)
        alpha = active.alpha[block]
        most = min(2000 + _STEPS_A_ROW * size, (self.control.max_iter or math.inf) - self.steps)
        share = T["share"] if len(active.rows) > _SMALL or self.control.tracing else 0.0
        state = alpha, active.G[block], active.y[block], active.C[block]
        steps, _ = block_steps(active.block(block), *state, 0.9 * target, share, int(most))
        self.steps += steps
        self._smo_nanoseconds += steps * (60 + size * self._dtype.itemsize / 25)
        active.previous = block
        return active.move(block, alpha, self._dtype)

    def _newton(self, block: Array, target: float, violation: float) -> bool:
        active = self._active
        rows = active.rows[block]
        goal = target / 4 if len(block) == len(active.rows) else max(target / 4, violation / 1e3)
        state = active.alpha[block], active.G[block], active.y[block], active.C[block]
        alpha = newton_on_block(self.problem.gram.block(rows, rows), *state, goal, self.control)
        self.steps += 1
        return active.move(block, alpha, np.dtype(np.float64))
