"""Many classes as two-class problems: the rows and labels of each, and where its answer goes."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, combinations
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.errors import InputError


class Classes:
    """`numbers` counts each sample's class from 0. Class i is `order[ends[i] : ends[i + 1]]`.

    As in LIBSVM, the pair (i, j) has the rows of i, which is positive, and then those of j.
    """

    def __init__(self, numbers: Array, labels: Sequence[Any] | Array, weights: Array) -> None:
        self.numbers, self.weights, self._labels, count = numbers, weights, labels, len(labels)
        self.sizes: list[int] = np.bincount(numbers, minlength=count).tolist()
        self.order, self.ends = numbers.argsort(kind="stable"), [0, *accumulate(self.sizes)]
        self.totals = np.bincount(numbers, weights, count)
        self.has_weight: list[bool] = (self.totals > 0).tolist()
        if sum(self.has_weight) < 2:
            raise InputError("all classes but at most one class have zero weight; an SVM needs two")

    def __len__(self) -> int:
        return len(self.sizes)

    def name(self, number: int) -> str:
        return repr(np.asarray(self._labels[number]).item())

    def members(self, number: int) -> Array:
        return self.order[self.ends[number] : self.ends[number + 1]]

    def pairs(self) -> Iterator[tuple[int, int]]:
        return combinations(range(len(self)), 2)

    def place(self, i: int, j: int) -> int:
        """Where (i, j) comes among `pairs`."""
        return i * (2 * len(self.sizes) - i - 3) // 2 + j - 1

    def pair(self, i: int, j: int) -> tuple[Array, Array, Array]:
        """A pair's rows, their labels, and their slots in the model's coefficients."""
        sizes = self.sizes[i], self.sizes[j]
        rows = np.concatenate([self.members(i), self.members(j)])
        return rows, np.repeat([1.0, -1.0], sizes), np.repeat([j - 1, i], sizes)
