"""What `solve` and `Control` do around a backend: limits, warm starts, the clock and traces."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pytest

from svmbench import (
    Control,
    Gaussian,
    InputError,
    Limits,
    Linear,
    Problem,
    Solution,
    Status,
    Unsupported,
    solve,
)
from svmbench.core import clock
from svmbench.core.solving import Overtime
from tests.core.plain import noisy_data


@dataclass
class Backend:
    solve: object


@pytest.fixture(scope="module")
def problem():
    return Problem.from_data(*noisy_data(), Gaussian(0.4))


@pytest.fixture(scope="module")
def alpha(problem):
    return solve(problem, "smo", Limits(1e-10)).model.alpha


@pytest.fixture
def now(monkeypatch):
    """The time, which only the test moves."""
    time = [0.0]
    monkeypatch.setattr(clock, "perf_counter", lambda: time[0])
    return time


def test_accepts_only_what_the_certificate_would(problem, alpha):
    control = Control(problem, Limits())
    scores = problem.gram.product(alpha * problem.y)
    assert control.accepts(Solution(alpha)) and control.accepts(Solution(alpha), scores)
    assert not control.accepts(Solution(0.99 * alpha))


def test_limits(problem, now):
    control = Control(problem, Limits(time_limit=10, max_iter=5, memory_limit=1e9))
    assert control.limit_reached(4, default_max_iter=2) is None
    assert control.limit_reached(5) == Status.ITERATION_LIMIT
    assert Control(problem, Limits()).limit_reached(2, 2) == Status.ITERATION_LIMIT
    now[0] = 6
    control.restart_clock()
    now[0] = 10
    assert control.seconds() == 4 and control.limit_reached(0) == Status.TIME_LIMIT
    control.require_memory(1e9)
    with pytest.raises(Unsupported, match="2 GB"):
        control.require_memory(2e9)


def test_a_paused_clock_stands_still(now):
    watch = clock.Clock()
    now[0] = 1
    with watch.paused():
        now[0] = 5
        assert watch.seconds() == 1
    now[0] = 7
    assert watch.seconds() == 3


@pytest.mark.parametrize(
    "keys", [{"gap_tol": None}, {"gap_tol": 0}, {"kkt_tol": np.inf}, {"max_iter": 2.5}], ids=str
)
def test_bad_limits_are_named(keys):
    with pytest.raises(InputError, match=next(iter(keys))):
        Limits(**keys)


def test_a_good_answer_is_optimal_even_at_a_limit(problem, alpha):
    for share, status in (1, Status.OPTIMAL), (0.5, Status.TIME_LIMIT):
        answer = Solution(share * alpha, stopped=Status.TIME_LIMIT)
        assert solve(problem, Backend(lambda *_, answer=answer: answer)).status == status


def test_an_interrupted_backend_is_judged_by_its_last_report(problem, alpha):
    def run(problem, control):
        control.report(Solution(alpha / 4, iterations=1))
        control.report(Solution(alpha / 2, iterations=2))
        raise Overtime

    result = solve(problem, Backend(run))
    assert (result.status, result.iterations) == (Status.TIME_LIMIT, 2)
    assert abs(result.model.coef) == pytest.approx(alpha[alpha > 0] / 2)


def test_a_backend_cannot_change_the_problem(problem):
    for array in problem.y, problem.C, problem.gram.X:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_warm_start_arrives_feasible(problem):
    given = np.random.default_rng(0).normal(0, 2, problem.n)
    seen = []

    def run(problem, control):
        seen.append(control.warm_start)
        return Solution(control.warm_start)

    solve(problem, Backend(run), warm_start=given)
    assert seen[0].min() == 0 and 0 < seen[0].max() <= 1 and abs(seen[0] @ problem.y) < 1e-12


@pytest.mark.parametrize("start", [np.zeros(59), np.zeros(6000), np.full(60, np.nan)])
def test_a_bad_warm_start_is_refused(problem, start):
    with pytest.raises(InputError, match="warm_start"):
        solve(problem, warm_start=start)


def test_a_trace_thins_out_and_brackets_the_optimum(problem, alpha):
    def run(problem, control):
        for step in range(1, 1000):
            control.report(Solution(alpha * step / 1000, iterations=step))
        return Solution(alpha, iterations=1000)

    result = solve(problem, Backend(run), trace=True)
    trace, optimum = result.trace, result.certificate.objective
    assert 20 < len(trace) < 40 and trace[-1].iterations == 1000
    assert all(a.iterations < b.iterations and a.seconds <= b.seconds for a, b in pairwise(trace))
    assert all(point.dual_objective <= optimum <= point.objective for point in trace)
    assert result.kernel_evals == 0
    assert solve(problem, Backend(run)).trace == []


def test_a_silent_backend_is_traced_by_running_it_again(problem, alpha):
    def run(problem, control):
        steps = control.max_iter or 16
        return Solution(alpha * steps / 16, iterations=steps)

    trace = solve(problem, Backend(run), trace=True).trace
    assert [point.iterations for point in trace] == [1, 2, 4, 8, 16]
    assert all(a.dual_objective < b.dual_objective for a, b in pairwise(trace))


def test_an_answer_changed_after_its_check_is_judged_again():
    class Careless:
        def solve(self, problem, control):
            solution = Solution(np.array([0.25, 0, 0.25]))
            assert control.accepts(solution)
            solution.alpha[:] /= 2
            return solution

    result = solve(Problem.from_data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], Linear()), Careless())
    assert result.status == "inaccurate"
    assert result.certificate.dual_objective == pytest.approx(3 / 16)


@pytest.mark.parametrize(
    ("cause", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (MemoryError(), SystemError)]
)
def test_an_interrupt_that_numba_wraps_is_still_an_interrupt(cause, raised):
    class Interrupted:
        def solve(self, problem, control):
            raise SystemError("returned a result with an exception set") from cause

    with pytest.raises(raised):
        solve(Problem.from_data([[0], [1]], [1, -1], Linear()), Interrupted())


def test_time_off_the_clock_is_left_out_once_when_pauses_nest(monkeypatch):
    now = [0.0]
    monkeypatch.setattr("svmbench.core.clock._compiling.working_time", lambda: now[0])
    control = Control(Problem.from_data([[0], [1]], [1, -1], Linear()), Limits())
    now[0] += 5
    with control.untimed():
        with control.untimed():
            now[0] += 2
        now[0] += 1
        assert control.seconds() == 5
    assert control.seconds() == 5
