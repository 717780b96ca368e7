"""SMO's step, in the textbook's symbols.

The errors E_i = g(x_i) - y_i are kept as E_i = b - G_i, with G = y - K beta and beta = alpha y, so
that a change of b costs nothing. In the general dual G = y r - K beta - d y alpha, which only adds
d_i to K_ii. The plain two-class SVM has d = 0 and one group, and `row_of` is i itself.
"""

from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import compiled, inlined

from .cache import NONE
from .selection import best_partner, choose_pair, is_platt
from .state import State, group_of, row_of
from .two_variable import RUNAWAY, two_variable_step


class Step(NamedTuple):
    """E1, E2, eta, L and H are as a step on i and j found them; the rest as it left them."""

    i: int
    j: int
    E1: float
    E2: float
    eta: float
    L: float
    H: float
    alpha1: float
    alpha2: float
    b: float


@inlined
def _step(state: State, i: int, j: int, b: float) -> Step:
    """Optimise alpha_i and alpha_j, then update b and the errors."""
    alpha, G, y, C = state.alpha, state.G, state.y, state.C
    K11, K12, K22 = _entry(state, i, i), _entry(state, i, j), _entry(state, j, j)
    y1, y2 = y[i], y[j]
    E1, E2 = b - G[i], b - G[j]
    eta = K11 + K22 - 2 * K12

    alpha1, alpha2, L, H = two_variable_step(
        alpha[i], alpha[j], y1, y2, C[i], C[j], G[j] - G[i], eta
    )
    d1, d2 = alpha1 - alpha[i], alpha2 - alpha[j]
    alpha[i], alpha[j] = alpha1, alpha2

    b1 = b - E1 - y1 * K11 * d1 - y2 * K12 * d2
    b2 = b - E2 - y1 * K12 * d1 - y2 * K22 * d2
    b = b1 if 0 < alpha1 < C[i] else b2 if 0 < alpha2 < C[j] else (b1 + b2) / 2

    _update_errors(state, i, y1 * d1, j, y2 * d2)
    return Step(i, j, E1, E2, eta, L, H, alpha1, alpha2, b)


@inlined
def _step_alone(state: State, i: int) -> Step:
    """Without a bias no equation ties alpha_i to another: its partner has E = 0 and no kernel."""
    before, y, H = state.alpha[i], state.y[i], state.C[i]
    E, eta = -state.G[i], _entry(state, i, i)
    if eta > 0:
        alpha = min(max(before - y * E / eta, 0.0), H)
    else:
        alpha = 0.0 if y * E > 0 else H if H < np.inf else RUNAWAY
    state.alpha[i] = alpha
    _update_errors(state, i, y * (alpha - before), i, 0.0)
    return Step(i, i, E, 0.0, eta, 0.0, H, alpha, alpha, 0.0)


@inlined
def _entry(state: State, i: int, j: int) -> float:
    K = state.K[state.slot[row_of(state, i)], row_of(state, j)]
    return K + state.d[i] if i == j else K


@inlined
def _update_errors(state: State, i: int, change1: float, j: int, change2: float) -> None:
    """Follow the changes of y_i alpha_i and y_j alpha_j."""
    G = state.G
    K1, K2 = state.K[state.slot[row_of(state, i)]], state.K[state.slot[row_of(state, j)]]
    for first in range(0, len(G), len(K1)):
        for k in range(len(K1)):
            G[np.uintp(first + k)] -= change1 * K1[k] + change2 * K2[k]
    G[i] -= change1 * state.d[i]
    G[j] -= change2 * state.d[j]


@compiled
def take_steps(
    state: State, rule: int, epsilon: float, pair: Array, count: int
) -> tuple[int, Step, int]:
    """Up to `count` steps, ending early where no pair is left or a row of K is missing.

    Returns their number, the last one, and the missing row or NONE. `pair` carries over between
    calls: i and j if they are chosen already, and the previous i.
    """
    i, j, previous = pair[0], pair[1], pair[2]
    last = Step(NONE, NONE, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
    taken, fruitless, missing = 0, 0, NONE
    while taken < count and fruitless < len(state.y):
        if i == NONE:
            i, j = choose_pair(state, rule, epsilon, previous)
        if i == NONE:
            break
        if j == NONE and _is_held(state, i):
            j = best_partner(state, i)
        if not (_is_held(state, i) and _is_held(state, j)):
            missing = row_of(state, j if _is_held(state, i) else i)
            break
        before, group = (state.alpha[i], state.alpha[j]), group_of(state, i)
        step = _step(state, i, j, state.b[group]) if state.groups else _step_alone(state, i)
        if (step.alpha1, step.alpha2) != before:
            taken, last, fruitless, state.b[group] = taken + 1, step, 0, step.b
        else:  # It was lost in rounding. Only Platt's scan would offer another pair.
            fruitless += 1 if is_platt(rule) else len(state.y)
        i, j, previous = NONE, NONE, i
        if step.H == np.inf and step.alpha2 >= RUNAWAY:
            break
    pair[0], pair[1], pair[2] = i, j, previous
    return taken, last, missing


@inlined
def _is_held(state: State, i: int) -> bool:
    return state.slot[row_of(state, i)] != NONE
