"""The Gram matrix of the kernels that are built on dot products."""

import math
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from svmbench.arrays import Array, Samples, as_matrix, frozen, is_sparse
from svmbench.compute.costs import NONZERO_COST, PROFILE_COST
from svmbench.errors import InputError
from svmbench.kernels import columns, layout, mirrored, neighbourhoods, tiles
from svmbench.kernels.functions import Gaussian, Linear, Polynomial, Sigmoid, VectorKernel
from svmbench.kernels.gram import Gram
from svmbench.kernels.panels import Points, Words
from svmbench.kernels.profiles import EXPONENTIAL, HYPERBOLIC

# Converting is not worth its time for fewer entries than this.
_SMALL = 20_000
# Expanding |x - z|^2 loses about gamma |x|^2 roundings. Past this, differences are taken.
_CANCELLATION = 1e3
# The certificate squares sums of entries, which must stay finite.
_LARGEST_ENTRY = 1e150
# Sorting the rows by their cells pays for a product of this many entries.
_WORTH_SORTING = 200_000


class VectorGram(Gram):
    """Kernel values of numeric samples, dense or CSR.

    The linear and Gaussian problems do not change when the data is shifted, while a large offset
    cancels every digit of their kernels. So for them `X` is the given data less `shift`.
    """

    kernel: VectorKernel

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
        self._sparse = NONZERO_COST * nonzeros < n * d and (is_sparse(self.X) or n * d > _SMALL)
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
        self.entry_cost = PROFILE_COST + (NONZERO_COST * nonzeros / n if self._sparse else d)

    def has_single_precision(self) -> bool:
        return bool(self._single)

    def cells(self) -> Array | None:
        return self._neighbourhoods.cells if len(self._neighbourhoods.cells) else None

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
        lanes, stream, cost = self._sides(out.dtype)
        direct = out.flags.c_contiguous and out.flags.writeable and out.dtype == lanes.offsets.dtype
        if direct and mirrored.pays(cost, rows, cols) and mirrored.is_square(rows, cols):
            mirrored.fill(self, rows, out)
            self.block(rows, cols[len(rows) :], out=out[:, len(rows) :])
            return
        self.workspace.evaluations += out.size
        target = out if direct else np.empty(out.shape, lanes.offsets.dtype)
        tiles.fill(self._form, stream, rows, lanes, cols, target, cost)
        if not direct:
            out[...] = target

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        plain = partial(self._tiled_product, dtype=dtype)
        lanes, _, cost = self._sides(dtype)
        is_double = not isinstance(lanes, Words) and lanes.values.dtype == np.float64
        if mirrored.pays(cost * (1 + is_double), rows, cols) and self.cells() is None:
            return mirrored.product(self, coef, rows, cols, dtype, plain, self._triangle(dtype))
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

    @cached_property
    def _neighbourhoods(self) -> neighbourhoods.Neighbourhoods:
        if not isinstance(self.kernel, Gaussian):
            return neighbourhoods.NONE
        return neighbourhoods.find(self.X, self._form.scale / 2)

    def _sides(self, dtype: np.dtype[Any]) -> tuple[tiles.Side, tiles.Side, float]:
        """The samples for the lanes and for the stream, and what an entry of theirs costs."""
        is_single = dtype == np.float32 and self._single
        points = self._single_points if is_single else self._double_points
        return points, points, self.entry_cost

    def _triangle(self, dtype: np.dtype[Any]) -> mirrored.Triangle:
        return mirrored.Triangle()

    def _new_sides(self, Z: Any, streamed: bool) -> tuple[tiles.Side, tiles.Side, float]:
        """New samples and our own, in float64."""
        Z = layout.in_layout(self._new_samples(Z), self._sparse)
        points = layout.as_points(Z, self._offsets(layout.squared_norms(Z)), np.float64)
        return points, self._double_points, self.entry_cost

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
