"""Solve and certify each pair of classes: small pairs in batches, the rest one by one."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from svmbench.compute.threads import parallel_map, thread_count
from svmbench.core.batch import BatchSolver, certify_batch
from svmbench.core.certificate import Certificate
from svmbench.core.protocol import Limits, Solver, Status
from svmbench.core.solving import solve
from svmbench.errors import InputError
from svmbench.estimator.batches import Gathered, plan_batches
from svmbench.estimator.classes import Classes
from svmbench.kernels.functions import Custom
from svmbench.kernels.gram import Gram
from svmbench.kernels.pairs import pair_grams
from svmbench.kernels.stored import store

_ROWS_A_CLASS = 100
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
        if hasattr(self._solver, "solve_batch") and self._limits.max_iter is None:
            batches = plan_batches(gram, classes, cache_bytes)
            self._run([partial(self._solve_batch, gather) for gather in batches], True)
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
        is_heavy = gram.n >= _ROWS_A_CLASS * len(classes)
        self._run([partial(self._solve_pair, i, j, gram_of) for i, j in left], is_heavy)

    def _run(self, jobs: list[Callable[[], None]], is_heavy: bool) -> None:
        # A thread a job is the better division only with jobs to spare and work beyond Python's
        # own. A user's function may not be safe in threads.
        if (
            is_heavy
            and len(jobs) >= 2 * thread_count()
            and not isinstance(self._gram.kernel, Custom)
        ):
            parallel_map(lambda job: job(), jobs)
        else:
            for job in jobs:
                job()

    def _solve_batch(self, gather: Callable[[], Gathered]) -> None:
        batch, pairs = gather()
        alpha, iterations = cast(BatchSolver, self._solver).solve_batch(batch, self._limits)
        places = [self.classes.place(i, j) for i, j in pairs]
        self.iterations[places] = iterations
        for place, proof in zip(places, certify_batch(batch, alpha), strict=True):
            if proof and proof.meets(self._limits):
                self.proofs[place] = proof

    def _solve_pair(self, i: int, j: int, gram_of: Callable[[int, int], Gram]) -> None:
        problem, place = self.classes.problem(i, j, gram_of(i, j)), self.classes.place(i, j)
        result = solve(problem, self._solver, self._limits, seed=self._seed)
        if (proof := result.certificate) is None:
            raise InputError(f"the fit ended as {result.status}: {result.message}")
        self.proofs[place], self.iterations[place] = proof, result.iterations
        if result.status != Status.OPTIMAL:
            self.misses.append((proof.gap, result.status, result.message))
