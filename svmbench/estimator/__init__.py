"""The estimators of `sklearn.svm`, as thin faces on `svmbench.learning`."""

from svmbench.estimator.linear import LinearSVC, LinearSVR
from svmbench.estimator.one_class import OneClassSVM
from svmbench.estimator.svc import SVC, NuSVC
from svmbench.estimator.svr import SVR, NuSVR

__all__ = ["SVC", "SVR", "LinearSVC", "LinearSVR", "NuSVC", "NuSVR", "OneClassSVM"]
