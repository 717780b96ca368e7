"""Read the data and expand a request into its runs."""

import math
from collections.abc import Callable, Hashable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

from svmbench import __version__
from svmbench.core.protocol import Limits
from svmbench.data import BUILT_IN, Dataset, Layout, ReadOptions, load_data, load_test
from svmbench.data.scaling import scaling_advice
from svmbench.data.sources import locate
from svmbench.errors import InputError
from svmbench.study.component import Component
from svmbench.study.fingerprint import fingerprint
from svmbench.study.inputs import Inputs, Split
from svmbench.study.job import Job
from svmbench.study.planning.columns import RECORDED_KEYS, Columns, cell
from svmbench.study.planning.keys import LIMITS, MAX_RUNS, READING
from svmbench.study.planning.overrides import Sweep
from svmbench.study.planning.request import Request

# The first keys vary slowest, in the table and in time, so a worker seldom changes its data.
_DATA_KEYS = ("data", *READING, "test", "subsample", "seed", "cv", "scale")
_ORDER = (*_DATA_KEYS, "kernel", "C", *LIMITS, "reuse", "trace", "threads", "repeats", "solver")
_LAYOUTS: dict[str, Layout] = {"Subsequence": "strings", "Precomputed": "gram"}


@dataclass(frozen=True, eq=False, slots=True)
class Setting:
    """One point of the sweep: `values` follow `_ORDER`. Its folds and repeats are its runs."""

    id: str
    values: tuple[Any, ...]
    cut: "Cut"

    def __getitem__(self, key: str) -> Any:
        return self.values[_ORDER.index(key)]

    @property
    def shares_folds(self) -> bool:
        """Whether one Gram matrix leaks nothing between folds, as nothing is fitted to them."""
        kernel, split = self["kernel"], self.cut.split
        widths = [kernel.options.get(key) for key in ("gamma", "sigma")]
        fitted = str(kernel.target).endswith(":Gaussian") and widths == [None, None]
        return self["reuse"] and split.cv is not None and split.scale == "none" and not fitted


class Run(NamedTuple):
    id: str
    setting: Setting
    fold: int | None
    repeat: int

    @classmethod
    def of(cls, setting: Setting, fold: int | None, repeat: int) -> "Run":
        return cls(fingerprint(setting.id, fold, repeat), setting, fold, repeat)

    @property
    def split(self) -> Split:
        return self.setting.cut.parts[self.fold][0]

    @property
    def path(self) -> Hashable:
        """Under `reuse`, what is equal for the runs that differ in C alone; else None."""
        setting = self.setting
        others = setting.values[_ORDER.index("C") + 1 :]
        return (setting.cut, self.fold, self.repeat, others) if setting["reuse"] else None

    @property
    def gram(self) -> Hashable:
        """Under `reuse`, what is equal for the runs that share a Gram matrix; else None."""
        setting = self.setting
        fold = None if setting.shares_folds else self.fold
        return (setting.cut, fold) if setting["reuse"] else None


@dataclass(frozen=True, eq=False)
class Cut:
    """Named inputs as one kernel gets them, and each fold's `Split`. Fold None has all the rows."""

    name: str
    test_name: str | float | None
    inputs: Inputs
    split: Split

    @cached_property
    def parts(self) -> dict[int | None, tuple[Split, int]]:
        """Each split, with its number of training rows."""
        splits = [replace(self.split, fold=fold) for fold in range(self.split.cv or 0)]
        return {s.fold: (s, len(s.rows(self.inputs.data.strata)[0])) for s in (*splits, self.split)}


