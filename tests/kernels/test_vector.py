import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from svmbench import Gaussian, InputError, Linear, Polynomial, Sigmoid, make_gram
from svmbench.compute.threads import using_threads
from svmbench.kernels.workspace import Workspace

KERNELS = {
    "linear": (Linear(), lambda A, B: A @ B.T),
    "poly": (Polynomial(3, 0.2, 0.7), lambda A, B: (0.2 * A @ B.T + 0.7) ** 3),
    "sigmoid": (Sigmoid(0.3, -0.2), lambda A, B: np.tanh(0.3 * A @ B.T - 0.2)),
    "rbf": (Gaussian(0.1), lambda A, B: np.exp(-0.1 * cdist(A, B, "sqeuclidean"))),
}


def samples(n, d, density, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) * (rng.random((n, d)) < density)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(3, 1, 1), (131, 7, 1), (203, 150, 0.1), (70, 3000, 0.004)])
def test_every_view_equals_the_formula(name, container, shape):
    kernel, formula = KERNELS[name]
    X, Z = samples(*shape), samples(37, *shape[1:], seed=1)
    gram, K = make_gram(kernel, container(X)), formula(X, X)
    rng = np.random.default_rng(2)
    rows, cols = rng.integers(len(X), size=67), rng.integers(len(X), size=35)
    coef = rng.normal(size=len(X))

    def close(got, wanted, tolerance=1e-13):
        np.testing.assert_allclose(got, wanted, rtol=0, atol=tolerance * np.abs(K).max())

    close(gram.block(), K)
    close(gram.diagonal(), K.diagonal())
    close(gram.block(rows, cols), K[np.ix_(rows, cols)])
    close(gram.rows(rows, np.float32), K[rows], 3e-6)
    close(gram.product(coef), K @ coef)
    close(
        gram.product(coef[cols], rows, cols, np.float32), K[np.ix_(rows, cols)] @ coef[cols], 1e-5
    )
    close(gram.subset(rows).block(), K[np.ix_(rows, rows)])
    for new in (Z, sparse.csr_array(Z)):
        close(gram.cross(new), formula(Z, X))
        close(gram.cross_product(new, coef), formula(Z, X) @ coef)
    close(gram.rows([1]), K[[1]])
    if name != "sigmoid":
        F = gram.factor().features
        close(F @ F.T, K, 1e-12)


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_constant_is_added_to_the_kernel_of_the_given_samples(name, container):
    kernel, formula = KERNELS[name]
    X, rows = samples(30, 20, 0.1) + 9 * np.eye(20)[0], np.arange(3, 20)
    gram, coef, K = make_gram(kernel, container(X)), np.arange(17.0), formula(X, X[rows])
    np.testing.assert_allclose(gram.uncentred().block(None, rows), K, atol=1e-12)
    assert gram.plus_constant(4) is gram.plus_constant(4)
    part = gram.plus_constant(4).subset(rows).using(run := Workspace())
    np.testing.assert_allclose(part.block(), K[rows] + 4)
    assert run.evaluations == 17**2
    np.testing.assert_allclose(part.diagonal(), K[rows].diagonal() + 4)
    np.testing.assert_allclose(part.product(coef), (K[rows] + 4) @ coef)
    np.testing.assert_allclose(part.cross_product(X, coef), (K + 4) @ coef)
    assert abs(part.given_samples() - X[rows]).max() == 0
    assert (part.features() is not None) == (name == "linear")
    assert sparse.issparse(part.X) == (container is sparse.csr_array)


@pytest.mark.parametrize(("dtype", "reach", "roundings"), [("f4", 50, 3), ("f8", 450, 2)])
def test_exp_is_accurate_over_its_whole_range(dtype, reach, roundings):
    # Coarse steps square exactly, and gamma = ln 2 makes the kernel 2^-(x^2) with no other error.
    x = np.arange(0, int(np.sqrt(reach) * 256)) / 256
    gram = make_gram(Gaussian(np.log(2)), np.concatenate([x, -x])[:, None])
    got = gram.rows([0], dtype)[0, : len(x)]
    assert got[0] == 1
    np.testing.assert_allclose(got, np.exp2(-(x**2)), rtol=roundings * np.finfo(dtype).eps)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("offset", "spread"), [(1e9, 1), (0, 1e7)])
