"""One against one: the training rows by class, and the two-class problems that they make."""

from collections.abc import Iterator
from itertools import accumulate, combinations

import numpy as np

from svmbench.arrays import Array
from svmbench.core.problem import Problem
from svmbench.errors import InputError
from svmbench.kernels.gram import Gram


class Classes:
    """`numbers` counts each sample's class from 0. Class i is `order[ends[i] : ends[i + 1]]`.

    As in LIBSVM, the pair (i, j) has the rows of i, which is positive, and then those of j. With
    just two classes the rows keep their order, and the second class is positive.
    """

    def __init__(self, numbers: Array, C: Array) -> None:
        self.numbers, self.C = numbers, C
        self.sizes: list[int] = np.bincount(numbers).tolist()
        self.order, self.ends = numbers.argsort(kind="stable"), [0, *accumulate(self.sizes)]
        self.has_weight: list[bool] = (np.bincount(numbers, C) > 0).tolist()
        if sum(self.has_weight) < 2:
            raise InputError("all classes but at most one class have zero weight; an SVM needs two")

    def __len__(self) -> int:
        return len(self.sizes)

    def members(self, number: int) -> Array:
        return self.order[self.ends[number] : self.ends[number + 1]]

    def pairs(self) -> Iterator[tuple[int, int]]:
        return combinations(range(len(self)), 2)

    def place(self, i: int, j: int) -> int:
        """Where (i, j) comes among `pairs`."""
        return i * (2 * len(self.sizes) - i - 3) // 2 + j - 1

    def signs(self) -> Array:
        """The labels of just two classes."""
        return 2.0 * self.numbers - 1

    def problem(self, i: int, j: int, gram: Gram) -> Problem:
        """`gram` is that of the pair's rows."""
        if len(self) == 2:
            return Problem(gram, self.signs(), self.C)
        rows = np.concatenate([self.members(i), self.members(j)])
        return Problem(gram, np.where(self.numbers[rows] == i, 1.0, -1.0), self.C[rows])
