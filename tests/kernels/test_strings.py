import tracemalloc
from collections import Counter
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from svmbench import InputError, Limits, Problem, Subsequence, make_gram, solve
from svmbench.data import ReadOptions, load_data
from svmbench.kernels import strings
from svmbench.kernels.workspace import Workspace


def enumerated(left, right, kernel):
    """The kernel from its definition: every choice of positions, weighted by decay^span."""

    def phi(text):
        weights = Counter()
        for places in combinations(range(len(text)), kernel.length):
            weights["".join(text[i] for i in places)] += kernel.decay ** (
                places[-1] - places[0] + 1
            )
        norm = np.sqrt(sum(w * w for w in weights.values())) if kernel.normalize else 1
        return {word: weight / norm for word, weight in weights.items()}

    columns = [phi(text) for text in right]
    rows = map(phi, left)
    return np.array([[sum(w * t.get(u, 0) for u, w in s.items()) for t in columns] for s in rows])


def random_strings(seed, count, letters, longest=9):
    random = np.random.default_rng(seed)
    sizes = random.integers(0, longest + 1, count)
    return ["".join(letters[i] for i in random.integers(len(letters), size=n)) for n in sizes]


@pytest.fixture(params=["", "ab", "\0ab字😀"], ids=["recurrence", "mixed", "features"])
def every_route(request, monkeypatch):
    alphabet = np.array([ord(letter) for letter in request.param], np.int32)
    monkeypatch.setattr(strings, "_cheapest_alphabet", lambda *_: (alphabet, 1.0))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(("length", "decay"), [(1, 0.5), (2, 1.0), (3, 0.3), (5, 0.9)])
def test_equals_enumeration(every_route, length, decay, normalize):
    kernel = Subsequence(length, decay, normalize)
    texts = random_strings(length, 45, "aaaabbbb字😀\0")
    new = random_strings(9, 12, "aab字é\ud800")
    gram, K = make_gram(kernel, texts), enumerated(texts, texts, kernel)
    rows, cols = np.array([7, 3, 3, 40, 11]), np.array([3, 11, 0, 44, 7, 20])
    coef = np.linspace(-1, 2, 45)
    close = {"rtol": 1e-12, "atol": 1e-13}
    np.testing.assert_allclose(gram.block(rows, cols), K[np.ix_(rows, cols)], **close)
    np.testing.assert_allclose(gram.rows(rows[:1]), K[rows[:1]], **close)
    np.testing.assert_allclose(gram.product(coef), K @ coef, **close)
    np.testing.assert_allclose(gram.block(), K, **close)
    np.testing.assert_allclose(gram.diagonal(), K.diagonal(), **close)
    np.testing.assert_allclose(gram.subset(cols).block(), K[np.ix_(cols, cols)], **close)
    np.testing.assert_allclose(gram.cross(new), enumerated(new, texts, kernel), **close)


def test_long_strings_of_unequal_lengths(every_route):
    texts, kernel = random_strings(1, 5, "ab字", longest=260), Subsequence(2, 0.95, False)
    expected = enumerated(texts, texts, kernel)
    np.testing.assert_allclose(make_gram(kernel, texts).block(), expected, rtol=1e-11)


def test_without_room_to_remember():
    texts, kernel = random_strings(2, 30, "abc"), Subsequence(2)
    gram, expected = make_gram(kernel, texts), enumerated(texts, texts, kernel)
    gram.workspace.cache_bytes = 160
    np.testing.assert_allclose(gram.block(), expected, rtol=1e-12)
    np.testing.assert_allclose(gram.cross(texts), expected, rtol=1e-12)


@pytest.mark.parametrize(("letters", "length"), [("ACGT", 5), ("abcdefghijklmnopqrstuvwxyz", 4)])
def test_the_caches_keep_to_the_memory_limit(letters, length):
    texts = random_strings(6, 1500, letters, longest=60)
    problem = Problem.from_data(texts, np.resize([1, -1], 1500), Subsequence(length))

    def peak(memory_limit):
        tracemalloc.start()
        solve(problem, "smo", Limits(max_iter=20, memory_limit=memory_limit))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(None) > 12e6
    assert peak(8e6) < 8e6


