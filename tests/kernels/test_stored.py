import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from svmbench import Custom, Gaussian, InputError, Linear, Precomputed, Problem, make_gram, solve
from svmbench.kernels.pairs import pair_grams
from svmbench.kernels.stored import store
from svmbench.kernels.workspace import Workspace

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(300, 4)) + 500
NEW = RANDOM.normal(size=(7, 4)) + 500
Y = np.where(X[:, 0] + X[:, 1] + RANDOM.normal(size=300) > 1000, 1, -1)


def gaussian(A, B):
    return np.exp(-0.3 * cdist(A, B, "sqeuclidean"))


K = gaussian(X, X)
GRAMS = {
    "precomputed": lambda: make_gram(Precomputed(), K),
    "sparse precomputed": lambda: make_gram(Precomputed(), csr_array(K)),
    "custom": lambda: make_gram(Custom(gaussian), X),
    "function": lambda: make_gram(gaussian, X.tolist()),
    "stored": lambda: store(make_gram(Gaussian(0.3), X), 1e9),
}


@pytest.fixture(params=GRAMS)
def gram(request):
    return GRAMS[request.param]()


@pytest.mark.parametrize(("height", "width"), [(200, 31), (40, 9), (9, 40)])
def test_entries_and_products_of_a_nested_subset(gram, height, width):
    random = np.random.default_rng(1)
    outer, inner = random.permutation(300)[:280], random.permutation(280)[:250]
    part, expected = gram.subset(outer).subset(inner), K[np.ix_(outer[inner], outer[inner])]
    rows, cols = random.integers(250, size=height), random.integers(250, size=width)
    coef, block = random.normal(size=width), expected[np.ix_(rows, cols)]
    np.testing.assert_allclose(part.block(rows, cols), block, atol=1e-13)
    np.testing.assert_allclose(part.block(rows, cols, np.float32), block, atol=1e-6)
    np.testing.assert_allclose(part.product(coef, rows, cols), block @ coef, atol=1e-12)
    np.testing.assert_allclose(part.diagonal(), 1.0)


def test_runs_of_columns(gram):
    cols = np.r_[200:300, 0:70, 5]
    np.testing.assert_allclose(gram.block(None, cols), K[:, cols], atol=1e-13)


def test_a_stored_subset_knows_its_samples():
    rows = np.array([9, 2, 250])
    part = GRAMS["stored"]().subset(rows)
    np.testing.assert_array_equal(part.given_samples(), X[rows])
    np.testing.assert_allclose(gaussian(part.X, part.X), K[np.ix_(rows, rows)], atol=1e-13)
    expected = gaussian(NEW, X[rows])
    np.testing.assert_allclose(part.cross(NEW), expected, atol=1e-13)
    np.testing.assert_allclose(part.cross_product(NEW, np.ones(3)), expected.sum(1), atol=1e-13)


def test_a_subset_trains_the_same_model(gram):
    rows = np.arange(1, 300, 2)
    expected = solve(Problem.from_data(X[rows], Y[rows], Gaussian(0.3)), "osqp").model
    result = solve(Problem(gram.subset(rows), Y[rows]), "osqp")
    new = gaussian(NEW, X[rows]) if isinstance(gram.kernel, Precomputed) else NEW
    assert result.status == "optimal"
    values = result.model.decision_function(new)
    np.testing.assert_allclose(values, expected.decision_function(NEW), atol=1e-5)


def test_a_stored_matrix_is_never_computed_again():
    calls = []
    stored = store(make_gram(lambda A, B: calls.append(1) or gaussian(A, B), X), 1e9)
    calls.clear()
    part = stored.using(Workspace()).subset(np.arange(50))
    part.block(), part.diagonal(), part.product(np.ones(50))
    assert not calls
    assert store(part, 1e9) is part


@pytest.mark.parametrize(("memory_limit", "shares"), [(1e9, True), (1e3, False)])
def test_pairs_of_groups_share_their_own_blocks(memory_limit, shares):
    gram, groups = make_gram(gaussian, X, check=False), [np.arange(i, 300, 3) for i in range(3)]
    gram_of = pair_grams(gram, dict(enumerate(groups)), memory_limit)
    for i, j in [(0, 1), (0, 2), (1, 2)]:
        rows, part = np.r_[groups[i], groups[j]], gram_of(i, j)
        np.testing.assert_allclose(part.block(), K[np.ix_(rows, rows)], atol=1e-13)
        np.testing.assert_array_equal(part.given_samples([0, 150]), X[rows[[0, 150]]])
    assert gram.workspace.evaluations == (6 * 100**2 if shares else 3 * 200**2)


def test_storing_is_declined_where_it_cannot_pay():
    small, cheap = make_gram(Gaussian(), X), make_gram(Gaussian(), np.tile(X, (20, 1)))
    for gram, limit in [(small, 8 * 300**2 - 1), (make_gram(Linear(), X), 1e9), (cheap, 1e9)]:
        assert store(gram, limit) is gram


def test_a_custom_kernel_takes_any_objects():
    def overlap(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    for samples in (["ab", "bc", "123"], [{1, 2}, {2, 3}, {7, 8, 9}], [[1, 2], [2, 3], [7, 8, 9]]):
        gram = make_gram(overlap, samples)
        assert gram.block().tolist() == [[2, 1, 0], [1, 2, 0], [0, 0, 3]]
        assert gram.cross(samples[:2]).tolist() == [[2, 1, 0], [1, 2, 0]]


@pytest.mark.parametrize(
    ("kernel", "samples", "message"),
    [
        (Precomputed(), X, "square, but this one is 300 x 4"),
        (Precomputed(), [[1, 0.5], [0.2, 1]], r"K\(1, 2\) is 0.5 and K\(2, 1\) is 0.2"),
        (Precomputed(), [[1, 0], [0, np.nan]], "row 2 holds NaN"),
        (Precomputed(), np.zeros((0, 0)), "no rows"),
        (lambda a, b: 1.0, X, r"len\(A\) x len\(B\)"),
        (lambda A, B: gaussian(A, B) * np.nan, X, "NaN"),
        (lambda A, B: gaussian(A + 1, B), X, "symmetric"),
        (Custom("my.module.kernel"), X, "must be a function"),
        ("rbf", X, "not a kernel"),
        (Gaussian, X, "not a kernel"),
    ],
)
def test_refusals(kernel, samples, message):
    with pytest.raises(InputError, match=message):
        make_gram(kernel, samples)
