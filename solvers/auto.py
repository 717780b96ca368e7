"""The fast backend that suits the problem's shape."""

from dataclasses import dataclass, replace

from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.kernels.linear import LinearGram

from .block_smo import BlockSMO
from .newton import Newton

# SMO is quicker on a linear problem with few rows, or few more than features, unless the product
# of C and K_ii makes it ill-conditioned.
_FEW_ROWS, _ROWS_A_FEATURE, _MOST_ROWS = 600, 8, 4000
_WELL_CONDITIONED, _WITHIN_FLOAT64 = 1e3, 1e8


@dataclass(frozen=True)
class Auto:
    """`newton` for most linear problems and `block_smo` otherwise. The message names the choice."""

    def solve(self, problem: Problem, control: Control) -> Solution:
        if _suits_newton(problem):
            name, solution = "newton", Newton().solve(problem, control)
        else:
            name, solution = "block_smo", BlockSMO().solve(problem, control)
        message = "; ".join(filter(None, [f"picked {name}", solution.message]))
        return replace(solution, message=message)


def _suits_newton(problem: Problem) -> bool:
    gram = problem.gram
    if not isinstance(gram, LinearGram):
        return False
    n, d = gram.X.shape
    if n > max(_FEW_ROWS, min(_ROWS_A_FEATURE * d, _MOST_ROWS)):
        return True
    if problem.hard_margin:
        return n > _FEW_ROWS or gram.diagonal().max() > _WELL_CONDITIONED * d
    # With more features than rows the data is separable, and C hardly matters.
    limit = _WITHIN_FLOAT64 if d >= n else _WELL_CONDITIONED
    return problem.C.max() * gram.diagonal().mean() > limit
