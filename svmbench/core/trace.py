"""The record of a solve's progress."""

from collections.abc import Callable, Mapping
from typing import Literal, NamedTuple, TypeAlias

from svmbench.core.certificate import Certificate

#: "auto" traces reported iterates only, and only while that costs little beside the solve.
Tracing: TypeAlias = bool | Literal["auto"]
#: Further measures of an iterate, by name.
Observer: TypeAlias = Callable[[Certificate], Mapping[str, float]]

# Points are spaced evenly on a logarithmic axis of iterations.
_GROWTH = 1.25
_CHEAP_SECONDS, _CHEAP_SHARE = 0.002, 0.2


class Spent(NamedTuple):
    seconds: float
    iterations: int
    kernel_evals: int


class TracePoint(NamedTuple):
    """`more` holds what an observer measured, and as own_NAME what the solver said of itself."""

    seconds: float
    iterations: int
    objective: float
    dual_objective: float
    gap: float
    kkt: float
    kernel_evals: int
    more: Mapping[str, float]


class Trace:
    """`first_cost` is a guess at the seconds that measuring a point takes."""

    def __init__(self, tracing: Tracing, observer: Observer | None, first_cost: float) -> None:
        self.tracing, self._observer, self._first_cost = tracing, observer, first_cost
        self.points: list[TracePoint] = []

    def is_due(self, iterations: int, seconds: float, overhead: float) -> bool:
        if self.points and iterations < _GROWTH * self.points[-1].iterations:
            return False
        if self.tracing != "auto":
            return bool(self.tracing)
        cost = overhead / len(self.points) if self.points else self._first_cost
        return overhead + cost <= _CHEAP_SECONDS + _CHEAP_SHARE * seconds

    def add(self, spent: Spent, proof: Certificate, own: Mapping[str, float]) -> None:
        more = {f"own_{name}": float(value) for name, value in own.items()}
        more |= self._observer(proof) if self._observer else {}
        figures = proof.objective, proof.dual_objective, proof.gap, proof.kkt
        self.points.append(TracePoint(*spent[:2], *figures, spent.kernel_evals, more))

    def close(self, spent: Spent, proof: Certificate, own: Mapping[str, float]) -> None:
        """End with the answer itself."""
        self.points = [point for point in self.points if point.iterations < spent.iterations]
        if self.tracing:
            self.add(spent, proof, own)
