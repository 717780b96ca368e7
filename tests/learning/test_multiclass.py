"""Many classes make one model, and pairs of small ones are solved and certified in batches."""

import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import svm

from svmbench import (
    SVC,
    Gaussian,
    Limits,
    Linear,
    Polynomial,
    Status,
    make_gram,
    make_solver,
    train,
)
from svmbench.compute.threads import using_threads
from svmbench.learning.formulations import CSVC, NuSVC
from tests.core.plain import kernel_matrix, primal_objective
from tests.learning.family import FAMILY


def uneven(sizes, d=4, offset=0.0):
    random = np.random.default_rng(len(sizes))
    y = random.permutation(np.repeat(np.arange(len(sizes)), sizes))
    X = 1.5 * random.normal(size=(len(sizes), d))[y] + random.normal(size=(len(y), d))
    return X + offset, y


class Counting:
    """auto, with a count of the problems that were left to `solve`."""

    takes, thread_safe = "all", True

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
    k, gram = len(sizes), make_gram(kernel, form(X))
    coded = y if k > 2 else 1 - 2 * y
    result = train(gram, coded, CSVC(), 1, C, solver, classes=k, detailed=False)
    assert solver.single == ([len(y)] if k == 2 and kernel == Linear() else [])
    model, values = result.model, result.model.decision_function(X).reshape(len(y), -1)
    coef = np.zeros((k - 1, len(y)))
    coef[:, model.support] = model.coef
    for place, (i, j) in enumerate(combinations(range(k), 2)):
        rows, proof = np.flatnonzero((y == i) | (y == j)), result.answers[place].certificate
        signs, beta = np.where(y[rows] == i, 1, -1), coef[np.where(y[rows] == i, j - 1, i), rows]
        alpha, scores = beta * signs, kernel_matrix(kernel, X[rows], X[rows]) @ beta
        margins, squared_norm = signs * (scores + proof.b), beta @ scores
        assert (alpha >= 0).all() and (alpha <= C[rows]).all() and abs(beta.sum()) < 1e-13
        primal = primal_objective(margins, squared_norm, C[rows])
        assert primal == pytest.approx(alpha.sum() - squared_norm / 2, rel=1e-6)
        assert proof.objective == pytest.approx(primal, rel=1e-9)
        np.testing.assert_allclose(signs * values[rows, place], margins, atol=1e-9)


@pytest.mark.parametrize("formulation", [f for f in FAMILY if f.task == "classes"], ids=str)
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize(
    ("kernel", "solver"), [(Gaussian(0.3), "auto"), (Linear(), "auto"), (Linear(), "newton")]
)
def test_a_run_is_the_sum_of_its_problems(formulation, multiclass, kernel, solver):
    (X, y), tight = uneven([30, 34, 38], offset=20.0), Limits(1e-10)
    formulation = NuSVC(0.55) if formulation.name == "nu_svc" else formulation
    options = {"classes": 3, "multiclass": multiclass}
    result = train(make_gram(kernel, X), y, formulation, 0.5, None, solver, tight, **options)
    sides = [(y == i, y == j) for i, j in combinations(range(3), 2)]
    sides = sides if multiclass == "ovo" else [(y == i, y != i) for i in range(3)]
    alone = [
        train(make_gram(kernel, X), 2 * own - 1, formulation, 0.5, own | rival, limits=tight)
        for own, rival in sides
    ]
    assert result.status == Status.OPTIMAL
    total = sum(each.certificate.objective for each in alone)
    assert result.certificate.objective == pytest.approx(total, rel=1e-8)
    expected = np.column_stack([each.model.decision_function(X) for each in alone])
    np.testing.assert_allclose(result.fitted, expected, atol=2e-3)
    np.testing.assert_allclose(result.model.decision_function(X), result.fitted, atol=1e-9)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_a_class_with_no_rows_is_never_predicted(multiclass):
    X, y = uneven([20, 20, 20])
    model = train(make_gram(Linear(), X), y + 1, classes=4, multiclass=multiclass).model
    assert set(model.predict(100 * np.random.default_rng(0).normal(size=(200, 4)))) == {1, 2, 3}


def test_a_run_is_optimal_only_if_every_problem_is():
    X, y = uneven([2, 2, 200])
    result = train(
        make_gram(Gaussian(1), X), y, None, 10, None, "smo", Limits(max_iter=60), classes=3
    )
    assert result.status == Status.ITERATION_LIMIT and "2 of 3 problems" in result.message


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
        lambda alpha, batch: alpha + 1e-5 * (batch.terms.y > 0) * (alpha == 0),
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


@pytest.mark.parametrize("cache_size", [8, 22, 32])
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


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_a_trace_closes_in_on_the_sum_of_the_optima(multiclass):
    X, y = uneven([40, 30, 35])
    how = {"solver": "smo", "limits": Limits(1e-8), "classes": 3, "multiclass": multiclass}
    result = train(make_gram(Gaussian(0.3), X), y, trace=True, **how)
    optimum = 0.0
    for i, j in combinations(range(3), 2) if multiclass == "ovo" else enumerate([None] * 3):
        rows = np.isin(y, [i, j]) | (j is None)
        peer = svm.SVC(gamma=0.3, tol=1e-10).fit(X[rows], y[rows] == i)
        beta, K = peer.dual_coef_[0], kernel_matrix(Gaussian(0.3), *[peer.support_vectors_] * 2)
        optimum += abs(beta).sum() - beta @ K @ beta / 2
    seconds, iterations, upper, lower, gaps = np.array([p[:5] for p in result.trace]).T
    assert len(gaps) > 10 and gaps[0] > 0.1 and gaps[-1] <= 1e-8
    assert (np.diff(iterations) > 0).all() and (np.diff(seconds) >= 0).all()
    assert (lower <= optimum + 1e-6).all() and (upper >= optimum - 1e-6).all()
    assert (seconds[-1], iterations[-1]) == (result.seconds, result.iterations)


def test_a_message_names_classes_by_their_labels():
    X, y = [[0.0], [1], [2], [3], [9], [10]], np.array(["a", "b", "a", "b", "c", "c"], object)
    with pytest.raises(ValueError, match="classes 'a' and 'b'"):
        SVC(kernel="linear", C=np.inf).fit(X, y)
