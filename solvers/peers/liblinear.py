"""LIBLINEAR (Fan, Chang, Hsieh, Wang and Lin), as scikit-learn's LinearSVC."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize
from sklearn.svm import LinearSVC

from svmbench.arrays import Array
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.certifying import certify
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported
from svmbench.kernels.linear import LinearGram

from ..options import require_choice
from . import common

_DEFAULT_PASSES = 20_000
_DENSE_FROM = 0.5
# Past this gap, the dual bound is raised by this many steps.
_LOOSE_GAP, _BOUND_STEPS = 1e-2, 300


@dataclass(frozen=True)
class Liblinear:
    """Dual coordinate descent on the hinge loss, for the linear kernel.

    It penalises the bias, as the weight of a constant feature. That is a different problem, and
    the difference shows as a gap. It gets the data as given, since centring would hide this.
    """

    layout: str = "auto"

    def __post_init__(self) -> None:
        require_choice("layout", self.layout, common.LAYOUTS)

    def solve(self, problem: Problem, control: Control) -> Solution:
        gram, data = problem.gram, common.Weighted.of(problem)
        if not isinstance(gram, LinearGram) or problem.hard_margin:
            raise Unsupported("LIBLINEAR needs kernel=linear and a finite C; use solver=auto")
        X = common.laid_out(gram.given_samples(data.rows), self.layout, _DENSE_FROM, control)
        passes = min(control.max_iter or _DEFAULT_PASSES, 2**31 - 1)

        def attempt(tolerance: float) -> Solution:
            svc = LinearSVC(
                loss="hinge",
                dual=True,
                C=data.C,
                tol=tolerance,
                max_iter=passes,
                random_state=control.seed % 2**32,
            ).fit(X, data.y, data.weights)
            w = svc.coef_[0]
            solution = Solution(
                w=w,
                b=svc.intercept_[0] + (w * gram.shift).sum(),
                iterations=int(svc.n_iter_),
                stopped=Status.ITERATION_LIMIT if svc.n_iter_ >= passes else None,
            )
            with control.untimed():
                return _with_multipliers(problem, solution)

        return common.tighten(attempt, control)


def _with_multipliers(problem: Problem, solution: Solution) -> Solution:
    """Add an alpha for the lower bound, since LIBLINEAR returns none. The model stays as it is.

    The certificate fits one to the margins, but that fails for a rough model, or with thousands
    of samples on the margin. L-BFGS-B then climbs the dual.
    """
    gram, y, C = problem.gram, problem.y, problem.C
    proof = certify(problem, solution)
    if proof.gap <= _LOOSE_GAP or not (typical := gram.diagonal().mean()):
        return solution
    # b is the multiplier of y'alpha = 0, and a mild penalty does the rest.
    b, penalty = solution.b or 0.0, typical / 30
    unit = 1 / np.sqrt(np.maximum(gram.diagonal(), 1e-3 * typical))

    def negated_dual(scaled: Array) -> tuple[float, Array]:
        beta = scaled * unit * y
        scores, excess = gram.product(beta), beta.sum()
        value = (beta * (scores / 2 - y)).sum() + (b + penalty * excess / 2) * excess
        return value, (y * (scores + b + penalty * excess) - 1) * unit

    start = np.where(proof.margins < 1 - _LOOSE_GAP, C / unit, 0.0)
    options = {"maxiter": _BOUND_STEPS, "ftol": 0, "gtol": 0}
    with single_threaded_blas():
        found = minimize(negated_dual, start, jac=True, bounds=Bounds(0, C / unit), options=options)
    climbed = replace(solution, alpha=make_feasible(found.x * unit, y, C, problem.sums))
    return climbed if certify(problem, climbed).gap < proof.gap else solution
