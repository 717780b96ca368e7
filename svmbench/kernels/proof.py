"""Prove a whole matrix semidefinite: Cholesky's method succeeds on K + diag(e) only if that is.

The certificate charges for e, so the least e that works is sought, to a factor of two.
"""

import math
from bisect import bisect_left

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.costs import SURE_MULTIPLY_ADDS_A_SECOND
from svmbench.compute.machine import available_memory
from svmbench.kernels import definiteness
from svmbench.kernels.convexity import PROVED, Check, Convexity
from svmbench.kernels.custom import CustomGram
from svmbench.kernels.gram import Gram
from svmbench.kernels.precision import Precision, allowed_shifts, has_cholesky, precision
from svmbench.kernels.stored import PrecomputedGram, StoredGram
from svmbench.kernels.symmetry import is_symmetric, symmetrised

_EPSILON = float(np.finfo(np.float64).eps)
# The search for e runs on this many samples, where it costs little; the whole then confirms it.
_TRIAL_ROWS = 600
_STRIP = 512


def examined(gram: Gram, check: Check) -> Gram:
    """`gram` with its `convexity` settled, or the very matrix that was proved, stored."""
    lacking = _unaffordable(gram, check)
    if check.refuse and (lacking or gram.n > definiteness.EXACT_ROWS):
        definiteness.require_semidefinite(gram)  # Parts of a large matrix refute it soonest.
    if lacking:
        remark = f"proving {gram.n:,} rows of the kernel matrix semidefinite would cost too much"
        gram.convexity = Convexity(False, None, f"{remark}: {check.advice(lacking)}")
        return gram
    matrix, is_steady = _whole(gram)
    digits = gram.given_precision or precision(matrix)
    convexity = _prove(matrix, digits)
    if check.refuse and not convexity.proved:
        definiteness.require_semidefinite(gram)
        raise definiteness.refusal(gram, f"below {-allowed_shifts(matrix, digits).min():.2g}")
    if isinstance(gram, CustomGram) and not (is_steady and convexity.shifts is None):
        # Another call might round otherwise, and the proof holds for these values alone.
        gram = StoredGram(gram, np.arange(gram.n), matrix)
    gram.convexity = convexity
    return gram


def _unaffordable(gram: Gram, check: Check) -> list[str]:
    """The limits that the proof needs and does not have, as keys."""
    n, lacking = gram.n, []
    seconds = n**2 * (n / 6 + gram.entry_cost) / SURE_MULTIPLY_ADDS_A_SECOND
    if check.time_limit is not None and seconds > check.time_limit:
        lacking.append(f"time_limit={math.ceil(seconds)}")
    size = 8 * n**2 * (1 if isinstance(gram, PrecomputedGram) else 2)
    if size > (check.memory_limit or available_memory() / 2):
        lacking.append(f"memory_limit={math.ceil(size / 1e6)}e6")
    return lacking


def _whole(gram: Gram) -> tuple[Array, bool]:
    """K, and whether computing it in other pieces gives the same to float64's rounding."""
    if isinstance(gram, PrecomputedGram):
        return gram.X, True
    matrix = np.empty((gram.n, gram.n))
    for start in range(0, gram.n, _STRIP):
        gram.block(np.arange(start, min(start + _STRIP, gram.n)), out=matrix[start:][:_STRIP])
    if not isinstance(gram, CustomGram):
        return matrix, True
    if not is_symmetric(matrix):
        gram.given_precision = precision(matrix)
        return symmetrised(matrix, in_place=True), False
    roots = np.sqrt(np.abs(matrix.diagonal()))
    return matrix, all(
        (abs(gram.rows(np.array([i]))[0] - matrix[i]) <= _rounding(gram.n) * roots[i] * roots).all()
        for i in range(0, gram.n, 1 + gram.n // 4)
    )


def _prove(matrix: Array, digits: Precision) -> Convexity:
    n, step = len(matrix), -(-len(matrix) // _TRIAL_ROWS)
    diagonal, allowed = np.abs(matrix.diagonal()), allowed_shifts(matrix, digits)
    # The second term lets a row of zeros through.
    unpriced = _rounding(n) * diagonal + _EPSILON**2 * allowed
    halvings = max(0, int(np.log2((allowed / unpriced).min())))
    ladder = [unpriced, *(allowed / 2**k for k in range(halvings, -1, -1))]

    def lowest_rung(part: slice, guess: int) -> int:
        trial = np.empty_like(matrix[part, part], order="C")

        def holds(rung: int) -> bool:
            return has_cholesky(matrix[part, part], ladder[rung][part], trial)

        if holds(guess):
            return guess
        return bisect_left(range(len(ladder)), True, guess + 1, key=holds)

    rung = lowest_rung(slice(None, None, step), 0)
    if step > 1 and rung < len(ladder):
        # Rounding errors are like noise, whose eigenvalues grow as the root of its size.
        growth = math.ceil(math.log2(step) / 2) if rung else 0
        rung = lowest_rung(slice(None), min(rung + growth, len(ladder) - 1))
    if rung == 0:
        return PROVED
    if rung == len(ladder):
        return Convexity(False, None, "the kernel is not positive semidefinite on these samples")
    share = float(np.median(ladder[rung]) / (np.median(diagonal) or diagonal.max() or 1.0))
    remark = (
        f"the kernel matrix, {digits.words}, is semidefinite only to "
        f"{share:.0e} of its diagonal: compute and keep it in float64, from scaled data"
    )
    return Convexity(True, frozen(ladder[rung]), remark)


def _rounding(n: int) -> float:
    """The negativity, relative to K_jj, that float64 itself leaves in n rows."""
    return (n + 32) * _EPSILON
