"""A request as an experiment file, which with the source of its plug-ins can be run again."""

import json
from functools import lru_cache
from pathlib import PurePath, PurePosixPath
from typing import Any

import yaml

from svmbench.study.component import Component
from svmbench.study.planning.keys import CAPTION, GROUPS, LISTS, Sweep
from svmbench.study.planning.request import Request

_WHOLE = ("description", "jobs", "report")
_loaded = lru_cache(maxsize=16)(yaml.safe_load)


def shown_config(request: Request) -> str:
    whole = {key: getattr(request, key) for key in (*_WHOLE, "cluster", "debug", "output")}
    return _as_yaml([_written(case, None) for case in request.cases], whole)


def stored_config(request: Request, earlier: str | None) -> tuple[str, dict[str, bytes], list[str]]:
    """A folder's config, the plug-in files that it names, and the solvers kept from `earlier`.

    Those are kept if the request differs from that config in nothing but its solvers.
    """
    files: dict[str, bytes] = {}
    cases, kept = [_written(case, files) for case in request.cases], []
    before = _cases_of(earlier)
    if [case | {"solver": None} for case in before] == [case | {"solver": None} for case in cases]:
        names = {solver["name"] for case in cases for solver in _listed(case["solver"])}
        for old, case in zip(before, cases, strict=True):
            if others := [each for each in _listed(old["solver"]) if each["name"] not in names]:
                case["solver"] = [*others, *_listed(case["solver"])]
                kept += [solver["name"] for solver in others]
    whole = {key: getattr(request, key) for key in _WHOLE}
    return _as_yaml(cases, whole), files, list(dict.fromkeys(kept))


def _cases_of(text: str | None) -> list[dict[str, Any]]:
    try:
        config = _loaded(text or "")
        shared = {key: value for key, value in config.items() if key not in (*_WHOLE, "cases")}
        return [shared | case for case in config.get("cases", [{}])]
    except (yaml.YAMLError, AttributeError, TypeError):
        return []


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _written(case: Sweep, files: dict[str, bytes] | None) -> dict[str, Any]:
    """A case as plain values. Plug-ins are copied into `files`, and named there."""
    config = {}
    for key, values in case.items():
        if key in GROUPS:
            values = [_origin(each, files) | each.options for each in values]
        elif key == "metrics":
            values = [[_metric(each, files) for each in named.values()] for named in values]
        elif key in ("data", "test"):
            values = [
                v if isinstance(v, str | float | None) else f"<{type(v).__name__}>" for v in values
            ]
        elif key in LISTS and len(values) > 1:
            values = [[] if value is None else _listed(value) for value in values]
        if key != CAPTION or values != [None]:
            config["description" if key == CAPTION else key] = values if values[1:] else values[0]
    return _plain(config)


def _metric(metric: str | Component, files: dict[str, bytes] | None) -> str:
    return (
        metric if isinstance(metric, str) else _origin(metric, files).get("_target_", metric.name)
    )


def _origin(component: Component, files: dict[str, bytes] | None) -> dict[str, str]:
    origin, sources = component.origin | {"name": component.name}, component.sources
    if files is None or not sources.files:
        return origin
    target = component.target if isinstance(component.target, str) else ""  # Else it is an object.
    home, _, attribute = target.partition(":")
    for module, (path, text) in sources.files.items():
        name = PurePath(path).name
        packages = module.split(".")[: None if name == "__init__.py" else -1]
        copy = str(PurePosixPath("plugins", sources.digest, *packages, name))
        files[copy] = text
        if module == home:
            origin["_target_"] = f"{copy}:{attribute}"
    return origin


def _as_yaml(cases: list[dict[str, Any]], whole: dict[str, Any]) -> str:
    shared = {
        key: value
        for key, value in cases[0].items()
        if key != "description" and all(case[key] == value for case in cases)
    }
    own = [{key: value for key, value in case.items() if key not in shared} for case in cases]
    config = shared | _plain(whole) | ({"cases": own} if any(own) else {})
    return "".join(_entry(json.dumps({key: value})) for key, value in config.items())


def _plain(keys: dict[str, Any]) -> dict[str, Any]:
    """These are resolved, so any `${` that is left is just text."""
    return json.loads(json.dumps(keys, default=repr).replace("${", r"\\${"))


@lru_cache(maxsize=256)
def _entry(entry: str) -> str:
    """PyYAML takes longer than a small solve, and a program's studies share most entries."""
    return yaml.safe_dump(json.loads(entry), sort_keys=False, allow_unicode=True)
