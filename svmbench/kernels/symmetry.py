"""A matrix that differs from its transpose by rounding is taken as (K + K')/2; by more, refused."""

import numpy as np

from svmbench.arrays import Array, as_matrix, frozen
from svmbench.compute.jit import compiled, inlined
from svmbench.compute.simd import prefetch
from svmbench.compute.threads import parallel_map
from svmbench.errors import InputError
from svmbench.kernels.precision import precision, sample_scales

# Asymmetry up to this share of sqrt(K_ii K_jj) is the rounding that any float64 entry has.
_ROUNDING = 16 * float(np.finfo(np.float64).eps)
# Two tiles of this side stay in the cache while one is read down its columns.
_TILE = 128


def is_symmetric(matrix: Array) -> bool:
    """Whether it is finite and equals its transpose to float64's rounding, in one pass."""
    roots = np.sqrt(np.abs(matrix.diagonal()))
    return bool(np.isfinite(roots).all()) and _asymmetry(matrix, roots, _ROUNDING) is None


def symmetrised(matrix: Array, in_place: bool) -> Array:
    """(K + K')/2"""
    require_symmetric(matrix)
    out = matrix if in_place else np.empty_like(matrix)
    parallel_map(lambda top: _average_band(frozen(matrix), top, out), _bands(matrix))
    return out


def require_symmetric(matrix: Array, samples: Array | None = None) -> None:
    """Refuse a matrix that is not finite, or more lopsided than its precision explains."""
    if not np.isfinite(matrix.diagonal()).all():
        as_matrix(matrix)
    if place := _asymmetry(matrix, sample_scales(matrix), 10 * precision(matrix).error):
        as_matrix(matrix)  # Names a row that is not finite.
        i, j = place
        first, second = (i + 1, j + 1) if samples is None else samples[[i, j]] + 1
        raise InputError(
            f"a kernel must be symmetric, but K({first}, {second}) is {matrix[i, j]:.8g} and "
            f"K({second}, {first}) is {matrix[j, i]:.8g}; rows and columns need the same order"
        )


def _bands(matrix: Array) -> range:
    return range(0, len(matrix), _TILE)


def _asymmetry(matrix: Array, scale: Array, allowed: float) -> tuple[int, int] | None:
    """The first pair that differs by more than `allowed` scale_i scale_j, or is not finite."""
    found: list[tuple[int, int]] = []

    def search(top: int) -> None:
        if not found and (place := _search_band(frozen(matrix), top, scale, allowed))[0] >= 0:
            found.append(place)

    parallel_map(search, _bands(matrix))
    return min(found, default=None)


@compiled
def _search_band(matrix: Array, top: int, scale: Array, allowed: float) -> tuple[int, int]:
    n, mirror, scales = len(matrix), np.empty((_TILE, _TILE + 8)), scale[top : top + _TILE]
    for left in range(top, n, _TILE):
        _read_transposed(matrix, top, left, mirror)
        for j in range(min(_TILE, n - left)):
            below, above, limit = matrix[left + j, top:], mirror[j], allowed * scale[left + j]
            _fetch_ahead(below, 2 * n)
            close = 0
            for i in range(len(scales)):
                close += abs(below[i] - above[i]) <= limit * scales[i]
            for i in range(len(scales) if close < len(scales) else 0):
                if not abs(below[i] - above[i]) <= limit * scales[i]:
                    return min(top + i, left + j), max(top + i, left + j)
    return -1, -1


@compiled
def _average_band(matrix: Array, top: int, out: Array) -> None:
    n, mean = len(matrix), np.empty((_TILE, _TILE + 8))
    height = min(_TILE, n - top)
    for left in range(top, n, _TILE):
        _read_transposed(matrix, top, left, mean)
        breadth = min(_TILE, n - left)
        for j in range(breadth):
            below, row, target = matrix[left + j, top:], mean[j], out[left + j, top:]
            _fetch_ahead(below, 2 * n)
            for i in range(height):
                target[i] = row[i] = below[i] / 2 + row[i] / 2
        for i in range(height):
            target = out[top + i, left:]
            for j in range(breadth):
                target[j] = mean[j, i]


@inlined
def _read_transposed(matrix: Array, top: int, left: int, tile: Array) -> None:
    """tile[j, i] = matrix[top + i, left + j]"""
    for i in range(min(_TILE, len(matrix) - top)):
        row = matrix[top + i, left : left + _TILE]
        _fetch_ahead(row, _TILE)
        for j in range(len(row)):
            tile[j, i] = row[j]


@inlined
def _fetch_ahead(row: Array, distance: int) -> None:
    """A tile's rows are too short for the processor to see the next one coming."""
    for k in range(0, _TILE, 8):
        prefetch(row, distance + k)
