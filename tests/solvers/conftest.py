import numpy as np
import pytest

from svmbench import Gaussian, Problem


@pytest.fixture
def overlapping():
    """Makes a seeded problem whose classes overlap, so that all kinds of multiplier occur."""

    def make(kernel=None, C=1.0, n=120, d=5, offset=0.0):
        random = np.random.default_rng(0)
        X = random.normal(size=(n, d))
        y = np.where(X[:, 0] + X[:, 1] ** 2 + random.normal(size=n) > 1, 1, -1)
        return Problem.from_data(X + offset, y, kernel or Gaussian(), C)

    return make
