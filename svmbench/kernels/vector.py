"""The Gram matrix of the kernels that are built on dot products."""

import copy
import math
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.integers import HAS_PAIRS
from svmbench.errors import InputError
from svmbench.kernels import columns, grid, layout, mirrored, neighbourhoods, tiles
from svmbench.kernels.cached import CachedGram, is_worth_caching
from svmbench.kernels.functions import Gaussian, Linear, Polynomial, Sigmoid, VectorKernel
from svmbench.kernels.gram import Gram
from svmbench.kernels.panels import EXPONENTIAL, HYPERBOLIC, Points, Words
from svmbench.kernels.screen import Screen

# A non-zero costs this many dense multiply-adds. That decides the layout, however the data arrived.
_NONZERO_COST = 3.5
# Converting is not worth its time for fewer entries than this.
_SMALL = 20_000
# Expanding |x - z|^2 loses about gamma |x|^2 roundings. Past this, differences are taken.
_CANCELLATION = 1e3
# The certificate squares sums of entries, which must stay finite.
_LARGEST_ENTRY = 1e150
# What exp or the power costs, in multiply-adds.
_PROFILE_COST = 10
# Sorting the rows by their cells pays for a product of this many entries.
_WORTH_SORTING = 200_000
# A float64 entry that costs this much is worth keeping for the next check of a run.
_WORTH_KEEPING = 300
# Integers pay for rounding the samples from this many rows and features on.
_INTEGER_ROWS, _INTEGER_FEATURES = 256, 96


