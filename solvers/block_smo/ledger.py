"""G = y - K beta for rows that are brought up to date only when they are needed."""

import numpy as np
from numpy.typing import DTypeLike

from svmbench.arrays import Array
from svmbench.kernels.gram import Gram


class Ledger:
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
        date = max(self._betas) + 1
        self.G[rows], self._dates[rows], self._betas[date] = G, date, beta
        in_use = np.bincount(self._dates, minlength=date + 1)
        self._betas = {date: beta for date, beta in self._betas.items() if in_use[date]}

    def update(self, rows: Array, beta: Array, reach: Array | None = None) -> Array:
        """Bring rows up to date, and return which were.

        G_i moves by at most sqrt(K_ii) |dw|. So a row is skipped while |dw| is below its `reach`.
        """
        dates, updated = self._dates[rows], []
        for date, then in self._betas.items():
            members = (dates == date).nonzero()[0]
            if not len(members):
                continue
            moved = (beta != then).nonzero()[0]
            change = beta[moved] - then[moved]
            if reach is not None and len(members) > 4 * len(moved):
                squared = (change * self.gram.product(change, moved, moved, self.dtype)).sum()
                members = members[reach[members] <= np.sqrt(abs(squared))]
            group = rows[members]
            self.G[group] -= self.gram.product(change, group, moved, self.dtype)
            updated.append(group)
        rows = np.concatenate(updated) if updated else rows
        if len(rows):
            self.record(rows, self.G[rows], beta)
        return rows
