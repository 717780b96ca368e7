"""The regressors that have a kernel."""

from svmbench.estimator.base import Regressor
from svmbench.estimator.kernel_svm import KernelSVM
from svmbench.estimator.parameters import with_init
from svmbench.learning import formulations


@with_init
class SVR(Regressor, KernelSVM):
    """Regression in which `C` prices each error beyond `epsilon`.

    See `SVC` for what differs from scikit-learn's.
    """

    C: float = 1.0
    epsilon: float = 0.1

    def _formulation(self) -> formulations.Formulation:
        return formulations.EpsilonSVR(float(self.epsilon))


@with_init
class NuSVR(Regressor, KernelSVM):
    """Regression with a tube that leaves out at most a share `nu` of the rows.

    See `SVC` for what differs from scikit-learn's.
    """

    C: float = 1.0
    nu: float = 0.5

    def _formulation(self) -> formulations.Formulation:
        return formulations.NuSVR(float(self.nu))
