"""A backend leaves the caller's process as it found it, and is charged for its own work alone."""

import ctypes
import signal
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import osqp
import pytest

from svmbench import Gaussian, Limits, Linear, Solution, make_gram, solve
from svmbench.core import certifying, clock
from svmbench.core.lookup import solver_names
from svmbench.learning.formulations import CSVC


def process_state():
    """The handler as the system holds it, since a library may go behind Python's back."""
    handler = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))
    return sys.stdout, sys.stderr, handler(signal.SIGINT), list(warnings.filters), np.geterr()


@pytest.mark.parametrize("name", solver_names())
def test_solves_in_threads_leave_no_trace(name, overlapping, capfd):
    problem, limits = overlapping(Linear(), C=10), Limits(max_iter=300)
    solve(problem, name, Limits(max_iter=1))
    before = process_state()
    with ThreadPoolExecutor(4) as pool:
        solves = [pool.submit(solve, problem, name, limits) for _ in range(8)]
        while not all(each.done() for each in solves):
            assert sys.stdout is before[0]
            time.sleep(0.001)
    assert len({each.result().status for each in solves}) == 1
    assert process_state() == before
    assert capfd.readouterr() == ("", "")


def test_osqp_is_silent_with_no_constraint_active(capfd):
    gram = make_gram(Gaussian(10.0), [[0], [1], [2]])
    assert solve(CSVC("squared_hinge", "none").pose(gram, [1, -1, 1]), "osqp").status == "optimal"
    assert capfd.readouterr() == ("", "")


def test_osqp_hands_ctrl_c_to_the_callers_handler(overlapping, monkeypatch):
    solve_qp, heard = osqp.OSQP.solve, []

    def interrupted_once(qp, **options):
        attempt = solve_qp(qp, **options)
        if not heard:
            attempt.info.status_val = osqp.SolverStatus.OSQP_SIGINT
        return attempt

    monkeypatch.setattr(osqp.OSQP, "solve", interrupted_once)
    previous = signal.signal(signal.SIGINT, lambda number, _: heard.append(number))
    try:
        assert solve(overlapping(), "osqp").status == "optimal"
    finally:
        signal.signal(signal.SIGINT, previous)
    assert heard == [signal.SIGINT]


def test_a_primal_solver_is_not_charged_for_its_dual_bound(overlapping, monkeypatch):
    problem, now, build = overlapping(), [0.0], certifying.from_slacks
    coef = solve(problem, limits=Limits(1e-11)).certificate.coef

    def slow_build(*arguments):
        now[0] += 100
        return build(*arguments)

    class Primal:
        def solve(self, problem, control):
            now[0] += 1
            assert control.accepts(Solution(coef=coef))
            return Solution(coef=coef)

    solve(problem, Primal())  # Compiles.
    monkeypatch.setattr(clock, "perf_counter", lambda: now[0])
    monkeypatch.setattr(certifying, "from_slacks", slow_build)
    result = solve(problem, Primal())
    assert (result.status, result.seconds, now[0]) == ("optimal", 1, 102)
    assert result.kernel_evals <= 2 * problem.n**2
