import math

import numpy as np
import pytest
from scipy.sparse import random_array

from svmbench import Gaussian, InputError, Limits, Linear, Polynomial, Problem, solve
from svmbench.learning.formulations import CSVC, NuSVC
from svmbench.results.teaching import smo_steps
from svmbench.solvers.smo import SMO
from svmbench.solvers.smo.cache import NONE, RowCache

each_selection = pytest.mark.parametrize("selection", ["platt", "max_violating", "second_order"])


def steps_of(problem, selection="platt", seed=0):
    steps = smo_steps(problem, seed=seed, selection=selection).reset_index()
    return {name: column.to_numpy() for name, column in steps.items()}


def test_first_step_by_hand():
    problem = Problem.from_data([[3, 3], [4, 3], [1, 1]], [1, 1, -1], Linear(), math.inf)
    first = {key: column[0] for key, column in steps_of(problem).items()}
    pair = {"step": 1, "i": 0, "j": 2, "E1": -1, "E2": 1, "eta": 8, "L": 0, "H": math.inf}
    assert first == pytest.approx(pair | {"alpha1": 0.25, "alpha2": 0.25, "b": -2, "dual": 0.25})


@each_selection
@pytest.mark.parametrize("kernel", [Linear(), Gaussian(0.3)], ids=lambda kernel: kernel.name)
def test_recorded_steps_follow_the_textbook(selection, kernel, overlapping):
    problem = overlapping(kernel, n=30, offset=50.0)
    X, y = problem.gram.given_samples(), problem.y
    K = X @ X.T if kernel.name == "linear" else np.exp(-0.3 * ((X[:, None] - X) ** 2).sum(axis=2))
    steps = steps_of(problem, selection)
    alpha, b = np.zeros(30), 0.0
    for row in zip(*steps.values(), strict=True):
        _, i, j, E1, E2, eta, L, H, alpha1, alpha2, new_b, dual = row
        E = K @ (alpha * y) + b - y
        assert (E1, E2, eta) == pytest.approx(
            (E[i], E[j], K[i, i] + K[j, j] - 2 * K[i, j]), abs=1e-8
        )
        assert alpha2 == pytest.approx(np.clip(alpha[j] + y[j] * (E1 - E2) / eta, L, H), abs=1e-12)
        alpha[i], alpha[j], b = alpha1, alpha2, new_b
        assert dual == pytest.approx(alpha.sum() - (alpha * y) @ K @ (alpha * y) / 2)
    solved = solve(problem, SMO(selection))
    assert solved.iterations == len(steps["step"])
    assert solved.certificate.dual_objective == pytest.approx(steps["dual"][-1])


@pytest.mark.parametrize("selection", ["max_violating", "second_order"])
def test_pairs_are_the_best_by_their_rule(selection, overlapping):
    problem = overlapping(n=40)
    K, y, alpha = problem.gram.block(), problem.y, np.zeros(40)
    steps = steps_of(problem, selection)
    for i, j, *new in zip(*(steps[key] for key in ("i", "j", "alpha1", "alpha2")), strict=True):
        G = y - K @ (alpha * y)
        rising, falling = (
            np.where(y > 0, alpha < 1, alpha > 0),
            np.where(y > 0, alpha > 0, alpha < 1),
        )
        merit = np.maximum(G[i] - G, 0) * falling
        if selection == "second_order":
            merit = merit**2 / np.maximum(2 - 2 * K[i], 1e-12)
        assert G[i] == pytest.approx(G[rising].max())
        assert merit[j] == pytest.approx(merit.max())
        alpha[[i, j]] = new


@each_selection
def test_a_cache_of_two_rows_gives_the_same_answer(selection, overlapping):
    problem = overlapping()
    roomy, cramped = (solve(problem, SMO(selection, cache_mb)) for cache_mb in (100, 1e-6))
    assert cramped.status == "optimal"
    assert cramped.certificate.objective == pytest.approx(roomy.certificate.objective, rel=1e-6)
    assert cramped.kernel_evals > roomy.kernel_evals


@pytest.mark.parametrize("density", [0.02, 0.2, 1])
@pytest.mark.parametrize("kernel", [Linear(), Polynomial(3), Gaussian(0.1)], ids=lambda k: k.name)
def test_cached_rows_equal_the_matrix(kernel, density):
    X = random_array((70, 50), density=density, rng=0)
    gram = Problem.from_data(X, np.resize([1, -1], 70), kernel).gram
    K, cache = gram.block(), RowCache.of(gram, 3 * 8 * 70)
    for row in (5, 69, 0, 33):
        cache.fetch(row)
    assert (cache.slot != NONE).nonzero()[0].tolist() == [0, 33, 69]
    rows, coef = np.array([0, 5, 69]), np.array([1.0, -2, 3])
    assert cache.product(coef, rows) == pytest.approx(coef @ K[rows], rel=1e-12)
    assert pytest.approx(K[np.ix_(rows, rows)], rel=1e-12) == cache.part(rows, 1e6).K


@each_selection
def test_a_warm_start_at_the_answer_takes_no_steps(selection, overlapping):
    problem = overlapping()
    alpha = solve(problem, "smo", Limits(gap_tol=1e-10)).model.alpha
    again = solve(problem, SMO(selection), warm_start=alpha)
    assert (again.status, again.iterations) == ("optimal", 0)


def test_platts_scans_follow_the_seed(overlapping):
    first, same, other = (steps_of(overlapping(), seed=seed)["j"].tolist() for seed in (1, 1, 2))
    assert first == same != other


@each_selection
def test_a_tolerance_below_rounding_ends(selection, overlapping):
    result = solve(overlapping(C=100), SMO(selection), Limits(gap_tol=1e-30))
    assert result.status == "inaccurate"
    assert result.certificate.gap < 1e-9


@pytest.mark.parametrize("options", [{"selection": "plat"}, {"cache_mb": 0}, {"cache_mb": "1GB"}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=f"solver.{next(iter(options))} must be"):
        SMO(**options)


@each_selection
@pytest.mark.parametrize("formulation", [CSVC("squared_hinge"), CSVC(bias="none")], ids=str)
def test_the_steps_of_the_other_losses_add_up(selection, formulation, overlapping):
    plain = overlapping(n=30)
    problem = formulation.pose(plain.gram, plain.y)
    steps = steps_of(problem, selection)
    assert steps["dual"][-1] == pytest.approx(solve(problem, "cvxopt").certificate.objective, 2e-6)
    assert (steps["i"] == steps["j"]).all() == (formulation.bias == "none")
    with pytest.raises(InputError, match="nu_svc"):
        smo_steps(NuSVC().pose(plain.gram, plain.y))
