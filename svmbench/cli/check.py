"""The `check` command: the conformance suite, a case at a time in a worker process."""

from collections import Counter
from itertools import product

from svmbench.cli.layout import wrapped
from svmbench.conformance import CASES, FAMILY_CASES, Outcome, Verdict
from svmbench.core.protocol import Status
from svmbench.errors import InputError
from svmbench.results.words import describe
from svmbench.study.component import Component
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.overrides import from_arguments
from svmbench.study.planning.request import resolve
from svmbench.study.workers.process import Worker, WorkerDied, borrow, give_back

# A solver that never returns would otherwise take minutes to say so.
_MOST_HANGS, _OVERTIME = 3, Status.TIME_LIMIT
_CHECK = "svmbench.study.workers.solving:check"


def check(words: list[str], config_dir: str | None) -> int:
    """The exit status is 1 if any case failed."""
    given = from_arguments(words)
    if {key.lstrip("+").partition(".")[0] for key in given} - {"gap_tol"} != {"solver"}:
        raise InputError(
            "check takes a solver, its options and gap_tol: check solver=FILE.py:Class"
        )
    cases = resolve(given, Configs(config_dir)).cases
    asked = [pair for case in cases for pair in product(case["solver"], case["gap_tol"])]
    if not all(gap_tol and gap_tol < 1 for _, gap_tol in asked):
        raise InputError("check needs a gap_tol between 0 and 1")
    worker = borrow()
    try:
        failures = sum(_check(worker, solver, gap_tol) for solver, gap_tol in asked)
    except BaseException:
        worker.stop()
        raise
    give_back(worker)
    return int(failures > 0)


def _check(worker: Worker, solver: Component, gap_tol: float) -> int:
    name = f"{solver.name} {describe(solver.options)}".strip()
    try:
        cases = worker.call(_CHECK, None, solver, gap_tol)
    except WorkerDied:  # Each case will say how it dies.
        cases = list(CASES)
    if isinstance(cases, InputError):
        raise cases
    if not cases:
        raise InputError(
            f"the `takes` of {solver.name} names no formulation; "
            'its values are those of the keys svm, svm.loss and svm.bias, or it is "all"'
        )
    width = max(map(len, cases))
    tally = Counter[Outcome]()
    hangs = 0
    for case in cases:
        if hangs == _MOST_HANGS:
            print(f"The other cases are left out: {hangs} in a row ran into the time limit.")
            break
        try:
            verdict = worker.call(_CHECK, case, solver, gap_tol)
        except WorkerDied as death:
            verdict = Verdict(Outcome.FAILED, str(death), _OVERTIME if death.overtime else None)
        if isinstance(verdict, InputError):
            raise verdict
        worker.take_output()
        tally[verdict.outcome] += 1
        hangs = hangs + 1 if (verdict.outcome, verdict.status) == (Outcome.FAILED, _OVERTIME) else 0
        line = f"{verdict.outcome.value:<8}  {case:<{width}}  {verdict.detail}"
        print(line.rstrip(), flush=True)
    if others := len(CASES) + len(FAMILY_CASES) - len(cases):
        print(f"{others} cases are of formulations that are not in its `takes`.")
    counts = ", ".join(f"{tally[outcome]} {outcome.value}" for outcome in Outcome)
    print(*wrapped(f"{name}: {counts}"), sep="\n", flush=True)
    return tally[Outcome.FAILED]
