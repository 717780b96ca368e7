"""Gaussian sums from rounded samples, each with a rigorous bound on its error.

Where only a side of a threshold matters, most rows are settled by these and need no float64.
docs/kernels.md derives the bound.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.compute.threads import parallel_map, single_threaded_blas
from svmbench.kernels import tiles
from svmbench.kernels.grid import Rounded, int16_grid
from svmbench.kernels.precision import has_cholesky
from svmbench.kernels.workspace import Workspace

_UNIT = 2.0**-24
# float32 roundings of an entry: in exp and a chunk's sum; and in t, for each unit of gamma |x|^2.
_FIXED_ROUNDINGS, _GROWING_ROUNDINGS = 44, 10
# Room for the rounding of the bound itself, and for that of the float64 sum that it stands in for.
_SLACK, _FLOAT64 = 1.01, 1e-12
# Smaller coefficients count as this share of the largest, so that their squares do not underflow.
_LEAST_SHARE = 1e-6
# Wider panels bound the spectral norm more tightly, at a cost that grows as their square.
_ROWS_AT_ONCE, _WIDEST_PANEL = 1024, 900

#: As `CachedGram.sums_and_squares`.
Kept: TypeAlias = Callable[[Array, Array, Array], tuple[Array, Array, float]]


class Estimate(NamedTuple):
    """`values` is within blur + drift |w| of the true sums, for the model w that they are of.

    Where a model is a sum of parts, their values and blurs add up, and the drift counts once.
    """

    values: Array
    blur: Array
    drift: Array


class _Vectors(NamedTuple):
    """What the bound needs of the rows z_j that have coefficients. q_j is what rounding took."""

    #: 1 + gamma |z_j|^2 / 4
    sizes: Array
    #: At least the spectral norm of the matrix with rows q_j / sizes_j, and the largest |q_j|.
    spectral: float
    longest: float
    #: gamma |z_j|^2 of a row that was rounded to the centre, and so lost its length.
    lost: float


class Screen:
    """For the kernel of `form` on the samples X. `cached` has rows of the `rounded` ones."""

    def __init__(
        self,
        form: tiles.Form,
        X: Samples,
        rounded: Rounded,
        workspace: Workspace,
        cached: Kept | None = None,
    ) -> None:
        self._form, self._X, self._rounded, self._cached = form, X, rounded, cached
        self._workspace, self._gamma = workspace, form.scale * math.log(2) / 2
        self._known: dict[bytes, _Vectors] = {}
        self._finer: Screen | None = None
        self._constant = 0.0

    @property
    def is_needless(self) -> bool:
        """Whether float64 costs little more: it has the same bytes, and no entry is kept."""
        return bool(self._rounded.grid.step) and self._rounded.is_exact and not self._cached

    def plus_constant(self, constant: float) -> "Screen":
        other = copy.copy(self)
        other._constant, other._finer = self._constant + constant, None
        return other

    def product(self, coef: Array, rows: Array, cols: Array) -> Estimate:
        """Of K[rows][:, cols] @ coef."""
        return self._estimate(self._rounded, rows, cols, coef, self._cached)

    def cross_products(self, Z: Samples, coef: Array, parts: Sequence[slice]) -> list[Estimate]:
        """For each part of the samples, of K(Z, part) @ coef[part]; `coef` may have columns."""
        new, everyone = Rounded.of(Z, self._rounded.grid), np.arange(len(coef))
        if new.grid.step and not new.fits():
            if self._finer is None:
                rounded = Rounded.of(self._X, int16_grid(self._X, True))
                finer = Screen(self._form, self._X, rounded, self._workspace)
                self._finer = finer.plus_constant(self._constant)
            return self._finer.cross_products(Z, coef, parts)
        rows = np.arange(Z.shape[0])
        return [self._estimate(new, rows, everyone[part], coef[part], None) for part in parts]

    def _estimate(
        self, side: Rounded, rows: Array, cols: Array, coef: Array, cached: Kept | None
    ) -> Estimate:
        gamma, reach = self._gamma, np.sqrt(side.norms[rows])
        drift = _SLACK * math.sqrt(2 * gamma) * (side.errors[rows] + _FLOAT64 * reach)
        if not coef.any():
            return Estimate(np.zeros((len(rows), *coef.shape[1:])), np.zeros(len(rows)), drift)
        vectors, largest = self._vectors(cols), np.abs(coef).max()
        columns = coef.reshape(len(cols), -1) / largest
        shares = np.abs(columns).max(axis=1)
        weights = (np.maximum(shares, _LEAST_SHARE) * vectors.sizes) ** 2
        sums, level = self._sums(side, rows, cols, np.column_stack([columns, weights]), cached)
        with np.errstate(all="ignore"):
            rounding = _UNIT * (_FIXED_ROUNDINGS + _GROWING_ROUNDINGS * gamma * reach**2)
            rounding += vectors.lost
            worst = 2 * gamma * reach * vectors.longest + rounding * vectors.sizes.max()
            exponents = 2 * gamma * reach * vectors.spectral + rounding * math.sqrt(len(cols))
            spread = np.sqrt(sums[:, -1]) + level * math.sqrt(weights.sum())
            blur = _SLACK * np.exp(worst) * exponents * spread
            blur = largest * (blur + (level + _FLOAT64 * (1 + self._constant)) * shares.sum())
        values = largest * sums[:, :-1].reshape(len(rows), *coef.shape[1:])
        values += self._constant * coef.sum(axis=0)
        return Estimate(values, np.nan_to_num(blur, nan=np.inf, posinf=np.inf), drift)

    def _sums(
        self, side: Rounded, rows: Array, cols: Array, columns: Array, cached: Kept | None
    ) -> tuple[Array, float]:
        """Each column against K, but the last against K^2; and what keeping did to an entry."""
        sums, level = np.zeros((len(rows), columns.shape[1])), 0.0
        if cached is not None:
            sums, missing, level = cached(columns, rows, cols)
            cols, columns = cols[missing], columns[missing]
        if len(cols):
            lanes = side.words(self._form, 0.0, np.float32, streamed=False)
            stream = self._rounded.words(self._form, 0.0, np.float32, streamed=True)
            rest, entries = tiles.multiply(
                self._form, lanes, rows, stream, cols, columns, side.cost, squares=True
            )
            sums += rest
            self._workspace.evaluations += entries
        return sums, level

    def _vectors(self, cols: Array) -> _Vectors:
        if (key := cols.tobytes()) not in self._known:
            rounded, gamma = self._rounded, self._gamma
            norms, errors = rounded.norms[cols], rounded.errors[cols]
            sizes = 1 + gamma * norms / 4
            spectral = float(np.sqrt(((errors / sizes) ** 2).sum()))
            if spectral and not rounded.grid.step:  # Bytes leave too little to be worth it.
                rest = rounded.residuals(self._X, cols, 1 / (sizes * spectral))
                spectral *= min(1.0, _spectral_norm(rest))
            lost = gamma * errors[norms == 0].max(initial=0.0) ** 2
            self._known[key] = _Vectors(sizes, spectral, float(errors.max()), float(lost))
        return self._known[key]


def _spectral_norm(U: Array) -> float:
    """At least that of a float32 matrix. Its square is at most the sum of those of its panels."""
    U = U if len(U) >= U.shape[1] else U.T
    panels = np.array_split(U, -(-U.shape[1] // _WIDEST_PANEL), axis=1)
    with single_threaded_blas():
        return math.sqrt(sum(parallel_map(_largest_eigenvalue, panels)))


def _largest_eigenvalue(U: Array) -> float:
    """At least that of U'U: Cholesky's method succeeds on t I - U'U only if t is larger."""
    (long, short), negated = U.shape, np.zeros((U.shape[1], U.shape[1]))
    bands = [U[start : start + _ROWS_AT_ONCE] for start in range(0, long, _ROWS_AT_ONCE)]
    for first in range(0, len(bands), 4):
        for square in parallel_map(lambda band: band.T @ band, bands[first : first + 4]):
            negated -= square
    total, scratch = -float(negated.trace()), np.empty_like(negated)
    # Start just above what independent noise would have.
    value = 1.2 * total * (long**-0.5 + short**-0.5) ** 2
    while value < total and not has_cholesky(negated, np.full(short, value), scratch):
        value *= 1.5
    return value + (_ROWS_AT_ONCE + 4) * _UNIT * total
