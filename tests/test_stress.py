"""A slice of experiments/stress.py."""

import pytest

from svmbench import Solution, Status
from svmbench.core.lookup import solver_names
from svmbench.experiments import stress
from svmbench.solvers.auto import Auto


# A peer cannot be interrupted, so these are problems that each one finishes soon.
@pytest.mark.parametrize("seed", [*range(1, 9), 10, 11])
def test_every_backend_keeps_its_promises(seed):
    others = [name for name in solver_names() if name != "auto"]
    # The short limit is for backends that crawl; auto must not depend on the machine's speed.
    assert stress.examine(seed, others, time_limit=0.1)[1] == []
    assert stress.examine(seed, ["auto", "cvxopt"], time_limit=30)[1] == []


def test_auto_solves_whatever_the_interior_point_method_does():
    outcomes = [stress.examine(seed, ["auto", "cvxopt"], 30) for seed in [*range(12, 100), 4489]]
    assert [fault for _, faults in outcomes for fault in faults] == []
    assert sum(results["auto"].status == Status.OPTIMAL for results, _ in outcomes) > 70


def test_a_broken_promise_is_reported(monkeypatch, capsys):
    monkeypatch.setattr(Auto, "solve", lambda _, problem, control: Solution(0 * problem.y))
    assert stress.main("3", "0", "auto,cvxopt") == 1
    assert "auto is inaccurate but cvxopt solved it" in capsys.readouterr().out
