"""Deal runs out to lanes, and collect their outcomes as they finish."""

import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from queue import Empty, Queue
from typing import TypeAlias

from svmbench.arrays import Array
from svmbench.core.protocol import Status
from svmbench.study.folder import model_path
from svmbench.study.job import Outcome
from svmbench.study.planning.plan import Plan
from svmbench.study.planning.runs import Run
from svmbench.study.workers.lanes import DebugPool, Lane, LaneLost, Pool

#: Runs that one lane does in order: a single one, or under `reuse` a path of rising C.
Chain: TypeAlias = list[Run]

_MOST_LOSSES = 3
_POLL_SECONDS = 0.1


class Backlog:
    """Chains in groups that share a Gram matrix. A lane stays with its group while that lasts."""

    def __init__(self, runs: Iterable[Run], finished: set[str]) -> None:
        chains: dict[Hashable, Chain] = defaultdict(list)
        for run in _interleaved(runs):
            chains[run.path or run.id].append(run)
        self._groups: dict[Hashable, deque[Chain]] = defaultdict(deque)
        for chain in chains.values():
            if not finished.issuperset(run.id for run in chain):
                chain.sort(key=lambda run: run.C)
                self._groups[chain[0].gram].append(chain)
        # Grids tend to end with their hardest kernels, and lanes finish together if those go first.
        self._unopened = list(self._groups)
        self._lock = threading.Lock()
        self.size = sum(map(len, self._groups.values()))

    def take(self, previous: Chain | None) -> Chain | None:
        with self._lock:
            if not self._groups:
                return None
            if previous and previous[0].gram in self._groups:
                group = previous[0].gram
            elif self._unopened:
                group = self._unopened.pop()
            else:  # Helping out costs a second copy of the matrix, but beats standing idle.
                group = max(self._groups, key=lambda key: len(self._groups[key]))
            chain = self._groups[group].popleft()
            if not self._groups[group]:
                del self._groups[group]
            self.size -= 1
            return chain

    def put_back(self, chain: Chain) -> None:
        with self._lock:
            self._groups[chain[0].gram].appendleft(chain)
            self.size += 1


class Dispatcher:
    """A thread drives each lane. `running` holds the runs in progress, by id."""

    def __init__(self, plan: Plan, pool: Pool, folder: Path, finished: set[str]) -> None:
        self.running: dict[str, tuple[Run, Lane]] = {}
        self._plan, self._pool, self._folder = plan, pool, folder
        self._finished = set(finished)
        self._losses: Counter[str] = Counter()
        self._ending = False
        # None marks the end of a lane. Room is limited, so that a slow disk holds the lanes back.
        self._results: Queue[tuple[Run, Outcome] | BaseException | None] = Queue()
        self._room = threading.Semaphore(16)

    def outcomes(
        self, runs: Iterable[Run], waiting: Callable[[], None]
    ) -> Generator[tuple[Run, Outcome], None, None]:
        """Those of the runs that are not finished. Closing the generator ends the rest."""
        backlog = Backlog(runs, self._finished)
        if isinstance(self._pool, DebugPool):
            yield from self._follow(self._pool, backlog)
            return
        lanes: list[tuple[Lane, threading.Thread]] = []
        active = 0
        try:
            while active or backlog.size:
                for lane in self._pool.new_lanes(backlog.size):
                    thread = threading.Thread(target=self._drive, args=(lane, backlog), daemon=True)
                    lanes.append((lane, thread))
                    thread.start()
                    active += 1
                try:
                    result = self._results.get(timeout=_POLL_SECONDS)
                except Empty:
                    waiting()
                    continue
                if isinstance(result, BaseException):
                    raise result
                if result is None:
                    active -= 1
                else:
                    yield result
                    self._room.release()
        finally:
            if active:
                self._ending = True
                self._room.release(active)
                for lane, _ in lanes:
                    lane.abort()
                for _, thread in lanes:
                    thread.join(5)

    def unclaimed(self) -> list[tuple[Run, Outcome]]:
        """Runs that had finished, but were not yet handed over, when the rest were ended."""
        return [result for result in self._results.queue if isinstance(result, tuple)]

    def _drive(self, lane: Lane, backlog: Backlog) -> None:
        try:
            for result in self._follow(lane, backlog):
                self._results.put(result)
                self._room.acquire()
        except BaseException as error:
            self._results.put(error)
        finally:
            lane.close()
            self._results.put(None)

    def _follow(self, lane: Lane, backlog: Backlog) -> Iterator[tuple[Run, Outcome]]:
        chain = None
        try:
            while not self._ending and (chain := backlog.take(chain)):
                yield from self._climb(lane, chain)
        except LaneLost:
            backlog.put_back(chain or [])

    def _climb(self, lane: Lane, chain: Chain) -> Iterator[tuple[Run, Outcome]]:
        start: tuple[float, Array | Path] | None = None
        for run in chain:
            answer: Array | Path | None
            if run.id in self._finished and run.together:
                continue
            if run.id in self._finished:
                answer = path if (path := model_path(self._folder, run.id)).is_file() else None
            else:
                outcome = self._attempt(lane, run, start)
                if self._ending:
                    return
                self._finished.add(run.id)
                yield run, outcome
                answer = outcome.alpha
            start = None if answer is None else (run.C, answer)

    def _attempt(self, lane: Lane, run: Run, start: tuple[float, Array | Path] | None) -> Outcome:
        if self._losses[run.id] >= _MOST_LOSSES:
            message = f"{_MOST_LOSSES} Dask workers were lost while running it"
            return Outcome({"status": Status.FAILED.value, "message": message})
        job = self._plan.job(run)
        if start is not None:
            C, answer = start
            job = replace(
                job, start=(C, answer.read_bytes() if isinstance(answer, Path) else answer)
            )
        self.running[run.id] = run, lane
        try:
            outcome = lane.run(job, run.setting.cut.inputs)
        except LaneLost:
            self._losses[run.id] += 1
            raise
        finally:
            del self.running[run.id]
        outcome.row["jobs"] = self._pool.size
        return outcome


def _interleaved(runs: Iterable[Run]) -> list[Run]:
    """Fold by fold within each cut of the data, and with the solvers taking turns in each repeat.

    Taking turns spreads any drift in the machine's speed over all of them.
    """
    first: dict[Hashable, int] = {}

    def place(run: Run) -> tuple[int, ...]:
        setting = run.setting
        cut = first.setdefault(setting.cut, len(first))
        problem = first.setdefault((setting.cut, setting.machine), len(first))
        return cut, run.fold or 0, problem, run.solver_seed, run.repeat

    return sorted(runs, key=place)
