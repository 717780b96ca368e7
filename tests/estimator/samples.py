import numpy as np
import pytest
from sklearn.datasets import make_classification

NAMES = ("SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR")
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, 130)


def needs_weights_as_today():
    pytest.importorskip("sklearn", "1.7", "its scorers and 'balanced' ignore sample weights")


def dataset(classes):
    """Training rows, their labels, and new rows."""
    X, y = make_classification(
        170, 6, n_informative=4, n_redundant=0, n_classes=classes, flip_y=0.1, random_state=classes
    )
    X = np.where(np.abs(X) < 0.3, 0, X) / 2
    return X[:130], np.array(["pear", "apple", "fig", "date"])[y[:130]], X[130:]


def task(name, classes):
    """The same, for the estimator of this name."""
    if "SVC" in name:
        return dataset(classes)
    X, _, new = dataset(2)
    if name == "OneClassSVM":
        return abs(X), None, abs(new)
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + WEIGHTS / 3, new


def values(estimator, X):
    return getattr(estimator, "decision_function", estimator.predict)(X)
