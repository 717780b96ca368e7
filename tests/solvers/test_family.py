"""The backends agree on every formulation."""

import tracemalloc
from functools import cache

import numpy as np
import pytest

from svmbench import Gaussian, Limits, Linear, Precomputed, Sigmoid, make_gram, make_solver, solve
from svmbench.learning.formulations import CSVC, EpsilonSVR, NuSVC, NuSVR, OneClass
from tests.conformance.reference import family_optimum
from tests.core.plain import kernel_matrix
from tests.learning import family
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


REFERENCES = {name: make_solver(name) for name in ("cvxopt", "osqp", "subgradient")} | {
    rule: make_solver("smo", selection=rule) for rule in ("platt", "max_violating", "second_order")
}


@pytest.mark.parametrize("formulation", family.FAMILY, ids=str)
@pytest.mark.parametrize("kernel", family.KERNELS, ids=lambda kernel: kernel.name)
def test_generated_problems_with_weights(formulation, kernel):
    X, y, weights = family.data_for(formulation)
    optimum = family_optimum(formulation, kernel_matrix(kernel, X, X), 1.0 * y, 0.5, weights)
    problem = formulation.pose(make_gram(kernel, X), y, 0.5, weights)
    for name, solver in REFERENCES.items():
        tolerance = 1e-3 if name == "subgradient" else 1e-6
        result = solve(problem, solver, Limits(tolerance))
        assert result.status == "optimal", (name, result.message)
        assert result.certificate.objective == pytest.approx(optimum, rel=1.01 * tolerance), name


@pytest.mark.parametrize("formulation", [CSVC(), NuSVC(0.5), EpsilonSVR(bias="none")], ids=str)
@pytest.mark.parametrize("name", REFERENCES)
def test_an_indefinite_kernel_is_run_or_declined(name, formulation):
    X, y, _ = family.data_for(formulation)
    result = solve(formulation.pose(make_gram(Sigmoid(0.5, -1), X), y), REFERENCES[name])
    if name in ("cvxopt", "osqp", "subgradient"):
        assert result.status == "unsupported" and "not positive semidefinite" in result.message
    else:
        assert result.status == "stationary" and result.certificate.kkt < 1e-3


@pytest.mark.parametrize("name", ["smo", "auto"])
@pytest.mark.parametrize("bias", ["free", "none"])
def test_a_dual_with_no_maximum_ends_without_nan(name, bias):
    X, y, _ = family.data_for(CSVC())
    result = solve(CSVC("squared_hinge", bias).pose(make_gram(Sigmoid(0.5, -1), X), y, 1e3), name)
    assert result.status in ("unsupported", "inaccurate") and "semidefinite" in result.message
    assert result.certificate is None or not np.isnan(result.certificate.objective)


@pytest.mark.parametrize("name", ["smo", "subgradient"])
def test_regression_holds_no_matrix_of_its_variables(name):
    X, y, _ = family.data_for(EpsilonSVR(), 1200)
    problem, limits = EpsilonSVR().pose(make_gram(Gaussian(0.4), X), y), Limits(max_iter=300)
    solve(problem, name, limits)
    tracemalloc.start()
    solve(problem, name, limits)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * problem.size**2


@pytest.mark.parametrize(
    ("formulation", "targets", "C", "optimum"),
    [(NuSVR(0.6), [-2e-3, 2e-3], 5e4, 4e-6), (EpsilonSVR(0.999), [-1, 1], 1e9, 1e-6)],
)
def test_auto_fits_targets_exactly_under_a_huge_C(formulation, targets, C, optimum):
    # With this K, beta is what the tube leaves of the targets.
    result = solve(formulation.pose(make_gram(Precomputed(), np.eye(2)), targets, C))
    assert result.status == "optimal", result.message
    assert result.certificate.objective == pytest.approx(optimum, rel=2e-6)


@pytest.mark.parametrize("formulation", [NuSVC(0.8), OneClass(0.3)], ids=str)
def test_a_nu_machine_does_not_mind_the_kernels_scale(formulation):
    X, y, _ = family.data_for(formulation)
    small, large = (
        solve(formulation.pose(make_gram(Linear(), X * scale), y), "block_smo")
        for scale in (1, 1e10)
    )
    assert large.status == "optimal"
    assert large.certificate.objective == pytest.approx(1e20 * small.certificate.objective, 2e-6)


@pytest.mark.parametrize("name", ["auto", "cvxopt", "osqp", "smo"])
def test_a_sample_at_the_origin_makes_the_optimum_zero(name):
    X = np.abs(family.data_for(OneClass(), 10, 20)[0])
    X[3] = 0
    result = solve(OneClass(0.01).pose(make_gram(Linear(), X)), name)
    assert (result.status, result.certificate.objective) == ("optimal", 0)


@pytest.mark.parametrize("seed", [35, 110])
def test_block_smo_trusts_no_stale_gradient_on_an_indefinite_kernel(seed):
    X = np.random.default_rng(seed).normal(size=(220, 3))
    problem = OneClass(0.55).pose(make_gram(Sigmoid(1, 1), X))
    assert solve(problem, "block_smo").status == "stationary"
