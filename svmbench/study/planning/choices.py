"""Turn the choices of a grid's solvers, kernels, formulations and metrics into `Component`s."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob

from svmbench.errors import InputError
from svmbench.study.component import Component
from svmbench.study.planning.configs import Configs, located
from svmbench.study.planning.interpolation import Interpolator
from svmbench.study.planning.keys import GROUPS, MAX_RUNS, Sweep, defaults, nearest
from svmbench.study.planning.overrides import from_values
from svmbench.study.planning.plugins import REQUIRED, from_object, from_target


class Chooser:
    """Looks each choice up once, and remembers which options exist."""

    def __init__(self, configs: Configs) -> None:
        self._configs = configs
        self._named: dict[tuple[str, str], Component] = {}
        self._codes: dict[tuple[str, str], list[str]] = {}
        self._known = {f"{group}._target_" for group in GROUPS}

    def chosen(self, grid: Sweep) -> Sweep:
        """The grid with a `Component` for each choice and each value of the options that it has."""
        most = MAX_RUNS // 10
        case = {group: [*islice(self._variants(group, grid), most)] for group in GROUPS}
        if any(len(components) == most for components in case.values()):
            raise InputError("the options sweep too many values; split the study")
        case |= {k: v for k, v in grid.items() if k.lstrip("+").partition(".")[0] not in GROUPS}
        return case | {"metrics": [self._metrics(listed) for listed in grid["metrics"]]}

    def require_known(self, keys: Iterable[str]) -> None:
        for key in keys:
            group, _, option = key.partition(".")
            if key in defaults() or key in self._known or key.startswith(("+solver.", "+kernel.")):
                continue
            if group in GROUPS:
                own = sorted(k for k in self._known if k.startswith(f"{group}.") and "._" not in k)
                rest = f"the options are {', '.join(own)}" if own else "it has no options"
                raise InputError(f"no chosen {group} has {option!r}; {nearest(key, own)}{rest}")
            if key in ("X", "y"):
                raise InputError(f"there is no key {key!r}; pass arrays as data=(X, y)")
            known = sorted({*self._known, "svm.nu", "svm.epsilon"})
            meant = next((each for each in known if each.endswith(f".{key}")), key)
            hint = nearest(meant, [*defaults(), *known])
            raise InputError(f"there is no key {key!r}; {hint}--help lists the keys")

    def _variants(self, group: str, grid: Sweep) -> Iterator[Component]:
        choices = [{"_target_": each} for each in grid.get(f"{group}._target_", [])] or grid[group]
        if isinstance(choices[0], Glob):
            choices = choices[0].filter(self._configs.names(group))
        if not choices:
            raise InputError(f"no {group} matches that glob")
        for choice in choices:
            base = self._named_apart(group, self._component(group, choice))
            self._known |= {f"{group}.{option}" for option in base.options}
            # No option of ours is a list, so a list in `{name: rbf, gamma: [1, 2]}` sweeps.
            lists = {k: v for k, v in base.options.items() if base.built_in and isinstance(v, list)}
            swept = {}
            for key, values in (from_values({group: lists}) | grid).items():
                owner, _, option = key.lstrip("+").partition(".")
                if owner == group and (option in base.options or key.startswith("+")):
                    swept[option] = values
            for point in product(*swept.values()):
                yield _complete(group, base.with_options(dict(zip(swept, point, strict=True))))

    def _component(self, group: str, choice: Any) -> Component:
        if isinstance(choice, Mapping):
            options = {k: choice[k] for k in choice if k not in ("name", "_target_", "_partial_")}
            if "_target_" in choice:
                return self._target(choice["_target_"], choice.get("name")).with_options(options)
            base = self._component(group, choice.get("name"))
            if base.built_in and (odd := next((k for k in options if k not in base.options), None)):
                hint = nearest(odd, base.options)
                raise InputError(f"{base.name} has no option {odd!r}; {hint}remove it")
            return base.with_options(options)
        if not isinstance(choice, str):
            if isinstance(choice, int | float | None) or group == "svm":
                raise InputError(f"{group} must be a name, such as {self._configs.names(group)[0]}")
            return from_object(choice)
        if (group, choice) not in self._named:
            if choice.endswith(".py"):
                raise InputError(f"say what to take from the file, as in {group}={choice}:Name")
            if set(choice) & set(":.") and not self._configs.has(group, choice):
                config = {"_target_": choice}
            else:
                config = self._configs.option(group, choice) | {"name": choice}
            self._named[group, choice] = self._component(group, config)
        return self._named[group, choice]

    def _target(self, target: Any, name: str | None = None) -> Component:
        target = Interpolator().resolved("_target_", str(target), {})
        return from_target(located(target, [Path(), *self._configs.homes]), name)

    def _named_apart(self, group: str, component: Component) -> Component:
        """Different code under one name would pass for one solver, so later ones gain a number."""
        seen = self._codes.setdefault((group, component.name), [])
        if component.code not in seen:
            seen.append(component.code)
        number = seen.index(component.code)
        return replace(component, name=f"{component.name} {number + 1}") if number else component

    def _metrics(self, listed: Any) -> dict[str, str | Component]:
        """Each scorer's name or function, by the name that its columns take."""
        found: dict[str, str | Component] = {}
        for each in listed if isinstance(listed, list | tuple) else [listed] if listed else []:
            if callable(each) or ":" in str(each):
                function = from_object(each) if callable(each) else self._target(each)
                each = replace(function, options={})
            name = str(getattr(each, "name", each))
            if name in found or not name.isidentifier():
                raise InputError(
                    f"cannot name columns after the metric {name!r}; give each once, as a scorer "
                    "of scikit-learn's, a named function or FILE.py:function"
                )
            found[name] = each
        return found


def _complete(group: str, component: Component) -> Component:
    words = {key: value for key, value in component.options.items() if isinstance(value, str)}
    if component.built_in and words.get("gamma") in ("scale", "auto"):
        raise InputError(
            "kernel.gamma must be a number; for rbf, scikit-learn's 'scale' is the "
            "default, and its 'auto' is 1/d, written like 1/30"
        )
    if absent := [key for key, word in words.items() if word == REQUIRED]:
        raise InputError(f"{component.name} needs a value: add {group}.{absent[0]}=...")
    return component
