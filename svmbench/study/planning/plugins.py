"""Turn a `_target_`, a FILE.py:Name or a Python object into a `Component`."""

import inspect
import os
import re
import sys
import traceback
from dataclasses import fields, is_dataclass, replace
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType
from typing import Any

from svmbench.errors import InputError
from svmbench.study.component import KERNEL_CLASSES, Component
from svmbench.study.fingerprint import fingerprint
from svmbench.study.paths import user_path
from svmbench.study.snapshot import Snapshot
from svmbench.study.sources import Sources, is_installed, is_library_name

#: Hydra's mark for a value that has no default.
REQUIRED = "???"
_PLAIN = (bool, int, float, str, type(None))


def from_target(target: str, name: str | None = None) -> Component:
    """`package.module.Name`, or `FILE.py:Name`. Ours are not imported, which would load numba."""
    place, _, attribute = target.rpartition(":" if ":" in target else ".")
    if place.endswith(".py"):
        path = user_path(place).resolve()
        if not path.is_file():
            raise InputError(f"there is no file {place}; give the path of a Python file")
        module = _module_name(path)
    else:
        module, path = place, _module_file(place, target)
    if place.endswith(".py") or not is_installed(module, path):
        sources = Sources.gather({module: path})
        code = sources.digest
    elif module.startswith("svmbench.solvers."):
        sources, code = Sources(), _solver_code(module, path)
    else:
        sources, code = Sources(), fingerprint(path.read_bytes())
    component = Component(
        name or attribute,
        f"{module}:{attribute}",
        fingerprint(attribute, code),
        {"name": name or attribute, "_target_": target},
        sources=sources,
    )
    if component.built_in and name:
        return component
    return replace(component, options=_options(_imported(component, target)))


def from_object(found: Any) -> Component:
    """A class, a function or an instance, wherever it was defined."""
    named = found if hasattr(found, "__name__") else getattr(found, "func", type(found))
    name = getattr(named, "__name__", type(found).__name__)
    if (target := f"{getattr(named, '__module__', '')}:{name}") in KERNEL_CLASSES:
        if name == "Custom":
            return from_object(found.function)
        return from_target(target, found.name).with_options(_options(found))
    if is_dataclass(type(found)) and getattr(found, "__dict__", None) == _options(found):
        # Its options say all about it, so two of these are one solver with different options.
        return from_object(type(found)).with_options(_options(found))
    try:
        snapshot = Snapshot.of(found, target.partition(":")[0])
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to a worker process ({error}); put it in a file and give "
            "FILE.py:Name, or create what it needs inside its method"
        ) from error
    code = fingerprint(snapshot.digest, [from_target(ours).code for ours in snapshot.our_solvers])
    return Component(name, snapshot, code, {"name": name}, _options(found), snapshot.sources)


_solver_sources: dict[str, Sources] = {}


def _solver_code(module: str, path: Path) -> str:
    """Of one of our own solvers. Following its imports again takes longer than a small solve."""
    if module not in _solver_sources or not _solver_sources[module].is_current():
        _solver_sources[module] = Sources.gather({module.removeprefix("svmbench."): path})
    return _solver_sources[module].digest


def _module_name(path: Path) -> str:
    """The name that `import` would give the file, unless a library has that name."""
    name, folder = re.sub(r"\W", "_", path.stem), path.parent
    packages = [folder.name]
    while ((folder := folder.parent) / "__init__.py").is_file() and folder.name:
        packages.insert(0, folder.name)
    pattern, text = r"^\s*from \.", path.read_bytes()
    if path.with_name("__init__.py").is_file() and not is_library_name(packages[0]):
        pattern += rf"|^\s*(from|import) {re.escape(packages[0])}\b"
    if re.search(os.fsencode(pattern), text, re.MULTILINE):
        return ".".join([*packages, name])
    return f"{name}_plugin" if is_library_name(name) else name


def _module_file(module: str, target: str) -> Path:
    """Where a module lies, without running it or its packages. The working folder is searched."""
    top, *rest = module.split(".")
    spec = None
    if top.isidentifier():
        spec = find_spec(top) or PathFinder.find_spec(top, [str(Path.cwd())])
    folders: Any = spec and spec.submodule_search_locations
    if top == "svmbench":
        folders = sys.modules[top].__path__
    for part in rest:
        spec = PathFinder.find_spec(part, list(folders or []))
        folders = spec and [*(spec.submodule_search_locations or [])]
    if not spec or not spec.has_location or not spec.origin:
        raise InputError(f"cannot find the module of {target}; install it, or give FILE.py:Name")
    return Path(spec.origin).absolute()


def _imported(component: Component, target: str) -> Any:
    try:
        with component.sources.importable():
            return component.load()
    except (Exception, SystemExit) as error:
        own = {path for path, _ in component.sources.files.values()}
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in own]
        where = (
            f" at line {frames[-1].lineno} of {Path(frames[-1].filename).name}" if frames else ""
        )
        raise InputError(f"cannot load {target}: {type(error).__name__}{where}: {error}") from error


def _options(found: Any) -> dict[str, Any]:
    """The options that have a plain value or default. Those without any must be given."""
    if isinstance(found, type | FunctionType):
        try:
            parameters = list(inspect.signature(found).parameters.values())
        except ValueError:
            return {}
        # A kernel function's first two parameters are the samples.
        parameters = parameters[2:] if isinstance(found, FunctionType) else parameters
        named = [p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)]
        values = {p.name: REQUIRED if p.default is p.empty else p.default for p in named}
    elif is_dataclass(found):
        values = {field.name: getattr(found, field.name) for field in fields(found) if field.init}
    else:
        return {}
    return {name: value for name, value in values.items() if isinstance(value, _PLAIN)}