def test_gaussian_keeps_its_digits_on_unscaled_data(container, offset, spread):
    X = samples(60, 30, 0.1)
    X[:, 0] += offset + spread * (np.arange(60) // 2)
    K = make_gram(Gaussian(0.3), container(X)).block()
    np.testing.assert_allclose(K, np.exp(-0.3 * cdist(X, X, "sqeuclidean")), atol=1e-12)


def test_threads_do_not_change_a_digit():
    gram, coef = make_gram(Gaussian(), samples(3000, 9, 1)), samples(3000, 1, 1)[:, 0]
    with using_threads(1):
        alone = gram.product(coef)
    with using_threads(3):
        assert np.array_equal(gram.product(coef), alone)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_default_gamma_and_sigma(container):
    X = samples(40, 5, 0.5) + np.array([0, 0, 0, 0, 100])
    assert make_gram(Gaussian(), container(X)).kernel.gamma == pytest.approx(1 / (5 * X.var()))
    assert make_gram(Gaussian(sigma=2), container(X)).kernel.gamma == 1 / 8
    assert make_gram(Gaussian(), container(np.full((3, 1), 7.0))).kernel.gamma == 1


def test_factor_finds_the_rank_and_expands_w():
    gram = make_gram(Polynomial(2), samples(700, 3, 1))
    factor = gram.factor()
    assert factor.features.shape == (700, 10)  # The monomials of degree <= 2 in three variables.
    w = np.arange(10.0)
    np.testing.assert_allclose(gram.product(factor.expansion(w)), factor.features @ w, atol=1e-9)
    assert gram.factor(max_rank=9) is None


def test_a_run_counts_its_own_evaluations():
    gram, run = make_gram(Gaussian(), samples(10, 2, 1)), Workspace()
    gram.rows([1, 2])
    gram.using(run).product(np.eye(10)[3])
    assert (gram.workspace.evaluations, run.evaluations) == (20, 10)


def test_refusals():
    with pytest.raises(InputError, match="overflows on row 2"):
        make_gram(Polynomial(61), [[1000], [-2000]])
    with pytest.raises(InputError, match="row 2 holds NaN"):
        make_gram(Linear(), sparse.csr_array([[1.0, 2], [np.nan, 0]]))
    with pytest.raises(IndexError):
        make_gram(Linear(), [[1], [2]]).rows([2])
    with pytest.raises(InputError, match="expected 1 features"):
        make_gram(Gaussian(), [[1], [2]]).cross([[1, 2]])


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_narrow_gaussian_skips_only_what_is_negligible(container):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.random((6000, 2)), np.eye(12)[rng.integers(12, size=6000)]])
    cols, coef = rng.choice(6000, 400, replace=False), rng.normal(size=400)
    wanted = np.exp(-40 * cdist(X, X[cols], "sqeuclidean")) @ coef
    gram = make_gram(Gaussian(40), container(X))
    np.testing.assert_allclose(gram.product(coef, None, cols), wanted, atol=1e-12)
    assert gram.workspace.evaluations < 6000 * 400 / 4
    np.testing.assert_allclose(gram.product(coef, None, cols, np.float32), wanted, atol=2e-4)


def test_costly_entries_are_computed_once_for_both_triangles():
    X, rng = samples(1500, 400, 1), np.random.default_rng(1)
    K = np.exp(-cdist(X, X, "sqeuclidean") / 400)
    gram, coef = make_gram(Gaussian(1 / 400), X), rng.normal(size=1500)
    np.testing.assert_allclose(gram.product(coef), K @ coef, atol=1e-12)
    assert gram.workspace.evaluations < 0.6 * 1500**2
    rows, cols = rng.integers(1500, size=(2, 900))
    wanted = K[np.ix_(rows, cols)] @ coef[:900]
    np.testing.assert_allclose(gram.product(coef[:900], rows, cols), wanted, atol=1e-12)


def test_a_float32_product_of_wide_rows_uses_one_triangle():
    X, coef = np.split(np.random.default_rng(0).normal(size=(2500, 801)), [800], axis=1)
    squares = (X**2).sum(axis=1)
    K = np.exp((2 * X @ X.T - squares - squares[:, None]) / 800)
    gram = make_gram(Gaussian(1 / 800), X).using(workspace := Workspace())
    found = gram.product(coef.ravel(), dtype=np.float32)
    assert found == pytest.approx(K @ coef.ravel(), abs=1e-3)
    assert workspace.evaluations < 0.7 * K.size
