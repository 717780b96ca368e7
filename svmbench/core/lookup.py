"""Find a backend by name. Its config file says where the class is, so there is no registry."""

from functools import cache
from importlib import import_module, resources
from typing import Any

import yaml

from svmbench.core.backend import Solver
from svmbench.errors import InputError


def solver_names() -> list[str]:
    files = (resources.files("svmbench.configs") / "solver").iterdir()
    return sorted(file.name.removesuffix(".yaml") for file in files if file.name.endswith(".yaml"))


def make_solver(name: str, **options: Any) -> Solver:
    """The built-in backend of that name, with its configured options unless others are given."""
    defaults = dict(_config(name))
    module, _, class_name = defaults.pop("_target_").rpartition(".")
    return getattr(import_module(module), class_name)(**defaults | options)


@cache
def _config(name: str) -> dict[str, Any]:
    if name not in solver_names():
        raise InputError(f"there is no solver {name!r}; choose from {', '.join(solver_names())}")
    path = resources.files("svmbench.configs") / "solver" / f"{name}.yaml"
    return yaml.safe_load(path.read_text(encoding="utf-8"))
