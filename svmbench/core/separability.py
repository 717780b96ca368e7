"""Whether a hard margin exists. SMO never ends without one, so this is settled beforehand."""

from weakref import WeakKeyDictionary

import numpy as np

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.problem import Problem
from svmbench.kernels.functions import Gaussian, Linear, Polynomial
from svmbench.kernels.gram import Gram
from svmbench.kernels.vector import VectorGram

# A factor with more entries than this is not formed; the time limit then guards the solver.
_FACTOR_ENTRIES = 30_000_000
_INFEASIBLE = 2

_verdicts: WeakKeyDictionary[Problem, bool] = WeakKeyDictionary()


def is_inseparable(problem: Problem, time_limit: float | None = None) -> bool:
    """True only where it is shown that no hyperplane separates the classes."""
    if problem not in _verdicts:
        rows = np.flatnonzero(problem.C)
        gram = problem.gram if len(rows) == problem.n else problem.gram.subset(rows)
        _verdicts[problem] = _decide(gram, problem.y[rows], time_limit)
    return _verdicts[problem]


def _decide(gram: Gram, y: Array, time_limit: float | None) -> bool:
    kernel = gram.kernel
    if isinstance(kernel, Linear | Polynomial | Gaussian):
        if _has_contradicting_duplicates(gram.given_samples(), y):
            return True
        if isinstance(kernel, Gaussian):  # Its Gram matrix of distinct points has full rank.
            return False
        if isinstance(kernel, Linear):
            return _no_hyperplane(gram.X, y, time_limit)
        if kernel.coef0 > 0:
            gram = _same_polynomials(gram.X, kernel.degree)
    factor = gram.factor(_FACTOR_ENTRIES // gram.n)
    if factor is None or len(factor.pivots) == gram.n:
        return False
    return _no_hyperplane(factor.features, y, time_limit)


def _same_polynomials(X: Samples, degree: int) -> Gram:
    """All polynomials up to a degree, whatever the units: so take units that rounding spares."""
    X = VectorGram(Linear(), X).X
    return VectorGram(Polynomial(degree, 1 / X.shape[1], 1.0), _unit_columns(X))


def _unit_columns(X: Samples) -> Samples:
    reach = abs(X).max(axis=0)
    reach = reach.toarray().ravel() if is_sparse(X) else reach
    return X * (1 / np.where(reach > 0, reach, 1.0))


def _has_contradicting_duplicates(X: Samples, y: Array) -> bool:
    if is_sparse(X):
        X = X.copy()
        X.eliminate_zeros()
        spans = map(slice, X.indptr[:-1], X.indptr[1:])
        keys = [X.indices[span].tobytes() + X.data[span].tobytes() for span in spans]
    else:
        keys = [row.tobytes() for row in X + 0.0]  # Adding zero turns -0.0 into 0.0.
    positives = {key for key, label in zip(keys, y, strict=True) if label > 0}
    return any(key in positives for key, label in zip(keys, y, strict=True) if label < 0)


def _no_hyperplane(features: Samples, y: Array, time_limit: float | None) -> bool:
    """The linear programme: is there a (w, b) with y_i (w.x_i + b) >= 1 for every i?"""
    from scipy import sparse
    from scipy.optimize import linprog

    columns = [sparse.csr_array(_unit_columns(features)), np.ones((len(y), 1))]
    rows = sparse.diags_array(-y) @ sparse.hstack(columns, format="csr")
    options = {"time_limit": time_limit or np.inf}
    cost, ones = np.zeros(rows.shape[1]), np.ones(len(y))
    return linprog(cost, rows, -ones, bounds=(None, None), options=options).status == _INFEASIBLE
