"""Where the YAML files are: experiments, and the options of each config group."""

from collections.abc import Iterable
from importlib import resources
from os import PathLike
from os.path import isabs, isfile
from pathlib import Path
from typing import Any

from svmbench.errors import InputError
from svmbench.study.paths import user_path
from svmbench.study.planning.composing import composed
from svmbench.study.planning.keys import CONFIGS, GROUPS, built_in, nearest

_EXPERIMENTS = Path(str(resources.files("svmbench.experiments")))
_OTHERWISE = {"solver": "FILE.py:Class", "kernel": "FILE.py:function", "experiment": "a YAML file"}


class Configs:
    """The built-in files, behind those of a user's `--config-dir`."""

    def __init__(self, folder: str | PathLike[str] | None = None) -> None:
        self._own = [] if folder is None else [user_path(folder).resolve()]
        if self._own and not self._own[0].is_dir():
            raise InputError(f"there is no config folder {folder}")
        #: Where an experiment's FILE.py may be, besides the working folder.
        self.homes: list[Path] = []

    def names(self, group: str) -> list[str]:
        return sorted({file.stem for home in self._homes(group) for file in home.glob("*.yaml")})

    def has(self, group: str, name: Any) -> bool:
        return isinstance(name, str) and _holds(self._homes(group), name)

    def is_group(self, key: str) -> bool:
        homes = [folder / key for folder in self._own]
        return any(any(home.glob(files)) for home in homes for files in ("*.yaml", "*/*.yaml"))

    def option(self, group: str, name: str) -> dict[str, Any]:
        """The `_target_` and options of a solver, kernel or svm; for another group, its keys."""
        self._require(group, name)
        if not _holds([folder / group for folder in self._own], name):
            return dict(built_in(f"{group}/{name}"))
        homes = self._own[0] / group, self._own[0]
        config = composed(group, name, (*homes, CONFIGS / group, CONFIGS))
        if group not in GROUPS:
            return config
        config = config.get(group, {})
        if not isinstance(config.get("_target_"), str):
            raise InputError(f"{group}/{name}.yaml needs a _target_, such as mine.py:Mine")
        return config | {"_target_": located(config["_target_"], homes)}

    def experiment(self, name: str) -> dict[str, Any]:
        """The keys of a file, of a study's folder, or of a named experiment."""
        path, folders = user_path(name), self._homes("experiment")
        if not path.is_file() and not self.has("experiment", name):
            path = path / "config.yaml"
        if path.is_file():
            name, folders = path.name, [path.absolute().parent, *folders]
        else:
            self._require("experiment", name := name.removesuffix(".yaml"))
        self.homes += folders
        return composed("experiment", name, (*folders, CONFIGS))

    def _require(self, group: str, name: str) -> None:
        if not self.has(group, name):
            names = self.names(group)
            otherwise = f", or give {_OTHERWISE[group]}" if group in _OTHERWISE else ""
            raise InputError(
                f"there is no {group} {name!r}; {nearest(name, names)}"
                f"choose from {', '.join(names)}{otherwise}"
            )

    def _homes(self, group: str) -> list[Path]:
        if group != "experiment":
            return [folder / group for folder in (*self._own, CONFIGS)]
        own = [folder / part for folder in self._own for part in ("experiment", "experiments", "")]
        return [*own, Path("experiments").absolute(), _EXPERIMENTS]


def located(target: str, homes: Iterable[Path]) -> str:
    """FILE.py:Name in the first of these folders that has the file."""
    file = target.rpartition(":")[0]
    found = (home for home in homes if file.endswith(".py") and user_path(home / file).is_file())
    return next((str(home / target) for home in found), target)


def _holds(homes: Iterable[Path], name: str) -> bool:
    """`Path.is_file` would raise on a name that is too long."""
    return not isabs(name) and any(isfile(home / f"{name}.yaml") for home in homes)  # noqa: PTH113, PTH117
