"""Carry out a request: plan it, run what is not yet in its folder, and save each outcome."""

from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

from svmbench.errors import InputError
from svmbench.study.best import best_settings
from svmbench.study.dispatch import Dispatcher
from svmbench.study.folder import Study
from svmbench.study.job import Outcome
from svmbench.study.manifest import describe_study
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.request import Request
from svmbench.study.planning.runs import Run
from svmbench.study.provenance import cores
from svmbench.study.rows import Row
from svmbench.study.workers.lanes import DebugPool, LocalPool, Pool
from svmbench.study.workers.process import start_early
from svmbench.study.writer import Writer


class Observer:
    """Told how a study is going. This one ignores it all."""

    def note(self, line: str) -> None:
        """Something to know: what was read, or what is resumed."""

    def started(self, folder: Path, done: int, total: int) -> None:
        """`done` of the `total` runs were already in the folder."""

    def finished(self, row: Row) -> None:
        """A run has been saved."""

    def waiting(self, running: Sequence[Row], compiling: str) -> None:
        """Called several times a second while no run finishes. A row's `doing` is its stage."""


def carry_out(request: Request, command: str, observer: Observer | None = None) -> Study:
    observer = observer or Observer()
    jobs = cores() if request.jobs == -1 else min(request.jobs, cores())
    if request.cluster is None and not request.debug:
        start_early(jobs)
        if jobs < request.jobs:
            observer.note(f"jobs={request.jobs} would oversubscribe this machine; running {jobs}")
    plan = Plan(request, observer.note)
    with (
        Writer(request.output, partial(describe_study, request, plan, command, jobs)) as writer,
        closing(DebugPool() if request.debug else _pool(request.cluster, jobs)) as pool,
    ):
        _Progress(plan, pool, writer, observer).complete()
    return writer.study


def _pool(cluster: str | None, jobs: int) -> Pool:
    if cluster is None:
        return LocalPool(jobs)
    from svmbench.study.workers.cluster import ClusterPool

    return ClusterPool(cluster)


class _Progress:
    """A study under way."""

    def __init__(self, plan: Plan, pool: Pool, writer: Writer, observer: Observer) -> None:
        self._plan, self._pool, self._writer, self._observer = plan, pool, writer, observer
        self._finished = set() if isinstance(pool, DebugPool) else writer.finished()
        self._dispatcher = Dispatcher(plan, pool, writer.folder, self._finished)
        self._done = sum(run.id in self._finished for run in plan.runs)
        # Refused runs wait here until another is accepted. If none is, the input is just wrong.
        self._refused: list[tuple[Run, Outcome]] | None = None if self._done else []

    def complete(self) -> None:
        runs, folder = self._plan.runs, self._writer.folder
        self._observer.started(folder, self._done, len(runs))
        if kept := self._writer.contents.kept:
            self._observer.note(f"{folder} keeps its runs of {', '.join(kept)}")
        if self._finished - self._shown():
            self._observer.note(
                f"{folder} also holds runs of other settings, data or code; they are kept, "
                "but the table shows this command's only"
            )
        self._execute(runs)
        if self._refused:
            raise InputError(self._refused[0][1].row["message"])
        self._writer.begin()
        if folded := {run.setting.id: run.setting for run in runs if run.fold is not None}:
            # A solver that was kept has the refit that its own command made.
            rows = Study(folder).rows
            own = [row for row in rows if row["setting"] in folded]
            scores = [*best_settings(rows).values(), *best_settings(own).values()]
            best = dict.fromkeys(score.rows[0]["setting"] for score in scores)
            refits = [Run.of(folded[setting], None, 0) for setting in best if setting in folded]
            self._writer.add_refits({run.setting.id: run.id for run in refits})
            self._execute(refits)

    def _shown(self) -> set[str]:
        """The runs of the table, and the refits that may follow them."""
        settings = {run.setting for run in self._plan.runs if run.fold is not None}
        manifest = self._writer.contents.manifest
        refits = {Run.of(setting, None, 0).id for setting in settings}
        return {*manifest["runs"], *manifest["refits"].values(), *refits}

    def _execute(self, runs: list[Run]) -> None:
        in_hand: list[tuple[Run, Outcome]] = []
        try:
            with closing(self._dispatcher.outcomes(runs, self._waiting)) as outcomes:
                for pair in outcomes:
                    in_hand = [pair]
                    self._accept(*pair)
                    in_hand = []
        except KeyboardInterrupt:
            with suppress(InputError):
                for pair in (*in_hand, *self._dispatcher.unclaimed()):
                    self._accept(*pair)
            raise

    def _accept(self, run: Run, outcome: Outcome) -> None:
        if outcome.refusal == "keys":
            raise InputError(outcome.row["message"])
        if self._refused is not None:
            if outcome.refusal:
                self._refused.append((run, outcome))
                return
            refused, self._refused = self._refused, None
            for pair in refused:
                self._save(*pair)
        self._save(run, outcome)

    def _save(self, run: Run, outcome: Outcome) -> None:
        row = {"reused": False, **self._plan.describe(run), **outcome.row}
        self._writer.save(row, run.setting.cut.inputs, run.split, outcome)
        self._observer.finished(row)

    def _waiting(self) -> None:
        pairs = list(self._dispatcher.running.values())
        running = [self._plan.describe(run) | {"doing": lane.doing} for run, lane in pairs]
        self._observer.waiting(running, self._pool.compiling)
