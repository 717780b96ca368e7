"""The last steps of a tile, in vector instructions: apply f, and sum or store the entries."""

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import inlined
from svmbench.compute.simd import (
    Vector,
    exp2,
    fma,
    item,
    load,
    maximum,
    splat,
    store,
    where_greater,
    width,
)

#: The values of `degree` that stand for f(t) = 2^t and for tanh t.
EXPONENTIAL, HYPERBOLIC = 0, -1
#: Entries are raised to this before they are squared, so that no square underflows.
LEAST_SQUARED = 2.0**-40


@inlined
def profile(t: Vector, degree: int) -> Vector:
    if degree == EXPONENTIAL:
        zero = splat(t, 0)
        return exp2(where_greater(zero, t, t, zero))
    if degree == HYPERBOLIC:
        return _tanh(t)
    power = t
    for _ in range(degree - 1):
        power = power * t
    return power


@inlined
def _tanh(t: Vector) -> Vector:
    zero, one = splat(t, 0), splat(t, 1)
    decay = exp2(maximum(t, zero - t) * splat(t, -2 / np.log(2)))
    size = (one - decay) / (one + decay)
    return where_greater(zero, t, zero - size, size)


@inlined
def add_chunk(
    tile: Array, count: int, degree: int, coef: Array, start: int, totals: Array, place: int
) -> None:
    """One chunk is summed in the working precision, and added to float64 totals from `place` on."""
    W = width(tile)
    total = splat(tile, 0)
    for j in range(count):
        total = fma(profile(load(tile, j * W), degree), splat(tile, item(coef, start + j)), total)
    spare = len(tile) - W
    store(tile, spare, total)
    for lane in range(W):
        totals.flat[np.uintp(place + lane)] += item(tile, spare + lane)


@inlined
def add_columns(
    tile: Array,
    count: int,
    degree: int,
    coef: Array,
    start: int,
    squares: bool,
    totals: Array,
    first: int,
) -> None:
    """`add_chunk` for each row of `coef` and `totals`. With `squares`, the last one is of K^2."""
    W = width(tile)
    for j in range(count):
        store(tile, j * W, profile(load(tile, j * W), degree))
    for column in range(len(coef)):
        if squares and column == len(coef) - 1:
            for j in range(count):
                value = maximum(load(tile, j * W), splat(tile, LEAST_SQUARED))
                store(tile, j * W, value * value)
        add_chunk(
            tile,
            count,
            1,
            coef,
            column * coef.shape[1] + start,
            totals,
            column * totals.shape[1] + first,
        )


@inlined
def store_chunk(
    tile: Array, count: int, degree: int, block: Array, corner: int, stride: int, filled: int
) -> None:
    W = width(tile)
    for j in range(count):
        values = profile(load(tile, j * W), degree)
        if filled == W:
            store(block, corner + j * stride, values)
        else:
            store(tile, j * W, values)
            for lane in range(filled):
                block[np.uintp(corner + j * stride + lane)] = item(tile, j * W + lane)
