"""The bias rule, the violating pair and the feasible projection, against brute force."""

from fractions import Fraction

import numpy as np
import pytest

from svmbench.arrays import frozen
from svmbench.core.feasibility import make_feasible
from svmbench.core.offsets import best_offsets
from svmbench.core.optimality import Dual, violating_pair
from svmbench.core.terms import Terms

BALANCED = frozen(np.zeros(1))


def best_bias(G, y, C):
    return best_offsets(Dual.of(Terms(y, np.ones(len(y)), C), BALANCED), y - G)[0]


def labels(random, n):
    return frozen(np.append([1.0, -1.0], random.choice([-1.0, 1.0], n - 2)))


def middle_of_the_best_biases(G, y, weights):
    """The loss is piecewise linear in b with its kinks at G, so try each, in exact arithmetic."""
    terms = [(Fraction(g), int(s), int(w)) for g, s, w in zip(G, y, weights, strict=True) if w]
    losses = {b: sum(w * max(0, s * (g - b)) for g, s, w in terms) for b, _, _ in terms}
    best = [b for b, loss in losses.items() if loss == min(losses.values())]
    return float(min(best) + max(best)) / 2


@pytest.mark.parametrize("choices", [[1], [0, 1, 2, 7], [1, 1, 1, 10**12]], ids=str)
@pytest.mark.parametrize("digits", [0, 8], ids=["ties", "distinct"])
def test_bias_is_the_middle_of_the_minimisers(choices, digits):
    random = np.random.default_rng(0)
    for n in random.integers(2, 25, 60):
        y, G = labels(random, n), random.normal(0, 2, n).round(digits)
        weights = np.append([1, 1], random.choice(choices, n - 2))
        expected = middle_of_the_best_biases(G, y, weights)
        assert best_bias(G, y, frozen(0.1 * weights)) == pytest.approx(expected, abs=1e-12)


def test_hard_margin_bias_lies_midway_between_the_classes_that_take_part():
    y, scores = frozen(np.array([1.0, 1, 1, -1, -1])), np.array([5.0, 9, -20, 1, -3])
    assert best_bias(y - scores, y, frozen(np.array([1, 1, 0, 1, 1]).choose([0, np.inf]))) == -3


def test_violating_pair():
    random = np.random.default_rng(0)
    for n in random.integers(2, 80, 100):
        y, G, C = labels(random, n), random.normal(size=n), random.choice([0.0, 1, 3], n)
        alpha = C * random.choice([0, 0.5, 1], n)
        rising, falling = alpha * y < np.maximum(0, C * y), alpha * y > np.minimum(0, C * y)
        expected = G[rising].max(initial=-np.inf), G[falling].min(initial=np.inf)
        assert violating_pair(alpha, G, y, frozen(C), 0.0) == expected


@pytest.mark.parametrize("bound", [1.0, np.inf])
def test_any_alpha_is_made_feasible_without_new_support_vectors(bound):
    random = np.random.default_rng(0)
    for n in random.integers(2, 30, 200):
        y, C = labels(random, n), frozen(random.choice([0, bound, 3 * bound], n))
        raw = random.normal(size=n) * 10 ** random.uniform(-3, 3)
        alpha = make_feasible(raw, y, C, BALANCED)
        assert (alpha >= 0).all() and (alpha <= C).all()
        assert abs(alpha @ y) <= 1e-14 * abs(raw).sum()
        assert alpha[raw <= 0].sum() <= 1e-14 * abs(raw).sum()


def test_a_small_imbalance_moves_only_the_free_multipliers():
    y, C = frozen(np.array([1.0, -1, 1, -1, 1])), frozen(np.ones(5))
    alpha = make_feasible(np.array([1, 1, 0.6, 0.4, 0]), y, C, BALANCED)
    assert alpha == pytest.approx([1, 1, 0.5, 0.5, 0])
