"""A certified run with its model."""

import math
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import numpy as np

from svmbench.arrays import Array
from svmbench.core.certificate import Certificate
from svmbench.core.protocol import Status
from svmbench.core.solving import Answer
from svmbench.learning.model import Model

_LARGEST = ("kkt", "kkt_pair", "kkt_feasibility", "kkt_stationarity", "gap_rounding")
# Of a run's problems, the first of these statuses that one has is the run's.
_WORST_FIRST = (
    *(Status.UNSUPPORTED, Status.NOT_SEPARABLE, Status.TIME_LIMIT, Status.ITERATION_LIMIT),
    *(Status.INACCURATE, Status.STATIONARY, Status.OPTIMAL),
)


@dataclass(eq=False)
class Result(Answer):
    """`certificate` and `model` are None where no answer came back.

    With many classes, `answers` has one for each problem, or None where a class has no weight.
    The run's objectives, iterations and seconds are their sums, and its residuals their largest.
    """

    model: Model | None = None
    answers: list[Answer | None] = field(default_factory=list)
    #: The multipliers, in the form that `train` takes as a warm start.
    alpha: Array | None = None
    #: The decision values of the training rows, for a run that was `detailed`.
    fitted: Array | None = None

    def columns(self) -> dict[str, Any]:
        """The certified figures of a table's row. None is a figure that does not apply."""
        proof, model = self.certificate, self.model
        if proof is None or model is None:
            return {}
        names = ("objective", "dual_objective", "gap", *_LARGEST, "n_sv", "n_bounded")
        figures: dict[str, Any] = {name: getattr(proof, name) for name in names}
        figures["b"] = None if model.multiclass else model.b
        figures["margin"] = None
        if model.classes == 2:
            figures["margin"] = 2 / model.norm if model.norm else math.inf
        if proof.unproved:
            figures |= {"dual_objective": None, "gap": None}
        return figures


def summed(
    answers: list[Answer | None], names: list[str] | None, alpha: Array, bounded: int
) -> Result:
    """One run from its problems' answers. `names` is needed only if one of them is not optimal."""
    given = [each for each in answers if each is not None]
    status = min({each.status for each in given}, key=_WORST_FIRST.index)
    named = [(name, each) for name, each in zip(names or (), answers, strict=False) if each]
    message = _message(named, status) if named else ""
    result = Result(status, message, answers=answers, alpha=alpha)
    result.seconds = sum(each.seconds for each in given)
    result.iterations = sum(each.iterations for each in given)
    result.kernel_evals = sum(each.kernel_evals for each in given)
    proofs = [each.certificate for each in given if each.certificate]
    if len(proofs) == len(given):
        result.certificate = _total(proofs, int(alpha.any(axis=0).sum()), bounded)
    return result


def summed_gap(upper: float, lower: float, largest: float) -> float:
    """Of summed bounds. Where every optimum is zero, only the problems' `largest` gap tells."""
    size = max(abs(upper), abs(lower))
    gap = (upper - lower) / size if 0 < size < math.inf else math.inf
    return math.nan if math.isnan(lower) else max(0.0, min(gap, largest))


def _message(named: list[tuple[str, Answer]], status: Status) -> str:
    """That of the worst problem. Where all are solved, one whose model is a constant is worst."""
    worst = [(name, each) for name, each in named if each.status == status]
    is_solved = status in (Status.OPTIMAL, Status.STATIONARY)
    zero = [(name, a) for name, a in worst if is_solved and a.certificate and a.certificate.is_zero]
    worst = zero or worst
    name, first = max(worst, key=lambda pair: pair[1].certificate.gap if pair[1].certificate else 0)
    if is_solved and len(worst) == len(named):
        return first.message
    verb = "learnt nothing" if zero else f"ended as {status}"
    where = f"{len(worst)} of {len(named)} problems {verb}, such as {name}"
    return ": ".join(filter(None, [where, first.message]))


def _total(proofs: list[Certificate], n_sv: int, n_bounded: int) -> Certificate:
    upper = sum(proof.objective for proof in proofs)
    lower = sum(proof.dual_objective for proof in proofs)
    # An array's maximum, as Python's own would pass over a NaN.
    largest = np.array([[*map(attrgetter(name), proofs)] for name in _LARGEST]).max(axis=1)
    return Certificate(
        objective=upper,
        dual_objective=lower,
        gap=summed_gap(upper, lower, max(proof.gap for proof in proofs)),
        b=math.nan,
        n_sv=n_sv,
        n_bounded=n_bounded,
        unproved=max((proof.unproved for proof in proofs if proof.unproved), default=None),
        **dict(zip(_LARGEST, largest.tolist(), strict=True)),
    )
