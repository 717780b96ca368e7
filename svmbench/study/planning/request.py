"""Lay a user's keys over an experiment and the defaults, and look up the solvers and kernels."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

import yaml

from svmbench.errors import InputError
from svmbench.study.component import Component
from svmbench.study.planning.configs import Configs, defaults, nearest
from svmbench.study.planning.keys import GROUPS, MAX_RUNS, WHOLE_STUDY, Sweep, checked
from svmbench.study.planning.overrides import Pattern, from_values
from svmbench.study.planning.plugins import REQUIRED, from_object, from_target, metrics


@dataclass(frozen=True)
class Request:
    """A study as asked for. Each case is a full grid, with `Component`s as solvers and kernels."""

    cases: list[Sweep]
    jobs: int
    cluster: str | None
    experiment: str | None
    description: str | None
    output: str | None
    report: bool
    debug: bool
    #: What the experiment says about getting its data.
    data_help: str | None

    def to_yaml(self) -> str:
        """The resolved config, in the form of an experiment file."""
        cases = [{key: _written(key, values) for key, values in c.items()} for c in self.cases]
        shared = {
            key: value
            for key, value in cases[0].items()
            if key != "description" and all(case[key] == value for case in cases)
        }
        whole = {key: getattr(self, key) for key in ("description", "jobs", "cluster", "report")}
        own = [
            {k: v for k, v in case.items() if k not in shared and (v or k != "description")}
            for case in cases
        ]
        config = shared | whole | ({"cases": own} if any(own) else {})
        return "".join(_as_yaml(_to_json({key: value})) for key, value in config.items())


def resolve(given: Sweep, configs: Configs) -> Request:
    """`given` wins over an experiment's cases, then come its other keys, then the defaults."""
    experiment = _single("experiment", given.get("experiment", [None]))
    file = {} if experiment is None else configs.experiment(str(experiment))
    data_help = file.pop("data_help", None)
    listed = file.pop("cases", None) or [{}]
    if not isinstance(listed, list) or not all(isinstance(case, Mapping) for case in listed):
        raise InputError(f"cases in {experiment} must be a list of mappings of keys")
    layers = [from_values(case) for case in listed]
    if misplaced := [key for layer in layers for key in layer if key in WHOLE_STUDY]:
        raise InputError(f"{misplaced[0]} applies to the whole study; move it out of cases")
    layers, given = [_one_penalty(layer) for layer in layers], _one_penalty(given)
    base = _default_sweep() | _one_penalty(from_values(file))
    whole = {key: _single(key, (base | given)[key]) for key in (*WHOLE_STUDY, "description")}
    grids = [
        base | layer | given | chosen | {"description": layer.get("description", [None])}
        for layer, chosen in _chosen_cases(layers, given)
    ]
    lookup = _Lookup(configs)
    cases = [lookup.case(grid) for grid in grids]
    # An experiment's option may lose its solver to the command line; the user's own may not.
    lookup.require_used(given if set(GROUPS) & set(given) else [k for g in grids for k in g])
    return Request(_named_apart(cases), data_help=data_help, **whole)


@cache
def _default_sweep() -> Sweep:
    return from_values(defaults())


def _one_penalty(layer: Sweep) -> Sweep:
    """C and lambda say the same thing, so either replaces both in the layers below."""
    given = [key for key in ("C", "lambda") if layer.get(key, [None]) != [None]]
    if len(given) == 2:
        raise InputError("give C or lambda, not both: C = 1/(2 lambda)")
    return layer | {"C" if "lambda" in given else "lambda": [None]} if given else layer


def _single(key: str, values: list[Any]) -> Any:
    if len(values) != 1:
        raise InputError(f"{key} applies to the whole study, so it cannot be swept; give one value")
    return checked(key, values[0])


def _chosen_cases(layers: list[Sweep], given: Sweep) -> list[tuple[Sweep, Sweep]]:
    """`data=` picks an experiment's own cases of that data; other data goes through them all."""
    chosen: list[tuple[Sweep, Sweep]] = []
    for data in given.get("data", []):
        own = [
            layer
            for layer in layers
            if isinstance(data, str)
            and Path(data).name in [Path(str(name)).name for name in layer.get("data", [])]
        ]
        chosen += [(layer, {"data": [data]}) for layer in own or layers]
    return chosen if chosen and len(layers) > 1 else [(layer, {}) for layer in layers]


