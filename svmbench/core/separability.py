"""Whether a hard margin exists. SMO never ends without one, so this is settled beforehand."""

import math
from time import perf_counter
from weakref import WeakKeyDictionary

import numpy as np
from scipy.linalg import lstsq

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.problem import Problem
from svmbench.kernels.functions import Gaussian, Linear, Polynomial
from svmbench.kernels.gram import Gram
from svmbench.kernels.vector import VectorGram

# A factor with more entries than this is not formed; the time limit then guards the solver.
_FACTOR_ENTRIES = 30_000_000
# Hulls this close, as a share of each feature's range, meet but for rounding.
_TOUCHING = 1e-13
# Multiply-adds of a factorisation: up to the first it is orthogonal; past the second, sparse
# data does without one.
_SMALL, _KEPT_SPARSE = 1e8, 2e9
_MOST_STEPS, _ITERATIONS_A_STEP = 500, 200

_verdicts: WeakKeyDictionary[Problem, bool] = WeakKeyDictionary()


def is_inseparable(problem: Problem, time_limit: float | None = None) -> bool:
    """True only where it is shown that no hyperplane separates the classes."""
    if problem not in _verdicts:
        deadline = perf_counter() + (time_limit or math.inf)
        rows = np.flatnonzero(problem.C)
        gram = problem.gram if len(rows) == problem.n else problem.gram.subset(rows)
        with single_threaded_blas():
            verdict = _decide(gram, problem.y[rows], problem.variant.bias != "none", deadline)
        if not verdict and perf_counter() > deadline:  # A later call may have more time.
            return False
        _verdicts[problem] = verdict
    return _verdicts[problem]


def _decide(gram: Gram, y: Array, has_bias: bool, deadline: float) -> bool:
    kernel = gram.kernel
    if isinstance(kernel, Linear | Polynomial | Gaussian):
        if _has_contradicting_duplicates(gram.given_samples(), y):
            return True
        if isinstance(kernel, Gaussian):  # Its Gram matrix of distinct points has full rank.
            return False
        if isinstance(kernel, Linear):
            return _hulls_meet(gram.X, y, has_bias, deadline)
        if kernel.coef0 > 0:
            gram = _same_polynomials(gram.X, kernel.degree)
    if not gram.convexity.proved:  # It may have no features to separate.
        return False
    factor = gram.factor(_FACTOR_ENTRIES // gram.n)
    if factor is None or len(factor.pivots) == gram.n:
        return False
    return _hulls_meet(factor.features, y, has_bias, deadline)


def _same_polynomials(X: Samples, degree: int) -> Gram:
    """All polynomials up to a degree, whatever the units: so take units that rounding spares."""
    X = VectorGram(Linear(), X).X
    return VectorGram(Polynomial(degree, 1 / X.shape[1], 1.0), _typical_units(X))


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


def _hulls_meet(features: Samples, y: Array, has_bias: bool, deadline: float) -> bool:
    """Minimise |(1 - A v)+|^2 by Newton's method, where A has the rows y_i (x_i, 1),
    or y_i x_i without a bias.

    Either every margin A v turns positive, or the slacks end with A' slacks = 0. They then weigh
    each class's points into a point of both convex hulls, which is a proof that can be checked.
    """
    if not has_bias and not abs(features).sum(axis=1).all():  # A sample lies at the origin.
        return True
    A = _signed_rows(features, y, has_bias)
    A = A if is_sparse(features) and _cost(A) > _KEPT_SPARSE else A.toarray()
    shortfalls = np.ones(len(y))
    for _ in range(_MOST_STEPS):
        short = np.flatnonzero(shortfalls > 0)
        rows, slacks = A[short], shortfalls[short]
        if shortfalls.max() < 0.99 or perf_counter() > deadline:
            break
        if np.abs(slacks @ rows).max() <= _TOUCHING * slacks.sum():
            return True
        change = A @ _least_squares(rows, slacks)
        shortfalls -= _best_length(shortfalls, change) * change
    return False


def _cost(A: Samples) -> int:
    return math.prod(A.shape) * min(A.shape)


def _least_squares(A: Samples, target: Array) -> Array:
    """Exact for a small A. Later steps make up for what the quicker methods leave."""
    from scipy.sparse.linalg import lsmr

    if is_sparse(A):
        return lsmr(A, target, atol=0, btol=1e-3, conlim=0, maxiter=_ITERATIONS_A_STEP)[0]
    if _cost(A) <= _SMALL:
        return lstsq(A, target, cond=_TOUCHING / 10, lapack_driver="gelsy")[0]
    tall = len(A) >= A.shape[1]
    square = A.T @ A if tall else A @ A.T
    np.fill_diagonal(square, square.diagonal() + _TOUCHING * square.diagonal().max())
    return np.linalg.solve(square, target @ A) if tall else np.linalg.solve(square, target) @ A


def _best_length(shortfalls: Array, change: Array) -> float:
    """The t that minimises |(shortfalls - t change)+|^2, by Newton's method from the full step."""
    low, high, length = 0.0, math.inf, 1.0
    for _ in range(50):
        slacks = np.maximum(shortfalls - length * change, 0.0)
        pull, curvature = slacks @ change, np.square(change) @ (slacks > 0)
        if abs(pull) <= 1e-6 * length * curvature or high - low < 1e-3:
            break
        low, high = (length, high) if pull > 0 else (low, length)
        length += pull / curvature
        length = length if low < length < high else (low + high) / 2
    return length


def _signed_rows(features: Samples, y: Array, has_bias: bool) -> Samples:
    """The rows of A, scaled so that neither units nor far outliers hide the other rows."""
    from scipy import sparse

    A = sparse.hstack([_typical_units(features), np.ones((len(y), int(has_bias)))], format="csr")
    A = sparse.diags_array(y / abs(A).max(axis=1).toarray().ravel()) @ A
    return A @ sparse.diags_array(1 / abs(A).max(axis=0).toarray().ravel())


def _typical_units(X: Samples) -> Samples:
    """The columns that are not all zero, as CSR, each over the median size of its entries."""
    from scipy import sparse

    X = sparse.csc_array(X, copy=True)
    X.eliminate_zeros()
    X = X[:, np.flatnonzero(np.diff(X.indptr))]
    for entries in np.split(X.data, X.indptr[1:-1])[: X.shape[1]]:
        entries /= np.partition(np.abs(entries), len(entries) // 2)[len(entries) // 2]
    return X.tocsr()
