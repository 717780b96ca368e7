"""What one solve has spent, in seconds and in kernel evaluations."""

from collections.abc import Iterator
from contextlib import contextmanager

from svmbench.core.clock import Clock
from svmbench.kernels.workspace import Workspace


class Meter:
    """`clock` runs towards the time limit; `seconds` and `evaluations` are what is charged."""

    def __init__(self, workspace: Workspace) -> None:
        self.clock, self._workspace = Clock(), workspace
        self._waived_seconds, self._waived_evaluations = 0.0, workspace.evaluations

    def seconds(self) -> float:
        return self.clock.seconds() - self._waived_seconds

    def evaluations(self) -> int:
        return self._workspace.evaluations - self._waived_evaluations

    def reset(self) -> None:
        self._charge_only(0.0, 0)

    @contextmanager
    def uncharged(self) -> Iterator[None]:
        """For the framework's work on a solver's behalf. The time limit keeps running."""
        seconds, evaluations = self.seconds(), self.evaluations()
        try:
            yield
        finally:
            self._charge_only(seconds, evaluations)

    def _charge_only(self, seconds: float, evaluations: int) -> None:
        self._waived_seconds += self.seconds() - seconds
        self._waived_evaluations += self.evaluations() - evaluations