class _Lookup:
    """Resolves each solver and kernel once, and remembers which options exist."""

    def __init__(self, configs: Configs) -> None:
        self._configs = configs
        self._named: dict[tuple[str, str], Component] = {}
        self._known = {f"{group}._target_" for group in GROUPS}

    def case(self, grid: Sweep) -> Sweep:
        case = {group: self._components(group, grid) for group in GROUPS}
        for key, values in grid.items():
            if key.lstrip("+").partition(".")[0] in GROUPS or key in WHOLE_STUDY:
                continue
            if key not in defaults():
                raise self._unknown(key)
            is_replaced = key == "C" and None not in grid["lambda"]
            case[key] = values if is_replaced else [checked(key, value) for value in values]
        case["metrics"] = [metrics(listed) for listed in case["metrics"]]
        return case

    def require_used(self, keys: Any) -> None:
        for key in keys:
            if "." in key and not key.startswith("+") and key not in self._known:
                raise self._unknown(key)

    def _unknown(self, key: str) -> InputError:
        group, _, option = key.partition(".")
        if group in GROUPS:
            own = sorted(k for k in self._known if k.startswith(f"{group}.") and "._" not in k)
            rest = f"the options are {', '.join(own)}" if own else "it has no options"
            return InputError(f"no chosen {group} has {option!r}; {nearest(key, own)}{rest}")
        if key in ("X", "y"):
            return InputError(f"there is no key {key!r}; pass arrays as data=(X, y)")
        meant = next((known for known in sorted(self._known) if known.endswith(f".{key}")), key)
        meant = "output" if group == "hydra" else meant
        hint = nearest(meant, [*defaults(), *self._known])
        return InputError(f"there is no key {key!r}; {hint}--help lists the keys")

    def _components(self, group: str, grid: Sweep) -> list[Component]:
        choices = grid[group]
        if targets := grid.get(f"{group}._target_") or grid.get(f"+{group}._target_"):
            choices = [{"_target_": target} for target in targets]
        if isinstance(choices[0], Pattern):
            choices = choices[0].matching(self._configs.names(group))
            if not choices:
                raise InputError(f"no {group} matches that glob")
        components = []
        for choice in choices:
            base = self._component(group, choice)
            self._known |= {f"{group}.{option}" for option in base.options}
            swept = _swept_options(group, base, grid)
            for values in product(*swept.values()):
                components.append(base.with_options(dict(zip(swept, values, strict=True))))
                if len(components) > MAX_RUNS // 10:
                    raise InputError(
                        f"the {group}'s options sweep too many values; split the study"
                    )
        for component in components:
            _require_values(group, component)
        return components

    def _component(self, group: str, choice: Any) -> Component:
        if isinstance(choice, Mapping):
            options = {
                k: v for k, v in choice.items() if k not in ("name", "_target_", "_partial_")
            }
            if "_target_" in choice:
                base = from_target(str(choice["_target_"]), choice.get("name"))
            else:
                base = self._component(group, choice.get("name"))
            for option in options:
                if base.built_in and "_target_" not in choice and option not in base.options:
                    hint = nearest(option, base.options)
                    raise InputError(f"{base.name} has no option {option!r}; {hint}remove it")
            return base.with_options(options)
        if isinstance(choice, int | float | None) or (
            group == "svm" and not isinstance(choice, str)
        ):
            raise InputError(f"{group} must be a name, such as {self._configs.names(group)[0]}")
        if not isinstance(choice, str):
            return from_object(choice)
        if (group, choice) not in self._named:
            if choice.endswith(".py"):
                raise InputError(f"say what to take from the file, as in {group}={choice}:Name")
            is_target = choice not in self._configs.names(group) and set(choice) & set(":.")
            config = {} if is_target else self._configs.option(group, choice) | {"name": choice}
            self._named[group, choice] = self._component(group, config or {"_target_": choice})
        return self._named[group, choice]


def _swept_options(group: str, base: Component, grid: Sweep) -> Sweep:
    """The values of each option that `base` has, or that a key with `+` adds."""
    # No option of ours is a list, so a list in `{name: rbf, gamma: [1, 2]}` sweeps.
    lists = {k: v for k, v in base.options.items() if base.built_in and isinstance(v, list)}
    swept = {}
    for key, values in (from_values({group: lists}) | grid).items():
        owner, _, option = key.lstrip("+").partition(".")
        is_added = key.startswith("+") and option != "_target_"
        if owner == group and (option in base.options or is_added):
            swept[option] = values
    return swept


def _require_values(group: str, component: Component) -> None:
    words = {key: value for key, value in component.options.items() if isinstance(value, str)}
    if component.built_in and words.get("gamma") in ("scale", "auto"):
        raise InputError(
            "kernel.gamma must be a number; for rbf, scikit-learn's 'scale' is the "
            "default, and its 'auto' is 1/d, written like 1/30"
        )
    if absent := [key for key, word in words.items() if word == REQUIRED]:
        raise InputError(f"{component.name} needs a value: add {group}.{absent[0]}=...")


def _named_apart(cases: list[Sweep]) -> list[Sweep]:
    """Different code under one name would pass for one solver, so later ones gain a number."""
    codes: dict[tuple[str, str], list[str]] = {}
    for case, group in product(cases, GROUPS):
        for place, component in enumerate(case[group]):
            seen = codes.setdefault((group, component.name), [])
            if component.code not in seen:
                seen.append(component.code)
            if number := seen.index(component.code):
                case[group][place] = replace(component, name=f"{component.name} {number + 1}")
    return cases


def _written(key: str, values: list[Any]) -> Any:
    if key in GROUPS:
        values = [component.origin | component.options for component in values]
    elif key == "metrics":
        values = [
            [m if isinstance(m, str) else m.origin.get("_target_", m.name) for m in each.values()]
            for each in values
        ]
    elif key == "C":
        values = [v if isinstance(v, float | None) else repr(v) for v in values]
    elif key in ("data", "test"):
        values = [
            v if isinstance(v, str | float | None) else f"<{type(v).__name__}>" for v in values
        ]
    elif key in ("drop", "categorical", "positive") and len(values) > 1:
        values = [v if isinstance(v, list) else [] if v is None else [v] for v in values]
    return values[0] if len(values) == 1 else values


_to_json = json.JSONEncoder(default=repr).encode


@lru_cache(maxsize=256)
def _as_yaml(entry: str) -> str:
    """PyYAML takes longer than a small solve, and a program's studies share most entries."""
    return yaml.safe_dump(json.loads(entry), sort_keys=False, allow_unicode=True)
