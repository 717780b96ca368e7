"""The fast backend that suits the problem's shape."""

from dataclasses import dataclass, replace

import numpy as np

from svmbench.arrays import Array, is_sparse
from svmbench.core.batch import Batch
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution
from svmbench.core.terms import Terms
from svmbench.kernels.features import Features

from .block_smo import BlockSMO
from .block_smo.batch import solve_blocks
from .newton import Newton
from .newton.iteration import TINY
from .newton.small import is_small
from .primal.interior import finish_from_inside

# SMO is the quicker on a small linear problem, as long as C K_ii keeps it well conditioned. The
# more features there are to a row, the less C matters and the dearer Newton's systems become.
# The nu machines get no coordinate descent, so on dense data they stay with SMO for longer.
_FEW_VARIABLES, _FEW_ROWS, _MOST_ROWS, _ROWS_A_FEATURE = 300, 600, 4000, 8
_TALL_LIMIT, _SQUARE_LIMIT, _WIDE_LIMIT = 1e4, 1e3, 1e8
_NARROW_MARGIN = 0.1


@dataclass(frozen=True)
class Auto:
    """`newton` for most linear problems and `block_smo` otherwise. The message names the choice."""

    takes, thread_safe, reads_tables = "all", True, True

    def solve(self, problem: Problem, control: Control) -> Solution:
        if _suits_newton(problem):
            name, solution = "newton", Newton().solve(problem, control)
        else:
            name, solution = "block_smo", BlockSMO().solve(problem, control)
        # They have a message only where rounding has stopped them short.
        if solution.message and (finished := finish_from_inside(problem, control, solution)):
            name, solution = f"{name}, then interior-point steps", finished
        message = "; ".join(filter(None, [f"picked {name}", solution.message]))
        return replace(solution, message=message)

    def solve_batch(self, batch: Batch, limits: Limits) -> tuple[Array, Array]:
        """`block_smo`'s inner loop, for about as long as Newton's method would take."""
        gram, sizes = batch.gram.features(), batch.starts[1:] - batch.starts[:-1]
        if gram is None:
            return solve_blocks(batch, limits, 5e5 + 4 * sizes**2)
        if _is_stiff(gram, int(sizes.max()), _price(batch.terms)):
            # Classes that lie apart are still separated at once, in a step or two a row.
            return solve_blocks(batch, limits, 1e5 + sizes**2)
        return solve_blocks(batch, limits, 1e6 + sizes**2)


def _suits_newton(problem: Problem) -> bool:
    if (gram := problem.gram.features()) is None:
        return False
    n, d = gram.X.shape
    if problem.size > _FEW_VARIABLES and (is_sparse(gram.packed) or not problem.sums.any()):
        return True
    if n > (_FEW_ROWS if n > _ROWS_A_FEATURE * d else _MOST_ROWS):
        return True
    if n > max(2 * d, TINY) and (problem.is_squared or is_small(problem.size, d)):
        return True
    return _is_stiff(gram, n, _price(problem.terms))


def _price(terms: Terms) -> float:
    """The C of a two-class SVM that is about as hard for SMO."""
    if terms.d is not None and terms.d.any():
        return 0.5 / float(terms.d[terms.C > 0].min())
    # A nu machine's margin is not known in advance, and may be narrow.
    return float(terms.C.max()) / (float(np.abs(terms.r).mean()) or _NARROW_MARGIN)


def _is_stiff(gram: Features, n: int, C: float) -> bool:
    """Whether SMO may crawl on n of these samples."""
    size, d = float(gram.diagonal().sum()) / gram.n, gram.X.shape[1]
    if C == np.inf:
        return size > _SQUARE_LIMIT * d
    is_tall = n > _ROWS_A_FEATURE * d
    return C * size > (
        _TALL_LIMIT / n if is_tall else _SQUARE_LIMIT * d / n if n > d else _WIDE_LIMIT
    )
