"""The dual's optimality conditions, compiled for the certificate and the solvers to share.

G = y r - K beta - d y alpha is the dual's gradient in y alpha. Where a function takes a `sign`,
+1 or -1 picks the variables of that sign, and 0 picks all.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.reductions import from_sort_key, sort_key
from svmbench.core.terms import Terms


class Dual(NamedTuple):
    """The arrays of a `Problem`."""

    y: Array
    r: Array
    C: Array
    d: Array
    sums: Array

    @classmethod
    def of(cls, terms: Terms, sums: Array) -> "Dual":
        d = np.zeros(len(terms.y)) if terms.d is None else terms.d
        return cls(frozen(terms.y), frozen(terms.r), frozen(terms.C), frozen(d), frozen(sums))


class Ends(NamedTuple):
    """The worst violation, and for the variables of each sign, the range of G that it spans.

    A centre estimates the group's offset, and the range reaches that far to either side of it.
    """

    violation: float
    centre_plus: float
    reach_plus: float
    centre_minus: float
    reach_minus: float


def group_columns(y: Array, groups: int) -> Array:
    """A column of ones and zeros for each group."""
    return np.column_stack([y > 0, y < 0]) * 1.0 if groups == 2 else np.ones((len(y), groups))


@inlined
def can_rise(alpha: float, y: float, C: float) -> bool:
    """Whether y alpha has room above it. No branches, so that loops over it vectorise."""
    return ((y > 0) & (alpha < C)) | ((y < 0) & (alpha > 0))


@inlined
def can_fall(alpha: float, y: float, C: float) -> bool:
    return can_rise(alpha, -y, C)


@inlined
def sign_of(group: int, groups: int) -> float:
    """The `sign` that picks a group's variables."""
    return 1.0 - 2.0 * group if groups == 2 else 0.0


@compiled
def violating_pair(alpha: Array, G: Array, y: Array, C: Array, sign: float) -> tuple[float, float]:
    """The largest G whose y alpha can rise, and the smallest whose y alpha can fall.

    A group is optimal exactly when the first is not above the second.
    """
    lowest, highest = sort_key(-np.inf), sort_key(np.inf)
    top, bottom = lowest, highest
    for i in range(len(alpha)):
        key, member = sort_key(G[i]), y[i] * sign >= 0
        top = max(top, key if member & can_rise(alpha[i], y[i], C[i]) else lowest)
        bottom = min(bottom, key if member & can_fall(alpha[i], y[i], C[i]) else highest)
    return from_sort_key(top), from_sort_key(bottom)


@compiled
def find_ends(alpha: Array, G: Array, y: Array, C: Array, groups: int) -> Ends:
    """With no group a variable moves alone, as if paired with one whose G is always 0."""
    top, bottom = violating_pair(alpha, G, y, C, sign_of(0, groups))
    if not groups:
        reach = max(top, -bottom, 0.0)
        return Ends(max(top, 0.0) - min(bottom, 0.0), 0.0, reach, 0.0, reach)
    violation, (centre, reach) = top - bottom, _span(top, bottom)
    if groups == 1:
        return Ends(violation, centre, reach, centre, reach)
    top, bottom = violating_pair(alpha, G, y, C, sign_of(1, groups))
    other_centre, other_reach = _span(top, bottom)
    return Ends(max(violation, top - bottom), centre, reach, other_centre, other_reach)


@inlined
def centred(G: float, y: float, ends: Ends) -> float:
    return G - (ends.centre_plus if y > 0 else ends.centre_minus)


@inlined
def _span(top: float, bottom: float) -> tuple[float, float]:
    if top == -np.inf:
        return (bottom, 0.0) if bottom < np.inf else (0.0, np.inf)
    return ((top + bottom) / 2, abs(top - bottom) / 2) if bottom < np.inf else (top, 0.0)
