"""A slice of the stress run."""

import numpy as np
import pytest

from svmbench import Precomputed, Solution, Status, make_gram, solve
from svmbench.core.lookup import solver_names
from svmbench.experiments import stress
from svmbench.experiments.stress.__main__ import main
from svmbench.experiments.stress.matrices import Matrix
from svmbench.experiments.stress.problems import Task
from svmbench.kernels.convexity import PROVED
from svmbench.learning.formulations import EpsilonSVR
from svmbench.solvers.auto import Auto

# Here block_smo or newton alone are stopped by rounding.
HARD = [27, 350, 513, 971, 1691, 2257]


@pytest.mark.parametrize("seed", range(1, 16))
def test_every_backend_keeps_its_promises(seed):
    assert stress.examine(seed, solver_names(), time_limit=0.05)[1] == []


def test_auto_solves_whatever_the_interior_point_method_does():
    outcomes = [stress.examine(seed, ["auto", "cvxopt"], 1) for seed in [*range(16, 100), *HARD]]
    assert [fault for _, faults in outcomes for fault in faults] == []
    assert sum(results["auto"].status == Status.OPTIMAL for results, _ in outcomes) > 70


@pytest.mark.parametrize("seed", [234564, 234806])
def test_without_a_bias_no_multiplier_may_be_left_in_doubt(seed):
    results, faults = stress.examine(seed, ["block_smo", "cvxopt"], time_limit=20)
    assert (results["block_smo"].status, faults) == (Status.OPTIMAL, [])


@pytest.mark.parametrize("seed", [500435, 504932])
def test_a_peer_that_runs_off_gives_no_nan(seed):
    assert stress.examine(seed, ["libsvm"], time_limit=20)[1] == []


def test_nearly_semidefinite_matrices_earn_no_false_optimal(capfd):
    seeds = [*range(40), 159, 211, 223]
    outcomes = [stress.examine_matrix(seed, ["auto", "osqp"], 0.05) for seed in seeds]
    assert [fault for _, faults in outcomes for fault in faults] == []
    assert {"optimal", "stationary"} <= {results["auto"].status for results, _ in outcomes}
    assert capfd.readouterr() == ("", "")


# Its eigenvalue of -1e-10 lets D reach 1e-10 C^2 - 2 epsilon C.
NEARLY = np.array([[1, 1 + 1e-10], [1 + 1e-10, 1]])


@pytest.mark.parametrize(("C", "status"), [(1, "optimal"), (1e11, "stationary")])
def test_a_zero_optimum_pays_for_negativity_too(C, status):
    assert solve(EpsilonSVR(1).pose(make_gram(Precomputed(), NEARLY), [0, 0], C)).status == status


def test_a_false_optimal_is_reported(monkeypatch):
    class Trusted(Matrix):
        def problem(self, order=None):
            problem = super().problem(order)
            problem.gram.convexity = PROVED
            return problem

    matrix = Trusted(NEARLY, "hidden pair", Task(EpsilonSVR(1e-9), np.zeros(2), 1e4, np.ones(2)))
    monkeypatch.setattr(stress, "random_matrix", lambda seed: matrix)
    faults = [fault for seed in range(20) for fault in stress.examine_matrix(seed, ["smo"], 1)[1]]
    assert any("smo is optimal at 0.0, but D reaches" in fault for fault in faults)


def test_a_broken_promise_is_reported(monkeypatch, capsys):
    monkeypatch.setattr(Auto, "solve", lambda _, problem, control: Solution(0 * problem.y))
    assert main(["3", "0", "auto,cvxopt", "--seconds", "10"]) == 1
    assert "auto is inaccurate but cvxopt solved it" in capsys.readouterr().out
