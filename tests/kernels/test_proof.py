import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer
from sklearn.metrics.pairwise import chi2_kernel, rbf_kernel

from svmbench import Check, Gaussian, InputError, Polynomial, Precomputed, Sigmoid, make_gram
from svmbench.kernels import definiteness, proof
from svmbench.kernels.stored import store

X = np.random.default_rng(0).normal(size=(700, 5))
EXACT = {
    "rank 5": X @ X.T,
    "unequal rows": (X * np.exp(3 * X[:, :1])) @ (X * np.exp(3 * X[:, :1])).T,
    "a zero row": np.pad(X @ X.T, (0, 1)),
    "rbf by differences": np.exp(-0.02 * cdist(X, X, "sqeuclidean")),
    "rbf by expanding": rbf_kernel(X, gamma=0.02),
    "copies": np.ones((3, 3)),
    "zeros": np.zeros((3, 3)),
}


def single(X):
    return X.astype(np.float32) @ X.astype(np.float32).T


def hidden(size):
    """Of rank 5, but for one negative eigenvalue whose direction is spread over all samples."""
    basis = np.linalg.qr(np.c_[X, np.random.default_rng(1).normal(size=len(X))])[0]
    return X @ X.T - size * np.outer(basis[:, -1], basis[:, -1])


@pytest.mark.parametrize("name", EXACT)
def test_float64_rounding_has_no_price(name):
    convexity = make_gram(Precomputed(), EXACT[name]).convexity
    assert convexity.proved and convexity.shifts is None


@pytest.mark.parametrize(
    ("K", "words"),
    [
        (single(X), "float32"),
        (single(load_breast_cancer().data), "float32"),
        ((X @ X.T).round(6), "decimals"),
        (hidden(1e-8), "float64's digits"),
    ],
)
def test_shifts_suffice_and_are_nearly_the_least(K, words):
    gram = make_gram(Precomputed(), K)
    K, shifts = gram.block(), gram.convexity.shifts
    least = np.linalg.eigvalsh(K / np.sqrt(np.outer(shifts, shifts)))[0]
    assert -1 < least < -0.1
    assert words in gram.convexity.remark


def test_what_no_part_shows_is_refused(monkeypatch):
    monkeypatch.setattr(definiteness, "EXACT_ROWS", 100)
    monkeypatch.setattr(definiteness, "_BLOCK_ROWS", 20)
    monkeypatch.setattr(proof, "_TRIAL_ROWS", 20)
    K = (1 + 1 / 150) * np.eye(200) - 1 / 150  # Any 150 samples are semidefinite.

    def kernel(A, B):
        return K[np.ix_(A, B)]

    with pytest.raises(InputError, match="not positive semidefinite"):
        make_gram(kernel, np.arange(200))
    assert not make_gram(kernel, np.arange(200), Check.lenient(True)).convexity.proved
    assert make_gram(kernel, np.arange(150)).convexity.proved


@pytest.mark.parametrize("check", [Check(time_limit=1e-4), Check(memory_limit=1e5)])
def test_the_remedy_gets_the_proof(check):
    convexity = make_gram(Precomputed(), X @ X.T, check).convexity
    assert not convexity.proved
    advised = eval(convexity.remark.partition("X, ")[2][:-1])
    assert make_gram(Precomputed(), X @ X.T, advised).convexity.proved
    with pytest.raises(InputError, match="smallest eigenvalue"):
        make_gram(Precomputed(), cdist(X, X), check)


def test_only_a_check_or_the_formula_proves():
    for kernel, samples in [(Precomputed(), X @ X.T), (rbf_kernel, X), (Polynomial(2, 1, -1), X)]:
        assert not make_gram(kernel, samples, check=False).convexity.proved
    assert not make_gram(Sigmoid(), X).convexity.proved
    assert make_gram(Gaussian(), X, check=False).convexity.proved


def test_derived_grams_inherit_the_proof():
    gram, rows = make_gram(Precomputed(), single(X)), np.array([5, 3, 5])
    shifts = gram.convexity.shifts
    assert gram.subset(rows).convexity.shifts == pytest.approx(shifts[rows] * [2, 1, 2])
    assert gram.plus_constant(1).subset(rows[:2]).convexity.shifts == pytest.approx(shifts[[5, 3]])
    assert not store(make_gram(Sigmoid(), X), 1e9).subset(rows).convexity.proved


@pytest.mark.parametrize("check", [Check(), Check(time_limit=1e-9)])
def test_asymmetry_is_averaged(check):
    K = np.eye(300) + 1 + 1e-8 * np.random.default_rng(0).random((300, 300))
    for kernel, samples in [(Precomputed(), K), (lambda A, B: K[np.ix_(A, B)], np.arange(300))]:
        np.testing.assert_array_equal(make_gram(kernel, samples, check).block(), (K + K.T) / 2)
    assert (K != K.T).any()


def test_a_function_that_rounds_unsteadily_is_solved_as_it_was_proved():
    def unsteady(A, B):
        return rbf_kernel(A, B, gamma=3) * (1 + 1e-9 * (len(A) == 1))

    gram = make_gram(unsteady, X[:50])
    np.testing.assert_array_equal(gram.rows([7])[0], gram.block()[7])


def test_a_function_may_write_to_its_arguments():
    def careless(A, B):
        values = chi2_kernel(A, B)
        A[:] = B[:] = 0
        return values

    counts, new = np.abs(X[:40]), np.abs(X[40:45])
    gram = make_gram(careless, counts)
    np.testing.assert_allclose(gram.cross(new), chi2_kernel(np.abs(X[40:45]), np.abs(X[:40])))
    assert new.all() and counts.all()


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("places", [[(200, 200)], [(200, 3)], [(200, 290), (290, 200)]])
def test_an_entry_that_is_not_finite_is_named(value, places):
    K = np.eye(300)
    for place in places:
        K[place] = value
    with pytest.raises(InputError, match="row 201 holds NaN or infinity"):
        make_gram(Precomputed(), K, check=False)
