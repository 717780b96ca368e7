import os
import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from svmbench import Gaussian, Polynomial, Sigmoid, make_gram
from svmbench.compute.integers import HAS_PAIRS, HAS_VNNI
from svmbench.kernels.workspace import Workspace

pytestmark = pytest.mark.skipif(not HAS_PAIRS, reason="this processor computes in floats")

KERNELS = {
    "rbf": (Gaussian(0.05), lambda A, B: np.exp(-0.05 * cdist(A, B, "sqeuclidean"))),
    "poly": (Polynomial(3, 0.02, 0.5), lambda A, B: (0.02 * A @ B.T + 0.5) ** 3),
    "sigmoid": (Sigmoid(0.01, -0.3), lambda A, B: np.tanh(0.01 * A @ B.T - 0.3)),
}


def pixels(n, seed=0, d=203):
    random = np.random.default_rng(seed)
    return random.integers(256, size=(n, d)) * (random.random((n, d)) < 0.6) / 255


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("low", [0, -128 / 255])
def test_bytes_lose_nothing(name, container, low):
    kernel, formula = KERNELS[name]
    X, coef = pixels(301) + low, np.random.default_rng(1).normal(size=301)
    gram, K = make_gram(kernel, container(X)), formula(X, X)
    assert (gram._exact_bytes is not None) == HAS_VNNI
    np.testing.assert_allclose(gram.block(), K, atol=1e-13)
    np.testing.assert_allclose(gram.block(None, None, np.float32), K, atol=2e-5)
    np.testing.assert_allclose(gram.product(coef), K @ coef, atol=1e-12)
    for Z in (pixels(45, 2) + low, pixels(45, 2) * 1.37, pixels(45, 2) + 1):
        np.testing.assert_allclose(gram.cross(Z), formula(Z, X), atol=1e-13)
        np.testing.assert_allclose(gram.cross_product(Z, coef), formula(Z, X) @ coef, atol=1e-11)


def test_one_value_off_the_levels_is_noticed():
    X = pixels(1000)
    X[1, 5] += 1e-9
    np.testing.assert_allclose(
        make_gram(KERNELS["rbf"][0], X).block(), KERNELS["rbf"][1](X, X), atol=1e-14, rtol=0
    )


@pytest.mark.parametrize("name", KERNELS)
def test_coarse_entries_are_as_rough_as_they_say(name):
    kernel, formula = KERNELS[name]
    X = np.random.default_rng(0).normal(size=(300, 301)) / 4
    X[7] = 5 * np.eye(301)[0]  # All of its length is in one int16.
    coarse, K = make_gram(kernel, X).coarse(), formula(X, X)
    errors = coarse.block(None, None, np.float32) - K
    assert 1e-7 < errors.std() < coarse.single_error * abs(K).max()
    assert abs(errors).max() < 1e-3
    np.testing.assert_allclose(coarse.block(), K, atol=1e-13)


def adversary(random, n, d):
    """Rows of very different lengths, offsets, spikes, copies, and levels."""
    X = random.normal(size=(n, d)) @ np.diag(random.lognormal(0, random.choice([0, 2]), d))
    kind = random.integers(7)
    if kind == 0:
        X *= random.lognormal(0, 1.5, (n, 1))
    elif kind == 1:
        X[random.integers(n, size=9), random.integers(d, size=9)] *= 300
    elif kind == 2:
        X = X[random.integers(3, size=n)]  # Every rounding error is the same as a third of all.
    elif kind == 3:
        X = pixels(n, random.integers(99), d).astype(np.float32).astype(float)
    elif kind == 4:
        X = random.normal(size=(n, 2)) @ X[:2]
    elif kind == 5:
        X = 1.0 * (X > 0)
    return (X + random.choice([0, 0, 1e3, 1e8]) * (kind != 3)) * 10.0 ** random.integers(-5, 6)


@pytest.mark.parametrize("seed", range(60))
def test_the_bound_holds(seed):
    random = np.random.default_rng(seed)
    samples = adversary(random, 420, random.integers(96, 400))
    X, Z = samples[:300], samples[300:].copy()
    if seed % 2:
        Z[:4] *= np.array([[1.0001], [3], [1e6], [1e100]])
    distances = cdist(np.vstack([X, Z]), X, "sqeuclidean")
    gamma = 10 ** random.uniform(-4, 1) / distances[:300].mean()
    K, gram = np.exp(-gamma * distances), make_gram(Gaussian(gamma), X)
    coef = random.choice([1, random.choice([-1, 1])], 300) * random.lognormal(0, seed % 3 * 3, 300)
    coef *= 10.0 ** random.integers(-60, 60)
    norm, everyone = np.sqrt(abs(coef @ K[:300] @ coef)), np.arange(300)
    if seed % 4 == 0:  # Some rows are now read from the cache.
        gram.coarse().product(np.ones(100), None, everyone[:100], np.float32)
    own = gram.screen().product(coef, everyone, everyone)
    (new,) = gram.screen().cross_products(Z, coef, [slice(None)])
    values, blur, drift = map(np.concatenate, zip(own, new, strict=True))
    assert not (abs(values - K @ coef) > blur + drift * norm).any()
    assert np.median(blur + drift * norm) < 0.01 * abs(coef).sum()


