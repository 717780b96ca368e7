"""G = y - K beta of all rows, each brought up to date only when, and as exactly as, needed."""

import numpy as np
from numpy.typing import DTypeLike

from svmbench.arrays import Array
from svmbench.core.optimality import violating_pair
from svmbench.core.problem import Problem
from svmbench.kernels.gram import Gram

from .selection import clearances

# A row is verified unless it is this many of the largest errors seen away from violating.
_SAFETY = 10
_SPOT_CHECKS = 64


class Gradient:
    """`G` is in the search's precision, and stale for rows that are far from violating."""

    def __init__(self, problem: Problem, rough: Gram, dtype: DTypeLike) -> None:
        self._y, self._C = problem.y, problem.C
        self._rough = _Ledger(rough, problem.y, dtype)
        self._exact = _Ledger(problem.gram, problem.y, np.float64)
        self._error = 0.0
        self.G = self._rough.G
        self.roots = problem.gram.lengths() + 1e-150

    def record(self, rows: Array, G: Array, alpha: Array) -> None:
        self._rough.record(rows, G, alpha * self._y)

    def shift(self, change: Array) -> None:
        """Account for a change in the dual's linear term."""
        self._rough.G += change
        self._exact.G += change

    def update(self, rows: Array, alpha: Array) -> None:
        self._rough.update(rows, alpha * self._y)

    def recheck(self, alpha: Array, top: float, bottom: float) -> Array:
        """Update every row that may have come to violate against these ends of G; return them."""
        room = clearances(alpha, self.G, self._y, self._C, top, bottom)
        return self._rough.update(np.arange(len(room)), alpha * self._y, room / self.roots)

    def verify(self, alpha: Array) -> Array:
        """Recompute G in float64 wherever its error could matter, and return those rows.

        A multiplier at a bound whose G is safely on the right side adds nothing to the gap or to
        any KKT residual, whatever G's last digits are. That is most rows.
        """
        beta, done = alpha * self._y, np.zeros(len(alpha), bool)
        wanted = self._in_doubt(alpha)
        if not self._error:
            wanted[:: -(-len(alpha) // _SPOT_CHECKS)] = True
        while len(rows := wanted.nonzero()[0]):
            self._rough.update(rows, beta)
            self._exact.update(rows, beta)
            exact = self._exact.G[rows]
            errors = np.abs(exact - self.G[rows]) / self.roots[rows]
            self._error = max(self._error, float(errors.max()), 1e-300)
            self.G[rows], done[rows] = exact, True
            wanted = self._in_doubt(alpha) & ~done
        return done.nonzero()[0]

    def _in_doubt(self, alpha: Array) -> Array:
        state = alpha, self.G, self._y, self._C
        return clearances(*state, *violating_pair(*state)) <= _SAFETY * self._error * self.roots


class _Ledger:
    """Each row's G, and the beta that it belongs to.

    Catching up costs a kernel entry only for each multiplier that differs from then, however often
    it moved in between.
    """

    def __init__(self, gram: Gram, y: Array, dtype: DTypeLike) -> None:
        self.gram, self.dtype = gram, dtype
        self.G = y.copy()
        self._dates = np.zeros(len(y), np.intp)
        self._betas = {0: np.zeros(len(y))}

    def record(self, rows: Array, G: Array, beta: Array) -> None:
        date = next(reversed(self._betas)) + 1
        self.G[rows], self._dates[rows], self._betas[date] = G, date, beta
        if date % 8 == 0:
            in_use = np.bincount(self._dates, minlength=date + 1)
            self._betas = {d: kept for d, kept in self._betas.items() if in_use[d] or d == date}

    def update(self, rows: Array, beta: Array, reach: Array | None = None) -> Array:
        """Bring rows up to date, and return which were.

        G_i moves by at most sqrt(K_ii) |dw|. So a row is skipped while |dw| is below its `reach`.
        """
        dates, updated, current = self._dates[rows], [], [rows[:0]]
        for date, then in self._betas.items():
            members = (dates == date).nonzero()[0]
            if not len(members):
                continue
            moved = (beta != then).nonzero()[0]
            if not len(moved):
                current.append(rows[members])
                continue
            change = beta[moved] - then[moved]
            if reach is not None and len(members) > 8 * len(moved):
                squared = (change * self.gram.product(change, moved, moved, self.dtype)).sum()
                members = members[reach[members] <= np.sqrt(abs(squared))]
            group = rows[members]
            self.G[group] -= self.gram.product(change, group, moved, self.dtype)
            updated.append(group)
        if updated:
            rows = np.concatenate(updated)
            self.record(rows, self.G[rows], beta)
        return np.concatenate(current + updated)
