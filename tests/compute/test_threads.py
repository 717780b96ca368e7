import multiprocessing
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from svmbench import Gaussian, Problem, make_gram, solve
from svmbench.compute import threads
from svmbench.compute.threads import parallel_map, single_threaded_blas, thread_count, using_threads
from tests.core.plain import kernel_matrix, noisy_data

KERNEL = Gaussian(0.2)
X, Y = noisy_data(1500, 8)
PATIENCE = 60


def product(threads):
    with using_threads(threads):
        return make_gram(KERNEL, X).product(Y)


def meet(parties):
    """Returns only if that many threads are at work at once."""
    barrier = threading.Barrier(parties)
    with using_threads(parties):
        return sorted(parallel_map(lambda _: barrier.wait(PATIENCE), range(parties)))


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_map_keeps_the_order_and_does_not_nest():
    with using_threads(3):
        assert parallel_map(lambda i: (i, thread_count()), range(50)) == [(i, 1) for i in range(50)]
        assert parallel_map(lambda _: thread_count(), [0]) == [3]
        assert parallel_map(abs, []) == []


@pytest.mark.parametrize("in_caller", [True, False])
def test_an_exception_in_any_thread_reaches_the_caller(in_caller):
    barrier, caller = threading.Barrier(2), threading.current_thread()

    def work(_):
        barrier.wait(PATIENCE)
        if (threading.current_thread() is caller) == in_caller:
            raise KeyError("from the work")

    with using_threads(2), pytest.raises(KeyError, match="from the work"):
        parallel_map(work, range(2))
    assert meet(3) == [0, 1, 2]


def test_the_limit_belongs_to_the_calling_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with using_threads(5), ThreadPoolExecutor(1) as other:
        assert (thread_count(), other.submit(thread_count).result()) == (5, 1)
    assert thread_count() == 1


@pytest.mark.parametrize(("quota", "binds"), [("50000 100000", True), ("max 100000", False)])
def test_a_containers_quota_limits_the_threads(monkeypatch, tmp_path, quota, binds):
    (tmp_path / "cpu.max").write_text(quota)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    monkeypatch.setattr(threads, "_QUOTA_FILES", [tmp_path / "cpu.max"])
    monkeypatch.setattr(threads, "_quota", threads._quota.__wrapped__)
    assert thread_count() == (1 if binds else 8)


def test_results_do_not_depend_on_the_number_of_threads():
    assert product(1) == pytest.approx(kernel_matrix(KERNEL, X, X) @ Y, abs=1e-10)
    assert np.array_equal(product(1), product(2)) and np.array_equal(product(1), product(7))


def test_users_threads_may_solve_one_problem_at_once():
    problem = Problem.from_data(X, Y, KERNEL)

    def coefficients(threads):
        with using_threads(threads):
            return solve(problem).model.coef

    alone = coefficients(1)
    with ThreadPoolExecutor(4) as users:
        assert all(np.array_equal(coef, alone) for coef in users.map(coefficients, [2] * 8))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_threads_of_its_own():
    expected = product(2)
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.apply_async(meet, [2]).get(PATIENCE) == [0, 1]
        assert np.array_equal(child.apply_async(product, [2]).get(PATIENCE), expected)


def test_blas_gets_its_threads_back_when_the_last_holder_leaves():
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        with pytest.raises(KeyError), single_threaded_blas():
            with single_threaded_blas():
                pass
            assert 1 in blas_threads()
            raise KeyError
        assert blas_threads() == before
