"""What is screened must come out as it does in plain float64."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from svmbench import Gaussian, InputError, Limits, Solution, certify, make_gram
from svmbench.compute.integers import HAS_PAIRS, HAS_VNNI
from svmbench.core.feasibility import make_feasible
from svmbench.core.measures import Figures
from svmbench.learning.formulations import CSVC, EpsilonSVR, NuSVC, NuSVR, OneClass
from svmbench.learning.training import train
from svmbench.solvers.block_smo import BlockSMO

pytestmark = pytest.mark.skipif(not HAS_PAIRS, reason="this processor computes in floats")

RANDOM = np.random.default_rng(0)
HIDDEN = RANDOM.normal(size=(1500, 4))
SAMPLES = np.tanh(HIDDEN @ RANDOM.normal(size=(4, 120)) / 2) + 0.2 * RANDOM.normal(size=(1500, 120))
X, NEW = SAMPLES[:1200], SAMPLES[1200:]
TARGETS = HIDDEN[:1200, 0] + 0.3 * RANDOM.normal(size=1200)
SIGNS, KERNEL, LIMITS = np.sign(TARGETS), Gaussian(0.01), Limits(gap_tol=None, kkt_tol=1e-3)
CASES = {
    "hinge": (CSVC(), SIGNS, 10),
    "all at their bounds": (CSVC(), SIGNS, 0.02),
    "hard margin": (CSVC(), SIGNS, np.inf),
    "squared": (CSVC(loss="squared_hinge"), SIGNS, 1),
    "penalised": (CSVC(bias="penalised"), SIGNS, 1),
    "no bias": (CSVC(bias="none"), SIGNS, 1),
    "nu": (NuSVC(0.3), SIGNS, 1),
    "novelty": (OneClass(0.2), None, 1),
    "regression": (EpsilonSVR(0.4), TARGETS, 1),
    "nu regression": (NuSVR(0.2), TARGETS, 1),
}


@pytest.mark.parametrize("limits", [LIMITS, replace(LIMITS, max_iter=150)])
@pytest.mark.parametrize("name", CASES)
def test_a_screened_certificate_has_the_same_figures(name, limits):
    formulation, y, C = CASES[name]
    gram, weights = make_gram(KERNEL, X), np.resize([1, 1, 1, 1, 0, 1, 1.0], len(X))
    result = train(gram, y, formulation, C, weights, "block_smo", limits, detailed=False)
    assert result.status == "optimal" or limits.max_iter
    problem = formulation.pose(gram, y, C, weights)
    solution = Solution(make_feasible(result.alpha, problem.y, problem.C, problem.sums))
    screened = certify(problem, solution, detailed=False)
    assert screened.margins is None
    K = np.exp(-0.01 * cdist(X, X, "sqeuclidean")) + problem.terms.constant
    plain = certify(problem, solution, K @ problem.beta(solution.alpha))
    for figure in Figures._fields:
        assert getattr(screened, figure) == pytest.approx(getattr(plain, figure), 1e-10, 1e-10)


@pytest.mark.skipif(not HAS_VNNI, reason="this processor has no product of bytes")
@pytest.mark.parametrize("detailed", [True, False])
@pytest.mark.parametrize("name", CASES)
def test_a_search_that_begins_on_a_draft_ends_at_the_optimum(monkeypatch, name, detailed):
    monkeypatch.setattr("svmbench.kernels.wide._DRAFT_ROWS", 0)
    monkeypatch.setattr("svmbench.kernels.wide._DRAFT_FEATURES", 0)
    monkeypatch.setattr("svmbench.solvers.block_smo.search.MOST_KEPT", 0)  # As a large one does.
    (formulation, y, C), gram = CASES[name], make_gram(KERNEL, X)
    exact = np.exp(-0.01 * cdist(X, X, "sqeuclidean"))
    draft = gram.coarse().coarse()
    assert 1e-5 < (draft.block(None, None, np.float32) - exact).std() < draft.single_error
    drafted, double = (
        train(gram, y, formulation, C, None, BlockSMO(precision=kind), LIMITS, detailed=detailed)
        for kind in ("mixed", "float64")
    )
    assert drafted.status == "optimal"
    wanted = double.certificate.dual_objective
    assert drafted.certificate.dual_objective == pytest.approx(wanted, 1e-5)


@pytest.mark.parametrize("name", CASES)
def test_the_norm_that_the_bound_rests_on_is_at_least_that_of_w(name):
    formulation, y, C = CASES[name]
    model = train(make_gram(KERNEL, X), y, formulation, C, limits=LIMITS, detailed=False).model
    K = np.exp(-0.01 * cdist(model.vectors, model.vectors, "sqeuclidean"))
    assert model.norm**2 >= (1 - 1e-9) * model.coef @ K @ model.coef


@pytest.mark.parametrize("levels", [False, True])
@pytest.mark.parametrize(("classes", "multiclass"), [(2, "ovo"), (4, "ovo"), (4, "ovr")])
def test_screened_labels_are_those_of_the_decision_values(classes, multiclass, levels):
    samples = np.round(SAMPLES * 30) / 30 if levels else SAMPLES
    y = SIGNS if classes == 2 else (HIDDEN[:1200] + RANDOM.normal(size=(1200, 4))).argmax(axis=1)
    options = {"classes": classes, "multiclass": multiclass, "limits": LIMITS, "detailed": False}
    model = train(make_gram(KERNEL, samples[:1200]), y, CSVC(), 10, **options).model
    # Halving the way between rows of different labels leads to rows that are all but undecided.
    a, b = samples[1200:1350].copy(), samples[1350:].copy()
    for _ in range(25):
        labels = model.decide(model.decision_function(np.vstack([a, (a + b) / 2])))
        same = labels[:150] == labels[150:]
        a[same], b[~same] = (a + b)[same] / 2, (a + b)[~same] / 2
    for Z in (samples, np.vstack([a, b, 1e30 * a])):
        np.testing.assert_array_equal(model._screened(Z), model.decide(model.decision_function(Z)))
    a[77, 3] = np.nan
    with pytest.raises(InputError, match="row 78 holds NaN"):
        model.predict(a)


@pytest.mark.parametrize("detailed", [True, False])
def test_rows_that_were_wrongly_presumed_safe_are_found(monkeypatch, detailed):
    monkeypatch.setattr("svmbench.solvers.block_smo.state._CAUTION", 0.0)
    monkeypatch.setattr("svmbench.solvers.block_smo.state._PROBE", 1)
    result = train(make_gram(KERNEL, X), SIGNS, CSVC(), 10, limits=LIMITS, detailed=detailed)
    assert result.status == "optimal"


@pytest.mark.parametrize(("gamma", "C"), [(0.01, 10), (1e-5, 1e6), (1e-3, np.inf)])
def test_the_search_leaves_integers_for_as_many_digits_as_it_needs(gamma, C):
    gram = make_gram(Gaussian(gamma), X[:600])
    mixed, double = (
        train(gram, SIGNS[:600], CSVC(), C, solver=BlockSMO(precision=precision))
        for precision in ("mixed", "float64")
    )
    assert mixed.status == double.status == "optimal"
    assert mixed.certificate.objective == pytest.approx(double.certificate.objective, 2e-6)
