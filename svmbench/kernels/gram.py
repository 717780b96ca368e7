"""`Gram`: a kernel bound to samples, which never holds the n x n matrix unless asked to."""

from abc import ABC, abstractmethod
from functools import cache, cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from svmbench.arrays import Array, Samples, frozen
from svmbench.kernels.convexity import PROVED, Convexity
from svmbench.kernels.factor import Factor, factor_within
from svmbench.kernels.features import Features
from svmbench.kernels.functions import Kernel
from svmbench.kernels.precision import Precision
from svmbench.kernels.screen import Screen
from svmbench.kernels.workspace import Workspace

# Entries of K held at once by a product that has to form them.
_TILE_ENTRIES = 1 << 21


class Gram(ABC):
    """The matrix K[i, j] = kernel(X[i], X[j]), computed on demand.

    `rows` and `cols` are index arrays; None means all. `dtype` is the precision of the
    arithmetic. The `workspace` counts the entries computed; a run brings its own, with `using`.
    """

    #: Multiply-adds that one entry costs, roughly. Solvers size their work by it.
    entry_cost: float = 1.0
    #: How many roundings of sqrt(K_ii K_jj) an entry may be off by.
    entry_roundings: float = 1.0
    #: The typical error of a float32 entry, relative to sqrt(K_ii K_jj).
    single_error: float = float(np.finfo(np.float32).eps)
    convexity: Convexity = PROVED
    #: Of a matrix that was made symmetric, whose digits no longer show it.
    given_precision: Precision | None = None

    def __init__(self, kernel: Kernel, X: Samples) -> None:
        self.kernel = kernel
        self.X = X
        self.n: int = X.shape[0]
        self.workspace = Workspace()

    def diagonal(self) -> Array:
        return self._kept_diagonal

    def lengths(self) -> Array:
        """sqrt(K_ii): each sample's length in feature space."""
        return self._kept_lengths

    def block(
        self,
        rows: Array | None = None,
        cols: Array | None = None,
        dtype: DTypeLike = np.float64,
        out: Array | None = None,
    ) -> Array:
        """K[rows][:, cols]. Each row of `out` must be contiguous; its dtype overrides `dtype`."""
        rows, cols = self._indices(rows), self._indices(cols)
        if out is None:
            out = np.empty((len(rows), len(cols)), dtype)
        elif out.shape != (len(rows), len(cols)):
            raise ValueError(f"out has shape {out.shape}, not {(len(rows), len(cols))}")
        if out.size:
            self._block(rows, cols, out)
        return out

    def rows(self, rows: Array, dtype: DTypeLike = np.float64, out: Array | None = None) -> Array:
        """K[rows]"""
        return self.block(rows, None, dtype, out)

    def product(
        self,
        coef: Array,
        rows: Array | None = None,
        cols: Array | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Array:
        """K[rows][:, cols] @ coef as float64, in linear memory. Zeros in coef cost nothing."""
        rows, cols = self._indices(rows), self._indices(cols)
        coef = np.asarray(coef, dtype=np.float64)
        if coef.shape != cols.shape:
            raise ValueError(f"coef has shape {coef.shape}, not {cols.shape}")
        used = (coef != 0).nonzero()[0]
        if not len(used) or not len(rows):
            return np.zeros(len(rows))
        return self._product(coef[used], rows, cols[used], np.dtype(dtype))

    @abstractmethod
    def cross(self, Z: Samples) -> Array:
        """The kernel between new samples (rows) and these (columns)."""

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        """cross(Z) @ coef in linear memory; coef is a vector or a matrix."""
        count = Z.shape[0] if hasattr(Z, "shape") else len(Z)
        step = max(1, _TILE_ENTRIES // max(1, self.n))
        if count <= step:
            return self.cross(Z) @ coef
        return np.concatenate([self.cross(Z[i : i + step]) @ coef for i in range(0, count, step)])

    def factor(self, max_rank: int | None = None) -> Factor | None:
        """K = F F' to rounding, or None if F would need more than `max_rank` columns."""
        max_rank = self.n if max_rank is None else int(max_rank)
        return factor_within(self.block, self.diagonal(), max_rank)

    def given_samples(self, rows: Array | None = None) -> Samples:
        """The samples in the user's own coordinates, which `X` may not be in."""
        return self.X if rows is None else self.X[rows]

    def subset(self, rows: Array) -> Self:
        """The Gram matrix of some samples, with the same kernel values."""
        part = self._part(rows)
        part.X = self.X[rows]
        return part

    def using(self, workspace: Workspace) -> Self:
        """A view that has computed nothing yet, so that no run profits from an earlier one."""
        view, computed = object.__new__(type(self)), _cached_names(type(self))
        vars(view).update((name, kept) for name, kept in vars(self).items() if name not in computed)
        view.workspace = workspace
        return view

    def features(self) -> Features | None:
        """The samples as features, if the kernel is linear."""
        return None

    def uncentred(self) -> "Gram":
        """The kernel of the samples as given. Only a linear `Gram` may be of others."""
        return self

    def plus_constant(self, constant: float) -> "Gram":
        """K + constant, of the samples as given."""
        if constant not in self._with_constants:
            self._with_constants[constant] = self._plus_constant(constant)
        return self._with_constants[constant]

    def has_single_precision(self) -> bool:
        """Whether float32 entries are faster than float64 ones, and roughly right."""
        return False

    def coarse(self) -> "Gram | None":
        """The same matrix with float32 entries that are rougher, and much faster. It keeps those
        that are worth keeping. Its own `coarse` may be a draft: rougher still, and twice as fast.
        """
        return None

    def screen(self) -> Screen | None:
        """Fast rough products with rigorous bounds, where those save time."""
        return None

    def cells(self) -> Array | None:
        """Where most of K is negligible, a number a sample such that neighbours sort together."""
        return None

    @abstractmethod
    def _diagonal(self) -> Array: ...

    @abstractmethod
    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        """Fill `out`, and count the entries computed."""

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        step = max(1, _TILE_ENTRIES // len(cols))
        tiles = (self.block(rows[i : i + step], cols) for i in range(0, len(rows), step))
        return np.concatenate([tile @ coef for tile in tiles])

    def _plus_constant(self, constant: float) -> "Gram":
        return _ConstantAdded(self, constant)

    def _part(self, rows: Array) -> Self:
        """A view with the size and the convexity of a subset, which is yet to get its samples."""
        part = self.using(self.workspace)
        part.n, part.convexity = len(self._everyone[rows]), self.convexity.of_rows(rows)
        return part

    @cached_property
    def _with_constants(self) -> dict[float, "Gram"]:
        return {}

    @cached_property
    def _kept_diagonal(self) -> Array:
        return frozen(self._diagonal())

    @cached_property
    def _kept_lengths(self) -> Array:
        return frozen(np.sqrt(np.abs(self.diagonal())))

    @cached_property
    def _everyone(self) -> Array:
        return np.arange(self.n)

    def _indices(self, chosen: Array | None) -> Array:
        if chosen is None:
            return self._everyone
        chosen = np.asarray(chosen)
        if chosen.dtype == bool:
            return np.arange(self.n)[chosen]
        chosen = np.ascontiguousarray(chosen, dtype=np.intp)
        # Compiled code checks no bounds. Seen as unsigned, a negative index is a huge one.
        if chosen.size and chosen.view(np.uintp).max() >= self.n:
            raise IndexError(f"sample indices must lie in 0..{self.n - 1}")
        return chosen


class _ConstantAdded(Gram):
    """K + c. `kernel` stays the source's. The source counts the evaluations."""

    def __init__(self, source: Gram, constant: float) -> None:
        self._source, self._constant = source, constant
        self.kernel, self.n, self.workspace = source.kernel, source.n, source.workspace
        self.convexity, self.entry_roundings = source.convexity, source.entry_roundings
        self.single_error = source.single_error

    @cached_property
    def X(self) -> Samples:
        return self._source.X

    @cached_property
    def entry_cost(self) -> float:  # type: ignore[override]
        return self._source.entry_cost

    def cross(self, Z: Samples) -> Array:
        return self._source.cross(Z) + self._constant

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        return self._source.cross_product(Z, coef) + self._constant * coef.sum(axis=0)

    def given_samples(self, rows: Array | None = None) -> Samples:
        return self._source.given_samples(rows)

    def subset(self, rows: Array) -> Self:
        return type(self)(self._source.subset(rows), self._constant)

    def using(self, workspace: Workspace) -> Self:
        return type(self)(self._source.using(workspace), self._constant)

    def has_single_precision(self) -> bool:
        return self._source.has_single_precision()

    def coarse(self) -> Gram | None:
        coarse = self._source.coarse()
        return coarse and type(self)(coarse, self._constant)

    def screen(self) -> Screen | None:
        screen = self._source.screen()
        return screen and screen.plus_constant(self._constant)

    def cells(self) -> Array | None:
        return self._source.cells()

    def _diagonal(self) -> Array:
        return self._source.diagonal() + self._constant

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        self._source.block(rows, cols, out=out)
        out += self._constant

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        return self._source.product(coef, rows, cols, dtype) + self._constant * coef.sum()


@cache
def _cached_names(kind: type) -> set[str]:
    return {name for name in dir(kind) if isinstance(getattr(kind, name), cached_property)}
