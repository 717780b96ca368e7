"""What a linear kernel offers beyond its entries."""

from typing import Protocol

from svmbench.arrays import Array, Samples


class Features(Protocol):
    """K = X X', where `X` is the given samples less `shift`. Products with X cost one pass."""

    X: Samples
    n: int
    shift: Array
    #: Multiply-adds that a row of X costs, roughly.
    entry_cost: float

    @property
    def packed(self) -> Samples:
        """`X` as CSR or dense, whichever is faster to compute with."""

    def weights(self, coef: Array, rows: Array | None = None) -> Array:
        """w = X[rows]' coef. Zeros in coef cost nothing."""

    def scores(self, w: Array, rows: Array | None = None) -> Array:
        """X[rows] w"""

    def squared_columns(self, rows: Array) -> Array:
        """The diagonal of X[rows]' X[rows]."""

    def diagonal(self) -> Array: ...

    def lengths(self) -> Array: ...

    def block(self, rows: Array | None = None, cols: Array | None = None) -> Array: ...
