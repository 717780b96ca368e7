"""oneDAL's SVM, from scikit-learn-intelex."""

from dataclasses import dataclass

import numpy as np

from svmbench.compute.threads import thread_count
from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.errors import Unsupported

from ..options import require_choice
from . import common

_DEFAULT_MAX_ITER = 10_000
# Dense is the safer layout: on some CSR data (w8a) oneDAL returns a wrong answer.
_DENSE_FROM = 0.02
# A tighter attempt may take this many times the iterations of the one before.
_PATIENCE = 10


@dataclass(frozen=True)
class Onedal:
    """ThunderSVM's working-set method, on all cores, in float64 or float32.

    This calls oneDAL itself: the package's scikit-learn face may fall back on LIBSVM unasked.
    """

    precision: str = "float64"
    layout: str = "auto"

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, ("float64", "float32"))
        require_choice("layout", self.layout, common.LAYOUTS)

    def solve(self, problem: Problem, control: Control) -> Solution:
        try:
            from daal4py import daalinit
            from onedal.svm import SVC
        except ImportError as error:
            raise Unsupported("oneDAL is missing: pip install 'svmbench[onedal]'") from error
        kernel = common.kernel_arguments(problem.gram.kernel)
        if kernel is None or problem.hard_margin:
            raise Unsupported(
                "oneDAL needs kernel=linear, poly or rbf and a finite C; use solver=auto"
            )
        daalinit(thread_count())
        data, dtype = common.Weighted.of(problem), np.dtype(self.precision)
        X = common.laid_out(problem.gram.X[data.rows], self.layout, _DENSE_FROM, control, dtype)
        classes = (data.y > 0).astype(dtype)
        weights = None if data.weights is None else data.weights.astype(dtype)
        patience = max_iter = min(control.max_iter or _DEFAULT_MAX_ITER, 2**31 - 1)

        def attempt(tolerance: float) -> Solution:
            nonlocal patience
            cache, limit = common.cache_megabytes(control), min(max_iter, patience)
            svc = SVC(C=data.C, tol=tolerance, max_iter=limit, cache_size=cache, **kernel)
            svc.fit(X, classes, weights, class_count=2)
            iterations = int(np.max(svc.n_iter_))
            # Given a tolerance below its rounding errors, it would go on to the very limit.
            patience = _PATIENCE * iterations
            return common.dual_solution(problem, data, svc, iterations, max_iter)

        return common.tighten(attempt, control)
