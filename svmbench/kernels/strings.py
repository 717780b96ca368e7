"""The Gram matrix of the subsequence kernel.

Words over the common letters are explicit features. They give the exact kernel of any pair in
which one string has only common letters; the other pairs go through the recurrence. Which letters
count as common follows from the cost: all four of DNA, and none of Chinese.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, frozen
from svmbench.compute.jit import compiled, inlined
from svmbench.errors import InputError
from svmbench.kernels.functions import Polynomial, Subsequence
from svmbench.kernels.gram import Gram
from svmbench.kernels.linear import LinearGram
from svmbench.kernels.subsequences import Letters, features, pair_values

#: A pair costs the product of its lengths: at this limit, some seconds.
MAX_STRING_LENGTH = 50_000
#: The most that kernel.length times a string's length may be, which bounds the recurrence's state.
MAX_STATE = 1_000_000

_LARGEST_ROOM = 2.0**29
# What a pair takes while it goes through the recurrence.
_BYTES_A_PAIR = 100
# In multiply-adds of a matrix product: a cell of the recurrence, and setting up one feature.
_CELL_COST, _FEATURE_COST = 4, 400
_LARGEST_ENTRY = 1e150
# LinearGram shifts the data of a Linear kernel, but never of this one.
_DOT_PRODUCT = Polynomial(degree=1, gamma=1.0, coef0=0.0)


class _Prepared(NamedTuple):
    """Strings made ready. `rare` marks those with a letter outside the features' alphabet.

    The kernel is the recurrence's value times both `factors`, which `features` already include.
    """

    letters: Letters
    rare: Array
    factors: Array
    diagonal: Array
    features: Array


class StringGram(Gram):
    """Letters are Unicode code points, compared exactly."""

    kernel: Subsequence

    def __init__(self, kernel: Subsequence, X: Any) -> None:
        super().__init__(kernel, as_strings(X))
        self._length, self._decay = int(kernel.length), float(kernel.decay)
        longest = max(1, int(self._letters(self.X).lengths.max(initial=0)))
        self.entry_roundings = math.sqrt(longest)
        # Where a bound on the values cannot rule out overflow, find out now, not while solving.
        reach = min(longest, 1 / (1 - self._decay)) if self._decay < 1 else longest
        if math.log(longest) + (self._length - 1) * math.log(reach) > math.log(_LARGEST_ENTRY) / 2:
            self.diagonal()

    @cached_property
    def entry_cost(self) -> float:  # type: ignore[override]
        return self._plan[1]

    def cross(self, Z: Samples) -> Array:
        Z = as_strings(Z)
        step = self._rows_at_once(self.n + len(self._alphabet) ** self._length // 8)
        out = np.empty((len(Z), self.n))
        for start in range(0, len(Z), step):
            self._fill_cross(self._prepare(Z[start : start + step]), out[start : start + step])
        return out

    def cross_product(self, Z: Samples, coef: Array) -> Array:
        return super().cross_product(as_strings(Z), coef)

    def _fill_cross(self, new: _Prepared, out: Array) -> None:
        own = self._own
        out[:] = self._dots.cross(new.features) if len(self._alphabet) else 0.0
        left, right = (new.rare[:, None] & own.rare).nonzero()
        out[left, right] = self._by_recurrence(new, left, right)

    def _diagonal(self) -> Array:
        return self._own.diagonal

    def _block(self, rows: Array, cols: Array, out: Array) -> None:
        if not len(self._alphabet):
            out[:] = 0.0
        elif len(rows) == 1:  # Laying the features out in tiles would cost more than one row does.
            out[0] = self._dots.scores(self._own.features[rows[0]], cols)
        else:
            self._dots.block(rows, cols, out=out)
        rare = self._own.rare
        down, across = rare[rows].nonzero()[0], rare[cols].nonzero()[0]
        self.workspace.evaluations += out.size - len(down) * len(across)
        step = self._rows_at_once(len(across))
        for part in (down[i : i + step] for i in range(0, len(down), step)):
            out[np.ix_(part, across)] = self._rare_block(rows[part], cols[across])

    def _product(self, coef: Array, rows: Array, cols: Array, dtype: np.dtype[Any]) -> Array:
        if not len(self._alphabet):
            return super()._product(coef, rows, cols, dtype)
        out = self._dots.product(coef, rows, cols)
        if (rare := self._own.rare[rows]).any():
            out[rare] = super()._product(coef, rows[rare], cols, dtype)
        return out

    def _rare_block(self, rows: Array, cols: Array) -> Array:
        """The recurrence is slow, so it runs once for a pair where there is room to remember."""
        if self._memory is None:
            self.workspace.evaluations += len(rows) * len(cols)
            left, right = np.repeat(rows, len(cols)), np.tile(cols, len(rows))
            return self._by_recurrence(self._own, left, right).reshape(len(rows), len(cols))
        memory, places = self._memory
        left, right, cells = _unknown(memory, places, rows, cols)
        self.workspace.evaluations += len(cells)
        memory[cells] = -self._by_recurrence(self._own, left, right)
        return _recall(memory, places[rows], places[cols])

    def _by_recurrence(self, side: _Prepared, left: Array, right: Array) -> Array:
        own = self._own
        values = pair_values(side.letters, left, own.letters, right, self._length, self._decay)
        return values * side.factors[left] * own.factors[right]

    def _rows_at_once(self, columns: int) -> int:
        pairs = min(1 << 20, self._room / _BYTES_A_PAIR)
        return max(1, int(pairs / max(1, columns)))

    @cached_property
    def _plan(self) -> tuple[Array, float]:
        return _cheapest_alphabet(Letters.of(self.X), self._length, self._room)

    @property
    def _room(self) -> float:
        """Bytes for explicit features, and as many for remembered results of the recurrence."""
        return min(self.workspace.cache_bytes / 2, _LARGEST_ROOM)

    @property
    def _alphabet(self) -> Array:
        return self._plan[0]

    @cached_property
    def _own(self) -> _Prepared:
        return self._prepare(self.X)

    @cached_property
    def _dots(self) -> LinearGram:
        return LinearGram(_DOT_PRODUCT, self._own.features)

    @cached_property
    def _memory(self) -> tuple[Array, Array] | None:
        """The lower triangle over the rare strings, and each string's place in it.

        Values are kept negated, so that fresh zeros mean "unknown" and cost no memory until used.
        """
        places = np.cumsum(self._own.rare) - 1
        size = (places[-1] + 1) * (places[-1] + 2) // 2
        return (np.zeros(size), places) if 8 * size <= self._room else None

    def _letters(self, strings: Array) -> Letters:
        limit = min(MAX_STRING_LENGTH, MAX_STATE // self._length)
        for row, string in enumerate(strings, 1):
            if len(string) > limit:
                raise InputError(
                    f"row {row} has {len(string):,} characters, over the string kernel's limit of "
                    f"{limit:,} at kernel.length={self._length}; shorten or split it"
                )
        return Letters.of(strings)

    def _prepare(self, strings: Array) -> _Prepared:
        letters, length, decay = self._letters(strings), self._length, self._decay
        strangers = np.cumsum(np.append(0, ~np.isin(letters.codes, self._alphabet)))
        rare = np.diff(strangers[letters.starts]) > 0
        phi = np.zeros((len(strings), 0))
        if len(self._alphabet):
            phi = features(letters, self._alphabet, length, decay)
        squares, rows = np.einsum("ij,ij->i", phi, phi), rare.nonzero()[0]
        squares[rows] = pair_values(letters, rows, letters, rows, length, decay)
        if not (squares <= _LARGEST_ENTRY).all():
            raise InputError("the string kernel overflows; use a smaller kernel.length or decay")
        if self.kernel.normalize:
            diagonal = (squares > 0).astype(np.float64)
            factors = diagonal / np.sqrt(np.maximum(squares, 1.0))  # Each is 0, or at least 1.
        else:
            factors = np.full(len(strings), decay**length)
            diagonal = squares * factors**2
        phi *= factors[:, None]
        return _Prepared(letters, rare, factors, diagonal, phi)


def as_strings(X: Any) -> Array:
    """A list, a Series or a one-column table of strings, as a read-only object array."""
    strings = np.array(X, dtype=object)
    if strings.shape[1:] == (1,):
        strings = strings[:, 0]
    if strings.ndim != 1:
        got = (
            f"a table of {strings.shape[1]} columns" if strings.ndim else f"one {type(X).__name__}"
        )
        raise InputError(f"the string kernel takes a list of strings, one a sample, not {got}")
    for row, string in enumerate(strings, 1):
        if not isinstance(string, str):
            raise InputError(f"the string kernel takes text, but row {row} holds {string!r:.40}")
    return frozen(strings)


def _cheapest_alphabet(letters: Letters, length: int, room: float) -> tuple[Array, float]:
    """The letters to make features of within `room` bytes, sorted, and an entry's cost then."""
    lengths = letters.lengths
    if not len(letters.codes):
        return letters.codes, 1.0
    frequencies = np.bincount(letters.codes)
    used = frequencies.nonzero()[0]
    ranked = used[np.argsort(-frequencies[used], kind="stable")]
    ranks = np.zeros(len(frequencies), np.int32)
    ranks[ranked] = np.arange(len(ranked))
    rarest = np.maximum.reduceat(ranks[letters.codes], letters.starts[:-1][lengths > 0])
    # With the k commonest letters, the strings whose rarest has rank k or more need the recurrence.
    by_rarest = np.bincount(rarest, lengths[lengths > 0] + 2, len(ranked) + 1)
    recurrence = _CELL_COST * length * (np.cumsum(by_rarest[::-1])[::-1] / len(lengths)) ** 2
    with np.errstate(over="ignore"):
        widths = np.arange(len(ranked) + 1.0) ** length
        # The recurrence serves (i, j) and (j, i) at once.
        totals = recurrence / 2 + widths * (1 + _FEATURE_COST / len(lengths))
    size = int(np.where(widths <= room / 8 / len(lengths), totals, np.inf).argmin())
    return np.sort(ranked[:size]).astype(np.int32), float(recurrence[size] + widths[size])


@inlined
def _cell(i: int, j: int) -> int:
    return max(i, j) * (max(i, j) + 1) // 2 + min(i, j)


@compiled
def _unknown(memory: Array, places: Array, rows: Array, cols: Array) -> tuple[Array, Array, Array]:
    """The pairs that are not yet remembered, without mirror images, and their cells."""
    is_row, is_col = np.zeros(len(places), np.bool_), np.zeros(len(places), np.bool_)
    for i in rows:
        is_row[i] = True
    for j in cols:
        is_col[j] = True
    found, count = np.empty((3, len(rows) * len(cols)), np.intp), 0
    for i in rows:
        for j in cols:
            cell = _cell(places[i], places[j])
            if not np.signbit(memory[cell]) and not (i < j and is_col[i] and is_row[j]):
                found[0, count], found[1, count], found[2, count] = i, j, cell
                count += 1
    return found[0, :count], found[1, :count], found[2, :count]


@compiled
def _recall(memory: Array, rows: Array, cols: Array) -> Array:
    out = np.empty((len(rows), len(cols)))
    for i in range(len(rows)):
        for j in range(len(cols)):
            out[i, j] = -memory[_cell(rows[i], cols[j])]
    return out
