"""The columns that a study's table has, which depend on its solvers, kernels and keys."""

import json
from typing import Any

from svmbench.study.component import Component
from svmbench.study.planning.keys import READING, PerRow, Sweep, defaults
from svmbench.study.rows import CONTEXT, KERNEL_PARAMETERS, MEASURED

_MACHINE = ("classes", "svm", "nu", "epsilon", "loss", "bias", "multiclass")
_ALWAYS = ("scale", "seed", "solver_seed", "gap_tol", "kkt_tol")
_WHEN_SET = (
    *("lambda", "test", "cv", "subsample", "time_limit", "max_iter", "memory_limit"),
    *("reuse", "trace", *READING),
)
#: Each run is stored with all of these, since a later, wider sweep may show any of them.
RECORDED_KEYS = (*_ALWAYS, *_WHEN_SET)


class Columns:
    """An option's column has its bare name unless that is taken, and then `solver.NAME`."""

    def __init__(self, cases: list[Sweep]) -> None:
        keys = [*_ALWAYS, *(key for key in _WHEN_SET if _is_set(key, cases))]
        if any(isinstance(C, PerRow) for case in cases for C in case["C"]):
            keys.append("C_times_n")
        metrics = (name for case in cases for each in case["metrics"] for name in each)
        scores = (f"{part}_{name}" for name in metrics for part in ("train", "test"))
        outcome = dict.fromkeys(("fold", "repeat", "status", *MEASURED, *scores, "message"))
        taken = {"n", "d", "C_times_n", *defaults(), *_MACHINE, *outcome, *CONTEXT}
        self._names: dict[str, dict[str, str]] = {}
        for group in ("kernel", "solver"):
            options = (option for case in cases for each in case[group] for option in each.options)
            self._names[group] = {o: f"{group}.{o}" if o in taken else o for o in options}
            taken |= {*self._names[group], *KERNEL_PARAMETERS}
        self.kernel = list(self._names["kernel"].values())
        self.solver = list(self._names["solver"].values())
        self.all = [
            *("data", "n", "d", *_MACHINE, "kernel", *self.kernel, "C", "solver", *self.solver),
            *(*outcome, *keys, *CONTEXT),
        ]

    def options(self, group: str, component: Component) -> dict[str, Any]:
        return {self._names[group][key]: cell(value) for key, value in component.options.items()}


def cell(value: Any) -> Any:
    """A value as one cell of the table."""
    if value is None or isinstance(value, str | int | float):
        return value
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError):
        return getattr(value, "__name__", repr(value))


def _is_set(key: str, cases: list[Sweep]) -> bool:
    default = defaults()[key]
    values = (value for case in cases for value in case[key])
    return any(not isinstance(v, str | int | float | None) or v != default for v in values)
