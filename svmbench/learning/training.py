"""The two ways in: `solve` a problem, or `train` on labelled samples."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmbench.arrays import Array
from svmbench.compute.jit import interruptible
from svmbench.core.backend import Solver
from svmbench.core.batch import Batch
from svmbench.core.clock import Clock
from svmbench.core.lookup import make_solver
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits
from svmbench.core.solving import Answer, Guard
from svmbench.core.terms import checked_C, checked_weights
from svmbench.core.trace import Tracing
from svmbench.errors import InputError
from svmbench.kernels.gram import Gram
from svmbench.kernels.stored import store
from svmbench.learning.batches import largest_class, whole_problem
from svmbench.learning.classes import Classes
from svmbench.learning.curves import summed_trace
from svmbench.learning.effort import Effort
from svmbench.learning.formulations import CSVC, Formulation
from svmbench.learning.model import Model
from svmbench.learning.multiclass import strategy
from svmbench.learning.reading import formulation_of, model_of
from svmbench.learning.result import Result

# With about as many features as rows, most rows become support vectors. One float64 triangle of K
# then serves the search, its check and the certificate.
_MANY_FEATURES, _ROWS_A_FEATURE = 500, 3


@interruptible()
def solve(
    problem: Problem,
    solver: Solver | str = "auto",
    limits: Limits | None = None,
    *,
    seed: int = 0,
    warm_start: Array | None = None,
    trace: Tracing = False,
    guard: Guard = nullcontext,
    observe: Callable[[Model], Mapping[str, float]] | None = None,
) -> Result:
    """Run a backend and certify its answer. A backend's own exceptions pass through.

    `warm_start` is any alpha; it is made feasible first. `guard(control)` is entered around each
    call of the backend and may raise `Overtime` into it. `observe` measures the model of each
    point of the trace, off the clock.
    """
    effort = Effort(backend_of(solver), limits or Limits(), seed, trace, guard, observe=observe)
    return with_model(problem, effort.answer(problem, warm_start), detailed=True)


@interruptible()
def train(
    gram: Gram,
    y: ArrayLike | None,
    formulation: Formulation | None = None,
    C: float = 1.0,
    weights: ArrayLike | None = None,
    solver: Solver | str = "auto",
    limits: Limits | None = None,
    *,
    classes: int = 2,
    labels: Sequence[Any] | Array | None = None,
    multiclass: str = "ovo",
    own_class_weights: Array | None = None,
    seed: int = 0,
    warm_start: Array | None = None,
    trace: Tracing = False,
    guard: Guard = nullcontext,
    observe: Callable[[Model], Mapping[str, float]] | None = None,
    detailed: bool = True,
    cache_bytes: float | None = None,
) -> Result:
    """Pose a formulation's problems, `solve` each, and make one model of the answers.

    `y` holds -1 and +1, targets, or for over two `classes` their numbers from 0, which messages
    replace by `labels`. One against the rest, `own_class_weights` weigh a class in its own problem
    alone. `warm_start` is an earlier result's `alpha`. Unless `detailed`, nothing is kept for each
    training point, and the quickest road is taken whatever that does to the timing. `cache_bytes`
    caps the kernel values that the problems share.
    """
    formulation, limits = formulation or CSVC(), limits or Limits()
    is_one = formulation.task != "classes" or classes <= 2
    effort = Effort(
        backend_of(solver),
        limits,
        seed,
        trace=trace if is_one else trace is True,
        guard=guard,
        detailed=detailed,
        observe=observe if is_one else None,
        cache_bytes=cache_bytes,
    )
    if is_one:
        return _train_one(gram, y, formulation, C, weights, effort, warm_start)
    names = range(classes) if labels is None else labels
    members = Classes(_class_numbers(y, gram.n, classes), names, checked_weights(weights, gram.n))
    given = gram, members, formulation, checked_C(C) if formulation.uses_C else 1.0
    result = strategy(multiclass)(*given, effort, warm_start, own_class_weights).train()
    if trace and result.model is not None:
        result.trace = summed_trace(result, observe(result.model) if observe else {})
    return result


def _class_numbers(y: ArrayLike | None, n: int, classes: int) -> Array:
    numbers = np.asarray(y).astype(np.intp)
    if (
        numbers.shape != (n,)
        or (numbers != y).any()
        or numbers.min() < 0
        or numbers.max() >= classes
    ):
        raise InputError(f"y must be {n} class numbers from 0 to {classes - 1}")
    return numbers


def _train_one(
    gram: Gram,
    y: ArrayLike | None,
    formulation: Formulation,
    C: float,
    weights: ArrayLike | None,
    effort: Effort,
    warm_start: Array | None,
) -> Result:
    problem, found = formulation.pose(gram, y, C, weights), None
    if not effort.detailed and warm_start is None:
        found = _as_a_batch(problem, effort, C if formulation.uses_C else 1.0)
        if not found and _suits_storing(gram):
            problem = Problem.from_terms(store(gram, effort.room), problem.terms, problem.variant)
    return with_model(problem, found or effort.answer(problem, warm_start), effort.detailed)


def _suits_storing(gram: Gram) -> bool:
    if gram.entry_cost <= max(_MANY_FEATURES, gram.n / _ROWS_A_FEATURE):
        return False
    return gram.n <= gram.entry_cost or gram.coarse() is None  # Integers win sooner.


def _as_a_batch(problem: Problem, effort: Effort, C: float) -> Answer | None:
    """With no other problem to share the work, only the smallest gain."""
    gram = problem.gram
    if (features := gram.features()) and gram.n > 2 * features.X.shape[1]:
        return None  # K would be a detour.
    if problem.size > largest_class(gram) or 16 * problem.size**2 > effort.room:
        return None
    if not effort.takes_batches(gram, problem.variant, C):
        return None
    clock, starts = Clock(), np.array([0, problem.size])
    batch = Batch(gram, whole_problem(gram), starts, problem.rows, problem.terms)
    (found,), alpha, settled = effort.answer_batch(batch, clock)
    if (proof := found.certificate) is None:
        return None
    proof.coef, proof.alpha = problem.beta(alpha), settled
    proof.w = features.weights(proof.coef) if features else None
    return found


def with_model(problem: Problem, found: Answer, detailed: bool) -> Result:
    result = Result(**vars(found), answers=[found])
    if (proof := found.certificate) is None:
        return result
    result.alpha = proof.alpha
    if not detailed:
        proof.margins = None
    # An estimator shows its support vectors beside w, unless it poses LIBLINEAR's problems.
    result.model = model_of(problem, proof, not detailed and problem.variant.bias == "free")
    if not detailed:
        result.certificate = found.certificate = proof.figures_only()
    elif proof.values is not None:
        offsets = np.array(0.0), np.array(proof.rho)
        scale, shift = formulation_of(problem).read(*offsets, problem.gram.convexity.proved)
        result.fitted = scale * proof.values + shift
    return result


def backend_of(solver: Solver | str) -> Solver:
    return make_solver(solver) if isinstance(solver, str) else solver
