"""Each machine's primal in plain numpy, as its own paper writes it; and small problems to pose."""

import numpy as np

from svmbench import Gaussian, Linear, Polynomial
from svmbench.learning.formulations import CSVC, EpsilonSVR, NuSVC, NuSVR, OneClass
from tests.core.plain import kernel_matrix, noisy_data

OPTIONS = [
    (loss, bias) for loss in ("hinge", "squared_hinge") for bias in ("free", "none", "penalised")
]
FAMILY = [
    *(CSVC(*options) for options in OPTIONS),
    *(EpsilonSVR(0.2, *options) for options in OPTIONS),
    *(NuSVC(0.8), OneClass(0.3), NuSVR(0.4)),
]
KERNELS = [Linear(), Polynomial(2, 0.5, 1.0), Gaussian(0.4)]


def data_for(formulation, n=60, d=3, seed=0):
    """Far from the origin in one feature, so that a wrong centring would show."""
    X, y = noisy_data(n, d, 0.5, seed)
    random = np.random.default_rng(seed)
    if formulation.task == "regression":
        y = X[:, 0] + np.sin(2 * X[:, -1]) + 0.3 * random.normal(size=n) + 9
    X[:, 1] = 0.2 * X[:, 1] + 2
    return X, y, random.choice([0, 0.5, 1, 2], n, p=[0.1, 0.3, 0.3, 0.3])


def primal(formulation, model, X, y, C, weights):
    """P of a model. That of nu_svc is the best over the multiples of the model."""
    g, b = model.decision_function(X), model.b
    if model.w is None:
        squared = model.coef @ kernel_matrix(model.kernel, *[X[model.support]] * 2) @ model.coef
    else:
        squared = model.w @ model.w
    power = 2 if getattr(formulation, "loss", "") == "squared_hinge" else 1
    bias = getattr(formulation, "bias", "free")
    assert bias != "none" or b == 0
    half = (squared + (b**2 if bias == "penalised" else 0)) / 2
    if formulation.name == "c_svc":
        return half + C * weights @ np.maximum(0, 1 - y * g) ** power
    if formulation.name == "epsilon_svr":
        return half + C * weights @ np.maximum(0, abs(y - g) - formulation.epsilon) ** power
    share = formulation.nu * weights.sum()
    if formulation.name == "nu_svr":
        return half + C * (
            share * model.epsilon + weights @ np.maximum(0, abs(y - g) - model.epsilon)
        )
    if formulation.name == "one_class":
        return half + weights @ np.maximum(0, -g) + b * share
    return -((weights @ np.maximum(0, 1 - y * g) - share) ** 2) / (4 * half)
