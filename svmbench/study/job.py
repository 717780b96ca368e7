"""What a worker is asked to do, and what it answers."""

from dataclasses import dataclass, field
from typing import Any, Literal

from svmbench.arrays import Array
from svmbench.core.protocol import Limits
from svmbench.learning.formulations import Formulation
from svmbench.study.component import Component
from svmbench.study.inputs import Split


@dataclass(frozen=True, eq=False)
class Job:
    """One run. `about` describes it in its model file.

    `metrics` holds a scorer's name or a function for each NAME of `train_NAME` and `test_NAME`.
    `start` is the previous answer along a path of C: its alpha, or its model file's contents.
    `shares_folds` says that one Gram matrix may serve every fold. `together` lists the folds that
    are solved side by side with this one, if any are.
    """

    split: Split
    kernel: Component
    svm: Formulation
    C: float
    multiclass: str
    solver: Component
    solver_seed: int
    limits: Limits
    metrics: dict[str, str | Component]
    trace: bool | Literal["auto"]
    threads: int | None
    debug: bool
    reuse: bool
    shares_folds: bool
    together: tuple[int, ...]
    about: dict[str, Any]
    start: tuple[float, Array | bytes] | None = None

    @property
    def components(self) -> list[Component]:
        functions = (metric for metric in self.metrics.values() if isinstance(metric, Component))
        return [self.solver, self.kernel, *functions]


@dataclass(frozen=True)
class Share:
    """A worker's part of its machine, which `neighbours` workers use at once."""

    neighbours: int = 1
    most_threads: int | None = None


@dataclass(eq=False)
class Outcome:
    """`row` holds the columns that the run found, and `output` what it printed.

    `refusal` is set where the input was at fault: "problem" for this run's data and kernel,
    "keys" for what no other run would accept either. `points` are the training rows and labels of
    data that can be drawn. `confusion` lists [true class, predicted class, count]. `rows` names
    the study's file of training rows, if the model points into it.
    """

    row: dict[str, Any]
    trace: list[dict[str, float]] = field(default_factory=list)
    model: bytes | None = None
    rows: str | None = None
    points: Array | None = None
    confusion: list[list[int]] | None = None
    alpha: Array | None = None
    output: str = ""
    refusal: Literal["problem", "keys"] | None = None
