import sys

import numpy as np
import pytest
from scipy.sparse import random_array
from sklearn.svm import SVC, LinearSVC

from svmbench import (
    Gaussian,
    InputError,
    Limits,
    Linear,
    Polynomial,
    Problem,
    Solution,
    Status,
    certify,
    make_gram,
    make_solver,
    solve,
)
from svmbench.learning.formulations import CSVC, NuSVC, OneClass
from svmbench.solvers.peers.common import Posed
from tests.learning.family import data_for

AS_USERS_RUN_IT = Limits(gap_tol=None, kkt_tol=1e-3)


def test_libsvm_at_kkt_tol_is_one_default_fit(overlapping):
    problem = overlapping(Gaussian(0.2))
    svc = SVC(gamma=0.2).fit(problem.gram.X, problem.y)
    result = solve(problem, "libsvm", AS_USERS_RUN_IT)
    assert result.iterations == svc.n_iter_[0]
    assert result.model.b == pytest.approx(svc.intercept_[0])


def test_libsvm_tightens_until_the_certificate_holds(overlapping):
    problem = overlapping()
    assert solve(problem, "libsvm", AS_USERS_RUN_IT).certificate.gap > 1e-6
    assert solve(problem, "libsvm").status == "optimal"


def test_only_the_last_attempt_is_counted(overlapping):
    result = solve(overlapping(lambda A, B: A @ B.T), "libsvm", Limits(gap_tol=1e-12))
    assert result.status == "inaccurate"
    assert result.kernel_evals == 120**2


@pytest.mark.filterwarnings("ignore:Liblinear failed to converge")
def test_liblinear_sees_the_data_as_given(overlapping):
    problem = overlapping(Linear(), offset=20.0)
    svc = LinearSVC(loss="hinge", tol=1e-3, max_iter=20_000, random_state=0)
    X = problem.gram.given_samples()
    result = solve(problem, "liblinear", AS_USERS_RUN_IT)
    expected = svc.fit(np.array(X), problem.y).decision_function(X)
    assert result.model.decision_function(X) == pytest.approx(expected)
    assert result.certificate.objective > 1.01 * solve(problem, "cvxopt").certificate.objective


def test_liblinear_gets_a_tight_bound_with_thousands_on_the_margin():
    X = random_array((2000, 50_000), density=0.001, format="csr", rng=0)
    problem = Problem.from_data(X, np.resize([1, -1], 2000), Linear())
    proof = solve(problem, "liblinear", AS_USERS_RUN_IT).certificate
    optimum = solve(problem, "smo").certificate.objective
    assert 0.9999 * optimum < proof.dual_objective <= optimum
    assert proof.gap < 0.01


@pytest.mark.parametrize("layout", ["dense", "csr"])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(3, 0.2), Gaussian()], ids=lambda k: k.name)
@pytest.mark.parametrize("peer", ["libsvm", "float64", "float32"])
def test_every_form_solves_the_same_problem(peer, kernel, layout, overlapping):
    if peer == "libsvm":
        solver = make_solver("libsvm", layout=layout)
    else:
        pytest.importorskip("onedal")
        solver = make_solver("onedal", layout=layout, precision=peer)
    assert solve(overlapping(kernel), solver, Limits(gap_tol=1e-3)).status == "optimal"


def test_a_missing_onedal_names_its_install_command(overlapping, monkeypatch):
    monkeypatch.setitem(sys.modules, "daal4py", None)
    result = solve(overlapping(), "onedal")
    assert result.status == "unsupported"
    assert "pip install 'svmbench[onedal]'" in result.message


@pytest.mark.parametrize(
    ("name", "key"), [("libsvm", "layout"), ("liblinear", "layout"), ("onedal", "precision")]
)
def test_bad_options_are_named(name, key):
    with pytest.raises(InputError, match=f"solver.{key} must be one of"):
        make_solver(name, **{key: "half"})


def test_libsvm_declines_what_overflows_its_cache():
    problem = Problem.from_data([[1e6], [2e6], [3e6], [4e6]], [1, -1, 1, -1], Polynomial(4))
    result = solve(problem, "libsvm", Limits(max_iter=1000))
    assert result.status == Status.UNSUPPORTED and "scale=" in result.message


@pytest.mark.parametrize("method", ["dual", "primal"])
def test_liblinear_is_compared_on_its_own_problem(method):
    X, y, _ = data_for(CSVC())
    problem = CSVC("squared_hinge", "penalised").pose(make_gram(Linear(), X), y)
    solver = make_solver("liblinear", method=method)
    svc = LinearSVC(dual=method == "dual", tol=1e-3, max_iter=20_000, random_state=0).fit(X, y)
    model = solve(problem, solver, AS_USERS_RUN_IT).model
    assert model.decision_function(X) == pytest.approx(svc.decision_function(X))
    assert solve(problem, solver).status == "optimal"


def test_a_peers_own_bias_gets_the_rho_that_suits_it():
    X, y, _ = data_for(NuSVC())
    problem = NuSVC(0.8).pose(make_gram(Linear(), X), y)
    exact = solve(problem, limits=Limits(1e-12)).certificate
    shifts = np.linspace(-0.02, 0.02, 9)
    scores = y * (exact.values + shifts[:, None])
    for shift, margins in zip(shifts, scores, strict=True):
        best = min(np.maximum(rho - margins, 0).sum() - 0.8 * len(y) * rho for rho in margins)
        b = exact.b + exact.w @ problem.gram.shift + shift
        proof = certify(problem, Solution(exact.alpha, b=b))
        assert proof.objective == pytest.approx(exact.norm**2 / 2 + best, rel=1e-8)


def test_libsvm_is_never_dealt_more_than_the_rows_hold():
    for seed in range(20):
        X, _, _ = data_for(OneClass(), seed=seed)
        weights = np.random.default_rng(seed).choice([0.1, 1, 7], len(X))
        problem = OneClass(1).pose(make_gram(Linear(), X), weights=weights)
        left = sum(Posed.of(problem).arguments["nu"] * weight for weight in weights.tolist())
        for weight in weights.tolist():
            left -= min(weight, left)
        assert left == 0
        assert solve(problem, "libsvm").status == "optimal"
