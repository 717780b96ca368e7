"""Expand a request into its runs, and say of each what a worker and the table need to know."""

import math
from collections.abc import Callable, Iterator
from dataclasses import asdict, astuple
from itertools import product
from typing import Any

from svmbench import __version__
from svmbench.core.protocol import Limits
from svmbench.data.sources import locate
from svmbench.errors import InputError
from svmbench.learning.formulations import Formulation
from svmbench.study.fingerprint import fingerprint
from svmbench.study.job import Job
from svmbench.study.planning.columns import RECORDED_KEYS, Columns, cell
from svmbench.study.planning.keys import CAPTION, LIMITS, MAX_RUNS, READING, PerRow, Sweep
from svmbench.study.planning.reading import Reader
from svmbench.study.planning.request import Request
from svmbench.study.planning.runs import Cut, Machine, Run, Setting

# The first keys vary slowest, in the table and in time, so a worker seldom changes its data.
_DATA_KEYS = ("data", *READING, "test", "subsample", "seed", "cv", "scale")
_RULES = (*LIMITS, "reuse", "trace", "threads", "metrics")


class Plan:
    """The runs of a study in the order of its table. `note` is told what was read."""

    def __init__(self, request: Request, note: Callable[[str], None]) -> None:
        self._request = request
        if (count := sum(map(_run_count, request.cases))) > MAX_RUNS:
            raise InputError(f"the sweep has {count:,} runs, over {MAX_RUNS:,}; split the study")
        for case in request.cases:
            _check_early(case)
        self._reader = Reader(note)
        runs: dict[str, Run] = {}
        #: The description of each case that has one, with the settings that it led to.
        self.described: list[tuple[str, list[str]]] = []
        for case in request.cases:
            own = {run.id: run for run in self._runs(case)}
            runs |= own
            if text := case[CAPTION][0]:
                self.described.append((text, sorted({run.setting.id for run in own.values()})))
        self.runs = list(runs.values())
        self.columns = Columns(request.cases)
        self.data_hashes = self._reader.hashes
        self.notes = [line for notes in self._reader.notes for line in notes]

    def job(self, run: Run) -> Job:
        setting, rules = run.setting, run.setting.rules
        trace = rules["trace"]
        if trace == "auto" and (self._request.report or rules["reuse"]):
            trace = self._request.report  # A warm start's trace says little about its solver.
        return Job(
            split=run.split,
            kernel=setting.cut.kernel,
            svm=setting.machine.svm,
            C=run.C,
            multiclass=setting.machine.multiclass or "ovo",
            solver=setting.solver,
            solver_seed=run.solver_seed,
            limits=Limits(*(rules[key] for key in LIMITS)),
            metrics=rules["metrics"],
            trace=trace,
            threads=rules["threads"],
            debug=self._request.debug,
            reuse=rules["reuse"],
            shares_folds=setting.shares_folds and run.fold is not None,
            together=run.together,
            about=self.describe(run),
        )

    def describe(self, run: Run) -> dict[str, Any]:
        """The columns of a run that are known before it starts."""
        setting, cut, data = run.setting, run.setting.cut, run.setting.cut.inputs.data
        svm, multiclass, penalty, lambda_ = setting.machine
        C = None if penalty is None else run.C
        keys = cut.keys | setting.rules | {"solver_seed": run.solver_seed, "lambda": lambda_}
        row = {
            **{key: cell(keys[key]) for key in RECORDED_KEYS},
            "data": cut.name,
            "n": run.n,
            "d": run.n if data.schema.layout == "gram" else data.d,
            "classes": cut.classes,
            "svm": svm.name,
            **asdict(svm),
            "multiclass": multiclass,
            "kernel": cut.kernel.name,
            **self.columns.options("kernel", cut.kernel),
            "C": C,
            "C_times_n": penalty.total if isinstance(penalty, PerRow) else None,
            "solver": setting.solver.name,
            **self.columns.options("solver", setting.solver),
            "fold": run.fold,
            "repeat": run.repeat,
            "problem": fingerprint(cut.contents[run.fold], _identity(svm), multiclass, C),
            "setting": setting.id,
            "run": run.id,
        }
        return {column: value for column, value in row.items() if value is not None}

    def _runs(self, case: Sweep) -> Iterator[Run]:
        every_rule = [dict(zip(_RULES, each, strict=True)) for each in _grid(case, _RULES)]
        for cut, svm in self._cuts(case):
            where = __version__, cut.name, cut.keys["test"], astuple(cut.split), cut.kernel.digest
            posed = fingerprint(where, _identity(svm), self._request.debug)
            folds = [fold for fold in cut.parts if fold is not None or cut.split.cv is None]
            seeds = [cut.split.seed if seed is None else seed for seed in case["solver_seed"]]
            for machine, rules, solver in product(
                _machines(case, cut, svm), every_rule, case["solver"]
            ):
                metrics = {name: getattr(m, "code", m) for name, m in rules["metrics"].items()}
                how = rules | {"metrics": metrics}
                identity = fingerprint(posed, repr(machine[1:]), how, solver.digest)
                setting = Setting(identity, cut, machine, solver, rules, seeds)
                for fold, seed, repeat in product(folds, seeds, range(max(case["repeats"]))):
                    yield Run.of(setting, fold, repeat, seed)

    def _cuts(self, case: Sweep) -> Iterator[tuple[Cut, Formulation]]:
        """Formulations of one task share a cut, and so under `reuse` a Gram matrix."""
        formulations = _formulations(case)
        for *values, kernel in _grid(case, (*_DATA_KEYS, "kernel")):
            keys = dict(zip(_DATA_KEYS, values, strict=True))
            tasks = dict.fromkeys(svm.task for svm in formulations)
            cuts = {task: self._reader.cut(keys, kernel, task) for task in tasks}
            yield from ((cuts[svm.task], svm) for svm in formulations)


