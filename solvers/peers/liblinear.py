"""LIBLINEAR (Fan, Chang, Hsieh, Wang and Lin), as scikit-learn's LinearSVC and LinearSVR."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from sklearn.svm import LinearSVC, LinearSVR

from svmbench.core.ascent import Ascent
from svmbench.core.certifying import certify
from svmbench.core.control import Control
from svmbench.core.feasibility import make_feasible
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution, Status
from svmbench.errors import Unsupported

from ..options import require_choice
from . import common

_DEFAULT_PASSES = 20_000
_DENSE_FROM = 0.5
# Past this gap the margins say little of the multipliers; the dual bound gets this many passes.
_LOOSE_GAP, _BOUND_PASSES = 1e-2, 300


@dataclass(frozen=True)
class Liblinear:
    """Dual coordinate descent, or for the squared loss a primal trust-region Newton method.

    Its own problems are those with a penalised bias or none. Asked for a free bias it penalises
    it all the same, and the difference shows as a gap. It gets the data as given, since centring
    would hide this. `method` "auto" is scikit-learn's choice: primal unless the data is wide.
    """

    takes: ClassVar = {
        "svm": ["c_svc", "epsilon_svr"],
        "loss": ["hinge", "squared_hinge"],
        "bias": ["free", "none", "penalised"],
    }

    layout: str = "auto"
    method: str = "auto"

    def __post_init__(self) -> None:
        require_choice("layout", self.layout, common.LAYOUTS)
        require_choice("method", self.method, ("auto", "dual", "primal"))

    def solve(self, problem: Problem, control: Control) -> Solution:
        gram, data, (svm, loss, bias) = problem.gram, common.Posed.of(problem), problem.variant
        if (features := gram.features()) is None or problem.hard_margin:
            raise Unsupported("LIBLINEAR needs kernel=linear and a finite C; use solver=auto")
        if self.method == "primal" and not problem.is_squared:
            raise Unsupported("LIBLINEAR's primal method needs svm.loss=squared_hinge")
        X = common.laid_out(gram.given_samples(data.rows), self.layout, _DENSE_FROM, control)
        passes, origin = min(control.max_iter or _DEFAULT_PASSES, 2**31 - 1), problem.terms.origin

        def attempt(tolerance: float) -> Solution:
            machine = (LinearSVC if svm == "c_svc" else LinearSVR)(
                **data.arguments,
                loss=loss if svm == "c_svc" else loss.replace("hinge", "epsilon_insensitive"),
                dual="auto" if self.method == "auto" else self.method == "dual",
                fit_intercept=bias != "none",
                tol=tolerance,
                max_iter=passes,
                random_state=control.seed % 2**32,
            ).fit(X, data.y + origin, data.weights)
            w, b = np.ravel(machine.coef_), float(np.ravel(machine.intercept_)[0])
            if not np.isfinite(w).all():
                raise common.not_finite(problem)
            solution = Solution(
                w=np.append(w, b) if bias == "penalised" else w,
                b=b - origin + (w * features.shift).sum() if bias == "free" else None,
                iterations=int(machine.n_iter_),
                stopped=Status.ITERATION_LIMIT if machine.n_iter_ >= passes else None,
            )
            # On its own problem, a loose bound must not cost it a tighter attempt.
            enough = _LOOSE_GAP if bias == "free" else control.gap_tol or _LOOSE_GAP
            with control.untimed():
                return _with_multipliers(problem, solution, enough)

        return common.tighten(attempt, control)


def _with_multipliers(problem: Problem, solution: Solution, enough: float) -> Solution:
    """Add an alpha for the lower bound, since LIBLINEAR returns none. The model stays as it is.

    The certificate fits one to the margins, but with little work. Unless the gap is then small
    `enough`, the dual is climbed for longer.
    """
    proof, features = certify(problem, solution), problem.gram.features()
    assert proof.alpha is not None and features is not None
    if proof.gap <= enough:
        return solution
    ascent = Ascent(problem, features, proof.alpha, solution.b or 0.0)
    alpha = make_feasible(ascent.climb(_BOUND_PASSES), problem.y, problem.C, problem.sums)
    climbed = replace(solution, alpha=alpha)
    return climbed if certify(problem, climbed).gap < proof.gap else solution
