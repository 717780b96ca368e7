"""What SMO's compiled steps read and write."""

from typing import NamedTuple

from svmbench.arrays import Array
from svmbench.compute.jit import inlined


class State(NamedTuple):
    """The multipliers that the steps may choose from. `K` and `slot` are a `RowCache`'s."""

    alpha: Array
    G: Array
    y: Array
    C: Array
    d: Array
    #: K_ii + d_i
    diagonal: Array
    #: Where each multiplier's search for a partner starts.
    starts: Array
    K: Array
    slot: Array
    groups: int
    #: For each group: its bias, and the extremes of its G where a scan has found them.
    b: Array
    top: Array
    bottom: Array


@inlined
def row_of(state: State, i: int) -> int:
    """In regression, the multipliers i and n + i share a row of K."""
    n = len(state.slot)
    return i - n if i >= n else i


@inlined
def group_of(state: State, i: int) -> int:
    return 1 if state.groups == 2 and state.y[i] < 0 else 0
