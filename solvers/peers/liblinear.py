"""LIBLINEAR (Fan, Chang, Hsieh, Wang and Lin), as scikit-learn's LinearSVC."""

from dataclasses import dataclass

from sklearn.svm import LinearSVC

from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported
from svmbench.kernels.linear import LinearGram

from ..options import require_choice
from . import common

_DEFAULT_PASSES = 20_000
_DENSE_FROM = 0.5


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
            return Solution(
                w=w,
                b=svc.intercept_[0] + (w * gram.shift).sum(),
                iterations=int(svc.n_iter_),
                stopped=Status.ITERATION_LIMIT if svc.n_iter_ >= passes else None,
            )

        return common.tighten(attempt, control)
