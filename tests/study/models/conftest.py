import numpy as np
import pytest

from svmbench import Problem, SavedModel, solve
from svmbench.data import Scaler, Schema


@pytest.fixture
def raw():
    """Features on very different scales, some of them zero, and labels."""
    random = np.random.default_rng(0)
    X = random.normal(size=(80, 3))
    y = np.where(X[:, 0] + X[:, 1] ** 2 + random.normal(0, 0.3, 80) > 0.7, 1, -1)
    return np.maximum(X, -0.5) * [1, 4, 0.1] + [0.5, 2, 7], y


@pytest.fixture
def train():
    def trained(kernel, X, y, scale="none", labels=(2, 4), layout="features"):
        scaler = Scaler.fit(scale, X)
        model = solve(Problem.from_data(scaler.transform(X), y, kernel), "osqp").model
        return SavedModel(model, Schema(labels, 1 if X.ndim == 1 else X.shape[1], layout), scaler)

    return trained
