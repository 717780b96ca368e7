"""Many classes as two-class problems: one against one, or one against the rest."""

from collections.abc import Callable
from functools import partial

import numpy as np

from svmbench.arrays import Array
from svmbench.core.batch import Batch
from svmbench.core.clock import Clock
from svmbench.kernels.gram import Gram
from svmbench.kernels.pairs import pair_grams
from svmbench.kernels.stored import store
from svmbench.learning.batches import Gathered, plan_batches
from svmbench.learning.gathering import Gathering
from svmbench.learning.result import Result
from svmbench.learning.voting import pair_matrix, pair_places

# Threads gain only on work beyond Python's own.
_ROWS_A_CLASS = 100
_SAMPLED = 7


class OneAgainstRest(Gathering):
    name = "ovr"

    def train(self, own_weights: Array | None) -> Result:
        classes, clock, everyone = self.classes, Clock(), np.arange(self.gram.n)
        present = [i for i in range(len(classes)) if classes.has_weight[i]]
        factors = np.ones(len(classes)) if own_weights is None else own_weights
        for i in present:
            own, rest = classes.totals[i] * factors[i], classes.totals.sum() - classes.totals[i]
            self.formulation.check_classes(*sorted((own, rest)))
        gram = self.gram if self.gram.features() else store(self.gram, self.effort.room)
        self.shared = clock.seconds()

        def solve_class(i: int) -> None:
            is_own = classes.numbers == i
            weights = classes.weights * np.where(is_own, factors[i], 1.0)
            self.solve_one(i, gram, np.where(is_own, 1.0, -1.0), weights, (i, everyone))

        self.map(
            solve_class,
            [i for i in present if factors[i] > 0],
            len(present) if gram.n >= 10 * _ROWS_A_CLASS else 1,
        )
        # A class with no weight must never be the highest, whatever the others' values are.
        return self.result(
            lambda: [f"class {classes.name(i)}" for i in range(len(classes))],
            [-1e30] * len(classes),
        )


class OneAgainstOne(Gathering):
    """Pairs of small classes are tried in batches first."""

    name = "ovo"

    def train(self) -> Result:
        gram, classes, effort = self.gram, self.classes, self.effort
        totals, has_weight = classes.totals[classes.totals > 0], classes.has_weight
        self.formulation.check_classes(totals.min(), totals.max())
        if effort.takes_batches(gram, self.formulation.variant, self.C):
            self._solve_batches()
        left = [
            (i, j)
            for (i, j), found in zip(classes.pairs(), self.answers, strict=True)
            if not (found and found.certificate) and has_weight[i] and has_weight[j]
        ]
        if left:
            clock = Clock()
            gram_of = pair_grams(
                gram, {i: classes.members(i) for i in np.unique(left)}, effort.room
            )
            self.shared += clock.seconds()
            at_once = len(left) if gram.n >= _ROWS_A_CLASS * len(classes) else 1
            self.map(partial(self._solve_pair, gram_of), left, at_once)
        absent = [1.0 if has_weight[i] else -1.0 for i, _ in classes.pairs()]
        name, pairs = classes.name, classes.pairs()
        return self.result(lambda: [f"classes {name(i)} and {name(j)}" for i, j in pairs], absent)

    def by_problem(self, coef: Array, counts: Array) -> Array:
        return pair_matrix(coef, counts)

    def scaled(self, coef: Array, counts: Array, scale: Array) -> Array:
        return coef * scale[pair_places(len(counts))].repeat(counts, axis=1)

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
        (rows, y, slots), gram = self.classes.pair(*pair), gram_of(*pair)
        self.shared += clock.seconds()
        self.solve_one(
            self.classes.place(*pair), gram, y, self.classes.weights[rows], (slots, rows)
        )
