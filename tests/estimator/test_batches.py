"""Pairs of small classes are solved and certified in batches."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import svm

from svmbench import SVC, Gaussian, Linear, Polynomial, make_solver
from svmbench.compute.threads import using_threads
from tests.core.plain import kernel_matrix, primal_objective


def uneven(sizes, d=4, offset=0.0):
    random = np.random.default_rng(len(sizes))
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = 1.5 * random.normal(size=(len(sizes), d))[y] + random.normal(size=(len(y), d))
    return X + offset, y


class Counting:
    """auto, with a count of the problems that were left to `solve`."""

    def __init__(self, spoil=lambda alpha, batch: alpha):
        self.auto, self.spoil, self.single = make_solver("auto"), spoil, []

    def solve(self, problem, control):
        self.single.append(problem.n)
        return self.auto.solve(problem, control)

    def solve_batch(self, batch, limits):
        alpha, iterations = self.auto.solve_batch(batch, limits)
        return self.spoil(alpha, batch), iterations


@pytest.mark.parametrize("sizes", [[40, 25], [1, 2, 33, 64, 7], [250, 30, 210, 5, 190]], ids=str)
@pytest.mark.parametrize(
    ("kernel", "offset", "form"),
    [
        (Gaussian(0.3), 50, np.array),
        (Polynomial(2, 0.1, 1), 0, np.array),
        (Linear(), 50, np.array),
        (Linear(), 0, csr_array),
    ],
)
def test_each_certificate_holds_in_plain_numpy(kernel, offset, form, sizes):
    (X, y), solver = uneven(sizes, offset=offset), Counting()
    C = np.resize([0.1, 0.05, 0.2, 0.1, 0.0, 0.1, 0.1], len(y))
    C[np.unique(y, return_index=True)[1]] = 0.1
    fitted = SVC(kernel=kernel, solver=solver, gap_tol=1e-6).fit(form(X), y, C)
    assert not solver.single
    pairs = {(1, 0): fitted.certificate_}
    if len(sizes) > 2:
        pairs = dict(zip(combinations(range(len(sizes)), 2), fitted.certificate_, strict=True))
    for (i, j), proof in pairs.items():
        rows = np.r_[(y == i).nonzero()[0], (y == j).nonzero()[0]]
        rows = np.sort(rows) if len(sizes) == 2 else rows
        signs = np.where(y[rows] == i, 1, -1)
        alpha, scores = proof.coef * signs, kernel_matrix(kernel, X[rows], X[rows]) @ proof.coef
        margins, squared_norm = signs * (scores + proof.b), proof.coef @ scores
        assert (alpha >= 0).all() and (alpha <= C[rows]).all() and abs(proof.coef.sum()) < 1e-13
        primal = primal_objective(margins, squared_norm, C[rows])
        assert primal == pytest.approx(alpha.sum() - squared_norm / 2, rel=1e-6)
        assert proof.objective == pytest.approx(primal, rel=1e-9)
        np.testing.assert_allclose(proof.margins, margins, atol=1e-9)
        if isinstance(kernel, Linear):
            np.testing.assert_allclose(proof.w, proof.coef @ X[rows], atol=1e-10)


def test_a_large_class_is_left_out_of_the_batches():
    (X, y), solver = uneven([20, 900, 30, 10]), Counting()
    options = {"tol": 1e-7, "decision_function_shape": "ovo"}
    ours, theirs = SVC(solver=solver, **options).fit(X, y), svm.SVC(**options).fit(X, y)
    assert sorted(solver.single) == [910, 920, 930]
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda alpha, batch: alpha / 2,
        lambda alpha, batch: alpha * np.nan,
        lambda alpha, batch: alpha + 1e-5 * (batch.y > 0) * (alpha == 0),
    ],
    ids=["unfinished", "not finite", "unbalanced"],
)
def test_a_wrong_batch_is_not_believed(spoil):
    (X, y), solver = uneven([30, 40, 50]), Counting(spoil)
    fitted = SVC(solver=solver).fit(X, y)
    assert sorted(solver.single) == [70, 80, 90]
    np.testing.assert_array_equal(fitted.predict(X), svm.SVC().fit(X, y).predict(X))


def test_batches_are_given_up_when_a_sample_of_them_fails():
    tried = []
    (X, y), solver = uneven([210] * 6), Counting(lambda alpha, _: tried.append(1) or 0 * alpha)
    SVC(solver=solver).fit(X, y)
    assert (len(tried), len(solver.single)) == (3, 15)


@pytest.mark.parametrize("cache_size", [8, 20, 32])
def test_batches_keep_within_the_cache_size(cache_size):
    X, y = uneven([450] * 5)
    SVC(cache_size=cache_size).fit(X, y)  # Compiling is not what is measured.
    tracemalloc.start()
    try:
        with using_threads(4):
            SVC(cache_size=cache_size, solver=(solver := Counting())).fit(X, y)
        assert solver.single or tracemalloc.get_traced_memory()[1] < (cache_size + 1) * 2**20
    finally:
        tracemalloc.stop()
    assert bool(solver.single) == (cache_size < 20)


def test_threads_do_not_change_the_model():
    X, y = uneven([130] * 12)
    with using_threads(1):
        alone = SVC().fit(X, y)
    with using_threads(3):
        np.testing.assert_array_equal(SVC().fit(X, y).dual_coef_, alone.dual_coef_)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_predicting_many_classes_never_holds_every_pair_of_every_row(kernel):
    X, y = uneven([3] * 100, d=30)
    fitted, new = SVC(kernel=kernel, tol=1e-7).fit(X, y), np.tile(X, (20, 1))
    expected = svm.SVC(kernel=kernel, tol=1e-7).fit(X, y).predict(X)
    assert fitted.predict(X[:2]).tolist() == expected[:2].tolist()
    tracemalloc.start()
    try:
        np.testing.assert_array_equal(fitted.predict(new), np.tile(expected, 20))
        assert tracemalloc.get_traced_memory()[1] < 8 * len(new) * 4950 / 4
    finally:
        tracemalloc.stop()
