"""oneDAL's SVM, from scikit-learn-intelex."""

from dataclasses import dataclass
from typing import ClassVar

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
_MACHINES = {"c_svc": "SVC", "nu_svc": "NuSVC", "epsilon_svr": "SVR", "nu_svr": "NuSVR"}


@dataclass(frozen=True)
class Onedal:
    """ThunderSVM's working-set method, on all cores, in float64 or float32.

    This calls oneDAL itself: the package's scikit-learn face may fall back on LIBSVM unasked.
    """

    takes: ClassVar = {"svm": list(_MACHINES)}

    precision: str = "float64"
    layout: str = "auto"

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, ("float64", "float32"))
        require_choice("layout", self.layout, common.LAYOUTS)

    def solve(self, problem: Problem, control: Control) -> Solution:
        try:
            from daal4py import daalinit, num_threads
            from onedal import svm
        except ImportError as error:
            raise Unsupported("oneDAL is missing: pip install 'svmbench[onedal]'") from error
        kernel = common.kernel_arguments(problem.gram.kernel)
        if kernel is None or problem.hard_margin:
            raise Unsupported(
                "oneDAL needs kernel=linear, poly, rbf or sigmoid and a finite C; use solver=auto"
            )
        data, dtype = common.Posed.of(problem), np.dtype(self.precision)
        X = common.laid_out(problem.gram.X[data.rows], self.layout, _DENSE_FROM, control, dtype)
        classes = 2 if problem.size == problem.n else 0
        y = (data.y > 0 if classes else data.y).astype(dtype)
        weights = None if data.weights is None else data.weights.astype(dtype)
        patience = max_iter = min(control.max_iter or _DEFAULT_MAX_ITER, 2**31 - 1)

        def attempt(tolerance: float) -> Solution:
            nonlocal patience
            cache, limit = common.cache_megabytes(control), min(max_iter, patience)
            machine = getattr(svm, _MACHINES[problem.variant.svm])(
                **data.arguments, tol=tolerance, max_iter=limit, cache_size=cache, **kernel
            )
            machine.fit(X, y, weights, class_count=classes)
            iterations = int(np.max(machine.n_iter_))
            # Given a tolerance below its rounding errors, it would go on to the very limit.
            patience = _PATIENCE * iterations
            return common.dual_solution(problem, data, machine, iterations, max_iter)

        with common.ONE_AT_A_TIME:
            threads = num_threads()
            daalinit(thread_count())
            try:
                return common.tighten(attempt, control)
            finally:
                daalinit(threads)
