"""Is a Gram matrix positive semidefinite? If not, the dual is not concave and bounds nothing.

Entries are judged relative to sqrt(K_ii K_jj), so that a few large samples hide no fault.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.jit import compiled
from svmbench.compute.threads import single_threaded_blas
from svmbench.errors import InputError
from svmbench.kernels.functions import Polynomial, Precomputed
from svmbench.kernels.gram import Gram

#: Up to this many samples the whole matrix is factored; beyond it, parts of it are.
EXACT_ROWS = 3000
# Every sample of a larger matrix is in two blocks of about this size.
_BLOCK_ROWS = 1000
_KRYLOV_WIDTH, _KRYLOV_STEPS = 32, 8
# What an entry may be off by, if it was computed in float64, kept as float32, or written as text.
_DOUBLE, _SINGLE, _TEXT = 1e-8, 2e-6, 1e-5


@dataclass(frozen=True)
class Definiteness:
    """The outcome of `check_psd`, true if the matrix is positive semidefinite up to rounding.

    Unless `exact`, the matrix was too large to factor whole: the smallest eigenvalue is then
    at most `smallest_eigenvalue`, and only a negative verdict is proof.
    """

    is_psd: bool
    smallest_eigenvalue: float
    exact: bool

    def __bool__(self) -> bool:
        return self.is_psd


def examine(gram: Gram) -> Definiteness:
    is_psd, smallest = True, math.inf
    for part, passes in _parts(gram):
        is_psd &= bool(passes)
        smallest = min(smallest, float(np.linalg.eigvalsh(part)[0]))
    return Definiteness(is_psd, smallest, exact=gram.n <= EXACT_ROWS)


def require_semidefinite(gram: Gram) -> None:
    """Like `examine`, but faster: eigenvalues are computed only for the message."""
    for part, passes in _parts(gram):
        if not passes:
            bound = "" if gram.n <= EXACT_ROWS else "at most "
            fix = "use a valid kernel, or add that much to the diagonal"
            if isinstance(gram.kernel, Polynomial):
                fix = "use a kernel.coef0 of 0 or more"
            raise InputError(
                "the kernel is not positive semidefinite on these samples: its smallest "
                f"eigenvalue is {bound}{np.linalg.eigvalsh(part)[0]:.4g}; {fix}"
            )


def require_symmetric(matrix: Array, samples: Array | None = None) -> None:
    """Refuse a matrix that differs from its transpose by more than rounding."""
    i, j = _first_asymmetry(frozen(matrix), _scale(matrix), 10 * _precision(matrix))
    if i != j:
        first, second = (i + 1, j + 1) if samples is None else samples[[i, j]] + 1
        raise InputError(
            f"a kernel must be symmetric, but K({first}, {second}) is {matrix[i, j]:.8g} and "
            f"K({second}, {first}) is {matrix[j, i]:.8g}; rows and columns need the same order"
        )


def is_symmetric(matrix: Array) -> bool:
    return _first_asymmetry(frozen(matrix), np.ones(len(matrix)), 0.0) == (0, 0)


@compiled
def _first_asymmetry(matrix: Array, scale: Array, allowed: float) -> tuple[int, int]:
    # A few rows at a time, so that their columns stay in the cache.
    for top in range(0, len(matrix), 16):
        bottom = min(top + 16, len(matrix))
        for i in range(bottom):
            for j in range(top, bottom):
                if abs(matrix[i, j] - matrix[j, i]) > allowed * scale[i] * scale[j]:
                    return i, j
    return 0, 0


def _parts(gram: Gram) -> Iterator[tuple[Array, bool]]:
    """Matrices Q'KQ for orthonormal Q, none with an eigenvalue below K's, and their verdicts."""
    is_given = isinstance(gram.kernel, Precomputed)
    blocks = [np.arange(gram.n)] if gram.n <= EXACT_ROWS else _blocks(gram)
    for samples in map(np.sort, blocks):
        block = gram.X if is_given and len(blocks) == 1 else gram.block(samples, samples)
        if not is_given:
            require_symmetric(block, samples)
        yield block, _has_cholesky(block)
    if is_given and len(blocks) > 1:
        yield _lowest_direction(gram.X)


def _blocks(gram: Gram) -> list[Array]:
    """Random blocks, and blocks of neighbours: a narrow kernel's random ones are diagonal."""
    rest = np.random.default_rng(0).permutation(gram.n)
    blocks = np.array_split(rest, gram.n // _BLOCK_ROWS)
    while len(rest):
        distances = gram.diagonal()[rest] - 2 * gram.block(rest[:1], rest)[0]
        near, rest = np.split(rest[distances.argsort(kind="stable")], [_BLOCK_ROWS])
        blocks.append(near)
    return blocks


def _has_cholesky(matrix: Array) -> bool:
    from scipy.linalg.lapack import dpotrf

    scale = _scale(matrix)
    # Scaling does not affect Cholesky's rounding, so only the allowance needs it.
    raised = matrix.copy()
    raised.flat[:: len(matrix) + 1] += _allowance(matrix, scale) * scale**2
    with single_threaded_blas():
        return dpotrf(raised.T, lower=True, clean=False, overwrite_a=True)[1] == 0


def _lowest_direction(matrix: Array) -> tuple[Array, bool]:
    """The least v'Kv in the span of R, KR, K^2 R, ..., which soon holds the spectrum's ends."""
    scale = _scale(matrix)[:, None]
    basis = np.empty((len(matrix), 0))
    random = np.random.default_rng(0)
    images = [random.standard_normal((len(matrix), _KRYLOV_WIDTH))]
    for _ in range(_KRYLOV_STEPS):
        # A trace of noise leaves something to orthogonalise where K has low rank.
        fresh = images[-1] + 1e-12 * random.standard_normal(images[-1].shape)
        for _ in range(2):
            fresh = np.linalg.qr(fresh - basis @ (basis.T @ fresh))[0]
        basis = np.hstack([basis, fresh])
        images.append(matrix @ (fresh / scale) / scale)
    values, vectors = np.linalg.eigh(basis.T @ np.hstack(images[1:]))
    direction = basis @ vectors[:, :1] / scale
    return values[0] / (direction.T @ direction), values[0] > -_allowance(matrix, scale[:, 0])


def _allowance(matrix: Array, scale: Array) -> float:
    """How far rounding may move an eigenvalue: the entries' error times a scaled row's length."""
    step = max(1, len(matrix) // 64)
    rows = matrix[::step] / scale / scale[::step, None]
    return _precision(matrix) * max(1.0, float(np.linalg.norm(rows, axis=1).max()))


def _scale(matrix: Array) -> Array:
    """sqrt(K_ii), but no less than is typical: small samples share the rounding of the rest."""
    diagonal = np.abs(matrix.diagonal())
    typical = np.median(diagonal) or diagonal.max() or np.abs(matrix).max() or 1.0
    return np.sqrt(np.maximum(diagonal, typical))


def _precision(matrix: Array) -> float:
    """The relative error of the entries, as the digits of a few rows show it."""
    rows = matrix[:: max(1, len(matrix) // 4)]
    values = rows[rows != 0]
    values = values[:: max(1, len(values) // 50)]
    with np.errstate(over="ignore"):
        if (values.astype(np.float32) == values).all():
            return _SINGLE
    return _TEXT if all(float(f"{value:.10g}") == value for value in values) else _DOUBLE
