"""Solve and certify each pair of classes: small pairs in batches, the rest one by one."""

from collections.abc import Callable
from typing import cast

import numpy as np

from svmbench.compute.threads import Item, Outcome, parallel_map, thread_count, using_threads
from svmbench.core.batch import BatchSolver, certify_batch
from svmbench.core.certificate import Certificate
from svmbench.core.protocol import Limits, Solver, Status
from svmbench.core.solving import solve
from svmbench.errors import InputError
from svmbench.estimator.batches import Gathered, Plan, plan_batches
from svmbench.estimator.classes import Classes
from svmbench.kernels.functions import Custom
from svmbench.kernels.gram import Gram
from svmbench.kernels.pairs import pair_grams
from svmbench.kernels.stored import store

_ROWS_A_CLASS = 100
_SAMPLED = 7
_MANY_FEATURES, _ROWS_A_FEATURE = 500, 3


class Training:
    """`proofs` and `iterations` have an entry a pair; a pair with a weightless class has no proof.

    `misses` has the gap, status and message of each pair that is not optimal.
    """

    def __init__(
        self, gram: Gram, classes: Classes, solver: Solver, limits: Limits, seed: int
    ) -> None:
        self.classes, count = classes, len(classes) * (len(classes) - 1) // 2
        self.proofs: list[Certificate | None] = [None] * count
        self.iterations = np.zeros(count, int)
        self.misses: list[tuple[float, Status, str]] = []
        self._gram, self._solver, self._limits, self._seed = gram, solver, limits, seed

    def solve_pairs(self, cache_bytes: float) -> None:
        gram, classes = self._gram, self.classes
        # A hard margin must first be shown to exist, which `solve` does.
        is_plain = self._limits.max_iter is None and classes.C.max() < np.inf
        if is_plain and hasattr(self._solver, "solve_batch"):
            self._solve_batches(plan_batches(gram, classes, cache_bytes))
        left = [
            (i, j)
            for (i, j), proof in zip(classes.pairs(), self.proofs, strict=True)
            if proof is None and classes.has_weight[i] and classes.has_weight[j]
        ]
        if not left:
            return
        if len(classes) == 2:
            # With about as many features as rows, most rows become support vectors. One float64
            # triangle of K then serves the search, its check and the certificate.
            if gram.entry_cost > max(_MANY_FEATURES, gram.n / _ROWS_A_FEATURE):
                gram = store(gram, cache_bytes)
            self._solve_pair(0, 1, lambda *_: gram)
            return
        gram_of = pair_grams(gram, {i: classes.members(i) for i in np.unique(left)}, cache_bytes)
        # Threads gain only on work beyond Python's own.
        at_once = len(left) if gram.n >= _ROWS_A_CLASS * len(classes) else 1
        self._map(lambda pair: self._solve_pair(*pair, gram_of), left, at_once)

    def _map(
        self, job: Callable[[Item], Outcome], items: list[Item], at_once: int
    ) -> list[Outcome]:
        # A thread an item is the better division only with items to spare. A user's function may
        # not be safe in threads.
        threads = min(at_once, thread_count())
        if threads == 1 or len(items) < 2 * threads or isinstance(self._gram.kernel, Custom):
            return list(map(job, items))
        with using_threads(threads):
            return parallel_map(job, items)

    def _solve_batches(self, plan: Plan) -> None:
        """A sample comes first. Where the pairs are too hard for a batch, the rest is not tried."""
        solved = self._map(self._solve_batch, plan.batches[::_SAMPLED], plan.at_once)
        rest = [gather for k, gather in enumerate(plan.batches) if k % _SAMPLED]
        if rest and 3 * sum(solved) >= len(solved):
            self._map(self._solve_batch, rest, plan.at_once)

    def _solve_batch(self, gather: Callable[[], Gathered]) -> float:
        """Returns the share of its pairs that are now solved."""
        batch, pairs = gather()
        alpha, iterations = cast(BatchSolver, self._solver).solve_batch(batch, self._limits)
        places, solved = [self.classes.place(i, j) for i, j in pairs], 0
        self.iterations[places] = iterations
        for place, proof in zip(places, certify_batch(batch, alpha), strict=True):
            if proof and proof.meets(self._limits):
                self.proofs[place], solved = proof, solved + 1
        return solved / len(pairs)

    def _solve_pair(self, i: int, j: int, gram_of: Callable[[int, int], Gram]) -> None:
        problem, place = self.classes.problem(i, j, gram_of(i, j)), self.classes.place(i, j)
        result = solve(problem, self._solver, self._limits, seed=self._seed)
        if (proof := result.certificate) is None:
            raise InputError(f"the fit ended as {result.status}: {result.message}")
        self.proofs[place], self.iterations[place] = proof, result.iterations
        if result.status != Status.OPTIMAL:
            self.misses.append((proof.gap, result.status, result.message))
