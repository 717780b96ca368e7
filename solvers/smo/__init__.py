"""Sequential minimal optimisation.

steps.py updates a pair in the textbook's symbols, and two_variable.py has its formulas for L, H and
the clipped alpha2. loops.py holds the outer loops, selection.py chooses the pairs, and cache.py
keeps rows of K.
"""

from dataclasses import dataclass

from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from ..options import require_choice, require_positive
from .loops import Run
from .selection import Rule
from .steps import Step

_RULES = {
    "platt": Rule.PLATT_ALL,
    "max_violating": Rule.MAX_VIOLATING,
    "second_order": Rule.SECOND_ORDER,
}


@dataclass(frozen=True)
class SMO:
    """Maximises the dual over two multipliers of a group at a time, or over one if it has none.

    `selection` is how the pair is chosen: by Platt's heuristics, as the pair that violates the
    KKT conditions most (Keerthi et al.), or by the gain in the dual (Fan, Chen and Lin).
    `cache_mb` bounds the rows of K that are kept.
    """

    takes = "all"

    selection: str = "platt"
    cache_mb: float = 1000

    def __post_init__(self) -> None:
        require_choice("selection", self.selection, list(_RULES))
        require_positive("cache_mb", self.cache_mb)

    def solve(self, problem: Problem, control: Control, log: list[Step] | None = None) -> Solution:
        """Each step is appended to `log`, if one is given."""
        return Run(problem, control, _RULES[self.selection], self.cache_mb * 1e6, log).solve()
