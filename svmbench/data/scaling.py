"""Imputing and scaling, fitted on training rows and applied to any."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, is_sparse
from svmbench.data.limits import check_dense_size
from svmbench.data.schema import Layout
from svmbench.errors import InputError
from svmbench.kernels.functions import Gaussian, Kernel, Linear

SCALINGS = ("none", "standard", "minmax")

# Sparse data is centred, and so made dense, up to this many cells or from this density.
_SMALL = 1 << 25
_DENSE_ENOUGH = 0.25
# A feature with this many times the usual spread decides every distance alone.
_DOMINANT = 30
_ROWS_GLANCED_AT = 1000


def scaling_advice(X: Samples) -> str | None:
    """A note if one feature of dense data drowns out most of the others."""
    if is_sparse(X) or X.ndim != 2:
        return None
    with np.errstate(all="ignore"):
        spreads = np.sort(X[:: 1 + len(X) // _ROWS_GLANCED_AT].std(axis=0))
    spreads = spreads[spreads > 0]
    if len(spreads) < 2 or not spreads[-1] >= _DOMINANT * np.median(spreads[:-1]):
        return None
    return "one feature varies far more than most; consider scale=standard"


@dataclass(frozen=True, eq=False)
class Scaler:
    """x -> (x - centre) / spread. `standard` gives mean 0 and variance 1; `minmax` gives [-1, 1].

    `medians` first fill the missing values. A constant column has spread 1. Large sparse data is
    divided but not centred (`centre` is None), so that it stays sparse; `variance` is then what
    its entries would have had.
    """

    method: str = "none"
    centre: Array | None = field(default=None, repr=False)
    spread: Array | None = field(default=None, repr=False)
    medians: Array | None = field(default=None, repr=False)
    variance: float | None = None

    @classmethod
    def fit(
        cls, method: str | None, X: Samples, layout: Layout = "features", impute: bool = False
    ) -> "Scaler":
        medians = _medians(X) if impute else None
        if method is None or method == "none":
            return cls(medians=medians)
        X = cls(medians=medians).transform(X)
        if method not in SCALINGS:
            raise InputError(f"scale must be none, standard or minmax, not {method!r}")
        if layout != "features" or X.ndim == 1:
            what = "a Gram matrix" if layout == "gram" else "strings"
            raise InputError(f"scale={method} applies to features, not to {what}; use scale=none")
        cells = X.shape[0] * X.shape[1]
        if is_sparse(X) and (cells <= _SMALL or X.nnz >= _DENSE_ENOUGH * cells):
            X = X.toarray()
        ends = X.min(axis=0), X.max(axis=0)
        low, high = (np.ravel(e.toarray() if is_sparse(X) else e).astype(float) for e in ends)
        mean, deviation = _mean_and_deviation(X, np.maximum(-low, high))
        ranges = low / 2 + high / 2, high / 2 - low / 2
        centre, spread = ranges if method == "minmax" else (mean, deviation.copy())
        constant = (low == high) | (spread == 0)
        centre[constant], spread[constant] = low[constant], 1.0
        if not is_sparse(X):
            return cls(method, centre, spread, medians)
        variance = np.mean((deviation / spread) ** 2) + np.var((mean - centre) / spread)
        return cls(method, None, spread, medians, float(variance))

    def kernel_for(self, kernel: Kernel, free_bias: bool = True) -> Kernel:
        """The kernel that gives the model of the centred data, if this data was not centred."""
        if self.variance is None or (isinstance(kernel, Linear) and free_bias):
            return kernel
        if not isinstance(kernel, Gaussian):
            raise InputError(
                f"scale={self.method} cannot centre this much sparse data, and this SVM depends on "
                "the origin; use scale=none, kernel=rbf, or fewer rows with subsample="
            )
        if kernel.gamma is None and kernel.sigma is None and self.variance > 0:
            return Gaussian(1 / (np.asarray(self.spread).size * self.variance))
        return kernel

    def transform(self, X: Samples) -> Samples:
        fitted = self.medians if self.spread is None else self.spread
        if fitted is not None and np.shape(X)[1:] != fitted.shape:
            raise InputError(f"the scaling has {len(fitted)} features, but X is {np.shape(X)}")
        X = X if self.medians is None else _filled(X, self.medians)
        if self.spread is None:
            return X
        if not is_sparse(X := as_matrix(X)):
            return as_matrix((X if self.centre is None else X - self.centre) / self.spread)
        if self.centre is not None:
            check_dense_size(X.shape, "use scale=none, or fewer rows at a time")
            return self.transform(X.toarray())
        return as_matrix(type(X)((X.data / self.spread[X.indices], X.indices, X.indptr), X.shape))

    def to_json(self) -> dict[str, Any]:
        """Plain values that `json.dumps` takes; floats survive the trip exactly."""
        return {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in vars(self).items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Scaler":
        stored = {k: np.array(v) if isinstance(v, list) else v for k, v in stored.items()}
        return cls(**stored)


def _medians(X: Samples) -> Array:
    """0 for a column with no values, as for one that is mostly zeros."""
    medians, columns = np.zeros(X.shape[1]), np.arange(X.shape[1])
    if is_sparse(X):
        columns = np.flatnonzero(2 * np.bincount(X.indices) >= X.shape[0])
        X = X[:, columns].toarray()
    known = ~np.isnan(X).all(axis=0)
    medians[columns[known]] = np.nanmedian(X[:, known], axis=0)
    return medians


def _filled(X: Samples, medians: Array) -> Samples:
    if not is_sparse(X):
        return as_matrix(np.where(np.isnan(X := np.asarray(X, float)), medians, X))
    X = X.tocsr().astype(float)
    X.data = np.where(np.isnan(X.data), medians[X.indices], X.data)
    return as_matrix(X)


def _mean_and_deviation(X: Samples, size: Array) -> tuple[Array, Array]:
    # In units of a power of two near each column's size, so that squares cannot overflow.
    unit = np.ldexp(1.0, np.maximum(np.frexp(size)[1] - 1, -1022))
    if not is_sparse(X):
        X = X / unit
        return X.mean(axis=0) * unit, X.std(axis=0) * unit
    from sklearn.utils.sparsefuncs import mean_variance_axis

    mean, variance = mean_variance_axis(X.multiply(1 / unit).tocsr(), axis=0)
    return mean * unit, np.sqrt(variance) * unit
