"""One timed, measured and certified solve of a job, and the outcome that tells of it."""

import random
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from svmbench.compute.threads import using_threads
from svmbench.core.backend import Solver
from svmbench.core.control import Control, size_in_words
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.core.trace import TracePoint
from svmbench.errors import InputError
from svmbench.learning.model import Model
from svmbench.learning.result import Result
from svmbench.learning.training import solve, train
from svmbench.study.job import Job, Outcome
from svmbench.study.models import model_bytes
from svmbench.study.workers.posing import Posed
from svmbench.study.workers.resources import Peak
from svmbench.study.workers.scoring import Metrics, Scored
from svmbench.study.workers.watchdog import watchdog

_LONGEST_MESSAGE = 1000


def ended(status: Status, message: str) -> Outcome:
    return Outcome({"status": status.value, "message": message[:_LONGEST_MESSAGE]})


def refused(refusal: InputError, fault: Literal["problem", "keys"]) -> Outcome:
    return replace(ended(Status.FAILED, str(refusal)), refusal=fault)


@dataclass(frozen=True, eq=False)
class Attempt:
    job: Job
    posed: Posed
    limits: Limits
    metrics: Metrics

    def made(self, solver: Solver) -> Outcome:
        job, is_ours = self.job, self.job.solver.built_in
        watchdog.expect(self._rescue if self.posed.problem else None)
        # Our own solvers keep to the limit by themselves, and start no processes.
        limit = None if is_ours else (self.limits.memory_limit or 0, self._too_large)
        peak = Peak(cold=not job.reuse, limit=limit)
        with nullcontext() if is_ours else _seeded(job.solver_seed), peak.measuring():
            result = self._result(solver)
        watchdog.expect()
        if isinstance(result, InputError):
            return refused(result, "problem")
        return self._outcome(result, peak.megabytes)

    def _result(self, solver: Solver) -> Result | InputError:
        job, posed, data = self.job, self.posed, self.posed.part.train
        how: dict[str, Any] = {"seed": job.solver_seed, "warm_start": posed.warm_start}
        how |= {"solver": solver, "limits": self.limits, "guard": watchdog.guard}
        watchdog.doing = ""
        is_observed = job.metrics or (job.trace is True and posed.part.test)
        how |= {"trace": job.trace, "observe": self._observe if is_observed else None}
        if posed.problem:
            return solve(posed.problem, **how)
        how |= {"classes": len(data.labels), "labels": data.labels, "multiclass": job.multiclass}
        try:
            if posed.together:
                return posed.together().result
            return train(posed.gram, data.y, job.svm, job.C, data.weights, **how)
        except InputError as refusal:  # Its problems are posed only now.
            return refusal

    def _observe(self, model: Model) -> dict[str, float]:
        """The measures of an iterate. Those of the training rows cost a pass, so are asked for."""
        found, data = {}, self.posed.part.train
        if self.job.metrics:
            found = self.metrics.of("train", Scored(model, data, model.decision_function(data.X)))
        return found | (self.metrics.of("test", tested) if (tested := self._tested(model)) else {})

    def _tested(self, model: Model) -> Scored | None:
        test = self.posed.part.test
        return Scored(model, test, self.posed.test_values(model)) if test else None

    def _too_large(self, used: float) -> None:
        outcome = ended(
            Status.UNSUPPORTED,
            f"it took {size_in_words(used)} with its child processes, over the memory_limit of "
            f"{size_in_words(self.limits.memory_limit or 0)}, and was stopped",
        )
        outcome.row["peak_mb"] = round(used / 1e6, 2)
        watchdog.end_with(outcome)

    def _rescue(self, last: Solution, control: Control) -> Outcome:
        assert self.posed.problem
        seconds, evaluations = control.seconds(), control.kernel_evaluations()
        with using_threads(1):  # The other threads may be the ones that hang.
            result = solve(self.posed.problem, _Replay(last), self.limits)
            timed = replace(result, seconds=seconds, kernel_evals=evaluations, trace=control.trace)
            return self._outcome(timed, None)

    def _outcome(self, result: Result, peak_mb: float | None) -> Outcome:
        posed = self.posed
        row: dict[str, Any] = {
            **posed.fitted,
            "seconds": None if np.isnan(result.seconds) else result.seconds,
            "peak_mb": peak_mb,
            "reused": posed.stored or posed.warm_start is not None,
        }
        outcome = Outcome(row, [*map(_flat, result.trace)], points=posed.part.points())
        if result.model is not None:
            self._add_model(outcome, result, result.model)
        messages = filter(None, [str(result.message), *dict.fromkeys(self.metrics.faults.values())])
        row |= ended(result.status, "; ".join(messages)).row
        return outcome

    def _add_model(self, outcome: Outcome, result: Result, model: Model) -> None:
        watchdog.doing = "scoring the model"
        part, row = self.posed.part, outcome.row
        row |= {name: np.asarray(value).item() for name, value in result.columns().items()}
        row |= {"iterations": int(result.iterations), "kernel_evals": int(result.kernel_evals)}
        fitted = model.values_on(self.posed.gram) if result.fitted is None else result.fitted
        trained, tested = Scored(model, part.train, fitted), self._tested(model)
        row |= self.metrics.of("train", trained)
        row |= self.metrics.of("test", tested) if tested else {}
        if model.task == "novelty":
            row["outliers"] = float(np.mean(trained.predicted < 0))
        if model.classes:
            outcome.confusion = (tested or trained).confusion()
        about = self.job.about | {"status": result.status.value, "gap": row["gap"]}
        rows, outcome.alpha = (
            part.stored_rows(model),
            result.alpha if self.job.reuse and not self.job.together else None,
        )
        outcome.model = model_bytes(part.saved(model, about), rows, outcome.alpha)
        outcome.rows = rows.name if rows else None


def _flat(point: TracePoint) -> dict[str, float]:
    values = point._asdict()
    more = values.pop("more")
    return {name: float(value) for name, value in (values | more).items()}


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """For a plug-in that draws from the global generators."""
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed % 2**32)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(before[0])
        np.random.set_state(before[1])  # noqa: NPY002


@dataclass(frozen=True)
class _Replay:
    """Hands a hung solver's last iterate to the usual certification."""

    takes = "all"
    solution: Solution

    def solve(self, problem: Problem, control: Control) -> Solution:
        return self.solution