def test_the_bound_holds_against_coefficients_that_line_the_errors_up():
    X = np.random.default_rng(0).normal(size=(400, 100))
    gram, everyone = make_gram(Gaussian(0.002), X), np.arange(400)
    K = np.exp(-0.002 * cdist(X, X, "sqeuclidean"))
    errors = gram.coarse().block(None, None, np.float32) - K
    coef = errors[0]
    values, blur, drift = gram.screen().product(coef, everyone, everyone)
    share = abs(values - K @ coef) / (blur + drift * np.sqrt(coef @ K @ coef))
    assert 0.1 < share.max() < 1


@pytest.mark.parametrize("processor", ["haswell", "generic"])
def test_processors_without_the_newest_instructions(processor, tmp_path):
    script = """
import numpy as np, svmbench
X = np.random.default_rng(0).integers(256, size=(300, 131)) / 255
gram = svmbench.make_gram(svmbench.Polynomial(1, 1.0, 0.0), X)
error = abs(gram.coarse().block(None, None, np.float32) - X @ X.T).max()
assert gram._bytes is None and 1e-4 < error < 1e-2, error
"""
    names = {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": tmp_path}
    subprocess.run([sys.executable, "-c", script], env=os.environ | names, check=True)


def test_a_run_computes_the_triangle_of_its_checks_once():
    random = np.random.default_rng(0)
    X, coef = random.normal(size=(1500, 320)), random.normal(size=1500)
    gram, K = make_gram(Gaussian(0.003), X), np.exp(-0.003 * cdist(X, X, "sqeuclidean"))
    gram.coarse()
    for _ in range(4):
        rows, cols = random.integers(1500, size=(2, 1400))
        wanted = K[np.ix_(rows, cols)] @ coef[:1400]
        np.testing.assert_allclose(gram.product(coef[:1400], rows, cols), wanted, atol=1e-12)
    gram = gram.using(run := Workspace())
    gram.coarse(), gram.product(coef)
    first = run.evaluations
    np.testing.assert_allclose(gram.product(coef[::-1]), K @ coef[::-1], atol=1e-12)
    assert run.evaluations == first < 0.6 * 1500**2


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-13), (np.float32, 1e-5)])
@pytest.mark.parametrize("padding", [0, 40])
def test_a_large_square_block_is_computed_from_one_triangle(dtype, error, padding):
    X = np.random.default_rng(0).normal(size=(900, 200))
    gram, rows = make_gram(Gaussian(0.005), X), np.arange(899, 50, -1)
    cols = np.append(rows, np.arange(padding))
    wanted = np.exp(-0.005 * cdist(X[rows], X[cols], "sqeuclidean"))
    np.testing.assert_allclose(gram.block(rows, cols, dtype), wanted, atol=error, rtol=0)
    assert gram.workspace.evaluations < 0.65 * wanted.size


@pytest.mark.parametrize("gamma", [1e-7, 0.002, 0.05])
def test_the_bound_holds_against_coefficients_that_line_up_the_errors_of_the_cache(gamma):
    X = np.random.default_rng(0).normal(size=(600, 320))
    gram, everyone = make_gram(Gaussian(gamma), X), np.arange(600)
    K = np.exp(-gamma * cdist(X, X, "sqeuclidean"))
    sums = gram.coarse().product(np.ones(600), dtype=np.float32)
    errors = gram.coarse().block(None, None, np.float32) - K
    assert gram.coarse()._table.dtype == np.uint16 and abs(errors).max() < 3e-5
    np.testing.assert_allclose(sums, K.sum(axis=1), atol=600 * 1e-5)
    few = gram.coarse().product(np.ones(600), everyone[::9], dtype=np.float32)
    np.testing.assert_allclose(few, sums[::9])
    coef = np.sign(errors[0])
    values, blur, drift = gram.screen().product(coef, everyone, everyone)
    assert (abs(values - K @ coef) < blur + drift * np.sqrt(coef @ K @ coef)).all()


@pytest.mark.skipif(not HAS_VNNI, reason="this processor has no product of bytes")
def test_the_bound_holds_for_kept_entries_of_pixels_that_were_stored_in_float32():
    X = pixels(300, d=700).astype(np.float32).astype(float)
    gram, coef, everyone = make_gram(Gaussian(0.01), X), X[:, 0] - 0.3, np.arange(300)
    K = np.exp(-0.01 * cdist(X, X, "sqeuclidean"))
    gram.coarse().product(coef, dtype=np.float32)
    values, blur, drift = gram.screen().product(coef, everyone, everyone)
    bound = blur + drift * np.sqrt(coef @ K @ coef)
    assert (abs(values - K @ coef) < bound).all() and bound.max() < 1e-3
