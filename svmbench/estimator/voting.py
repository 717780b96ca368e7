"""From the pairs' decision values to the classes. A positive value favours a pair's first class."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import reassociated

# As in scikit-learn, a value of exactly 0 goes to the second class in a prediction, and to the
# first in the scores.
_ABOVE_ZERO = float(np.nextafter(0.0, 1.0))


def winners(values: Array, classes: int) -> Array:
    """Each row's class with the most votes, the first of them in a tie."""
    return _totals(values, classes, _ABOVE_ZERO)[0].argmax(axis=1)


def class_scores(values: Array, classes: int) -> Array:
    """A column a class: its votes, and a confidence within (-1/3, 1/3) that only breaks ties."""
    votes, confidence = _totals(values, classes, 0.0)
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
