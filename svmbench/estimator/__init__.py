"""`SVC`, for scikit-learn users."""

from svmbench.estimator.svc import SVC

__all__ = ["SVC"]
