"""One against one: a two-class `Problem` for each pair of classes, and their joint prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.compute.threads import parallel_map, single_threaded_blas, thread_count
from svmbench.core.model import Model
from svmbench.core.problem import Problem
from svmbench.core.solving import Result
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Custom, Kernel, Linear, Precomputed
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import pair_grams, store

# Kernel values held at once while predicting several classes.
_TILE_ENTRIES = 1 << 21
_ROWS_A_CLASS = 100
_MANY_FEATURES, _ROWS_A_FEATURE = 500, 3


@dataclass(frozen=True, eq=False)
class Pair:
    """Two classes, and their training `rows`. The decision value is positive for `positive`.

    `result` is None where a class has no weight, so that the other wins without a contest.
    """

    positive: int
    negative: int
    rows: Array
    result: Result | None
    b: float

    @property
    def model(self) -> Model | None:
        return self.result.model if self.result else None


def solve_pairs(
    gram: Gram, classes: Array, C: Array, solve: Callable[[Problem], Result], cache_bytes: float
) -> list[Pair]:
    """Solve every pair in LIBSVM's order. `classes` numbers each sample's class from 0."""
    has_weight = np.bincount(classes, C > 0) > 0
    if np.count_nonzero(has_weight) < 2:
        raise InputError("all classes but at most one class have zero weight; an SVM needs two")

    def solved(positive: int, negative: int, rows: Array, part: Gram) -> Pair:
        if not (has_weight[positive] and has_weight[negative]):
            return Pair(positive, negative, rows, None, 1.0 if has_weight[positive] else -1.0)
        result = solve(Problem(part, np.where(classes[rows] == positive, 1.0, -1.0), C[rows]))
        if result.model is None:
            raise InputError(f"the fit ended as {result.status}: {result.message}")
        return Pair(positive, negative, rows, result, result.model.b)

    if len(has_weight) == 2:
        # With about as many features as rows, most rows become support vectors. One float64
        # triangle of K then serves the search, its check and the certificate.
        if gram.entry_cost > max(_MANY_FEATURES, gram.n / _ROWS_A_FEATURE):
            gram = store(gram, cache_bytes)
        return [solved(1, 0, np.arange(gram.n), gram)]

    members = [np.flatnonzero(classes == number) for number in range(len(has_weight))]
    gram_of = pair_grams(gram, members, cache_bytes)

    def solved_with_shared_work(pair: tuple[int, int]) -> Pair:
        return solved(*pair, np.concatenate([members[side] for side in pair]), gram_of(*pair))

    # A thread a pair is the better division only with pairs to spare and work beyond Python's own.
    # A user's function may not be safe in threads.
    pairs = list(combinations(range(len(members)), 2))
    is_ample = len(pairs) >= 2 * thread_count() and gram.n >= _ROWS_A_CLASS * len(members)
    if is_ample and not isinstance(gram.kernel, Custom):
        return parallel_map(solved_with_shared_work, pairs)
    return [solved_with_shared_work(pair) for pair in pairs]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """The pairs' models in LIBSVM's layout, where they share their support vectors.

    `support` is grouped by class, with `counts` in each. A vector of class i has its coefficient
    against class j in row j of `coef` if j < i, else in row j - 1. `w` has a row a pair.
    """

    kernel: Kernel
    support: Array
    counts: Array
    vectors: Samples | None
    coef: Array
    w: Array | None
    b: Array

    @classmethod
    def of(cls, pairs: list[Pair], gram: Gram, classes: Array) -> "Ensemble":
        class_count = int(classes.max()) + 1
        coef = np.zeros((class_count - 1, gram.n))
        w = np.zeros((len(pairs), gram.X.shape[1])) if isinstance(gram.kernel, Linear) else None
        for number, pair in enumerate(pairs):
            if (model := pair.model) is not None:
                rows = pair.rows[model.support]
                rival = pair.positive + pair.negative - classes[rows]
                coef[rival - (rival > classes[rows]), rows] = model.coef
                if w is not None:
                    w[number] = model.w
        support = np.flatnonzero(coef.any(axis=0))
        support = support[np.argsort(classes[support], kind="stable")]
        counts = np.bincount(classes[support], minlength=class_count)
        vectors = None if isinstance(gram.kernel, Precomputed) else gram.given_samples(support)
        b = np.array([pair.b for pair in pairs])
        return cls(gram.kernel, support, counts, vectors, coef[:, support], w, b)

    def decision_values(self, X: Samples) -> Array:
        """A column a pair."""
        if self.w is not None:
            return X @ self.w.T + self.b
        if not len(self.support) or not X.shape[0]:
            return np.tile(self.b, (X.shape[0], 1))
        if len(self.b) == 1 and self.vectors is not None:
            return self._gram.cross_product(X, self.coef[0])[:, None] + self.b
        step = max(1, _TILE_ENTRIES // len(self.support))
        starts = range(0, X.shape[0], step)
        return np.concatenate([self._sums(X[i : i + step]) for i in starts]) + self.b

    def totals(self, for_first: Array, for_second: Array) -> Array:
        """A column a class: the sum of what its pairs award to their first or second class."""
        return np.concatenate([for_first, for_second], axis=1)[:, self._awards].sum(axis=2)

    def _sums(self, X: Samples) -> Array:
        K = X[:, self.support] if self.vectors is None else self._gram.cross(X)
        ends = np.cumsum(self.counts).tolist()
        runs = map(slice, [0, *ends], ends)
        with single_threaded_blas():
            by_class = np.stack([K[:, run] @ self.coef[:, run].T for run in runs], axis=1)
        first, second = self._sides
        return by_class[:, first, second - 1] + by_class[:, second, first]

    @cached_property
    def _sides(self) -> tuple[Array, Array]:
        first, second = np.triu_indices(len(self.counts), 1)
        return first, second

    @cached_property
    def _awards(self) -> Array:
        return np.argsort(np.concatenate(self._sides)).reshape(len(self.counts), -1)

    @cached_property
    def _gram(self) -> Gram:
        return make_gram(self.kernel, self.vectors, check=False)

    def __getstate__(self) -> dict[str, Any]:
        # Pickles hold the fields alone, so they do not depend on the kernel engine's insides.
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}
