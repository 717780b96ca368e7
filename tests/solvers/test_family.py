"""The backends agree on every formulation."""

from functools import cache

import numpy as np
import pytest

from svmbench import Gaussian, Limits, Linear, make_gram, solve
from svmbench.learning.formulations import CSVC, EpsilonSVR, NuSVC, NuSVR, OneClass
from tests.solvers.optima import read

# At C = 2, by an interior-point method at 1e-10: with the linear kernel, and with rbf at gamma 0.1.
# Regression is on the concrete data, and the rest on heart_scale.
OPTIMA = {
    CSVC("hinge", "penalised"): (183.323516, 173.725808),
    CSVC("hinge", "none"): (191.427322, 173.9578),
    CSVC("squared_hinge", "free"): (229.167567, 171.757476),
    CSVC("squared_hinge", "penalised"): (229.405221, 171.788366),
    CSVC("squared_hinge", "none"): (241.894494, 171.939984),
    NuSVC(0.4): (-46.0427529, -11.0035593),
    NuSVC(0.7): (-4763.4003, -331.486804),
    OneClass(0.2): (-569.605595, -358.551023),
    EpsilonSVR(0.1, "hinge", "free"): (802.096555, 380.887501),
    EpsilonSVR(0.1, "squared_hinge", "penalised"): (609.351493, 200.609871),
    NuSVR(0.4): (713.348212, 431.811336),
}
KERNELS = [Linear(), Gaussian(0.1)]
every_optimum = pytest.mark.parametrize(
    ("formulation", "kernel", "optimum"),
    [
        pytest.param(formulation, kernel, optimum, id=f"{formulation}-{kernel.name}")
        for formulation, optima in OPTIMA.items()
        for kernel, optimum in zip(KERNELS, optima, strict=True)
    ],
)


@cache
def public_problem(formulation, kernel, folder):
    if formulation.task == "regression":
        with np.load(folder / "concrete.npz") as concrete:
            X, y = concrete["X"], concrete["y"]
    else:
        X, y = read(folder / "heart_scale")
    return formulation.pose(make_gram(kernel, X), y, 2.0)


@every_optimum
@pytest.mark.parametrize("name", ["smo", "cvxopt", "osqp", "auto"])
def test_exact_backends_reach_the_public_optima(name, formulation, kernel, optimum, public_data):
    result = solve(public_problem(formulation, kernel, public_data), name)
    assert result.status == "optimal", result.message
    assert result.certificate.objective == pytest.approx(optimum, rel=2e-6)


@every_optimum
def test_subgradient_brackets_the_public_optima(formulation, kernel, optimum, public_data):
    problem = public_problem(formulation, kernel, public_data)
    proof = solve(problem, "subgradient", Limits(gap_tol=1e-3)).certificate
    digits = 5e-9 * abs(optimum)
    assert proof.dual_objective - digits <= optimum <= proof.objective + digits
    assert proof.gap <= 1e-3
