"""What every reader returns, whatever the format."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.data.cells import counted, listed
from svmbench.data.labels import Coded, Where
from svmbench.data.schema import Column


def row_number(row: int) -> str:
    return f"row {row + 1}"


@dataclass(eq=False)
class Reading:
    """Samples, with labels as the source spells them. `where(row)` names a row's line in it.

    In a table, `fault(row, infinite)` names the row's infinite or missing cell.
    """

    X: Samples
    labels: Coded | None
    weights: Array | None = None
    where: Where = row_number
    fault: Callable[[int, bool], str | None] | None = None
    notes: tuple[str, ...] = ()
    columns: tuple[Column, ...] = ()
    index_base: int | None = None
    decimal: str | None = None
    dropped: tuple[int, ...] = ()
    unseen: Array | None = None

    def drop(self, incomplete: Array) -> None:
        """Leave out the rows that are marked, and say so."""
        kept, gone, where = np.flatnonzero(~incomplete), np.flatnonzero(incomplete), self.where
        self.X = self.X[kept]
        self.labels = self.labels and self.labels.take(kept)
        self.weights = None if self.weights is None else self.weights[kept]
        self.unseen = None if self.unseen is None else self.unseen[kept]
        self.where = lambda row: where(int(kept[row]))
        self.dropped = tuple(gone.tolist())
        places = listed(map(where, self.dropped[:3])) + (", ..." if len(gone) > 3 else "")
        self.notes += (f"left out {counted(len(gone), 'row')} with missing values ({places})",)