def _grid(case: Sweep, keys: tuple[str, ...]) -> Iterator[tuple[Any, ...]]:
    return product(*(case[key] for key in keys))


def _formulations(case: Sweep) -> list[Formulation]:
    return [svm.load()(**svm.options) for svm in case["svm"]]


def _identity(svm: Formulation) -> list[Any]:
    return [svm.name, *(v if isinstance(v, str) else float(v) for v in astuple(svm))]


def _machines(case: Sweep, cut: Cut, svm: Formulation) -> Iterator[Machine]:
    for multiclass in case["multiclass"] if (cut.classes or 0) > 2 else [None]:
        for C, lambda_ in _grid(case, ("C", "lambda")) if svm.uses_C else [(None, None)]:
            yield Machine(svm, multiclass, C if lambda_ is None else 1 / (2 * lambda_), lambda_)


def _run_count(case: Sweep) -> int:
    settings = math.prod(len(case[key]) for key in case if key not in ("cv", "repeats"))
    return settings * sum(folds or 1 for folds in case["cv"]) * max(case["repeats"])


def _check_early(case: Sweep) -> None:
    """Refuse bad limits and parameters, and absent files, before any data is read."""
    for gap_tol, kkt_tol in product(case["gap_tol"], case["kkt_tol"]):
        Limits(gap_tol, kkt_tol)
    for svm in _formulations(case):
        if svm.task == "regression" and math.inf in case["C"]:
            raise InputError(f"{svm.name} needs a finite C: regression has no hard margin")
    for kernel in case["kernel"]:
        if kernel.built_in:
            kernel.kernel()
    for source in (*case["data"], *case["test"]):
        try:
            if isinstance(source, str):
                locate(source)
        except InputError as error:
            if (data_help := case["data_help"][0]) is None:
                raise
            raise InputError(f"{str(error).rpartition('; ')[0] or error}; {data_help}") from error
