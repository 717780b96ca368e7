"""Many classes as two-class problems: one against one, or one against the rest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from svmbench.arrays import Array
from svmbench.core.batch import Batch
from svmbench.core.clock import Clock
from svmbench.errors import InputError
from svmbench.kernels.gram import Gram
from svmbench.kernels.pairs import pair_grams
from svmbench.kernels.stored import store
from svmbench.learning.batches import Gathered, plan_batches
from svmbench.learning.gathering import Gathering, Piece
from svmbench.learning.result import Result
from svmbench.learning.voting import pair_matrix, pair_places

# Threads gain only on work beyond Python's own.
_ROWS_A_CLASS = 100
_SAMPLED = 7


class OneAgainstRest(Gathering):
    name = "ovr"

    @staticmethod
    def count(classes: int) -> int:
        return classes

    def pieces(self) -> list[Piece]:
        return [self._piece(i) for i in self._present()]

    def names(self) -> list[str]:
        return [f"class {self.classes.name(i)}" for i in range(len(self.classes))]

    def absent(self) -> list[float]:
        """A class with no weight must never be the highest, whatever the others' values are."""
        return [-1e30] * len(self.classes)

    def train(self) -> Result:
        clock, present = Clock(), self._present()
        gram = self.gram if self.gram.features() else store(self.gram, self.effort.room)
        self.shared = clock.seconds()
        at_once = len(present) if gram.n >= 10 * _ROWS_A_CLASS else 1
        self.map(lambda i: self.solve_one(self._piece(i), gram), present, at_once)
        return self.result()

    def _present(self) -> list[int]:
        totals = self.classes.totals
        own = totals if self.own_weights is None else totals * self.own_weights
        for i in np.flatnonzero(totals):
            self.formulation.check_classes(*sorted((own[i], totals.sum() - totals[i])))
        return np.flatnonzero(own).tolist()

    def _piece(self, i: int) -> Piece:
        is_own, weights = self.classes.numbers == i, self.classes.weights
        if self.own_weights is not None:
            weights = weights * np.where(is_own, self.own_weights[i], 1.0)
        return Piece(i, np.arange(len(is_own)), np.where(is_own, 1.0, -1.0), weights, i)


class OneAgainstOne(Gathering):
    """Pairs of small classes are tried in batches first."""

    name = "ovo"

    @staticmethod
    def count(classes: int) -> int:
        return classes * (classes - 1) // 2

    def pieces(self) -> list[Piece]:
        self._check()
        return [self._piece(*pair) for pair in self._unsolved()]

    def names(self) -> list[str]:
        name = self.classes.name
        return [f"classes {name(i)} and {name(j)}" for i, j in self.classes.pairs()]

    def absent(self) -> list[float]:
        return [1.0 if self.classes.has_weight[i] else -1.0 for i, _ in self.classes.pairs()]

    def train(self) -> Result:
        gram, classes, effort = self.gram, self.classes, self.effort
        self._check()
        if effort.takes_batches(gram, self.formulation.variant, self.C):
            self._solve_batches()
        if left := self._unsolved():
            clock = Clock()
            gram_of = pair_grams(
                gram, {i: classes.members(i) for i in np.unique(left)}, effort.room
            )
            self.shared += clock.seconds()
            at_once = len(left) if gram.n >= _ROWS_A_CLASS * len(classes) else 1
            self.map(partial(self._solve_pair, gram_of), left, at_once)
        return self.result()

    def by_problem(self, coef: Array, counts: Array) -> Array:
        return pair_matrix(coef, counts)

    def scaled(self, coef: Array, counts: Array, scale: Array) -> Array:
        return coef * scale[pair_places(len(counts))].repeat(counts, axis=1)

    def _check(self) -> None:
        totals = self.classes.totals[self.classes.totals > 0]
        self.formulation.check_classes(totals.min(), totals.max())

    def _unsolved(self) -> list[tuple[int, int]]:
        has_weight = self.classes.has_weight
        return [
            (i, j)
            for (i, j), found in zip(self.classes.pairs(), self.answers, strict=True)
            if not (found and found.certificate) and has_weight[i] and has_weight[j]
        ]

    def _piece(self, i: int, j: int) -> Piece:
        rows, y, slots = self.classes.pair(i, j)
        return Piece(self.classes.place(i, j), rows, y, self.classes.weights[rows], slots)

    def _solve_batches(self) -> None:
        """A sample comes first. Where the pairs are too hard for a batch, the rest is not tried."""
        clock = Clock()
        plan = plan_batches(self.gram, self.classes, self.effort.room)
        self.shared += clock.seconds()
        solved = self.map(self._solve_batch, plan.batches[::_SAMPLED], plan.at_once)
        rest = [gather for k, gather in enumerate(plan.batches) if k % _SAMPLED]
        if rest and 3 * sum(solved) >= len(solved):
            self.map(self._solve_batch, rest, plan.at_once)

    def _solve_batch(self, gather: Callable[[], Gathered]) -> float:
        """Returns the share of its pairs that are now solved."""
        if self.spent > (self.effort.limits.time_limit or np.inf):
            return 0.0
        clock = Clock()
        pairs, blocks, starts, rows, y, slots = gather()
        terms = self.formulation.terms(y, self.C, self.classes.weights[rows])
        answers, alpha, settled = self.effort.answer_batch(
            Batch(self.gram, blocks, starts, rows, terms), clock
        )
        solved = np.array([found.certificate is not None for found in answers])
        self.keep((slots, rows), alpha * y, settled * solved.repeat(np.diff(starts)), terms.C)
        for pair, found in zip(pairs, answers, strict=True):
            self.answers[self.classes.place(*pair)] = found
        self.spent += answers[0].seconds * len(answers)
        return float(solved.mean())

    def _solve_pair(self, gram_of: Callable[[int, int], Gram], pair: tuple[int, int]) -> None:
        clock = Clock()
        piece, gram = self._piece(*pair), gram_of(*pair)
        self.shared += clock.seconds()
        self.solve_one(piece, gram)


def strategy(name: str) -> type[Gathering]:
    if name not in ("ovo", "ovr"):
        raise InputError(f"multiclass must be ovo or ovr, not {name!r}")
    return OneAgainstOne if name == "ovo" else OneAgainstRest
