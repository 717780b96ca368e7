"""The decomposition loop, on the rows that are still in play."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.simd import VECTOR_BYTES
from svmbench.core.control import Control
from svmbench.core.optimality import violating_pair
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status

from .active import ActiveSet
from .finish import newton_cost, newton_on_block
from .inner import block_steps
from .ledger import Ledger
from .selection import clearances, working_set

# Each block is solved to this share of its starting violation, in at most so many steps a row.
_INNER_SHARE = 0.1
_STEPS_A_ROW = 30
# Rows are set aside once that leaves at most this share of them.
_SHRINK_TO = 0.8
# float32 is given up when the error that it leaves in G could be this large.
_TOO_NOISY = 0.02
# A row is verified unless it is this many of the largest errors seen away from violating.
_SAFETY = 10
_SPOT_CHECKS = 64
_SMALL = 200


class Search:
    """Multipliers and their gradient G = y - K beta, rough for the search and exact on demand."""

    def __init__(self, problem: Problem, control: Control, size: int | None, mixed: bool) -> None:
        self.problem, self.control, self.steps = problem, control, 0
        self.single = mixed and problem.n > _SMALL and problem.gram.has_single_precision()
        self._size = size or (256 if problem.gram.entry_cost > 200 else 1024)
        self._roots = np.sqrt(np.abs(problem.gram.diagonal())) + 1e-150
        self._reach = float(self._roots.max())
        self._buffer = np.empty(0, np.uint8)
        self._smo_nanoseconds, self._newton_price = 0.0, 1.0
        self._alpha = np.zeros(problem.n) if control.warm_start is None else control.warm_start
        self._restart()

    def multipliers(self) -> Array:
        self._alpha[self._active.rows] = self._active.alpha
        return self._alpha.copy()

    def use_double_precision(self) -> None:
        self.multipliers()
        self.single = False
        self._restart()

    def descend(self, target: float) -> Status | None:
        """Go on until no pair violates by more than `target`, or rounding stands in the way."""
        while True:
            active = self._active
            top, bottom = violating_pair(active.alpha, active.G, active.y, active.C)
            noise = self._noise()
            if self.single and noise > _TOO_NOISY:
                self.use_double_precision()
                continue
            enough = max(target, 0.0 if self.single else noise)
            if top - bottom <= enough:
                if len(active.rows) == self.problem.n or self._reconsider_all() <= enough:
                    return None
                continue
            if stopped := self.control.limit_reached(self.steps):
                return stopped
            self._shrink(top, bottom)
            if not self._improve(enough, top - bottom):
                return None
            if self.control.tracing:
                self.control.report(Solution(self.multipliers(), iterations=self.steps))

    def verify(self) -> tuple[float, Array]:
        """The violation and K beta, in float64 for every row that they could depend on."""
        y, C, rough, exact = self.problem.y, self.problem.C, self._rough, self._exact
        beta = self._write_back()
        room = clearances(self._alpha, rough.G, y, C, *violating_pair(self._alpha, rough.G, y, C))
        wanted = room <= _SAFETY * self._error * self._roots
        if not self._error:
            wanted[:: -(-len(y) // _SPOT_CHECKS)] = True
        done = np.zeros(len(y), bool)
        while len(rows := wanted.nonzero()[0]):
            rough.update(rows, beta)
            exact.update(rows, beta)
            errors = np.abs(exact.G[rows] - rough.G[rows]) / self._roots[rows]
            self._error = max(self._error, float(errors.max()), 1e-300)
            rough.G[rows] = exact.G[rows]
            done |= wanted
            top, bottom = violating_pair(self._alpha, rough.G, y, C)
            room = clearances(self._alpha, rough.G, y, C, top, bottom)
            wanted = (room <= _SAFETY * self._error * self._roots) & ~done
        self._activate(done.nonzero()[0])
        top, bottom = violating_pair(self._alpha, rough.G, y, C)
        return top - bottom, y - rough.G

    def _restart(self) -> None:
        gram, y = self.problem.gram, self.problem.y
        self._dtype = np.dtype(np.float32 if self.single else np.float64)
        self._rough, self._exact = Ledger(gram, y, self._dtype), Ledger(gram, y, np.float64)
        self._error = 0.0
        everyone = np.arange(len(y))
        if self._alpha.any():
            self._rough.update(everyone, self._alpha * y)
        self._activate(everyone)

    def _activate(self, rows: Array) -> None:
        self._active = ActiveSet(
            self.problem, rows, self._alpha, self._rough.G, self._dtype, self.control
        )

    def _write_back(self) -> Array:
        active, beta = self._active, self.multipliers() * self.problem.y
        self._rough.record(active.rows, active.G, beta)
        return beta

    def _noise(self) -> float:
        """The typical rounding error of G in the working precision."""
        weighted = self._active.alpha * self._roots[self._active.rows]
        size = np.sqrt(np.einsum("i,i", weighted, weighted))
        return float(np.finfo(self._dtype).eps * (1 + self._reach * size))

    def _shrink(self, top: float, bottom: float) -> None:
        active = self._active
        if len(active.rows) <= _SMALL:
            return
        stay = clearances(active.alpha, active.G, active.y, active.C, top, bottom) <= 0
        if np.count_nonzero(stay) <= _SHRINK_TO * len(stay):
            self._write_back()
            active.keep(stay)

    def _reconsider_all(self) -> float:
        """Bring back the rows that were set aside wrongly. Returns the violation of all."""
        y, C, rough = self.problem.y, self.problem.C, self._rough
        beta, active = self._write_back(), self._active
        top, bottom = violating_pair(active.alpha, active.G, active.y, active.C)
        room = clearances(self._alpha, rough.G, y, C, max(top, bottom), min(top, bottom))
        fresh = rough.update(np.arange(len(y)), beta, room / self._roots / 2)
        top, bottom = violating_pair(self._alpha, rough.G, y, C)
        room = clearances(self._alpha, rough.G, y, C, max(top, bottom), min(top, bottom))
        rows = np.sort(fresh[room[fresh] <= 0])
        self._activate(rows if len(rows) else active.rows)
        active = self._active
        top, bottom = violating_pair(active.alpha, active.G, active.y, active.C)
        return top - bottom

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
        block = self._choose(self._size, active.previous, 0.5)
        return self._smo(block, target)

    def _fits(self, size: int) -> bool:
        return 24 * size**2 <= min(self.control.memory_limit, 1e9)

    def _choose(self, size: int, preferred: Array, share: float) -> Array:
        active = self._active
        if len(active.rows) <= 1.5 * size:
            return np.arange(len(active.rows))
        return working_set(active.alpha, active.G, active.y, active.C, preferred, size, share)

    def _smo(self, block: Array, target: float) -> bool:
        active, size = self._active, len(block)
        alpha = active.alpha[block]
        most = 2000 + _STEPS_A_ROW * size
        if self.control.tracing:
            most = min(most, 4 + self.steps // 2) if False else most
        most = min(most, (self.control.max_iter or np.inf) - self.steps)
        K = active.block(block)
        steps, _ = block_steps(
            K,
            alpha,
            active.G[block],
            active.y[block],
            active.C[block],
            0.9 * target,
            _INNER_SHARE if len(active.rows) > _SMALL else 0.0,
            int(most),
        )
        self.steps += steps
        self._smo_nanoseconds += steps * (60 + size * self._dtype.itemsize / 25)
        active.previous = block
        return active.move(block, alpha, self._dtype)

    def _newton(self, block: Array, target: float, violation: float) -> bool:
        active = self._active
        rows = active.rows[block]
        goal = target / 4 if len(block) == len(active.rows) else max(target / 4, violation / 1e3)
        K = self.problem.gram.block(rows, rows)
        alpha = newton_on_block(
            K,
            active.alpha[block],
            active.G[block],
            active.y[block],
            active.C[block],
            goal,
            self.control,
        )
        self.steps += 1
        return active.move(block, alpha, np.dtype(np.float64))
