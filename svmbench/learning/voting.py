"""One against one: the pairs' decision values, and their votes.

A positive value favours a pair's first class. `coef` and `counts` are as in `Model`.
"""

from itertools import accumulate, pairwise, starmap

import numpy as np

from svmbench.arrays import Array, Samples, frozen
from svmbench.compute.jit import compiled, reassociated
from svmbench.compute.threads import single_threaded_blas

# As in scikit-learn, a value of exactly 0 goes to the second class in a prediction, and to the
# first in the scores.
_ABOVE_ZERO = float(np.nextafter(0.0, 1.0))
# For so few rows, a call of BLAS for each class costs more than the sums.
_FEW_ROWS = 4


def pair_values(K: Array, coef: Array, counts: Array, b: Array) -> Array:
    """A column a pair, from kernel values against the support vectors."""
    by_class = np.empty((len(counts), len(K), len(coef)))
    if len(K) <= _FEW_ROWS:
        coef = frozen(np.ascontiguousarray(coef))
        _sum_by_class(np.ascontiguousarray(K), coef, frozen(counts), by_class)
    else:
        runs = starmap(slice, pairwise([0, *accumulate(counts.tolist())]))
        with single_threaded_blas():
            for run, sums in zip(runs, by_class, strict=True):
                np.matmul(K[:, run], coef[:, run].T, out=sums)
    return join_sides(by_class, frozen(b))


def pair_places(classes: int) -> Array:
    """The pair that each row of `coef` belongs to, with a column for each class's vectors."""
    places, (i, j) = np.empty((classes - 1, classes), np.intp), np.triu_indices(classes, 1)
    places[j - 1, i] = places[i, j] = np.arange(len(i))
    return places


def pair_matrix(coef: Array, counts: Array) -> Samples:
    """The coefficients as a sparse matrix with a row a pair."""
    from scipy.sparse import csr_array

    (slots, vectors), k = coef.nonzero(), len(counts)
    places = pair_places(k)[slots, np.repeat(np.arange(k), counts)[vectors]]
    return csr_array((coef[slots, vectors], (places, vectors)), (k * (k - 1) // 2, coef.shape[1]))


def winners(values: Array, classes: int) -> Array:
    """Each row's class with the most votes, the first of them in a tie."""
    return _totals(np.ascontiguousarray(values), classes, _ABOVE_ZERO)[0].argmax(axis=1)


def class_scores(values: Array, classes: int) -> Array:
    """A column a class: its votes, and a confidence within (-1/3, 1/3) that only breaks ties."""
    votes, confidence = _totals(np.ascontiguousarray(values), classes, 0.0)
    return votes + confidence / (3 * (np.abs(confidence) + 1))


@reassociated
def _totals(values: Array, classes: int, winning: float) -> tuple[Array, Array]:
    votes, sums = np.zeros((len(values), classes)), np.zeros((len(values), classes))
    for row in range(len(values)):
        start = 0
        for i in range(classes):
            won, total = 0.0, 0.0
            for j in range(np.uintp(i + 1), np.uintp(classes)):
                value = values[row, np.uintp(start + np.intp(j) - i - 1)]
                won += value >= winning
                total += value
                votes[row, j] += value < winning
                sums[row, j] -= value
            votes[row, i] += won
            sums[row, i] += total
            start += classes - i - 1
    return votes, sums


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
def join_sides(by_class: Array, b: Array) -> Array:
    classes, rows, _ = by_class.shape
    values = np.empty((rows, len(b)))
    for row in range(rows):
        pair = 0
        for i in range(classes):
            for j in range(i + 1, classes):
                values[row, pair] = by_class[i, row, j - 1] + by_class[j, row, i] + b[pair]
                pair += 1
    return values