class Plan:
    """The runs of a study in the order of its table. `note` is told what was read."""

    def __init__(self, request: Request, note: Callable[[str], None]) -> None:
        self._traced = request.report
        if (count := sum(map(_run_count, request.cases))) > MAX_RUNS:
            raise InputError(f"the sweep has {count:,} runs, over {MAX_RUNS:,}; split the study")
        for case in request.cases:
            _check_early(case, request.data_help)
        self._reader = _Reader(note)
        runs: dict[str, Run] = {}
        #: The description of each case that has one, with the settings that it led to.
        self.described: list[tuple[str, list[str]]] = []
        for case in request.cases:
            own = {run.id: run for run in self._runs(case)}
            runs |= own
            if text := case["description"][0]:
                self.described.append((text, sorted({run.setting.id for run in own.values()})))
        self.runs = list(runs.values())
        self.columns = Columns(request.cases)

    @property
    def data_hashes(self) -> dict[str, str]:
        return self._reader.hashes

    @property
    def notes(self) -> list[str]:
        return [line for notes in self._reader.notes for line in notes]

    def job(self, run: Run) -> Job:
        setting = run.setting
        trace = setting["trace"]
        if trace == "auto" and (self._traced or setting["reuse"]):
            trace = self._traced  # A warm start's trace says little about its solver.
        return Job(
            run.split,
            setting["kernel"],
            setting["C"],
            setting["solver"],
            Limits(*(setting[key] for key in LIMITS)),
            trace=trace,
            threads=setting["threads"],
            reuse=setting["reuse"],
            shares_folds=setting.shares_folds and run.fold is not None,
            about=self.describe(run),
        )

    def describe(self, run: Run) -> dict[str, Any]:
        """The columns of a run that are known before it starts."""
        setting, cut = run.setting, run.setting.cut
        kernel, solver, data = setting["kernel"], setting["solver"], cut.inputs.data
        keys = dict(zip(_ORDER, setting.values, strict=True)) | {"test": cut.test_name}
        row = {
            **{key: cell(keys[key]) for key in RECORDED_KEYS},
            "data": cut.name,
            "n": cut.parts[run.fold][1],
            "d": cut.parts[run.fold][1] if data.schema.layout == "gram" else data.d,
            "kernel": kernel.name,
            **self.columns.options("kernel", kernel),
            "C": setting["C"],
            "solver": solver.name,
            **self.columns.options("solver", solver),
            "fold": run.fold,
            "repeat": run.repeat,
            "problem": fingerprint(cut.name, run.split.digest, kernel.digest, setting["C"]),
            "setting": setting.id,
            "run": run.id,
        }
        return {column: value for column, value in row.items() if value is not None}

    def _runs(self, case: Sweep) -> Iterator[Run]:
        later = _ORDER[len(_DATA_KEYS) + 1 :]
        for *values, kernel in product(*(case[key] for key in (*_DATA_KEYS, "kernel"))):
            cut = self._reader.cut(dict(zip(_DATA_KEYS, values, strict=True)), kernel)
            posed = __version__, cut.name, cut.test_name, astuple(cut.split), kernel.digest
            folds = [fold for fold in cut.parts if fold is not None or cut.split.cv is None]
            for *rules, repeats, solver in product(*(case[key] for key in later)):
                identity = fingerprint(posed, rules, solver.digest)
                setting = Setting(identity, (*values, kernel, *rules, repeats, solver), cut)
                for fold, repeat in product(folds, range(repeats)):
                    yield Run.of(setting, fold, repeat)


class _Reader:
    """Reads each file once, and gives different data different names."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.hashes: dict[str, str] = {}
        self.notes: list[tuple[str, ...]] = []
        self._note = note
        self._read: dict[Any, Dataset] = {}
        self._names: dict[Any, str] = {}
        self._inputs: dict[str, Inputs] = {}

    def cut(self, keys: dict[str, Any], kernel: Component) -> Cut:
        source, test = keys["data"], keys["test"]
        options = ReadOptions(
            **{key: keys[key] for key in READING},
            layout=self._layout(keys, kernel),
            seed=keys["seed"] if isinstance(source, str) and source in BUILT_IN else 0,
        )
        name, data = self._load(source, options, lambda: load_data(source, options))
        is_unscaled = keys["scale"] == "none" and kernel.name in ("rbf", "poly")
        if is_unscaled and (advice := scaling_advice(data.X)):
            self._tell((f"{name}: {advice}",))
        test_name, test_data = test, None
        if not (test is None or isinstance(test, float)):
            trained = options, data.schema
            test_name, test_data = self._load(
                test, trained, lambda: load_test(test, data.schema, options)
            )
        inputs = Inputs(data, test_data)
        inputs = self._inputs.setdefault(inputs.digest, inputs)
        held_out = test if test_data is None else None
        cuts = keys["subsample"], held_out, keys["cv"], None
        return Cut(
            name, test_name, inputs, Split(inputs.digest, *cuts, keys["seed"], keys["scale"])
        )

    def _layout(self, keys: dict[str, Any], kernel: Component) -> Layout:
        if kernel.built_in:
            return _LAYOUTS.get(str(kernel.target).partition(":")[2], "features")
        return "features" if keys["text"] is None else "strings"

    def _load(self, source: Any, how: Any, read: Callable[[], Dataset]) -> tuple[str, Dataset]:
        key = source if isinstance(source, str) else id(source)
        if (key, how) not in self._read:
            data = self._read[key, how] = read()
            if key not in self._names:
                numbered = f"{data.name} {len(self._names) + 1}"
                names = data.name, source if isinstance(source, str) else numbered, numbered
                self._names[key] = next(n for n in names if n not in self._names.values())
            self.hashes.setdefault(self._names[key], data.digest)
            self._tell(data.notes)
        return self._names[key], self._read[key, how]

    def _tell(self, lines: tuple[str, ...]) -> None:
        if lines not in self.notes:
            self.notes.append(lines)
            for line in lines:
                self._note(line)


def _run_count(case: Sweep) -> int:
    settings = math.prod(len(case[key]) for key in _ORDER if key not in ("cv", "repeats"))
    return settings * sum(folds or 1 for folds in case["cv"]) * sum(case["repeats"])


def _check_early(case: Sweep, data_help: str | None) -> None:
    """Refuse bad limits and kernel parameters, and absent files, before any data is read."""
    for gap_tol, kkt_tol in product(case["gap_tol"], case["kkt_tol"]):
        Limits(gap_tol, kkt_tol)
    for kernel in case["kernel"]:
        if kernel.built_in:
            kernel.kernel()
    for source in (*case["data"], *case["test"]):
        try:
            if isinstance(source, str):
                locate(source)
        except InputError as error:
            if data_help is None:
                raise
            raise InputError(f"{str(error).rpartition('; ')[0] or error}; {data_help}") from error
