"""Is a Gram matrix plainly indefinite, and what is its smallest eigenvalue?

Parts of a large matrix are examined, which can refute but not prove. Entries are judged relative
to sqrt(K_ii K_jj), so that a few large samples hide no fault.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmbench.arrays import Array
from svmbench.errors import InputError
from svmbench.kernels.functions import Polynomial, Precomputed
from svmbench.kernels.gram import Gram
from svmbench.kernels.precision import allowance, allowed_shifts, has_cholesky, sample_scales
from svmbench.kernels.symmetry import require_symmetric

#: Up to this many samples the whole matrix is factored; beyond it, parts of it are.
EXACT_ROWS = 3000
# Every sample of a larger matrix is in two blocks of about this size.
_BLOCK_ROWS = 1000
_KRYLOV_WIDTH, _KRYLOV_STEPS = 32, 8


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
            raise refusal(gram, f"{bound}{np.linalg.eigvalsh(part)[0]:.4g}")


def refusal(gram: Gram, eigenvalue: str) -> InputError:
    fix = "use a valid kernel, or add that much to the diagonal"
    if isinstance(gram.kernel, Polynomial):
        fix = "use a kernel.coef0 of 0 or more"
    return InputError(
        "the kernel is not positive semidefinite on these samples: its smallest "
        f"eigenvalue is {eigenvalue}; {fix}"
    )


def _parts(gram: Gram) -> Iterator[tuple[Array, bool]]:
    """Matrices Q'KQ for orthonormal Q, none with an eigenvalue below K's, and their verdicts."""
    is_given = isinstance(gram.kernel, Precomputed)
    blocks = [np.arange(gram.n)] if gram.n <= EXACT_ROWS else _blocks(gram)
    for samples in map(np.sort, blocks):
        block = gram.X if is_given and len(blocks) == 1 else gram.block(samples, samples)
        if not is_given:
            require_symmetric(block, samples)
        shifts = allowed_shifts(block, gram.given_precision)
        yield block, has_cholesky(block, shifts, np.empty_like(block))
    if is_given and len(blocks) > 1:
        yield _lowest_direction(gram)


def _blocks(gram: Gram) -> list[Array]:
    """Random blocks, and blocks of neighbours: a narrow kernel's random ones are diagonal."""
    rest = np.random.default_rng(0).permutation(gram.n)
    blocks = np.array_split(rest, gram.n // _BLOCK_ROWS)
    while len(rest):
        distances = gram.diagonal()[rest] - 2 * gram.block(rest[:1], rest)[0]
        near, rest = np.split(rest[distances.argsort(kind="stable")], [_BLOCK_ROWS])
        blocks.append(near)
    return blocks


def _lowest_direction(gram: Gram) -> tuple[Array, bool]:
    """The least v'Kv in the span of R, KR, K^2 R, ..., which soon holds the spectrum's ends."""
    matrix = gram.X
    scale = sample_scales(matrix)[:, None]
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
    passes = values[0] > -allowance(matrix, gram.given_precision)
    return values[0] / (direction.T @ direction), passes
