"""The hinge losses' slopes at the best offsets."""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined
from svmbench.core.offsets import hinge_offset
from svmbench.core.optimality import sign_of
from svmbench.core.problem import Problem


class Slopes(NamedTuple):
    """Some variables, and room for all that a step computes of them."""

    y: Array
    #: y r, which is the label or an edge of the tube.
    aims: Array
    C: Array
    sums: Array
    #: Each slope times y, and what those gained in each row at their last update.
    pull: Array
    change: Array
    offsets: Array
    G: Array
    values: Array
    weights: Array

    @classmethod
    def of(cls, problem: Problem) -> "Slopes":
        y, C, sums = problem.y.copy(), problem.C.copy(), problem.sums.copy()
        rows, groups = np.empty(problem.n), np.empty(len(sums))
        return cls(y, y * problem.r, C, sums, 0 * y, rows, groups, *np.empty((3, len(y))))

    def part(self, chosen: Array, rows: int, sums: Array) -> "Slopes":
        y, aims, C, pull = (array[chosen] for array in (self.y, self.aims, self.C, self.pull))
        return Slopes(y, aims, C, sums, pull, np.empty(rows), self.offsets, *np.empty((3, len(y))))


@compiled
def update_pull(slopes: Slopes, scores: Array) -> None:
    set_pull(slopes, scores)


@inlined
def set_pull(slopes: Slopes, scores: Array) -> None:
    """A slope is C where the slack is positive and 0 where it is negative.

    The variables with no slack share out what their group's sum lacks.
    """
    y, aims, C, sums, pull, change, offsets, G, values, weights = slopes
    n = len(scores)
    for first in range(0, len(y), n):
        for i in range(n):
            G[np.uintp(first + i)] = aims[np.uintp(first + i)] - scores[i]
    for i in range(n):
        change[i] = 0.0
    for group in range(max(len(sums), 1)):
        sign, b, share = sign_of(group, len(sums)), 0.0, 0.5
        if len(sums):
            for j in range(len(y)):
                values[j], weights[j] = G[j], C[j] * (y[j] != -sign)
            b = offsets[group] = hinge_offset(values, weights, y, sums[group])
            share = _share_of_ties(slopes, sign, b, sums[group])
        for first in range(0, len(y), n):
            for i in range(n):
                k = np.uintp(first + i)
                # The pull is at the top of its range where G > b, and C lower where G < b.
                new = C[k] * ((G[k] > b) + share * (G[k] == b) - (y[k] < 0))
                new = new if y[k] != -sign else pull[k]
                change[i], pull[k] = change[i] + (new - pull[k]), new


@inlined
def _share_of_ties(slopes: Slopes, sign: float, b: float, total: float) -> float:
    y, G, tied = slopes.y, slopes.G, 0.0
    for j in range(len(y)):
        bound = slopes.C[j] * (y[j] != -sign)
        total -= bound * ((G[j] > b) - (y[j] < 0))
        tied += bound * (G[j] == b)
    return min(max(total / tied, 0.0), 1.0) if tied > 0 else 0.0
