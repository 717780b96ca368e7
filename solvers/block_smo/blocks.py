"""One round of the search: choose a block, and solve it by SMO or by Newton's method."""

import copy
import math

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Control
from svmbench.core.optimality import Ends
from svmbench.kernels.gram import Gram

from .active import ActiveSet
from .finish import newton_cost, newton_on_block
from .inner import block_steps, step_nanoseconds
from .selection import working_set, worst_stretch

#: Up to this many rows, float32, shrinking and caching cost more than they save.
SMALL = 200

# Rows a block: a larger one needs fewer updates of G, but its own entries grow as the square. So
# fewer where entries are costly; all of them once few are in play.
_BLOCK, _COSTLY_BLOCK, _WHOLE = 1536, 768, 2048
# Where an entry is costly, all of up to this many once they are mostly support vectors.
_COSTLY, _LARGEST, _MOSTLY = 130, 4096, 0.6
# A block is solved to this share of its starting violation, in at most so many steps a row.
_INNER_SHARE = 0.1
_STEPS_A_ROW = 30
# Neighbours hardly feel the rows outside their block, so it pays to solve it further.
_LOCAL_BLOCK, _LOCAL_SHARE = 1024, 0.01
# More blocks a region save updates of the rest, whose G goes the more stale.
_REGION, _REGION_BLOCKS = 4096, 6
_NEWTON_BYTES = 1e9


class BlockSolver:
    """SMO, until it has spent what Newton's method would cost; then that, and SMO again.

    So an easy problem never pays for a factorisation, and an ill-conditioned one pays about twice
    what the better method alone would. Costs are counted, not timed, so that runs repeat exactly.
    """

    def __init__(self, gram: Gram, control: Control, size: int | None) -> None:
        self.steps, self.newtons = 0, 0
        self._entry_cost, self._control = gram.entry_cost, control
        is_costly = gram.entry_cost > _COSTLY
        self._size = size or (_COSTLY_BLOCK if is_costly else _BLOCK)
        self._whole = size or _WHOLE
        self._largest = _LARGEST if is_costly and not size else 0
        if gram.n > SMALL:
            # Two blocks can be alive at once.
            fitting = max(16, math.isqrt(int(control.memory_limit / 32)))
            self._size, self._whole = min(self._size, fitting), min(self._whole, fitting)
            self._largest = min(self._largest, fitting)
        self._smo_nanoseconds, self._newton_price = 0.0, 1.0

    def improve(self, active: ActiveSet, target: float, ends: Ends) -> bool:
        """False if rounding left nothing to gain."""
        budget = self._smo_nanoseconds / self._newton_price
        if budget > 1e6 and self.newton(active, target, ends.violation, budget):
            return True
        if active.is_local and len(active.rows) > 4 * _REGION:
            return self._region(active, target, ends)
        return self._smo(active, target, ends)

    def _region(self, active: ActiveSet, target: float, ends: Ends) -> bool:
        """Several blocks within one neighbourhood, and only then an update of all the rest."""
        inside = np.zeros(len(active.rows), bool)
        inside[_neighbours(active, ends, _REGION)] = True
        region = copy.copy(active)
        region.keep(inside)
        for _ in range(_REGION_BLOCKS):
            if self._control.limit_reached(self.steps):
                break
            if not self._smo(region, target, region.ends()):
                break
        return active.move(inside.nonzero()[0], region.alpha, active.dtype)

    def _smo(self, active: ActiveSet, target: float, ends: Ends) -> bool:
        control, everyone = self._control, len(active.rows)
        settled = self.steps > 0 and everyone <= self._whole
        if self._whole < everyone <= self._largest:
            settled = int(np.count_nonzero(active.alpha)) >= _MOSTLY * everyone
        share = _INNER_SHARE if everyone > SMALL or control.tracing else 0.0
        if active.is_local and everyone > self._whole:
            block, share = _neighbours(active, ends, min(self._size, _LOCAL_BLOCK)), _LOCAL_SHARE
        else:
            block = _choose(active, ends, everyone if settled else self._size, active.previous, 0.5)
        most = min(2000 + _STEPS_A_ROW * len(block), (control.max_iter or math.inf) - self.steps)
        K, state = active.block(block), active.copy_of(block)
        steps = block_steps(K, K.diagonal().copy(), None, state, 0.9 * target, share, int(most))
        self.steps += steps
        self._smo_nanoseconds += steps * step_nanoseconds(len(block) * K.itemsize)
        active.previous = block
        return active.move(block, state.alpha, K.dtype)

    def newton(self, active: ActiveSet, target: float, violation: float, budget: float) -> bool:
        """Solve for the free multipliers and the worst violators, if `budget` nanoseconds do."""
        free = np.flatnonzero((active.alpha > 0) & (active.alpha < active.C))
        fitting = math.isqrt(int(min(self._control.memory_limit, _NEWTON_BYTES) / 24))
        size = min(len(active.rows), fitting, len(free) + max(1024, len(free) // 2))
        cost = newton_cost(size, len(free), self._entry_cost)
        if budget < cost or size < min(len(active.rows), len(free) + 16):
            return False
        block = _choose(active, active.ends(), size, free, 1.0)
        # Rows outside the block will undo anything finer.
        goal = target / 4 if len(block) == len(active.rows) else max(target / 4, violation / 1e3)
        K = active.exact.block(active.rows[block], active.rows[block])
        alpha = newton_on_block(K, active.copy_of(block), goal, self._control)
        moved = active.move(block, alpha, K.dtype)
        self.steps, self.newtons = self.steps + moved, self.newtons + 1
        self._smo_nanoseconds, self._newton_price = 0.0, 0.5 if moved else 2.0
        return moved


def _choose(active: ActiveSet, ends: Ends, size: int, preferred: Array, share: float) -> Array:
    if len(active.rows) <= size:
        return np.arange(len(active.rows))
    return working_set(active.everyone, ends, preferred, size, share)


def _neighbours(active: ActiveSet, ends: Ends, size: int) -> Array:
    """Under a narrow kernel only neighbours interact, so only a block of them settles anything.

    A few violators from afar join them, which carry each group's sum between places.
    """
    first = worst_stretch(active.everyone, ends, size)
    afar = _choose(active, ends, max(4, size // 8), active.rows[:0], 0.0)
    return np.append(np.arange(first, first + size), afar[(afar < first) | (afar >= first + size)])