def test_published_values():
    assert make_gram(Subsequence(2, 0.5, False), ["cat", "car"]).block()[0, 1] == 0.5**4
    assert make_gram(Subsequence(2), ["cat", "car"]).block()[0, 1] == pytest.approx(1 / 2.25)
    pair = ["science is organized knowledge", "wisdom is organized life"]
    values = [make_gram(Subsequence(n), pair).block()[0, 1] for n in range(1, 7)]
    assert values == pytest.approx([0.84868, 0.57981, 0.47845, 0.43887, 0.40575, 0.36916], abs=5e-6)


def test_each_pair_is_computed_once_until_the_gram_is_cold():
    texts = [text + "xyz" for text in random_strings(3, 40, [chr(0x4E00 + i) for i in range(500)])]
    gram = make_gram(Subsequence(3), texts)
    gram.rows(np.arange(5)), gram.block(), gram.product(np.ones(40))
    assert gram.workspace.evaluations == 40 * 41 // 2
    cold = gram.using(Workspace())
    cold.rows(np.array([0]))
    assert cold.workspace.evaluations == 40


def test_a_stray_letter_does_not_widen_the_features_of_dna():
    texts = [*random_strings(4, 400, "ACGT", longest=120), "ACGTNNACGTSRD"]
    assert make_gram(Subsequence(5), texts).entry_cost == pytest.approx(4**5, abs=1)


def test_a_tiny_decay_does_not_underflow():
    # Only unbroken words count: the two strings share one of their two.
    K = make_gram(Subsequence(20, 1e-20), ["a" * 20 + "b", "a" * 20 + "c"]).block()
    assert K[0, 1] == pytest.approx(0.5)


@pytest.mark.parametrize("form", [tuple, np.array, pd.Series, pd.DataFrame])
def test_containers(form):
    assert make_gram(Subsequence(2, 0.5, False), form(["cat", "car"])).block()[0, 1] == 0.0625


@pytest.mark.parametrize(
    ("kernel", "X", "message"),
    [
        (Subsequence(), "one string", "list of strings"),
        (Subsequence(), np.zeros((3, 2)), "2 columns"),
        (Subsequence(), ["text", None], "row 2 holds None"),
        (Subsequence(), [], "no rows"),
        (Subsequence(), ["a", "b" * 50_001], "row 2 has 50,001 characters"),
        (Subsequence(1000), ["b" * 1001], "limit of 1,000"),
        (Subsequence(300, 1.0), ["a" * 900], "overflows"),
    ],
)
def test_refusals(kernel, X, message):
    with pytest.raises(InputError, match=message):
        make_gram(kernel, X)


def agreed_model(problem):
    results = [solve(problem, name, Limits()) for name in ("smo", "cvxopt", "auto")]
    assert [result.status for result in results] == ["optimal"] * 3
    objectives = [result.certificate.objective for result in results]
    assert objectives == pytest.approx([objectives[0]] * 3, rel=1e-6)
    return results[-1].model


def test_backends_agree_and_the_model_reads_new_strings():
    texts = random_strings(5, 120, "abcdefgh", longest=12)
    y = np.resize([1, -1], 120)
    texts = [text + "fad" if label > 0 else text for text, label in zip(texts, y, strict=True)]
    model = agreed_model(Problem.from_data(texts, y, Subsequence(3), C=10))
    assert model.predict(["zzfadzz", "hgbbce"]).tolist() == [1, -1]


def test_splice_junctions(public_data):
    data = load_data(public_data / "splice_dna.csv", ReadOptions(layout="strings"))
    train, test = data.split(np.arange(0, data.n, 8), np.arange(1, data.n, 8))
    model = agreed_model(Problem.from_data(train.X, train.y, Subsequence(5)))
    assert np.mean(model.predict(test.X) == test.y) > 0.6
