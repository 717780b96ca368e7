"""Working-set decomposition: the fast backend for any kernel."""

import math
from dataclasses import dataclass, replace

from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import InputError

from ..huge_c import clearing_factor
from ..options import require_choice
from .blocks import SMALL
from .draft import draft
from .search import Search

# float32 reaches this violation on its own; the first float64 check happens here.
_FIRST_TARGET = 1e-3
_LONGEST_LEAP = 1e5
# The integers' errors are put right at this many times the target, unless below this share of it.
_COARSE_REACH, _QUIET = 3, 0.1
# Errors that are left move a violation by up to this many typical ones. Aiming lower costs a few
# steps; a certificate that fails costs a second one.
_WORST_NOISE = 6
# Rounds that may pass without halving the distance to the tolerance.
_PATIENCE = 4


@dataclass(frozen=True)
class BlockSMO:
    """Maximise the dual over a few hundred multipliers at a time, with shrinking.

    The search computes kernel values from small integers on wide data, or else in float32, where
    that is safe; a large wide problem begins on a draft in bytes. This is iterative refinement: the
    gradient is then recomputed in float64, and the search goes on from it with errors that shrink
    with its steps. If they do not shrink, it goes on in the next precision.

    `working_set` is the size of a block (default: from the problem); `precision` is `mixed` or
    `float64`.
    """

    takes, thread_safe, reads_tables = "all", True, True
    working_set: int | None = None
    precision: str = "mixed"

    def __post_init__(self) -> None:
        if self.working_set is not None and self.working_set not in range(4, 8193):
            raise InputError(f"solver.working_set must be 4 to 8192, not {self.working_set!r}")
        require_choice("precision", self.precision, ("mixed", "float64"))

    def solve(self, problem: Problem, control: Control) -> Solution:
        known, is_mixed = control.known, self.precision == "mixed"
        may_draft = is_mixed and not (self.working_set or control.max_iter)
        if may_draft and known and known.table and (drafted := draft(problem, control, known)):
            return drafted
        search = Search(problem, control, self.working_set, is_mixed)
        kkt_tol = control.kkt_tol or math.inf
        target = 0.9 * max(_FIRST_TARGET, min(kkt_tol, control.gap_tol or math.inf, 0.1))
        target *= 1.0 if control.kkt_tol else float(abs(problem.r).mean()) or 1.0
        best, least, idle_rounds = Solution(search.state.multipliers()), math.inf, 0
        if search.is_coarse and (solution := _with_one_certificate(search, control)):
            return solution
        while not (stopped := search.descend(target)):
            violation = search.verify()
            alpha, scores = search.state.multipliers(), search.state.scores()
            factor = clearing_factor(problem, alpha, scores) if control.gap_tol else 1.0
            solution = Solution(factor * alpha, iterations=search.steps)
            # kkt_tol is met in its strict form, with exact bounds, as LIBSVM meets it.
            shortfall = violation / (0.99 * kkt_tol)
            if shortfall <= 1 or control.gap_tol:
                # A small problem gets the very certificate that its answer will.
                given = factor * scores if problem.size > SMALL else None
                shortfall = max(shortfall, control.shortfall(solution, given, strict=True))
            if shortfall <= 1 and search.presumes:
                search.presume_nothing()
                continue
            if shortfall <= 1:
                return solution
            control.report(solution)
            idle_rounds = 0 if shortfall < least / 2 else idle_rounds + 1
            if shortfall <= least:
                best, least = solution, shortfall
            reached = violation <= 2 * target
            # The gap is about proportional to the violation.
            target = 0.8 * violation / min(shortfall, _LONGEST_LEAP)
            if search.single and idle_rounds >= (2 if reached else 1):
                search.raise_precision()
                idle_rounds = 0
            elif idle_rounds >= _PATIENCE:
                message = "rounding allows no more progress"
                return replace(best, iterations=search.steps, message=message)
            elif not search.single and (idle_rounds or not reached):
                search.polish(target)
        return Solution(search.state.multipliers(), iterations=search.steps, stopped=stopped)


def _with_one_certificate(search: Search, control: Control) -> Solution | None:
    """On wide data a float64 check costs as much as a screened certificate, so one serves for both.

    None if the run needs more than such a certificate, or the first try falls short.
    """
    if control.detailed or control.gap_tol or (control.kkt_tol or 0) < _FIRST_TARGET / 10:
        return None
    problem, target = search.problem, 0.9 * min(control.kkt_tol or 0, 0.1)
    if search.descend(_COARSE_REACH * target):
        return None
    if (noise := search.whole_noise()) <= _QUIET * target:
        target -= _WORST_NOISE * noise
    elif search.is_coarse:
        search.verify()
    if search.descend(target):
        return None
    alpha = make_feasible(search.state.multipliers(), problem.y, problem.C, problem.sums)
    solution = Solution(alpha, iterations=search.steps)
    return solution if control.shortfall(solution, strict=True) <= 1 else None
