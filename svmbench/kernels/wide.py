"""Where samples have many features, their dot products are taken in integers.

Bytes that hold the data exactly serve every precision. Otherwise rounded samples serve only those
who ask for them, through `coarse` and `screen`.
"""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from svmbench.compute.costs import FRESH_PAGE_COST, READ_COST
from svmbench.compute.integers import HAS_PAIRS, HAS_VNNI
from svmbench.kernels import grid, mirrored, tiles
from svmbench.kernels.cached import CachedGram, is_worth_caching
from svmbench.kernels.functions import Gaussian
from svmbench.kernels.gram import Gram
from svmbench.kernels.screen import Screen
from svmbench.kernels.vector import VectorGram, with_features

# A float64 entry that costs this much is worth keeping for the next check of a run.
_WORTH_KEEPING = 2 * READ_COST + FRESH_PAGE_COST
# Integers pay for rounding the samples from this many rows and features on.
_INTEGER_ROWS, _INTEGER_FEATURES = 256, 96
# A draft in bytes pays for a second rounding, and for the steps that mend it, from these on.
_DRAFT_ROWS, _DRAFT_FEATURES = 4000, 200


class WideGram(VectorGram):
    """On narrow or few samples it is just a `VectorGram`."""

    #: In a coarse view, the samples that its float32 entries come from.
    _rough: grid.Rounded | None = None

    def coarse(self) -> Gram | None:
        return self._coarse

    def screen(self) -> Screen | None:
        return self._screen

    def _sides(self, dtype: np.dtype[Any]) -> tuple[tiles.Side, tiles.Side, float]:
        is_single = dtype == np.float32
        rounded = self._rough if self._rough and is_single else self._exact_bytes
        if rounded is None:
            return super()._sides(dtype)
        how = self._form, self._constant, np.float32 if is_single else np.float64
        return rounded.words(*how, False), rounded.words(*how, True), rounded.cost

    def _new_sides(self, Z: Any, streamed: bool) -> tuple[tiles.Side, tiles.Side, float]:
        if (own := self._exact_bytes) is not None:
            Z, how = with_features(Z, self.X.shape[1]), (self._form, self._constant, np.float64)
            if (new := grid.Rounded.of(Z, own.grid)).is_exact:
                return new.words(*how, streamed), own.words(*how, not streamed), own.cost
        return super()._new_sides(Z, streamed)

    def _triangle(self, dtype: np.dtype[Any]) -> mirrored.Triangle:
        """Only a run that searches in integers is checked often enough to keep one."""
        is_costly = dtype == np.float64 and self._sides(dtype)[2] > _WORTH_KEEPING
        return self._kept_triangle if is_costly and self._made_coarse else super()._triangle(dtype)

    @property
    def _made_coarse(self) -> Gram | None:
        return vars(self).get("_coarse")

    @cached_property
    def _kept_triangle(self) -> mirrored.Triangle:
        return mirrored.Triangle(self.workspace.cache_bytes / 4)

    def _suits_integers(self, features_a_word: int) -> bool:
        d, is_plain = self.X.shape[1], self._single and not self._form.cancels
        is_wide = self.n >= _INTEGER_ROWS and d >= _INTEGER_FEATURES
        is_faster = HAS_PAIRS and d / features_a_word < 0.8 * self.entry_cost
        return bool(is_plain and is_wide and is_faster and self.cells() is None)

    @cached_property
    def _bytes(self) -> grid.Rounded | None:
        is_gaussian = isinstance(self.kernel, Gaussian)
        if not self._suits_integers(4) or not (levels := grid.byte_grid(self._given, is_gaussian)):
            return None
        rounded = grid.Rounded.of(self._given, levels)
        # Their centre is the same for all features, and must not cancel more digits than ours.
        is_near = rounded.norms.max() <= 4 * max(self._norms.max(), 1 / self._form.scale)
        return rounded if is_near and rounded.fits() else None

    @property
    def _exact_bytes(self) -> grid.Rounded | None:
        return self._bytes if self._bytes and self._bytes.is_exact else None

    @cached_property
    def _rounded(self) -> grid.Rounded | None:
        if self._bytes or not self._suits_integers(2):
            return self._bytes
        X = self._given
        return grid.Rounded.of(X, grid.int16_grid(X, isinstance(self.kernel, Gaussian)))

    @cached_property
    def _coarse(self) -> Gram | None:
        """A view in the integers of `_rounded`; and of one in int16, a draft in bytes."""
        if (rounded := self._rounded) is None:
            return None
        d, is_int16 = self.X.shape[1], not rounded.grid.is_bytes and self._rough in (None, rounded)
        has_draft = is_int16 and HAS_VNNI and _DRAFT_FEATURES <= d <= grid.MOST_BYTES
        if self._rough is None:
            view = self._view(rounded)
            if not is_worth_caching(view, has_draft):
                return view
            in_levels = is_int16 and isinstance(self.kernel, Gaussian)
            return CachedGram(view, np.dtype(np.float32), self.workspace.cache_bytes, in_levels)
        if has_draft and self.n >= _DRAFT_ROWS:
            return self._view(grid.Rounded.of(self._given, rounded.grid._replace(middle=128)))
        return None

    def _view(self, rounded: grid.Rounded) -> Gram:
        view = copy.copy(self)
        view._rough, view.entry_cost = rounded, rounded.cost
        # The errors of the features are independent, so a dot product gets a root of their number.
        share = rounded.errors.mean() / np.sqrt(rounded.norms.mean() * self.X.shape[1])
        view.single_error = max(self.single_error, float(share * max(1, self._form.degree)))
        return view

    @cached_property
    def _screen(self) -> Screen | None:
        if not isinstance(self.kernel, Gaussian) or (rounded := self._rounded) is None:
            return None
        coarse = self._made_coarse
        cached = coarse.sums_and_squares if isinstance(coarse, CachedGram) else None
        return Screen(self._form, self._given, rounded, self.workspace, cached)
