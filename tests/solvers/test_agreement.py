"""All solvers reach the same, known, optimum."""

import math
from itertools import combinations

import numpy as np
import pytest
from sklearn.preprocessing import MinMaxScaler

from svmbench import Gaussian, Limits, Linear, Polynomial, Problem, make_solver, solve
from tests.conformance.reference import reference_optimum
from tests.solvers.optima import OPTIMA, read

SELECTIONS = ("platt", "max_violating", "second_order")


def exact_solvers(kernel):
    names = ["cvxopt", "osqp", "block_smo", "auto"] + ["newton"] * isinstance(kernel, Linear)
    solvers = {name: make_solver(name) for name in names}
    return solvers | {rule: make_solver("smo", selection=rule) for rule in SELECTIONS}


def assert_all_agree(problem, lower, upper):
    proofs = {}
    for name, solver in exact_solvers(problem.gram.kernel).items():
        result = solve(problem, solver)
        assert result.status == "optimal", (name, result.message)
        proofs[name] = result.certificate
        assert lower * (1 - 1e-10) <= proofs[name].objective <= upper / (1 - 1e-6), name

    # |w - w*|^2 <= 2 (P - D), and g(x) - b moves by at most |w - w*| sqrt(K(x, x)).
    lengths = np.sqrt(problem.gram.diagonal())
    for (name, one), (other_name, other) in combinations(proofs.items(), 2):
        distance = sum(math.sqrt(2 * max(p.gap, 1e-13) * p.objective) for p in (one, other))
        difference = (one.margins - other.margins) * problem.y - (one.b - other.b)
        if not problem.gram.shift.any() or not isinstance(problem.gram.kernel, Linear):
            assert (np.abs(difference) <= distance * lengths).all(), (name, other_name)
        else:  # Centred samples: b is in the user's coordinates, so compare w itself.
            assert np.linalg.norm(one.w - other.w) <= distance, (name, other_name)


@pytest.mark.parametrize("known", OPTIMA, ids=str)
def test_public_optima(known, public_data):
    assert_all_agree(known.problem(public_data), known.lower, known.upper)


@pytest.mark.parametrize("C", [0.1, 10])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(), Gaussian()], ids=lambda k: k.name)
def test_generated_problems(kernel, C, overlapping):
    problem = overlapping(kernel, C)
    optimum = reference_optimum(problem.gram.block(), problem.y, problem.C)
    assert_all_agree(problem, optimum, optimum)


@pytest.mark.parametrize("known", OPTIMA, ids=str)
def test_subgradient_is_close_or_honest(known, public_data):
    within_reach = known.C <= 1 and known.kernel.name != "poly"
    limits = Limits(max_iter=None if within_reach else 5000)
    result = solve(known.problem(public_data), "subgradient", limits)
    proof = result.certificate
    assert proof.dual_objective <= known.upper and known.lower <= proof.objective
    assert result.status == ("optimal" if proof.gap <= 1e-6 else "iteration_limit")
    if within_reach:
        assert proof.objective <= known.upper * (1 + 1e-4)


@pytest.mark.parametrize("known", OPTIMA, ids=str)
@pytest.mark.parametrize("name", ["block_smo", "auto"])
def test_fast_solvers_reach_a_tight_gap(name, known, public_data):
    result = solve(known.problem(public_data), name, Limits(gap_tol=1e-9))
    assert result.status == "optimal", result.message
    assert result.certificate.objective == pytest.approx(known.upper, rel=1.1e-9)


@pytest.mark.parametrize("name", ["smo", "cvxopt", "osqp", "block_smo", "newton", "auto", "libsvm"])
def test_worked_example(name):
    problem = Problem.from_data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], Linear(), math.inf)
    model = solve(problem, name).model
    assert model.alpha == pytest.approx([0.25, 0, 0.25], abs=1e-5)
    assert model.w == pytest.approx([0.5, 0.5], abs=1e-5)
    assert model.b == pytest.approx(-2, abs=1e-5)


# From LIBSVM's FAQ and its users' logs, at its tolerance of 1e-3, with C = 1.
LIBSVM_LOGS = {
    "heart_scale": (1 / 13, 100.877288, -0.4245, 132, 107),
    "a1a.bz2": (1 / 119, 673.031415, -0.6283, 754, 722),
    "svmguide1.bz2": (0.25, 1061.528918, 0.4953, 3053, 722),
}
# The dense methods take seconds on the larger sets, and add nothing there.
ON_ALL_SETS = ["smo", "block_smo", "auto", "libsvm"]
LOGGED_RUNS = [(name, data) for name in ON_ALL_SETS for data in LIBSVM_LOGS] + [
    ("cvxopt", "heart_scale"),
    ("osqp", "heart_scale"),
    ("subgradient", "heart_scale"),
]


@pytest.mark.parametrize(("name", "data"), LOGGED_RUNS)
def test_values_from_libsvm_logs(name, data, public_data):
    gamma, objective, b, n_sv, n_bounded = LIBSVM_LOGS[data]
    result = solve(Problem.from_data(*read(public_data / data), Gaussian(gamma)), name)
    proof = result.certificate
    assert result.status == "optimal"
    assert proof.objective == pytest.approx(objective, rel=1.2e-6)
    assert proof.b == pytest.approx(b, abs=1e-3)
    # Duplicate rows may split their multipliers in any way, and many lie a hair below C.
    assert proof.n_sv == pytest.approx(n_sv, rel=0.007)
    assert proof.n_bounded == pytest.approx(n_bounded, rel=0.02)


@pytest.mark.parametrize("name", ON_ALL_SETS)
@pytest.mark.parametrize(
    ("scaled", "C", "gamma", "accuracy"),
    [(False, 1, 0.25, 0.66925), (True, 1, 0.25, 0.96125), (True, 2, 2, 0.96875)],
)
def test_accuracies_of_the_practical_guide(name, scaled, C, gamma, accuracy, public_data):
    # The guide's 96.15% is one row more: a row at |g| = 2e-4, which LIBSVM's tolerance tips over.
    (X, y), (Z, truth) = read(public_data / "svmguide1.bz2"), read(public_data / "svmguide1.t.bz2")
    X, Z = X.toarray(), Z.toarray()
    if scaled:
        scaler = MinMaxScaler((-1, 1)).fit(X)
        X, Z = scaler.transform(X), scaler.transform(Z)
    model = solve(Problem.from_data(X, y, Gaussian(gamma), C), name).model
    assert np.mean(model.predict(Z) == truth) == accuracy
