"""The folds and the Cs of one kernel, solved together.

The folds climb C in step. At each C they are solved side by side, each from its own last answer,
and one pass over K then certifies them all, scores their held-out rows, and gives the next solves
their gradients. No fold's problem or start holds anything of its held-out rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.jit import interruptible
from svmbench.compute.threads import parallel_map, thread_count
from svmbench.core.control import Known
from svmbench.core.problem import Problem, gram_under
from svmbench.core.protocol import Limits
from svmbench.core.solving import Answer, Proposal, judge, propose
from svmbench.kernels.functions import Custom
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import store
from svmbench.kernels.together import products
from svmbench.learning.effort import Effort, explained
from svmbench.learning.formulations import Formulation
from svmbench.learning.result import Result
from svmbench.learning.training import backend_of, train, with_model

Outcome = TypeVar("Outcome")

# Below this many rows, a start saves less than a cold solve in a batch does.
_FEW_ROWS = 400


class Fold(NamedTuple):
    """Rows of the grid's `Gram`. The rest is of the training rows, as `train` takes it."""

    train: Array
    test: Array
    y: Array
    weights: Array | None = None
    own_class_weights: Array | None = None


class Fit(NamedTuple):
    """`held_out` has the decision values of the fold's test rows, if there is a model."""

    result: Result
    held_out: Array | None


@dataclass(eq=False)
class _Path:
    """A fold, and its last answer."""

    fold: Fold
    gram: Gram
    C: float = 0.0
    alpha: Array | None = None
    known: Known | None = None


class Grid:
    """`options` are those of `train`. Call `fit` for each C, from the smallest."""

    def __init__(
        self, gram: Gram, formulation: Formulation, folds: Sequence[Fold], **options: Any
    ) -> None:
        solver, limits = backend_of(options.pop("solver", "auto")), options.pop("limits", Limits())
        seed, detailed = options.get("seed", 0), options.get("detailed", True)
        self._effort = Effort(solver, limits, seed, detailed=detailed)
        self.gram = store(gram, self._effort.room, twice=True)
        self._formulation, self._paths = formulation, [self._path(fold) for fold in folds]
        self._threads = self._effort.is_thread_safe and not isinstance(gram.kernel, Custom)
        # The folds that are solved at once share what memory is left.
        share = self._effort.room / min(thread_count(), len(folds))
        self._effort = replace(self._effort, limits=replace(limits, memory_limit=share))
        self._options = options | {"solver": solver, "limits": self._effort.limits}
        self.last, self._last_C = list[Fit](), 0.0
        is_one_problem = formulation.task != "classes" or options.get("classes", 2) <= 2
        self._in_step = is_one_problem and gram.n > _FEW_ROWS and not gram.features()

    @interruptible()
    def fit(self, C: float) -> list[Fit]:
        """A fit for each fold, certified to the same tolerance as a cold one."""
        if C != self._last_C:
            self.last, self._last_C = self._fit(C), C
        return self.last

    def _fit(self, C: float) -> list[Fit]:
        if not self._in_step:
            return self._each(lambda path: self._train(path, C))
        posed = self._each(lambda path: self._propose(path, C))
        coefs = np.zeros((len(posed), self.gram.n))
        for coef, path, (problem, proposal) in zip(coefs, self._paths, posed, strict=True):
            if (alpha := _dual_answer(proposal)) is not None:
                coef[path.fold.train] = problem.beta(alpha)
        scores = products(gram_under(posed[0][0].terms, self.gram), coefs)
        return [
            self._judge(path, C, *pair, each)
            for path, pair, each in zip(self._paths, posed, scores, strict=True)
        ]

    def _path(self, fold: Fold) -> _Path:
        return _Path(fold, self.gram.subset(fold.train))

    def _each(self, job: Callable[[_Path], Outcome]) -> list[Outcome]:
        """A thread a fold, while there is one for every thread. The rest get all the threads."""
        paths = self._paths
        even = len(paths) - len(paths) % thread_count() if self._threads else 0
        even = even if len(paths) - even < 2 else len(paths) * self._threads
        return [*parallel_map(job, paths[:even]), *map(job, paths[even:])]

    def _train(self, path: _Path, C: float) -> Fit:
        fold, options = (
            path.fold,
            self._options | {"own_class_weights": path.fold.own_class_weights},
        )
        if path.alpha is not None and self.gram.n > _FEW_ROWS:
            options["warm_start"] = moved_start(path.alpha, path.C, C, fold.weights)
        result = train(path.gram, fold.y, self._formulation, C, fold.weights, **options)
        path.C, path.alpha = C, result.alpha
        return Fit(
            result, result.model and result.model.values_on(self.gram, fold.test, fold.train)
        )

    def _propose(self, path: _Path, C: float) -> tuple[Problem, Proposal | Answer]:
        problem = self._formulation.pose(path.gram, path.fold.y, C, path.fold.weights)
        start, known = None, path.known
        if known:
            start = known.alpha
        if known and self._formulation.uses_C:
            start, ratio = moved_start(known.alpha, path.C, C, path.fold.weights), C / path.C
            if start is not known.alpha:  # Scaled as a whole, it differs in the free ones only.
                scaled = np.where(start == problem.C, start, ratio * known.alpha)
                known = Known(scaled, ratio * known.scores)
                start = scaled if problem.sums.any() else start
        options = replace(self._effort.options(problem), detailed=True)
        return problem, propose(problem, options, start, known)

    def _judge(
        self, path: _Path, C: float, problem: Problem, proposal: Proposal | Answer, scores: Array
    ) -> Fit:
        fold, alpha = path.fold, _dual_answer(proposal)
        own = None if alpha is None else scores[fold.train]
        found = explained(problem, judge(proposal, own))
        proof = found.certificate
        path.C, path.known = C, None if alpha is None or own is None else Known(alpha, own)
        result = with_model(problem, found, self._effort.detailed)
        if proof is None or (model := result.model) is None:
            return Fit(result, None)
        if alpha is None or proof.is_zero:
            return Fit(result, model.values_on(self.gram, fold.test, fold.train))
        offsets = np.array(0.0), np.array(proof.rho)
        scale = self._formulation.read(*offsets, problem.gram.convexity.proved)[0]
        in_bias = problem.terms.constant * problem.beta(alpha).sum()
        return Fit(result, scale * (scores[fold.test] - in_bias) + model.b)


def moved_start(alpha: Array, earlier_C: float, C: float, weights: Array | None) -> Array:
    """An answer's multipliers, moved towards another C.

    Those at their bound mostly stay there, so they follow it. The free ones grow more slowly than
    C, and not at all once no bound is reached.
    """
    each = 1.0 if weights is None else np.tile(weights, alpha.shape[-1] // len(weights))
    if np.isinf(C) or not (bounded := (alpha == earlier_C * each) & (alpha > 0)).any():
        return alpha
    return np.where(bounded, C * each, alpha * np.sqrt(C / earlier_C))


def _dual_answer(proposal: Proposal | Answer) -> Array | None:
    """The multipliers, if they are the whole of the answer and fit to be multiplied."""
    if isinstance(proposal, Answer):
        return None
    solution = proposal.solution
    if solution.alpha is None or solution.coef is not None or solution.w is not None:
        return None
    alpha = np.asarray(solution.alpha, np.float64)
    return alpha if alpha.shape == proposal.problem.y.shape and np.isfinite(alpha).all() else None
