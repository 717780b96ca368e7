"""The one pass from keys to a study's cases: lay them over each other, choose, resolve, check."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

from svmbench.errors import InputError
from svmbench.study.planning.choices import Chooser
from svmbench.study.planning.configs import Configs
from svmbench.study.planning.interpolation import Interpolator, mentioned
from svmbench.study.planning.keys import CAPTION, GROUPS, WHOLE_STUDY, Sweep, checked, defaults
from svmbench.study.planning.overrides import from_values


@dataclass(frozen=True)
class Request:
    """A study as asked for. Each case is a full grid, with a `Component` for each choice."""

    cases: list[Sweep]
    jobs: int
    cluster: str | None
    debug: bool
    experiment: str | None
    description: str | None
    output: str | None
    report: bool


def resolve(given: Sweep, configs: Configs, config_name: str | None = None) -> Request:
    """`given` wins over a case, an experiment, `config_name`, a data file and the defaults."""
    file = {} if config_name is None else configs.experiment(config_name)
    named = given.get("experiment", [file.pop("experiment", None)])
    if (experiment := _single("experiment", named)) is not None:
        file = file | {"experiment": None} | configs.experiment(str(experiment))
        if file["experiment"] is not None:
            raise InputError(f"to build {experiment} on another, write defaults: [NAME, _self_]")
    given = given | {"experiment": [experiment or config_name]}
    written = [keys for case in _cases(file, given) for keys in _with_groups(case, configs)]
    chooser, interpolator = Chooser(configs), Interpolator()
    grids = [chooser.chosen(_default_sweep() | keys) for keys in written]
    # A key of the user's own is no slip if another refers to it. An experiment's option may lose
    # its solver to the command line; the user's own may not.
    skipped = mentioned(values for grid in grids for values in grid.values()) - {*GROUPS}
    skipped |= {CAPTION, *({*GROUPS} & {*given})}
    chooser.require_known(key for key in given if key.partition(".")[0] in GROUPS)
    chooser.require_known(k for keys in written for k in keys if k.partition(".")[0] not in skipped)
    cases = [_checked(case) for grid in grids for case in interpolator.cases(grid)]
    whole = {key: _single(key, [v for case in cases for v in case.pop(key)]) for key in WHOLE_STUDY}
    return Request(cases, **whole)


@cache
def _default_sweep() -> Sweep:
    return from_values(defaults()) | {CAPTION: [None]}


def _cases(file: dict[str, Any], given: Sweep) -> Iterator[Sweep]:
    """`data=` picks an experiment's own cases of that data; other data goes through them all."""
    listed = file.pop("cases", None) or [{}]
    if not isinstance(listed, list) or not all(isinstance(case, Mapping) for case in listed):
        raise InputError("an experiment's cases must be a list of mappings of keys")
    shared, cases = from_values(file), [from_values(case) for case in listed]
    for case in cases:
        case[CAPTION] = case.pop("description", [None])
    if len(cases) == 1 or "data" not in given:
        yield from (shared | case | given for case in cases)
        return
    for data in given["data"]:
        name = Path(data).name if isinstance(data, str) else None
        own = [case for case in cases if name in [Path(str(d)).name for d in case.get("data", [])]]
        yield from (shared | case | given | {"data": [data]} for case in own or cases)


def _with_groups(keys: Sweep, configs: Configs) -> Iterator[Sweep]:
    """Where the config folder has data/NAME.yaml, `data=NAME` stands for that file's keys."""
    groups = [key for key in keys if key not in (*GROUPS, "experiment") and configs.is_group(key)]
    for names in product(*(keys[group] for group in groups)):
        below: Sweep = {}
        for group, name in zip(groups, names, strict=True):
            if group in defaults():
                below[group] = [name]
            if configs.has(group, name) or not (group in defaults() or name is None):
                below |= from_values(configs.option(group, name))
        yield below | {key: values for key, values in keys.items() if key not in groups}


def _checked(case: Sweep) -> Sweep:
    is_replaced = {"C": None not in case["lambda"]}
    return {
        key: case[key] if is_replaced.get(key) else [checked(key, value) for value in case[key]]
        for key in _default_sweep()
    }


def _single(key: str, values: list[Any]) -> Any:
    if any(value != values[0] for value in values):
        raise InputError(f"{key} applies to the whole study, so it cannot be swept; give one value")
    return values[0]
