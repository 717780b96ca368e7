"""The problem that every backend receives."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from svmbench.arrays import Array, frozen
from svmbench.core.optimality import Dual, group_columns
from svmbench.core.terms import Terms, Variant, checked_C, checked_labels, checked_weights, times
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Kernel
from svmbench.kernels.gram import Gram
from svmbench.kernels.workspace import Workspace

_WHOLE = frozen(np.zeros(1, np.intp))


@dataclass(frozen=True, eq=False, init=False)
class Problem:
    """max r'alpha - beta'K beta/2 - sum d alpha^2/2, over 0 <= alpha <= C and fixed `sums`.

    Variable j has the sign y_j and belongs to the row `rows[j]`: there is one a row, or two in
    regression. beta sums y alpha over each row's variables. The variables fall into `len(sums)`
    groups, in each of which y alpha has a fixed sum: into none, one, or two by their signs.

    `Problem(gram, y, C)` is the two-class SVM, where r = 1, d = 0 and y'alpha = 0. A bound of 0
    leaves its sample out, and inf is the hard margin. All arrays are read-only.
    """

    gram: Gram
    y: Array
    r: Array
    C: Array
    d: Array
    sums: Array
    variant: Variant
    terms: Terms

    def __init__(self, gram: Gram, y: ArrayLike, C: ArrayLike = 1.0) -> None:
        bounds = _checked_bounds(C, gram.n)
        self._fill(gram, Terms(checked_labels(y, gram.n, bounds), np.ones(gram.n), bounds))

    @classmethod
    def from_data(
        cls, X: Any, y: ArrayLike, kernel: Kernel, C: float = 1.0, weights: ArrayLike | None = None
    ) -> "Problem":
        """The two-class problem with bounds C * weights."""
        gram = make_gram(kernel, X)
        return cls(gram, y, times(checked_C(C), checked_weights(weights, gram.n)))

    @classmethod
    def from_terms(cls, gram: Gram, terms: Terms, variant: Variant) -> Self:
        return cls.on(gram_under(terms, gram), terms, variant)

    @classmethod
    def on(cls, gram: Gram, terms: Terms, variant: Variant) -> Self:
        """For a `Gram` that has come from `gram_under` already."""
        problem = object.__new__(cls)
        problem._fill(gram, terms, variant)
        return problem

    def _fill(self, gram: Gram, terms: Terms, variant: Variant = Variant()) -> None:  # noqa: B008
        arrays = Dual.of(terms, terms.sums(_WHOLE)[0])._asdict()
        vars(self).update(arrays, gram=gram, variant=variant, terms=terms)

    @property
    def n(self) -> int:
        """The number of samples."""
        return self.gram.n

    @property
    def size(self) -> int:
        """The number of variables."""
        return len(self.y)

    @cached_property
    def rows(self) -> Array:
        return frozen(self.spread(np.arange(self.n)))

    @cached_property
    def groups(self) -> Array:
        """A column of ones and zeros for each group, so that `(y * alpha) @ groups == sums`."""
        return frozen(group_columns(self.y, len(self.sums)))

    @cached_property
    def dual(self) -> Dual:
        """The coefficients, for compiled code."""
        return Dual(self.y, self.r, self.C, self.d, self.sums)

    @cached_property
    def is_squared(self) -> bool:
        """Whether the loss is squared, so that d takes the place of the bounds."""
        return self.terms.d is not None and bool(self.d.any())

    @cached_property
    def hard_margin(self) -> bool:
        return bool(self.C.max() == np.inf) and not self.is_squared

    def beta(self, alpha: Array) -> Array:
        """The model's coefficient for each row."""
        signed = alpha * self.y
        return signed if self.size == self.n else signed[: self.n] + signed[self.n :]

    def spread(self, values: Array) -> Array:
        """For each variable, its row's value."""
        return values if self.size == self.n else np.concatenate([values, values])

    def slacks(self, scores: Array, offsets: Array) -> Array:
        """The argument of each variable's loss, from each row's score and each group's offset."""
        return self.r - self.y * (self.spread(scores) + self.groups @ offsets)

    def using(self, workspace: Workspace) -> "Problem":
        """The same problem on a `Gram` that has computed nothing yet."""
        twin = object.__new__(Problem)
        vars(twin).update(vars(self), gram=self.gram.using(workspace))
        return twin


def gram_under(terms: Terms, gram: Gram) -> Gram:
    """Centring linear data changes nothing only while sum(beta) is 0."""
    if terms.constant:
        return gram.plus_constant(terms.constant)
    return gram if terms.free_bias else gram.uncentred()


def _checked_bounds(C: ArrayLike, n: int) -> Array:
    try:
        bounds = np.array(C, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"C must be a positive number or inf, not {C!r}") from error
    if bounds.ndim == 0:
        return np.full(n, checked_C(C))
    if bounds.shape != (n,):
        raise InputError(f"there are {n} samples, but their bounds have shape {bounds.shape}")
    if (bad := ~(bounds >= 0)).any():
        row = int(bad.argmax())
        raise InputError(f"bounds must be at least 0; row {row + 1} has {bounds[row]}")
    if bounds.max() == np.inf and bounds[bounds > 0].min() < np.inf:
        raise InputError("a hard margin needs every bound to be inf or 0; some are finite")
    return bounds
