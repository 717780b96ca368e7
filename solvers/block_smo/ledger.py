"""The gradient of each variable, brought up to date only when it is needed."""

import numpy as np
from numpy.typing import DTypeLike

from svmbench.arrays import Array
from svmbench.kernels.gram import Gram


class Ledger:
    """Each row's G, and the beta that it belongs to.

    Catching up costs a kernel entry only for each multiplier that differs from then, however often
    it moved in between. Until its first update, a row's G may be any guess.
    """

    def __init__(self, gram: Gram, aims: Array, dtype: DTypeLike) -> None:
        self.gram, self.dtype = gram, dtype
        self.G, self.aims = aims.copy(), aims
        self._dates = np.zeros(len(aims), np.intp)
        self._betas = {0: np.zeros(len(aims))}

    def record(self, rows: Array, G: Array, beta: Array) -> None:
        date = next(reversed(self._betas))
        date += not np.array_equal(beta, self._betas[date])
        self.G[rows], self._dates[rows], self._betas[date] = G, date, beta
        if date % 8 == 0:
            in_use = np.bincount(self._dates, minlength=date + 1)
            self._betas = {d: kept for d, kept in self._betas.items() if in_use[d] or d == date}

    def cohorts(self, beta: Array) -> list[tuple[Array, int]]:
        """The rows by when they were last brought up to date, and how much of beta moved since."""
        return [
            ((self._dates == date).nonzero()[0], int((beta != then).sum()))
            for date, then in self._betas.items()
        ]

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
            if reach is not None and date and len(members) > 8 * len(moved):
                squared = (change * self.gram.product(change, moved, moved, self.dtype)).sum()
                members = members[reach[members] <= np.sqrt(abs(squared))]
            group = rows[members]
            before = (self.G if date else self.aims)[group]
            self.G[group] = before - self.gram.product(change, group, moved, self.dtype)
            updated.append(group)
        if updated:
            rows = np.concatenate(updated)
            self.record(rows, self.G[rows], beta)
        return np.concatenate(current + updated)
