"""Stratified choices of rows. Each returns sorted row numbers, given `Dataset.strata` as y."""

from numbers import Integral, Real

import numpy as np

from svmbench.arrays import Array
from svmbench.errors import InputError


def subsample(y: Array, size: float | None, seed: int = 0) -> Array:
    """`size` rows, or that share of them if it is at most 1. Too large a size keeps every row."""
    if size is None:
        return np.arange(len(y))
    if (
        size is True
        or not (isinstance(size, Real) and size > 0)
        or (1 < size < len(y) and size % 1)
    ):
        raise InputError(f"subsample must be a number of rows or a share below 1, not {size!r}")
    is_share = size <= 1 and not isinstance(size, Integral)
    count = round(size * len(y)) if is_share else int(min(size, len(y)))
    classes = _shuffled_classes(y, seed)
    if count < (least := max(2, len(classes))):
        raise InputError(f"subsample={size} keeps fewer than {least} rows of {len(y):,}; raise it")
    return _drawn(classes, count, spare=0)


def hold_out(y: Array, share: float, seed: int = 0) -> tuple[Array, Array]:
    """Training rows and test rows. Each class keeps at least one training row."""
    if not isinstance(share, Real) or not 0 < share < 1:
        raise InputError(f"test must be a file or a share between 0 and 1, not {share!r}")
    classes = _shuffled_classes(y, seed)
    if len(y) <= len(classes):
        raise InputError(f"{len(y)} rows are too few to hold any out; remove test={share}")
    count = min(max(round(share * len(y)), 1), len(y) - len(classes))
    test = _drawn(classes, count, spare=1)
    return np.delete(np.arange(len(y)), test), test


def folds(y: Array, count: int, seed: int = 0) -> list[tuple[Array, Array]]:
    """Training rows and test rows for each fold. Every row is tested exactly once."""
    if not isinstance(count, Integral) or not 2 <= count <= len(y):
        raise InputError(f"cv must be a whole number from 2 to the {len(y):,} rows, not {count!r}")
    classes = _shuffled_classes(y, seed)
    if min(map(len, classes)) < 2:
        raise InputError("one class has a single row, so a fold would train without it; remove cv=")
    fold = np.empty(len(y), dtype=np.intp)
    fold[np.concatenate(classes)] = np.arange(len(y)) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return np.random.default_rng(seed)


def _shuffled_classes(y: Array, seed: int) -> list[Array]:
    """Each class's rows, in an order that does not depend on which class is positive."""
    order = generator(seed).permutation(len(y))
    _, first_rows = np.unique(y, return_index=True)
    return [order[y[order] == y[row]] for row in np.sort(first_rows)]


def _drawn(classes: list[Array], count: int, spare: int) -> Array:
    """`count` rows in proportion, with one of each class if possible and `spare` of each left."""
    drawn, rows_left = [], sum(map(len, classes))
    for later, rows in zip(reversed(range(len(classes))), classes, strict=True):
        share = min(max(round(count * len(rows) / rows_left), 1), max(count - later, 0))
        rows_left -= len(rows)
        drawn.append(rows[: min(max(share, count - rows_left + later * spare), len(rows) - spare)])
        count -= len(drawn[-1])
    return np.sort(np.concatenate(drawn))
