"""Every formulation is posed, solved, certified and read back as its own definition says."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm

from svmbench import (
    Gaussian,
    InputError,
    Limits,
    Linear,
    Solution,
    Status,
    certify,
    make_gram,
    solve,
    train,
)
from svmbench.learning.formulations import CSVC, EpsilonSVR, NuSVC, NuSVR, OneClass
from tests.core.plain import noisy_data
from tests.learning.family import FAMILY, KERNELS, data_for, primal

every_formulation = pytest.mark.parametrize("formulation", FAMILY, ids=str)
every_kernel = pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
FAST = ["block_smo", "newton"]


@every_formulation
@every_kernel
@pytest.mark.parametrize("n", [60, 500])
def test_the_objective_is_the_models_own(formulation, kernel, n):
    X, y, weights = data_for(formulation, n)
    gram = make_gram(kernel, X)
    results = [
        train(gram, y, formulation, 2.0, weights, name) for name in FAST[: 1 + (kernel == Linear())]
    ]
    for result in [*results, train(gram, y, formulation, 2.0, weights, detailed=False)]:
        assert result.status == Status.OPTIMAL, result.message
        plain = primal(formulation, result.model, X, y, 2.0, weights)
        assert result.certificate.objective == pytest.approx(plain, rel=2e-6)
        assert plain == pytest.approx(results[0].certificate.objective, rel=2e-6)
    assert results[0].fitted == pytest.approx(results[0].model.decision_function(X), abs=1e-8)


@every_formulation
@every_kernel
def test_weak_duality(formulation, kernel):
    X, y, weights = data_for(formulation)
    problem = formulation.pose(make_gram(kernel, X), y, 2.0, weights)
    best, random = solve(problem, limits=Limits(1e-9)), np.random.default_rng(0)
    optimum = primal(formulation, best.model, X, y, 2.0, weights)
    doubt = 2e-9 * abs(optimum)
    for size in np.logspace(-8, 2, 12):
        alpha = best.alpha + size * random.normal(size=problem.size)
        for guess in (Solution(alpha), Solution(coef=problem.beta(alpha))):
            proof = certify(problem, guess)
            assert proof.dual_objective - doubt <= optimum <= proof.objective + doubt


@every_formulation
def test_a_model_alone_earns_its_dual_bound(formulation):
    X, y, weights = data_for(formulation)
    problem = formulation.pose(make_gram(Gaussian(0.4), X), y, 2.0, weights)
    coef = solve(problem, limits=Limits(1e-11)).certificate.coef
    assert certify(problem, Solution(coef=coef)).gap < 1e-7


@pytest.mark.parametrize(
    ("formulation", "peer"),
    [
        (NuSVC(0.6), svm.NuSVC(nu=0.6)),
        (OneClass(0.3), svm.OneClassSVM(nu=0.3)),
        (EpsilonSVR(0.2), svm.SVR(C=2, epsilon=0.2)),
        (NuSVR(0.4), svm.NuSVR(C=2, nu=0.4)),
    ],
    ids=str,
)
def test_decision_values_are_libsvms(formulation, peer):
    X, y, weights = data_for(formulation)
    weights, new = weights + 0.5, data_for(formulation, 20, seed=1)[0]
    model = train(
        make_gram(Gaussian(0.4), X), y, formulation, 2, weights, limits=Limits(1e-11)
    ).model
    peer.set_params(gamma=0.4, tol=1e-9).fit(X, y, sample_weight=weights)
    expected = getattr(peer, "decision_function", peer.predict)(new)
    assert model.decision_function(new) == pytest.approx(expected, abs=1e-4)


@every_formulation
def test_large_problems_take_the_other_roads(formulation):
    """Growing samples for a kernel, and descent or conjugate gradients for wide sparse data."""
    narrow, y, weights = data_for(formulation, 4500)
    wide = sparse.random_array((1500, 3000), density=0.004, rng=0).tocsr()
    for kernel, X, n in ((Gaussian(0.4), narrow, 4500), (Linear(), wide, 1500)):
        result = train(make_gram(kernel, X), y[:n], formulation, 0.5, weights[:n])
        assert result.status == Status.OPTIMAL, result.message
        plain = primal(formulation, result.model, X, y[:n], 0.5, weights[:n])
        assert result.certificate.objective == pytest.approx(plain, rel=2e-6)


X, LABELS = noisy_data(80, noise=3)


@pytest.mark.parametrize("name", FAST)
@pytest.mark.parametrize("limits", [Limits(), Limits(None, 1e-3)], ids=["gap", "kkt"])
@pytest.mark.parametrize(
    ("formulation", "y", "value", "cause"),
    [
        (NuSVC(0.05), LABELS, 0, "nu is too small"),
        (OneClass(0.5), None, 0, "origin"),
        (EpsilonSVR(2), LABELS + 3, 3, "tube"),
        (EpsilonSVR(0, "squared_hinge"), np.full(80, 7.0), 7, "tube"),
        (NuSVR(0.5), np.full(80, 7.0), 7, "constant"),
    ],
)
def test_a_zero_optimum_gives_a_constant_model(name, limits, formulation, y, value, cause):
    result = train(make_gram(Linear(), X - X.mean(axis=0)), y, formulation, 1, None, name, limits)
    assert result.status == Status.OPTIMAL and cause in result.message
    assert (result.certificate.objective, result.certificate.gap) == (0, 0)
    assert list(result.model.decision_function(X[:3])) == [value] * 3


def test_a_rough_answer_does_not_pass_for_a_zero_optimum():
    problem = NuSVC(0.05).pose(make_gram(Linear(), X), LABELS)
    assert not certify(problem, Solution(np.full(80, 0.05))).meets(Limits(None, 1e3))


@pytest.mark.parametrize("name", FAST)
def test_the_largest_nu_is_named_and_solved(name):
    y, gram = np.where(X[:, 0] > np.sort(X[:, 0])[59], 1, -1), make_gram(Linear(), X)
    with pytest.raises(InputError, match=r"largest nu is 0\.5,"):
        NuSVC(0.51).pose(gram, y)
    for formulation in (NuSVC(0.5), OneClass(1), NuSVR(1)):
        result = train(gram, y, formulation, solver=name)
        assert result.status == Status.OPTIMAL and np.isfinite(result.model.b)


def test_a_hard_margin_without_a_bias_passes_through_the_origin():
    gram, y = make_gram(Linear(), [[1.0], [3.0]]), [-1, 1]
    assert train(gram, y, CSVC(bias="none"), np.inf).status == Status.NOT_SEPARABLE
    for loss in ("hinge", "squared_hinge"):
        model = train(gram, y, CSVC(loss, "penalised"), np.inf).model
        assert [*model.w, model.b] == pytest.approx([1, -2])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: NuSVC(0), "svm.nu"),
        (lambda: OneClass(1.5), "svm.nu"),
        (lambda: EpsilonSVR(-0.1), "svm.epsilon"),
        (lambda: CSVC("log"), "svm.loss"),
        (lambda: CSVC(bias=True), "svm.bias"),
        (lambda: EpsilonSVR().pose(make_gram(Linear(), X), X[:, 0], np.inf), "finite C"),
        (lambda: NuSVR().pose(make_gram(Linear(), X), np.full(80, np.nan)), "row 1"),
    ],
)
def test_impossible_problems_are_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()


def test_a_solver_gets_only_what_it_says_it_takes():
    class Plain:
        def solve(self, problem, control):
            return Solution(np.zeros(problem.size))

    class Unbiased(Plain):
        takes = {"bias": ["none"]}  # noqa: RUF012

    def taken(solver):
        statuses = [train(make_gram(Linear(), X), LABELS, each, solver=solver) for each in FAMILY]
        return [f for f, r in zip(FAMILY, statuses, strict=True) if r.status != Status.UNSUPPORTED]

    assert taken(Plain()) == [CSVC()]
    assert taken(Unbiased()) == [CSVC(bias="none")]
