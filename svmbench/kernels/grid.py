"""Wide samples rounded to small integers, whose dot products cost a quarter or an eighth of
float64's, and carry no rounding of their own.

A sample x becomes centre + unit * k. For int16, each row has its own unit, as fine as lets every
k.k' fit 32 bits. Data on at most 256 evenly spaced levels, such as pixels, is exact in bytes.
Other data in bytes, again with a unit a row, is only good for a draft.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples, frozen, is_sparse
from svmbench.compute.costs import PROFILE_COST
from svmbench.compute.integers import HAS_VNNI
from svmbench.compute.jit import reassociated
from svmbench.compute.reductions import from_sort_key, sort_key
from svmbench.compute.threads import parallel_map, team_size, using_threads
from svmbench.kernels.layout import as_points
from svmbench.kernels.panels import Points, Words
from svmbench.kernels.profiles import EXPONENTIAL
from svmbench.kernels.tiles import Form

# More rows find the levels and the centre better; more at once leave the cache.
_PROBE_ROWS, _ROWS_AT_ONCE = 128, 512
# 255^2 times this many features fits 32 bits.
MOST_BYTES = 33_000
# How far from a level a value may be, in steps: room for data that was kept in float32.
_OFF_LEVEL = 1e-4
_EXACT = 16 * float(np.finfo(np.float64).eps)


class Grid(NamedTuple):
    """Bytes with `centre` at level `middle`, or int16 if there is neither that nor a `step`
    between levels. Without a step, each row takes its own.
    """

    centre: Array
    step: float = 0.0
    middle: int = 0

    @property
    def is_bytes(self) -> bool:
        return bool(self.step or self.middle)


def int16_grid(X: Samples, may_centre: bool) -> Grid:
    return Grid(_probe(X).mean(axis=0) if may_centre else np.zeros(X.shape[1]))


def byte_grid(X: Samples, may_centre: bool) -> Grid | None:
    """The levels that some rows lie on, if there are such; `Rounded.fits` tells of all rows."""
    if not HAS_VNNI or X.shape[1] > MOST_BYTES:
        return None
    values = _probe(X).ravel()
    if len(np.unique(values[:: 1 + len(values) // 2000])) > 256:
        return None
    levels = np.unique(values)
    if not 1 < len(levels) <= 256 or (span := levels[-1] - levels[0]) > 256 * np.diff(levels).min():
        return None
    step = float(span / round(span / np.diff(levels).min()))
    place = ((values.mean() if may_centre else 0.0) - levels[0]) / step
    middle = round(place)
    if not 0 <= middle < 256 or not (may_centre or abs(place - middle) < _OFF_LEVEL):
        return None
    centre = levels[0] + middle * step if may_centre else 0.0
    return Grid(np.full(X.shape[1], centre), step, middle)


@dataclass(frozen=True, eq=False)
class Rounded:
    """`units` are such that rounding changes no row's distance from the centre, which is the root
    of `norms`. `errors` are the distances between the rows and what they were rounded to.
    """

    grid: Grid
    integers: Array
    units: Array
    norms: Array
    errors: Array
    totals: Array
    _words: dict[tuple[Any, ...], Words] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Samples, grid: Grid) -> "Rounded":
        n, d = X.shape
        dtype = np.dtype(np.uint8 if grid.is_bytes else np.int16)
        integers = np.empty((n, d + -d % (4 // dtype.itemsize)), dtype)
        measures = np.empty((n, 4))

        def round_some(start: int) -> None:
            some = slice(start, start + _ROWS_AT_ONCE)
            _round(frozen(_dense(X[some])), grid, integers[some], measures[some])

        with using_threads(team_size(n, 30 * n * d)):
            parallel_map(round_some, range(0, n, _ROWS_AT_ONCE))
        units, norms, errors, totals = np.ascontiguousarray(measures.T)
        return cls(grid, integers, units, norms, errors, totals)

    @property
    def cost(self) -> float:
        """Of an entry, in float32 multiply-adds: one a word, and a few for the function."""
        return self.integers.shape[1] * self.integers.itemsize / 4 + PROFILE_COST

    def fits(self) -> bool:
        """Whether every row lies on the levels of a byte grid."""
        return bool((self.errors <= _OFF_LEVEL * self.grid.step * math.sqrt(self._d)).all())

    @cached_property
    def is_exact(self) -> bool:
        """Whether nothing was lost beyond float64's own rounding."""
        return bool((self.errors <= _EXACT * np.sqrt(self.norms)).all())

    def residuals(self, X: Samples, rows: Array, factors: Array) -> Array:
        """What rounding left out of these rows of X, each times its factor, in float32."""
        out = np.empty((len(rows), self._d), np.float32)
        samples, places = (
            (frozen(X[rows].toarray()), np.arange(len(rows))) if is_sparse(X) else (X, rows)
        )
        _residuals(samples, places, self.grid, self.integers[rows], self.units[rows], factors, out)
        return out

    def words(self, form: Form, constant: float, dtype: Any, streamed: bool) -> Words:
        """One side for the tiles, with the offset `constant`, or that of a Gaussian."""
        key = form, constant, np.dtype(dtype), streamed
        if key not in self._words:
            offsets = constant - (form.degree == EXPONENTIAL) * form.scale / 2 * self.norms
            with np.errstate(all="ignore"):
                scales = (math.sqrt(form.scale) * self.units).astype(dtype), offsets.astype(dtype)
                self._words[key] = Words(self._points(streamed), *scales)
        return self._words[key]

    def _points(self, streamed: bool) -> Points:
        middle, corrections = self.grid.middle, np.zeros(len(self.units))
        if not self.grid.is_bytes:
            values = self.integers.view(np.int32)
        elif streamed:
            # The instruction gives a.(b - 128) of levels; (a - middle).(b - middle) is wanted.
            values, corrections = self._signed, -middle * self.totals
        else:
            values = self.integers.view(np.uint32)
            corrections = (128 - middle) * (self.totals + middle * self._d)
        return as_points(values, corrections.astype(np.int64), values.dtype)

    @cached_property
    def _signed(self) -> Array:
        return self.integers.view(np.uint32) ^ np.uint32(0x80808080)

    @property
    def _d(self) -> int:
        return len(self.grid.centre)


