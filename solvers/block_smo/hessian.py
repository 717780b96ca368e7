"""The dual's Hessian as a `Gram` over the variables, so that the search need know no other."""

from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.core.problem import Problem
from svmbench.kernels.gram import Gram


def hessian(problem: Problem, gram: Gram) -> Gram:
    """K[rows][:, rows] + diag(d), where `gram` is K."""
    is_plain = problem.size == problem.n and not problem.is_squared
    return gram if is_plain else _Hessian(problem, gram)


class _Hessian(Gram):
    def __init__(self, problem: Problem, source: Gram) -> None:
        super().__init__(source.kernel, problem.rows)
        self._problem, self._source, self._rows = problem, source, problem.rows
        self.entry_cost, self.entry_roundings = source.entry_cost, source.entry_roundings

    def cross(self, Z: Samples) -> Array:
        return self._source.cross(Z)[:, self._rows]

    def cells(self) -> Array | None:
        cells = self._source.cells()
        return None if cells is None else self._problem.spread(cells)

    def _diagonal(self) -> Array:
        return self._problem.spread(self._source.diagonal()) + self._problem.d

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        self._source.block(self._rows[rows], self._rows[cols], out=out)
        if self._problem.is_squared:
            places = np.full(self.n, -1)
            places[rows] = np.arange(len(rows))
            both = (places[cols] >= 0).nonzero()[0]
            out[places[cols[both]], both] += self._problem.d[cols[both]]

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        source = self._source
        if self.n == source.n:
            sums = source.product(coef, rows, cols, dtype)
        else:  # A row's two variables share its kernel values.
            samples, wanted, spread = self._rows[rows], np.zeros(source.n, bool), np.empty(source.n)
            wanted[samples] = True
            once = wanted.nonzero()[0]
            beta = np.bincount(self._rows[cols], coef, source.n)
            spread[once] = source.product(beta, once, None, dtype)
            sums = spread[samples]
        if self._problem.is_squared:
            sums += self._problem.d[rows] * np.bincount(cols, coef, self.n)[rows]
        return sums
