"""The fast backend that suits the problem's shape."""

from dataclasses import dataclass, replace

from svmbench.arrays import is_sparse
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.kernels.linear import LinearGram

from .block_smo import BlockSMO
from .newton import Newton

# SMO is the quicker on a small linear problem, as long as C K_ii keeps it well conditioned. The
# more features there are to a row, the less C matters and the dearer Newton's systems become.
_FEW_ROWS, _MOST_ROWS, _ROWS_A_FEATURE = 600, 4000, 8
_TALL_LIMIT, _SQUARE_LIMIT, _WIDE_LIMIT = 1e4, 1e3, 1e8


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
    is_tall = n > _ROWS_A_FEATURE * d
    if n > (_FEW_ROWS if is_tall or is_sparse(gram.packed) else _MOST_ROWS):
        return True
    size = float(gram.diagonal().mean())
    if problem.hard_margin:
        return size > _SQUARE_LIMIT * d
    limit = _TALL_LIMIT / n if is_tall else _SQUARE_LIMIT if n > d else _WIDE_LIMIT
    return float(problem.C.max()) * size > limit
