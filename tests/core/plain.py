"""The textbook's bounds in plain numpy, sharing no code with the package."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from svmbench import Gaussian, Linear, Polynomial


class Bounds(NamedTuple):
    primal: float
    dual: float

    @property
    def gap(self):
        return (self.primal - self.dual) / self.primal


def noisy_data(n=60, d=3, noise=1.0, seed=0):
    """A curved boundary. With noise the classes overlap, so every kind of multiplier occurs."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(n, d))
    signal = X[:, 0] + X[:, -1] ** 2 + noise * random.normal(size=n)
    return X, np.where(signal > np.median(signal), 1.0, -1.0)


def separable_data(n=60, d=3, seed=0):
    X = np.random.default_rng(seed).normal(size=(n, d))
    y = np.where(X[:, 0] > 0.3, 1.0, -1.0)
    X[:, 0] += 0.1 * y
    return X, y


def kernel_matrix(kernel, X, Z):
    match kernel:
        case Linear():
            return X @ Z.T
        case Polynomial():
            return (kernel.gamma * (X @ Z.T) + kernel.coef0) ** kernel.degree
        case Gaussian():
            return np.exp(-kernel.gamma * cdist(X, Z, "sqeuclidean"))


def primal_objective(margins, squared_norm, C):
    margins, C = margins[C > 0], C[C > 0]
    if np.isinf(C).any():
        return squared_norm / 2 / margins.min() ** 2 if margins.min() > 0 else np.inf
    return squared_norm / 2 + C @ np.maximum(0, 1 - margins)


def bounds(model, X, y, C):
    """P of a model, and D of its coefficients, which must be feasible as multipliers."""
    C, support, coef = np.broadcast_to(C, y.shape), model.support, model.coef
    alpha = coef * y[support]
    assert (alpha >= 0).all() and (alpha <= C[support] * (1 + 1e-15)).all()
    assert abs(coef.sum()) <= 1e-12 * alpha.sum()
    if model.w is None:
        scores = kernel_matrix(model.kernel, X, X[support]) @ coef
        squared_norm = dual_squared_norm = coef @ scores[support]
    else:
        scores, squared_norm = X @ model.w, model.w @ model.w
        dual_squared_norm = np.square(X[support].T @ coef).sum()
    primal = primal_objective(y * (scores + model.b), squared_norm, C)
    return Bounds(primal, alpha.sum() - dual_squared_norm / 2)
