"""Problems on one kernel that climb C in step.

At each C they are solved side by side, each from its own last answer. One float64 pass over K then
certifies them all, gives their values on every row, and gives the next solves their gradients.
Where a float32 table of K fits, the solver need only draft an answer on it: the pass is its check.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.threads import Item, Outcome, parallel_map, thread_count
from svmbench.core.control import Known
from svmbench.core.problem import Problem
from svmbench.core.protocol import Status
from svmbench.core.solving import Answer, Proposal, judge, propose
from svmbench.kernels.gram import Gram
from svmbench.kernels.together import Table, products, single_matrix
from svmbench.learning.effort import Effort, explained
from svmbench.learning.formulations import Formulation

# An answer that falls short goes on to the next of these. A second draft starts from exact
# gradients, so its errors are far smaller than the first's. The last is a cold fit.
_ATTEMPTS = ("draft", "draft", "warm", "cold")
_SINGLE_RANGE = 1e20


@dataclass(eq=False)
class Path:
    """A problem on some `rows` of the kernel, and its last answer.

    Paths of one `run` share a time limit, and those of one `family` have about the same rows.
    """

    run: int
    family: int
    rows: Array
    y: Array
    weights: Array
    table: Table | None = None
    C: float = 0.0
    #: The multipliers, if they were the whole of the answer, and their K beta on every row.
    last: Known | None = None


class Rung(NamedTuple):
    path: Path
    problem: Problem
    found: Answer


@dataclass(eq=False)
class Climb:
    """`gram` is as the formulation needs it. A path has rows of only some of the `parts`."""

    gram: Gram
    formulation: Formulation
    effort: Effort
    paths: list[Path]
    parts: list[Array]
    _spent: dict[int, float] = field(default_factory=lambda: defaultdict(float))

    def lay_tables(self, room: float) -> None:
        """A table for each family, if all fit in `room` bytes."""
        gram, families, spare = self.gram, defaultdict(list), threading.local()
        for path in self.paths:
            families[path.family].append(path)
        covered = [np.unique(np.concatenate([p.rows for p in each])) for each in families.values()]
        is_in_range = 1 / _SINGLE_RANGE < abs(gram.diagonal()).max() < _SINGLE_RANGE
        if is_in_range and sum(4 * len(rows) ** 2 for rows in covered) <= room:
            matrices = parallel_map(lambda rows: single_matrix(gram, rows), covered)
            for family, rows, matrix in zip(families.values(), covered, matrices, strict=True):
                for path in family:
                    path.table = Table(matrix, rows.searchsorted(path.rows), spare)

    def to(self, C: float) -> dict[Path, Rung]:
        rungs, paths = dict[Path, Rung](), self.paths
        self._spent.clear()
        for attempt in _ATTEMPTS[0 if paths[0].table and np.inf > C else -2 :]:
            for rung in self._attempt(attempt, C, paths):
                if earlier := rungs.get(rung.path):
                    rung.found.seconds += earlier.found.seconds
                    rung.found.iterations += earlier.found.iterations
                rungs[rung.path] = rung
            if not (paths := [p for p in paths if rungs[p].found.status == Status.INACCURATE]):
                break
        return rungs

    def _attempt(self, attempt: str, C: float, paths: list[Path]) -> Iterator[Rung]:
        share_out = parallel_map if attempt == "draft" else side_by_side
        posed = share_out(lambda path: self._propose(attempt, C, path), paths)
        self._advance(paths, posed)
        for path, (problem, proposal) in zip(paths, posed, strict=True):
            path.C, scores = C, path.last.scores[path.rows] if path.last else None
            yield Rung(path, problem, explained(problem, judge(proposal, scores)))

    def _propose(self, attempt: str, C: float, path: Path) -> tuple[Problem, Proposal | Answer]:
        terms = self.formulation.terms(path.y, C, path.weights)
        problem = Problem.on(self.gram.subset(path.rows), terms, self.formulation.variant)
        start, known = None, Known(np.zeros(problem.size), np.zeros(problem.n))
        if path.last and attempt != "cold":
            start, known = path.last.alpha, Known(path.last.alpha, path.last.scores[path.rows])
        if start is not None and self.formulation.uses_C and C != path.C:
            start, ratio = moved_start(known.alpha, path.C, C, path.weights), C / path.C
            if start is not known.alpha:  # Scaled as a whole, it differs in the free ones only.
                scaled = np.where(start == problem.C, start, ratio * known.alpha)
                known = Known(scaled, ratio * known.scores)
                start = scaled if problem.sums.any() else start
        known = known._replace(table=path.table if attempt == "draft" else None)
        options = replace(self.effort.options(problem, self._spent[path.run]), detailed=True)
        proposal = propose(problem, options, start, known)
        if isinstance(proposal, Proposal):
            self._spent[path.run] += proposal.spent.seconds
        return problem, proposal

    def _advance(self, paths: list[Path], posed: list[tuple[Problem, Proposal | Answer]]) -> None:
        """The one pass. A path whose multipliers have not moved keeps its scores."""
        coefs = np.zeros((len(paths), self.gram.n))
        for k, (path, (problem, proposal)) in enumerate(zip(paths, posed, strict=True)):
            if (alpha := _dual_answer(proposal)) is None:
                path.last = None
            elif not (path.last and np.array_equal(alpha, path.last.alpha)):
                coefs[k, path.rows] = problem.beta(alpha)
                path.last = Known(alpha, np.zeros(self.gram.n))
        for rows in self.parts:
            own = coefs[:, rows]
            if concerned := np.flatnonzero(own.any(axis=1)).tolist():
                for k, sums in zip(
                    concerned, products(self.gram, own[concerned], rows), strict=True
                ):
                    paths[k].last.scores[:] += sums  # type: ignore[union-attr]


def side_by_side(job: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
    """A thread an item. One that would be left to run alone gets all the threads."""
    even = len(items) - (len(items) % thread_count() == 1)
    return [*parallel_map(job, items[:even]), *map(job, items[even:])]


def moved_start(alpha: Array, earlier_C: float, C: float, weights: Array | None) -> Array:
    """An answer's multipliers, moved towards another C.

    Those at their bound mostly stay there, so they follow it. The free ones grow the more slowly,
    the fewer are at their bound.
    """
    each = 1.0 if weights is None else np.tile(weights, alpha.shape[-1] // len(weights))
    if np.isinf(C) or not (bounded := (alpha == earlier_C * each) & (alpha > 0)).any():
        return alpha
    power = np.count_nonzero(bounded) / np.count_nonzero(alpha)
    return np.where(bounded, C * each, alpha * (C / earlier_C) ** power)


def _dual_answer(proposal: Proposal | Answer) -> Array | None:
    """The multipliers, if they are the whole of the answer and fit to be multiplied."""
    if isinstance(proposal, Answer):
        return None
    solution = proposal.solution
    if solution.alpha is None or solution.coef is not None or solution.w is not None:
        return None
    alpha = np.asarray(solution.alpha, np.float64)
    return alpha if alpha.shape == proposal.problem.y.shape and np.isfinite(alpha).all() else None
