"""LIBSVM (Chang and Lin), through scikit-learn."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from sklearn import svm

from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution

from ..options import require_choice
from . import common

# The share of non-zeros from which dense rows are faster.
_DENSE_FROM = 0.07
_MACHINES = {
    "c_svc": svm.SVC,
    "nu_svc": svm.NuSVC,
    "one_class": svm.OneClassSVM,
    "epsilon_svr": svm.SVR,
    "nu_svr": svm.NuSVR,
}


@dataclass(frozen=True)
class Libsvm:
    """Second-order SMO with shrinking. Its float32 cache bounds the gap that it can reach.

    A kernel that it does not have is given to it as a matrix, computed on the clock.
    """

    takes: ClassVar = {"svm": list(_MACHINES)}

    layout: str = "auto"

    def __post_init__(self) -> None:
        require_choice("layout", self.layout, common.LAYOUTS)

    def solve(self, problem: Problem, control: Control) -> Solution:
        gram, data = problem.gram, common.Posed.of(problem)
        if kernel := common.kernel_arguments(gram.kernel):
            X = common.laid_out(gram.X[data.rows], self.layout, _DENSE_FROM, control)
        else:
            control.require_memory(12 * len(data.rows) ** 2)
        # LIBSVM's own limit, which scikit-learn removes.
        max_iter = min(control.max_iter or max(10**7, 100 * problem.n), 2**31 - 1)

        def attempt(tolerance: float) -> Solution:
            machine = _MACHINES[problem.variant.svm](
                **data.arguments,
                tol=tolerance,
                max_iter=max_iter,
                cache_size=common.cache_megabytes(control),
                **kernel or {"kernel": "precomputed"},
            )
            try:
                machine.fit(X if kernel else gram.block(data.rows, data.rows), data.y, data.weights)
            except ValueError as error:
                if "not finite" not in str(error):
                    raise
                raise common.not_finite(problem) from error
            iterations = int(np.max(machine.n_iter_))
            return common.dual_solution(problem, data, machine, iterations, max_iter)

        return common.tighten(attempt, control)
