"""A study's runs, and what they share: a cut of the data, a machine and a setting."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from svmbench.learning.formulations import Formulation
from svmbench.study.component import Component
from svmbench.study.fingerprint import fingerprint
from svmbench.study.inputs import Inputs, Split
from svmbench.study.planning.keys import PerRow
from svmbench.study.provenance import cores

# Entries of the samples of the folds that are solved at once. Each takes about 24 bytes.
_MOST_COPIED = 3e7


@dataclass(frozen=True, eq=False)
class Cut:
    """Named inputs as one kernel and one task get them. `keys` say how they were read and cut."""

    name: str
    keys: dict[str, Any]
    inputs: Inputs
    split: Split
    kernel: Component

    @cached_property
    def parts(self) -> dict[int | None, tuple[Split, int]]:
        """Each fold's split, with its number of training rows. Fold None has all the rows."""
        splits = [replace(self.split, fold=fold) for fold in range(self.split.cv or 0)]
        strata = self.inputs.data.strata
        return {s.fold: (s, len(s.rows(strata)[0])) for s in (*splits, self.split)}

    @cached_property
    def contents(self) -> dict[int | None, str]:
        """What each fold's Gram matrix and labels depend on, whatever the data is called."""
        data, test, kernel = self.inputs.data, self.inputs.test, self.kernel
        rows = fingerprint(data.digest, data.class_weight, test and test.digest)
        source = str(kernel.target) if kernel.built_in else kernel.code
        function = replace(kernel, name="", code=source).digest
        return {
            fold: fingerprint(replace(split, inputs=rows).digest, function)
            for fold, (split, _) in self.parts.items()
        }

    @property
    def classes(self) -> int | None:
        schema = self.inputs.data.schema
        return len(schema.labels) if schema.task == "classes" else None

    @property
    def fits_nothing(self) -> bool:
        """Whether one Gram matrix leaks nothing between folds, as nothing is fitted to them."""
        widths = [v for k, v in self.kernel.options.items() if k in ("gamma", "sigma")]
        fits_gamma = self.kernel.built_in and set(widths) == {None}
        is_raw = self.split.scale == "none" and self.keys["missing"] != "impute"
        return is_raw and not fits_gamma

    @cached_property
    def folds_at_once(self) -> int:
        """Of those that need a kernel each: one a core, if their copies of the samples fit."""
        data = self.inputs.data
        is_numeric = data.schema.layout == "features"
        return min(cores(), int(_MOST_COPIED / (data.n * data.d))) if is_numeric else 0


class Machine(NamedTuple):
    """A formulation and its keys. One that does not apply is None, and so multiplies no runs."""

    svm: Formulation
    multiclass: str | None
    C: float | PerRow | None
    lambda_: float | None


@dataclass(frozen=True, eq=False, slots=True)
class Setting:
    """One point of the sweep. Its folds, solver seeds and repeats are its runs."""

    id: str
    cut: Cut
    machine: Machine
    solver: Component
    #: The limits, and the other keys that say how it is run.
    rules: dict[str, Any]
    solver_seeds: list[int]

    @property
    def shares_folds(self) -> bool:
        return self.rules["reuse"] and self.cut.split.cv is not None and self.cut.fits_nothing


class Run(NamedTuple):
    id: str
    setting: Setting
    fold: int | None
    repeat: int
    solver_seed: int

    @classmethod
    def of(cls, setting: Setting, fold: int | None, repeat: int, seed: int | None = None) -> "Run":
        seed = setting.solver_seeds[0] if seed is None else seed
        return cls(fingerprint(setting.id, fold, repeat, seed), setting, fold, repeat, seed)

    @property
    def split(self) -> Split:
        return self.setting.cut.parts[self.fold][0]

    @property
    def n(self) -> int:
        return self.setting.cut.parts[self.fold][1]

    @property
    def C(self) -> float:
        """A number, which a formulation without C ignores."""
        C = self.setting.machine.C
        return C.total / self.n if isinstance(C, PerRow) else C or 1.0

    @property
    def together(self) -> tuple[int, ...]:
        """The folds that are solved side by side with it, which only our fast solvers can do."""
        setting, cut = self.setting, self.setting.cut
        is_fast = setting.solver.built_in and setting.solver.name in ("auto", "block_smo", "newton")
        is_plain = setting.rules["trace"] is not True and not isinstance(setting.machine.C, PerRow)
        is_apt = setting.rules["reuse"] and is_fast and is_plain and cut.kernel.built_in
        if self.fold is None or not is_apt:
            return ()
        folds = tuple(range(cut.split.cv or 0))
        if setting.shares_folds or not (count := cut.folds_at_once):
            return folds * setting.shares_folds
        return folds[self.fold // count * count :][:count]

    @property
    def path(self) -> Hashable:
        """Under `reuse`, what is equal for the runs that follow each other along C; else None."""
        setting = self.setting
        if not setting.rules["reuse"]:
            return None
        same = setting.machine.svm, setting.machine.multiclass, setting.solver, id(setting.rules)
        return setting.cut, self.together or self.fold, self.repeat, self.solver_seed, same

    @property
    def gram(self) -> Hashable:
        """Under `reuse`, what is equal for the runs that share a Gram matrix; else None."""
        setting = self.setting
        fold = None if setting.shares_folds else self.together or self.fold
        return (setting.cut, fold) if setting.rules["reuse"] else None