class VectorGram(Gram):
    """Kernel values of numeric samples, dense or CSR.

    The linear and Gaussian problems do not change when the data is shifted, while a large offset
    cancels every digit of their kernels. So for them `X` is the given data less `shift`.
    """

    kernel: VectorKernel
    #: Whether float32 entries come from the rounded samples.
    _is_coarse = False

    def __init__(self, kernel: VectorKernel, X: Any, centre: bool = True) -> None:
        self._given = as_matrix(X, check_finite=False)
        n, d = self._given.shape
        if not n or not d:
            raise InputError(f"there is nothing to learn from {n} rows of {d} features")
        samples = layout.dense_if_full(self._given)
        far_means, variance, self._nonzeros = layout.survey(samples)
        if not math.isfinite(variance):
            as_matrix(X)  # Names a row that holds NaN or infinity.
            raise InputError("the features are so large that their squares overflow; use scale=")
        if isinstance(kernel, Gaussian) and kernel.gamma is None:
            spread = 2 * kernel.sigma**2 if kernel.sigma else d * variance
            kernel = Gaussian(gamma=1 / spread if spread > 1e-300 else 1.0)
        if isinstance(kernel, Sigmoid) and kernel.gamma is None:
            kernel = Sigmoid(1 / (d * variance) if variance > 1e-300 else 1.0, kernel.coef0)
        centre = centre and isinstance(kernel, Linear | Gaussian)
        self.shift = frozen(far_means if centre else np.zeros(d))
        super().__init__(kernel, layout.shifted(samples, self.shift))
        self._norms = layout.squared_norms(self.X)
        self._choose_arithmetic(self._nonzeros)

    def _choose_arithmetic(self, nonzeros: int) -> None:
        kernel, (n, d), reach = self.kernel, self.X.shape, float(self._norms.max())
        self._sparse = _NONZERO_COST * nonzeros < n * d and (is_sparse(self.X) or n * d > _SMALL)
        if isinstance(kernel, Gaussian):
            gamma = float(kernel.gamma or 0)
            cancels = gamma * reach > _CANCELLATION
            self.entry_roundings = 1.0 if cancels else max(1.0, gamma * reach)
            self._form = tiles.Form(2 * gamma / math.log(2), EXPONENTIAL, cancels)
            self._constant, self._norm_weight = 0.0, -0.5 if cancels else -self._form.scale / 2
            magnitude = gamma * reach
        elif isinstance(kernel, Sigmoid):
            self._form = tiles.Form(float(kernel.gamma or 0), HYPERBOLIC, False)
            self._constant, self._norm_weight = kernel.coef0 / 2, 0.0
            magnitude = self._form.scale * reach + abs(kernel.coef0)
        else:
            poly = kernel if isinstance(kernel, Polynomial) else Polynomial(1, 1.0, 0.0)
            self._form = tiles.Form(float(poly.gamma), int(poly.degree), False)
            self._constant, self._norm_weight = poly.coef0 / 2, 0.0
            with np.errstate(over="ignore"):
                magnitude = np.float64(poly.gamma * reach + abs(poly.coef0)) ** poly.degree
        if not magnitude <= _LARGEST_ENTRY:
            raise InputError(
                f"the {kernel.name} kernel overflows on row {self._norms.argmax() + 1}; "
                "use scale=standard, or smaller kernel parameters"
            )
        self._single = 1e-20 < min(magnitude, reach) and max(magnitude, reach) < 1e20
        self.entry_cost = _PROFILE_COST + (_NONZERO_COST * nonzeros / n if self._sparse else d)

    def has_single_precision(self) -> bool:
        return bool(self._single)

    def cells(self) -> Array | None:
        return self._neighbourhoods.cells if len(self._neighbourhoods.cells) else None

    def coarse(self) -> Gram | None:
        return self._coarse

    def screen(self) -> Screen | None:
        return self._screen

    def given_samples(self, rows: Array | None = None) -> Samples:
        return self._given if rows is None else self._given[rows]

    def subset(self, rows: Array) -> Self:
        part = super().subset(rows)
        part.X = as_matrix(part.X, check_finite=False)
        part._given = part.X if self._given is self.X else as_matrix(self._given[rows], False)
        part._norms = self._norms[rows]
        return part

    def rows(self, rows: Array, dtype: DTypeLike = np.float64, out: Array | None = None) -> Array:
        out = np.empty((len(rows), self.n), dtype) if out is None else out
        plain = out.shape == (1, self.n) and out.dtype == np.float64 and out.flags.c_contiguous
        if len(rows) != 1 or not plain or self._form.cancels:
            return self.block(rows, out=out)
        self.workspace.evaluations += self.n
        row = self._indices(rows)[0]
        columns.fill_row(self._form, self._double_points, self._transposed, row, out[0])
        return out

    def cross(self, Z: Samples) -> Array:
        new, own, cost = self._new_sides(Z, streamed=True)
        out = np.empty((len(new.offsets), self.n))
        if out.size:
            tiles.fill(self._form, new, np.arange(len(out)), own, self._everyone, out, cost)
        return out

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        if coef.ndim > 1:
            return super().cross_product(as_matrix(Z), coef)
        new, own, cost = self._new_sides(Z, streamed=False)
        rows = np.arange(len(new.offsets))
        return tiles.multiply(self._form, new, rows, own, self._everyone, coef, cost)[0]

    def _diagonal(self) -> Array:
        if isinstance(self.kernel, Gaussian):
            return np.ones(self.n)
        t = self._form.scale * self._norms + 2 * self._constant
        return np.tanh(t) if isinstance(self.kernel, Sigmoid) else t**self._form.degree

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        self.workspace.evaluations += out.size
        lanes, stream, cost = self._sides(out.dtype)
        direct = out.flags.c_contiguous and out.flags.writeable and out.dtype == lanes.offsets.dtype
        target = out if direct else np.empty(out.shape, lanes.offsets.dtype)
        tiles.fill(self._form, stream, rows, lanes, cols, target, cost)
        if not direct:
            out[...] = target

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        plain = partial(self._tiled_product, dtype=dtype)
        lanes, _, cost = self._sides(dtype)
        is_double = not isinstance(lanes, Words) and lanes.values.dtype == np.float64
        if mirrored.pays(cost * (1 + is_double), rows, cols) and self.cells() is None:
            kept = self._triangle if is_double and cost > _WORTH_KEEPING else mirrored.Triangle()
            return mirrored.product(self, coef, rows, cols, dtype, plain, kept)
        return plain(coef, rows, cols)

    def _tiled_product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        (lanes, stream, cost), near, order = self._sides(dtype), neighbourhoods.NONE, None
        if len(rows) * len(cols) >= _WORTH_SORTING and self.cells() is not None:
            near, cells = self._neighbourhoods, self._neighbourhoods.cells[rows]
            if (cells[1:] < cells[:-1]).any():
                order = cells.argsort(kind="stable")
                rows = rows[order]
        sums, entries = tiles.multiply(self._form, lanes, rows, stream, cols, coef, cost, near)
        self.workspace.evaluations += entries
        if order is not None:
            sums[order] = sums.copy()
        return sums

    @property
    def _triangle(self) -> mirrored.Triangle:
        """Only a run that searches in integers is checked often enough to keep one."""
        return self._kept_triangle if vars(self).get("_coarse") else mirrored.Triangle()

    @cached_property
    def _kept_triangle(self) -> mirrored.Triangle:
        return mirrored.Triangle(self.workspace.cache_bytes / 4)

    @cached_property
    def _neighbourhoods(self) -> neighbourhoods.Neighbourhoods:
        if not isinstance(self.kernel, Gaussian):
            return neighbourhoods.NONE
        return neighbourhoods.find(self.X, self._form.scale / 2)

    def _sides(self, dtype: np.dtype[Any]) -> tuple[tiles.Side, tiles.Side, float]:
        """The samples for the lanes and for the stream, and what an entry of theirs costs."""
        dtype = np.dtype(dtype if dtype == np.float32 and self._single else np.float64)
        rounded = self._rounded if self._is_coarse and dtype == np.float32 else self._exact_bytes
        if rounded is None:
            points = self._single_points if dtype == np.float32 else self._double_points
            return points, points, self.entry_cost
        lanes, stream = (rounded.words(self._form, self._constant, dtype, k) for k in (False, True))
        return lanes, stream, rounded.cost

    def _new_sides(self, Z: Any, streamed: bool) -> tuple[tiles.Side, tiles.Side, float]:
        """New samples and our own, in float64."""
        if (own := self._exact_bytes) is not None:
            Z, how = with_features(Z, self.X.shape[1]), (self._form, self._constant, np.float64)
            if (new := grid.Rounded.of(Z, own.grid)).is_exact:
                return new.words(*how, streamed), own.words(*how, not streamed), own.cost
        Z = layout.in_layout(self._new_samples(Z), self._sparse)
        points = layout.as_points(Z, self._offsets(layout.squared_norms(Z)), np.float64)
        return points, self._double_points, self.entry_cost

    def _suits_integers(self, features_a_word: int) -> bool:
        d, is_plain = self.X.shape[1], self._single and not self._form.cancels
        is_wide = self.n >= _INTEGER_ROWS and d >= _INTEGER_FEATURES and self.features() is None
        is_faster = HAS_PAIRS and d / features_a_word < 0.8 * self.entry_cost
        return bool(is_plain and is_wide and is_faster and self.cells() is None)

    @cached_property
    def _bytes(self) -> grid.Rounded | None:
        is_gaussian = isinstance(self.kernel, Gaussian)
        if not self._suits_integers(4) or not (levels := grid.byte_grid(self._given, is_gaussian)):
            return None
        rounded = grid.Rounded.of(self._given, levels)
        # Their centre is the same for all features, and must not cancel more digits than ours.
        is_near = rounded.norms.max() <= 4 * max(self._norms.max(), 1 / self._form.scale)
        return rounded if is_near and rounded.fits() else None

    @property
    def _exact_bytes(self) -> grid.Rounded | None:
        return self._bytes if self._bytes and self._bytes.is_exact else None

    @cached_property
    def _rounded(self) -> grid.Rounded | None:
        if self._bytes or not self._suits_integers(2):
            return self._bytes
        X = self._given
        return grid.Rounded.of(X, grid.int16_grid(X, isinstance(self.kernel, Gaussian)))

    @cached_property
    def _coarse(self) -> Gram | None:
        if (rounded := self._rounded) is None:
            return None
        view = copy.copy(self)
        view._is_coarse, view.entry_cost = True, rounded.cost
        # The errors of the features are independent, so a dot product gets a root of their number.
        share = rounded.errors.mean() / np.sqrt(rounded.norms.mean() * self.X.shape[1])
        view.single_error = max(self.single_error, float(share * max(1, self._form.degree)))
        if not is_worth_caching(view):
            return view
        return CachedGram(view, np.dtype(np.float32), self.workspace.cache_bytes)

    @cached_property
    def _screen(self) -> Screen | None:
        if not isinstance(self.kernel, Gaussian) or (rounded := self._rounded) is None:
            return None
        coarse = vars(self).get("_coarse")
        cached = coarse.sums_and_squares if isinstance(coarse, CachedGram) else None
        return Screen(self._form, self._given, rounded, self.workspace, cached)

    @cached_property
    def packed(self) -> Samples:
        """`X` as CSR or dense, whichever is faster to compute with."""
        return layout.in_layout(self.X, self._sparse)

    @cached_property
    def _single_points(self) -> Points:
        return layout.as_points(self.packed, self._offsets(self._norms), np.float32)

    @cached_property
    def _double_points(self) -> Points:
        return layout.as_points(self.packed, self._offsets(self._norms), np.float64)

    @cached_property
    def _transposed(self) -> columns.Transposed:
        return columns.Transposed.of(self.packed)

    def _offsets(self, norms: Array) -> Array:
        return self._constant + self._norm_weight * norms

    def _new_samples(self, Z: Any) -> Samples:
        return layout.shifted(with_features(Z, self.X.shape[1]), self.shift)


def with_features(Z: Any, count: int) -> Samples:
    Z = as_matrix(Z)
    if Z.shape[1] != count:
        raise InputError(f"expected {count} features, but the data has {Z.shape[1]}")
    return Z
