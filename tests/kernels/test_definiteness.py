import numpy as np
import pytest
from scipy.spatial.distance import cdist

from svmbench import InputError, Linear, Polynomial, Precomputed, check_psd, make_gram
from svmbench.kernels import definiteness

X = np.random.default_rng(0).normal(size=(600, 5))
# Both have eigenvalues at or near 0, which any rounding turns negative.
SINGULAR = {"linear": X @ X.T, "gaussian": np.exp(-0.02 * cdist(X, X, "sqeuclidean"))}


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr(definiteness, "EXACT_ROWS", 100)
    monkeypatch.setattr(definiteness, "_BLOCK_ROWS", 50)


def test_the_eigenvalue_is_named():
    report = check_psd(Precomputed(), [[1, 3], [3, 1]])
    assert not report
    assert (report.smallest_eigenvalue, report.exact) == (pytest.approx(-2), True)
    assert check_psd(Precomputed(), [[3, 1], [1, 3]]).smallest_eigenvalue == pytest.approx(2)
    with pytest.raises(InputError, match="smallest eigenvalue is -2;"):
        make_gram(Precomputed(), [[1, 3], [3, 1]])


@pytest.mark.parametrize("size", ["whole", "large"])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
@pytest.mark.parametrize("name", SINGULAR)
def test_rounding_is_allowed_for(request, name, scale, size):
    if size == "large":
        request.getfixturevalue("large")
    K = SINGULAR[name] * scale
    for rounded in (K, K.astype(np.float32), K.astype(np.float32).astype(np.float64)):
        assert check_psd(Precomputed(), rounded)


@pytest.mark.parametrize("form", ["%g", "%.6f"])
@pytest.mark.parametrize("name", SINGULAR)
def test_matrices_saved_as_text_pass(name, form):
    assert check_psd(Precomputed(), np.char.mod(form, SINGULAR[name][:300, :300]).astype(float))


def test_rounding_asymmetry_is_removed():
    single = X.astype(np.float32)
    K = (single * np.float32(0.3)) @ single.T
    assert (K != K.T).any()
    block = make_gram(Precomputed(), K).block()
    assert (block == block.T).all()


@pytest.mark.parametrize(("dtype", "shift"), [(np.float64, 1e-6), (np.float32, 1e-3)])
def test_slight_indefiniteness_is_found(dtype, shift):
    K = (SINGULAR["gaussian"] - shift * np.eye(600)).astype(dtype)
    report = check_psd(Precomputed(), K)
    assert not report
    assert report.smallest_eigenvalue == pytest.approx(-shift, rel=0.01)


def test_one_huge_sample_hides_nothing():
    assert not check_psd(Precomputed(), [[1e15, 0, 0], [0, 1, 3], [0, 3, 1]])


def test_degenerate_matrices():
    assert check_psd(Precomputed(), np.zeros((3, 3)))
    assert check_psd(Linear(), [[0.0], [0.0], [1.0]])
    assert not check_psd(Precomputed(), cdist(X, X))


def test_a_negative_coef0_is_checked():
    with pytest.raises(InputError, match="coef0 of 0 or more"):
        make_gram(Polynomial(2, 1, -1), X)
    # x.z - 1 is the linear kernel of the other features when one of them is always 1.
    assert make_gram(Polynomial(2, 1, -1), np.c_[X, np.ones(600)]).n == 600


def test_a_large_custom_kernel_is_checked_in_blocks(large):
    with pytest.raises(InputError, match="eigenvalue is at most -"):
        make_gram(lambda A, B: np.tanh(A @ B.T), X)


def test_a_fault_that_shows_only_among_neighbours_is_found():
    def truncated_gaussian(A, B):
        K = np.exp(-3000 * cdist(A, B, "sqeuclidean"))
        return K * (K > 1e-3)

    points = np.random.default_rng(0).random((10_000, 2))
    anywhere, corner = points[:1000], points[(points < 0.3).all(axis=1)]
    assert np.linalg.eigvalsh(truncated_gaussian(anywhere, anywhere))[0] > 0
    assert np.linalg.eigvalsh(truncated_gaussian(corner, corner))[0] < -1e-4
    with pytest.raises(InputError, match="not positive semidefinite"):
        make_gram(truncated_gaussian, points)


@pytest.mark.parametrize("value", [0, 3])
def test_a_large_matrix_with_one_eigenvalue(large, value):
    report = check_psd(Precomputed(), value * np.eye(600))
    assert (report.is_psd, report.smallest_eigenvalue) == (True, pytest.approx(value))


@pytest.mark.parametrize("name", SINGULAR)
def test_one_wrong_entry_of_a_large_matrix_is_found(large, name):
    K = SINGULAR[name].copy()
    K[3, 500] = K[500, 3] = K[3, 500] + 0.05
    report = check_psd(Precomputed(), K)
    assert not report.is_psd
    assert not report.exact
    smallest = np.linalg.eigvalsh(K)[0]
    assert smallest - 1e-12 <= report.smallest_eigenvalue <= smallest / 2
