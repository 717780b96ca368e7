"""One timed, measured and certified solve of a job, and the outcome that tells of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmbench.compute.threads import using_threads
from svmbench.core.backend import Solver
from svmbench.core.control import Control, size_in_words
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.kernels.functions import Gaussian
from svmbench.learning.result import Result
from svmbench.learning.training import solve
from svmbench.study.job import Job, Outcome
from svmbench.study.models import model_bytes
from svmbench.study.rows import CERTIFIED
from svmbench.study.workers.posing import Posed
from svmbench.study.workers.resources import Peak
from svmbench.study.workers.scoring import Metrics, Scored
from svmbench.study.workers.watchdog import watchdog

_LONGEST_MESSAGE = 1000


def ended(status: Status, message: str) -> Outcome:
    return Outcome({"status": status.value, "message": message[:_LONGEST_MESSAGE]})


@dataclass(frozen=True, eq=False)
class Attempt:
    job: Job
    solver: Solver
    posed: Posed
    limits: Limits
    metrics: Metrics

    def made(self) -> Outcome:
        job, posed = self.job, self.posed
        watchdog.expect(self._rescue)
        # Our own solvers keep to the limit by themselves, and start no processes.
        limit = None if job.solver.built_in else (self.limits.memory_limit or 0, self._too_large)
        peak = Peak(cold=not job.reuse, limit=limit)
        with peak.measuring():
            result = solve(
                posed.problem,
                self.solver,
                self.limits,
                seed=job.solver_seed,
                warm_start=posed.warm_start,
                trace=job.trace,
                guard=watchdog.guard,
            )
        watchdog.expect()
        return self._outcome(result, peak.megabytes)

    def _too_large(self, used: float) -> None:
        outcome = ended(
            Status.UNSUPPORTED,
            f"it took {size_in_words(used)} with its child processes, over the memory_limit of "
            f"{size_in_words(self.limits.memory_limit or 0)}, and was stopped",
        )
        outcome.row["peak_mb"] = round(used / 1e6, 2)
        watchdog.end_with(outcome)

    def _rescue(self, last: Solution, control: Control) -> Outcome:
        seconds, evaluations = control.seconds(), control.kernel_evaluations()
        with using_threads(1):  # The other threads may be the ones that hang.
            result = solve(self.posed.problem, _Replay(last), self.limits)
            timed = replace(result, seconds=seconds, kernel_evals=evaluations, trace=control.trace)
            return self._outcome(timed, None)

    def _outcome(self, result: Result, peak_mb: float | None) -> Outcome:
        job, posed, part = self.job, self.posed, self.posed.part
        row: dict[str, Any] = {
            "seconds": None if np.isnan(result.seconds) else result.seconds,
            "peak_mb": peak_mb,
            "reused": posed.stored or posed.warm_start is not None,
        }
        if isinstance(kernel := posed.problem.gram.kernel, Gaussian):
            row["gamma"] = kernel.gamma
        trace = [
            {k: float(v) for k, v in list(point._asdict().items())[:6]} for point in result.trace
        ]
        outcome = Outcome(row, trace, points=part.points())
        if (model := result.model) is not None:
            watchdog.doing = "scoring the model"
            row |= {
                name: np.asarray(getattr(result.certificate, name)).item() for name in CERTIFIED
            }
            row["iterations"], row["kernel_evals"] = result.iterations, int(result.kernel_evals)
            sides = {"train": (part.train, model.functional_margins * model.y)}
            if part.test is not None:
                sides["test"] = part.test, posed.test_values(model)
            for side, (data, values) in sides.items():
                scored = Scored(model, data, values, np.where(values > 0, 1.0, -1.0))
                found = scored.measures() | self.metrics.of(scored)
                row |= {f"{side}_{name}": float(value) for name, value in found.items()}
            outcome.confusion = scored.confusion()
            about = job.about | {"status": result.status.value, "gap": row["gap"]}
            outcome.model = model_bytes(part.saved(model, about))
            outcome.alpha = model.alpha if job.reuse else None
        messages = filter(None, [str(result.message), *self.metrics.faults.values()])
        row |= ended(result.status, "; ".join(messages)).row
        return outcome


@dataclass(frozen=True)
class _Replay:
    """Hands a hung solver's last iterate to the usual certification."""

    solution: Solution

    def solve(self, problem: Problem, control: Control) -> Solution:
        return self.solution
