"""The joint prediction of a model for each pair of classes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise, starmap
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.compute.jit import compiled, interruptible, reassociated
from svmbench.compute.threads import single_threaded_blas
from svmbench.core.certificate import Certificate
from svmbench.estimator.classes import Classes
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Kernel, Linear, Precomputed
from svmbench.kernels.gram import Gram

# Kernel or decision values held at once while predicting several classes.
_TILE_ENTRIES = 1 << 20
# For so few rows, a call of BLAS for each class costs more than the sums.
_FEW_ROWS = 4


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
    def of(cls, proofs: list[Certificate | None], gram: Gram, classes: Classes) -> "Ensemble":
        """From each pair's certificate. One without is won by the class that has weight."""
        ends = classes.ends
        coef, b = np.zeros((len(classes) - 1, gram.n)), np.empty(len(proofs))
        for number, ((i, j), proof) in enumerate(zip(classes.pairs(), proofs, strict=True)):
            if proof is None:
                b[number] = 1.0 if classes.has_weight[i] else -1.0
            elif len(classes) == 2:
                coef[0], b[0] = proof.coef[classes.order], proof.b
            else:
                size, b[number] = ends[i + 1] - ends[i], proof.b
                coef[j - 1, ends[i] : ends[i + 1]] = proof.coef[:size]
                coef[i, ends[j] : ends[j + 1]] = proof.coef[size:]
        used = np.flatnonzero(coef.any(axis=0))
        support, w = classes.order[used], None
        if isinstance(gram.kernel, Linear):
            w = np.array([proof.w if proof else np.zeros(gram.X.shape[1]) for proof in proofs])
        counts = np.bincount(classes.numbers[support], minlength=len(classes))
        vectors = None if isinstance(gram.kernel, Precomputed) else gram.given_samples(support)
        return cls(gram.kernel, support, counts, vectors, coef.take(used, axis=1), w, b)

    @interruptible()
    def decide(self, X: Samples, summary: Callable[[Array], Array]) -> Array:
        """`summary` of the decision values, a column a pair. Only a few rows' exist at once."""
        width = len(self.b) if self.w is not None else max(len(self.b), len(self.support))
        step = max(1, _TILE_ENTRIES // width)
        # One pair's product never forms K.
        if X.shape[0] <= step or (len(self.b) == 1 and self.vectors is not None):
            return summary(self._values(X))
        starts = range(0, X.shape[0], step)
        return np.concatenate([summary(self._values(X[i : i + step])) for i in starts])

    def _values(self, X: Samples) -> Array:
        if self.w is not None:
            return X @ self.w.T + self.b
        if not len(self.support) or not X.shape[0]:
            return np.tile(self.b, (X.shape[0], 1))
        if len(self.b) == 1 and self.vectors is not None:
            return self._gram.cross_product(X, self.coef[0])[:, None] + self.b
        K = X[:, self.support] if self.vectors is None else self._gram.cross(X)
        by_class = np.empty((len(self.counts), len(K), len(self.coef)))
        if len(K) <= _FEW_ROWS:
            _sum_by_class(K, self.coef, self.counts, by_class)
        else:
            runs = starmap(slice, pairwise([0, *accumulate(self.counts.tolist())]))
            with single_threaded_blas():
                for run, sums in zip(runs, by_class, strict=True):
                    np.matmul(K[:, run], self.coef[:, run].T, out=sums)
        return _join_sides(by_class, self.b)

    @cached_property
    def _gram(self) -> Gram:
        return make_gram(self.kernel, self.vectors, check=False)

    def __getstate__(self) -> dict[str, Any]:
        # Pickles hold the fields alone, so they do not depend on the kernel engine's insides.
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


@reassociated
def _sum_by_class(K: Array, coef: Array, counts: Array, by_class: Array) -> None:
    start = 0
    for i, count in enumerate(counts):
        for row in range(len(K)):
            for rival in range(len(coef)):
                total = 0.0
                for s in range(np.uintp(start), np.uintp(start + count)):
                    total += K[row, s] * coef[rival, s]
                by_class[i, row, rival] = total
        start += count


@compiled
def _join_sides(by_class: Array, b: Array) -> Array:
    classes, rows, _ = by_class.shape
    values = np.empty((rows, len(b)))
    for row in range(rows):
        pair = 0
        for i in range(classes):
            for j in range(i + 1, classes):
                values[row, pair] = by_class[i, row, j - 1] + by_class[j, row, i] + b[pair]
                pair += 1
    return values