def _probe(X: Samples) -> Array:
    return _dense(X[:: 1 + X.shape[0] // _PROBE_ROWS])


def _dense(X: Samples) -> Array:
    return X.toarray() if is_sparse(X) else X


@reassociated
def _round(X: Array, grid: Grid, integers: Array, measures: Array) -> None:
    (centre, step, middle), d = grid, X.shape[1]
    low, high = (-1.0 * middle, 255.0 - middle) if step or middle else (-32767.0, 32767.0)
    # Rounding adds at most half to each feature, and the squared length must stay below 2^31.
    longest = 46339 - np.sqrt(d) / 2
    centred, whole = np.empty(d), np.empty(d)
    integers[:, d:] = 0
    for i in range(len(X)):
        norm, squares, total, lost, largest = 0.0, 0.0, 0.0, 0.0, 0
        for k in range(d):
            centred[k] = X[i, k] - centre[k]
            norm += centred[k] ** 2
            largest = max(largest, sort_key(abs(centred[k])))
        finest = min(longest / np.sqrt(norm + 1e-300), high / from_sort_key(largest))
        factor = 1 / step if step else finest
        for k in range(d):
            value = np.rint(centred[k] * factor)
            value = value if value > low else low
            whole[k] = value if value < high else high
            integers[i, k] = np.int32(whole[k] + middle)
            squares, total = squares + whole[k] ** 2, total + whole[k]
        unit = np.sqrt(norm / squares) if squares else 0.0
        for k in range(d):
            lost += (centred[k] - unit * whole[k]) ** 2
        measures[i, 0], measures[i, 1] = unit, norm if squares else 0.0
        measures[i, 2], measures[i, 3] = np.sqrt(lost), total


@reassociated
def _residuals(
    X: Array, rows: Array, grid: Grid, integers: Array, units: Array, factors: Array, out: Array
) -> None:
    centre, _, middle = grid
    centred = np.empty(out.shape[1])
    for i in range(len(rows)):
        row, unit, factor = X[rows[i]], units[i], factors[i]
        # A loop of its own, so that a large centre is taken off before anything is added.
        for k in range(len(centred)):
            centred[k] = row[k] - centre[k]
        for k in range(len(centred)):
            out[i, k] = factor * (centred[k] - unit * (np.float64(integers[i, k]) - middle))
