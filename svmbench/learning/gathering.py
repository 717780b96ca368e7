"""The answers to a many-class run's problems, gathered into one model."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array
from svmbench.compute.threads import Item, Outcome, parallel_map, thread_count, using_threads
from svmbench.core.problem import Problem, gram_under
from svmbench.core.protocol import Status
from svmbench.core.solving import Answer
from svmbench.kernels.functions import Custom, Precomputed
from svmbench.kernels.gram import Gram
from svmbench.kernels.workspace import Workspace
from svmbench.learning.classes import Classes
from svmbench.learning.effort import Effort
from svmbench.learning.formulations import Formulation
from svmbench.learning.model import Model
from svmbench.learning.points import NO_POINTS
from svmbench.learning.reading import compact, norm_without_bias
from svmbench.learning.result import Result, summed


class Piece(NamedTuple):
    """One two-class problem: its place among the answers, and its slots of `Model.coef`."""

    place: int
    rows: Array
    y: Array
    weights: Array
    slots: Array | int


class Gathering(ABC):
    """The answers so far. Arrays have a row a slot of `Model.coef`, and a column a sample."""

    name: str

    def __init__(
        self,
        gram: Gram,
        classes: Classes,
        formulation: Formulation,
        C: float,
        effort: Effort,
        warm_start: Array | None,
        own_weights: Array | None,
    ) -> None:
        self.classes, self.formulation, self.C, self.effort = classes, formulation, C, effort
        k, self.source = len(classes), gram
        slots, self.own_weights = k - (self.name == "ovo"), own_weights
        self._terms = formulation.terms(np.ones(1), C, np.ones(1))
        self.gram = gram_under(self._terms, gram.using(Workspace()))
        self.start = None if warm_start is None else np.reshape(warm_start, (slots, gram.n))
        self.coef, self.alpha = np.zeros((slots, gram.n)), np.zeros((slots, gram.n))
        self.bounded = np.zeros(gram.n, bool)
        self.answers: list[Answer | None] = [None] * self.count(k)
        #: A problem's w, where it is not just that of its multipliers.
        self.ws: dict[int, Array] = {}
        #: The problems' own seconds, and those spent on what they share.
        self.spent, self.shared, self.is_refused = 0.0, 0.0, False

    @staticmethod
    @abstractmethod
    def count(classes: int) -> int:
        """How many problems so many classes make."""

    @abstractmethod
    def pieces(self) -> list[Piece]:
        """The problems that have weight on both sides."""

    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def absent(self) -> list[float]:
        """The b of each problem, should one of its sides have no weight."""

    @abstractmethod
    def train(self) -> Result: ...

    def solve_one(self, piece: Piece, gram: Gram) -> None:
        """`gram` is already as the formulation needs it."""
        if not self.is_refused:
            terms = self.formulation.terms(piece.y, self.C, piece.weights)
            problem = Problem.on(gram, terms, self.formulation.variant)
            start = None if self.start is None else self.start[piece.slots, piece.rows]
            self.record(piece, problem, self.effort.answer(problem, start, self.spent))

    def record(self, piece: Piece, problem: Problem, found: Answer) -> None:
        place, tried = piece.place, self.answers[piece.place]
        self.answers[place], self.spent = found, self.spent + found.seconds
        if (proof := found.certificate) is None or proof.alpha is None:
            self.is_refused = True
            return
        found.seconds += tried.seconds if tried else 0.0
        self.keep((piece.slots, piece.rows), proof.coef, proof.alpha, problem.C)
        if proof.w is not None and (proof.kkt_stationarity or proof.is_zero):
            self.ws[place] = proof.w
        found.certificate = proof.figures_only()

    def keep(
        self, where: tuple[Array | int, Array], coef: Array | None, alpha: Array, C: Array
    ) -> None:
        self.coef[where], self.alpha[where] = coef, alpha
        self.bounded[where[1][(alpha > 0) & (alpha == C)]] = True

    def map(self, job: Callable[[Item], Outcome], items: list[Item], at_once: int) -> list[Outcome]:
        # A thread an item is the better division only with items to spare. A timed run keeps to
        # one problem at a time, and only our own code is known to be safe in threads.
        threads = min(at_once, thread_count())
        is_ours = self.effort.is_thread_safe and not isinstance(self.gram.kernel, Custom)
        if threads == 1 or len(items) < 2 * threads or self.effort.detailed or not is_ours:
            return list(map(job, items))
        with using_threads(threads):
            return parallel_map(job, items)

    def result(self) -> Result:
        answers = self.answers
        if self.is_refused:
            name, refusal = next(
                (name, each)
                for name, each in zip(self.names(), answers, strict=True)
                if each and each.status != Status.OPTIMAL and not each.certificate
            )
            where = f"{name}: " if refusal.status == Status.NOT_SEPARABLE else ""
            return Result(**vars(replace(refusal, message=where + refusal.message)))
        proofs = [each.certificate if each else None for each in answers]
        is_plain = all(
            a.status == Status.OPTIMAL and not (a.certificate and a.certificate.is_zero)
            for a in answers
            if a
        )
        result = summed(
            answers, None if is_plain else self.names(), self.alpha, int(self.bounded.sum())
        )
        result.seconds += self.shared
        result.kernel_evals += self.gram.workspace.evaluations
        b = np.array([p.b if p else b for p, b in zip(proofs, self.absent(), strict=True)])
        rho = np.array([p.rho if p else 1.0 for p in proofs])
        norm = np.array([p.norm if p else 0.0 for p in proofs])
        scale, intercept = self.formulation.read(b, rho, self.gram.convexity.proved)
        norm = abs(scale) * norm_without_bias(norm, b, self._terms.constant)
        result.model = self._model(scale, np.ascontiguousarray(intercept), norm)
        if self.effort.detailed:
            result.fitted = result.model.values_on(self.source)
        return result

    def by_problem(self, coef: Array, counts: Array) -> Array:
        """The coefficients with a row a problem, dense or sparse."""
        return coef

    def scaled(self, coef: Array, counts: Array, scale: Array) -> Array:
        return coef * scale[:, None]

    def _model(self, scale: Array, b: Array, norm: Array) -> Model:
        classes, source = self.classes, self.source
        support = classes.order[np.count_nonzero(self.coef, axis=0)[classes.order] > 0]
        counts = np.bincount(classes.numbers[support], minlength=len(classes))
        coef, weights = self.coef.take(support, axis=1), None
        if (features := self.gram.features()) and (self.ws or features.shift.any()):
            weights = self.by_problem(coef, counts) @ features.X[support]
            weights = weights if isinstance(weights, np.ndarray) else weights.toarray()
            for place, w in self.ws.items():
                weights[place] = w
            weights = compact(scale[:, None] * weights[:, : source.X.shape[1]], source)
        has_vectors = weights is None or not self.effort.detailed
        has_vectors &= not isinstance(source.kernel, Precomputed)
        return Model(
            kernel=source.kernel,
            support=support,
            coef=coef if (scale == 1).all() else self.scaled(coef, counts, scale),
            vectors=source.given_samples(support) if has_vectors else None,
            weights=weights,
            b=b,
            norm=norm,
            n_train=source.n,
            variant=self.formulation.variant,
            multiclass=self.name,
            counts=counts,
            **NO_POINTS,
        )
