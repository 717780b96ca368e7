"""The reference backends, each beside the plain use of its library or its usual stand-in.

Usage: python -m svmbench.experiments.benchmarks.reference [cvxopt] [osqp] [subgradient] [smo]
"""

import sys
from collections.abc import Callable
from functools import partial

import cvxopt
import numpy as np
import osqp
from scipy import sparse
from sklearn.linear_model import SGDClassifier
from sklearn.svm import SVC

from svmbench.core.certifying import certify
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution
from svmbench.kernels.functions import Gaussian, Kernel, Linear, Polynomial
from svmbench.learning.training import solve

from .racing import race
from .shapes import SHAPES, generate

_GAMMA = 0.04
_KERNELS: list[Kernel] = [Polynomial(gamma=_GAMMA), Gaussian(_GAMMA)]


def plain_cvxopt(problem: Problem) -> Solution:
    n, y = problem.n, problem.y
    box = cvxopt.spmatrix([-1.0] * n + [1.0] * n, range(2 * n), [*range(n)] * 2)
    P, h = problem.gram.block() * y * y[:, None], np.r_[np.zeros(n), problem.C]
    P, q, h, A, b = map(cvxopt.matrix, (P, -np.ones(n), h, y[None].copy(), 0.0))
    answer = cvxopt.solvers.qp(P, q, box, h, A, b, options={"show_progress": False})
    return Solution(np.ravel(answer["x"]))


def plain_osqp(problem: Problem) -> Solution:
    n, y = problem.n, problem.y
    P = sparse.csc_matrix(np.triu(problem.gram.block()) * y * y[:, None])
    A = sparse.csc_matrix(sparse.vstack([y[None], sparse.eye(n)]))
    qp, bounds = osqp.OSQP(), (np.zeros(n + 1), np.r_[0, problem.C])
    qp.setup(P, -np.ones(n), A, *bounds, polishing=True, eps_abs=1e-4, eps_rel=1e-4, verbose=False)
    return Solution(qp.solve(raise_error=True).x)


def sgd(problem: Problem) -> Solution:
    fitted = SGDClassifier(alpha=1 / problem.C.sum(), random_state=0).fit(problem.gram.X, problem.y)
    return Solution(w=fitted.coef_[0], b=fitted.intercept_[0])


def libsvm(problem: Problem) -> Solution:
    fitted = SVC(gamma=_GAMMA, cache_size=2000).fit(problem.gram.X, problem.y)
    return Solution(np.bincount(fitted.support_, np.abs(fitted.dual_coef_[0]), problem.n))


def compare(name: str, peer: Callable[[Problem], Solution], kernel: Kernel, n: int) -> None:
    """Ours runs to the default tolerance, or against SGD to a gap of SGD's true error."""
    problem = Problem.from_data(*generate(SHAPES["plain"], n, seed=2), kernel)
    best = solve(problem).certificate
    assert best
    error = 1 - best.dual_objective / certify(problem, peer(problem)).objective
    ours = partial(solve, problem, name, Limits(error) if peer is sgd else Limits())
    title = f"{kernel.name}, {n} rows, {ours().status}; the peer's error is {error:.0e}"
    race(title, {name: ours, "peer": partial(peer, problem)})


if __name__ == "__main__":
    races = [
        *(("cvxopt", plain_cvxopt, kernel, 2000) for kernel in _KERNELS),
        *(("osqp", plain_osqp, kernel, 2000) for kernel in _KERNELS),
        *(("subgradient", sgd, Linear(), n) for n in (3000, 100_000)),
        ("smo", libsvm, Gaussian(_GAMMA), 10_000),
    ]
    for entry in races:
        if entry[0] in sys.argv[1:] or not sys.argv[1:]:
            compare(*entry)
