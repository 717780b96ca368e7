"""The worked paper's two plug-ins reach the optimum, at the rates that theory gives."""

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.sparse import csr_array

from svmbench import Limits, Linear, make_gram, solve
from svmbench.experiments.pegasos import Pegasos
from svmbench.experiments.sdca import SDCA
from svmbench.learning.formulations import CSVC

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 4)) * (RNG.random((80, 4)) < 0.6)
Y = np.where(X[:, 0] + RNG.normal(size=80) > 0.3, 1.0, -1.0)
C = 10 / 80


def posed(loss="hinge", bias="penalised", samples=X):
    return CSVC(loss, bias).pose(make_gram(Linear(), samples), Y, C)


def optimum(loss, bias):
    """The dual, which without a free bias has only bounds, by L-BFGS-B."""
    Q = (X @ X.T + (bias == "penalised")) * np.outer(Y, Y)
    Q += np.eye(80) / (2 * C) * (loss == "squared_hinge")
    found = minimize(
        lambda alpha: (alpha @ Q @ alpha / 2 - alpha.sum(), Q @ alpha - 1),
        np.zeros(80),
        jac=True,
        bounds=[(0, C if loss == "hinge" else None)] * 80,
        options={"ftol": 1e-15, "gtol": 1e-10},
    )
    return -found.fun


@pytest.mark.parametrize("samples", [X, csr_array(X)], ids=["dense", "sparse"])
@pytest.mark.parametrize("bias", ["none", "penalised"])
@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_sdca_finds_the_optimum(loss, bias, samples):
    result = solve(posed(loss, bias, samples), SDCA())
    assert result.status == "optimal"
    assert result.certificate.objective == pytest.approx(optimum(loss, bias), rel=2e-6)


def test_sdcas_gap_falls_linearly_on_the_squared_hinge():
    trace = solve(posed("squared_hinge"), SDCA(), Limits(gap_tol=1e-11), trace=True).trace
    passes, logs = [point.iterations for point in trace], np.log([point.gap for point in trace])
    assert np.corrcoef(passes, logs)[0, 1] < -0.99


def test_pegasoss_error_falls_about_as_one_over_t():
    best = optimum("hinge", "penalised")

    def error(passes):
        limits = Limits(gap_tol=1e-12, max_iter=passes)
        runs = [solve(posed(), Pegasos(), limits, seed=seed) for seed in range(9)]
        return np.median([run.certificate.objective - best for run in runs])

    assert 30 < error(2) / error(200) < 300
