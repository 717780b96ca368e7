"""The YAML files: defaults, experiments, and Hydra's config groups of solvers and kernels."""

from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from difflib import get_close_matches
from functools import cache, lru_cache
from importlib import resources
from os import PathLike
from pathlib import Path
from typing import Any

import yaml

from svmbench.errors import InputError
from svmbench.study.paths import user_path
from svmbench.study.planning.experiment import parse_experiment, without_defaults

CONFIGS = Path(str(resources.files("svmbench.configs")))
_EXPERIMENTS = Path(str(resources.files("svmbench.experiments")))
_parsed = lru_cache(maxsize=64)(yaml.safe_load)
_ALSO_CALLED = {
    "gaussian": "rbf",
    "radial": "rbf",
    "polynomial": "poly",
    "sklearn": "libsvm",
    "cost": "c",
    "folds": "cv",
    "file": "data",
    "train": "data",
    "target": "label",
    "random_state": "seed",
    "svc": "c_svc",
    "svr": "epsilon_svr",
    "regression": "epsilon_svr",
    "scoring": "metrics",
}


class Configs:
    """The built-in files, behind those of a user's `--config-dir`."""

    def __init__(self, folder: str | PathLike[str] | None = None) -> None:
        self._own = [] if folder is None else [user_path(folder).resolve()]
        if self._own and not self._own[0].is_dir():
            raise InputError(f"there is no config folder {folder}")

    def names(self, group: str) -> list[str]:
        return sorted({*self._own_names(group), *_built_in_names(group)})

    def option(self, group: str, name: str) -> dict[str, Any]:
        """The `_target_` and options of one solver or kernel."""
        if name not in (names := self.names(group)):
            own = {"solver": ", or give FILE.py:Class", "kernel": ", or give FILE.py:function"}
            raise InputError(
                f"there is no {group} {name!r}; {nearest(name, names)}"
                f"choose from {', '.join(names)}{own.get(group, '')}"
            )
        if name in self._own_names(group):
            config = _composed(self._own[0], group, name)
        else:
            # Ours have nothing to compose, and Hydra would take 0.1 s to find that out.
            config = _read_yaml(CONFIGS / group / f"{name}.yaml")
        if not isinstance(config.get("_target_"), str):
            raise InputError(f"{group}/{name}.yaml needs a _target_, such as mine.py:Mine")
        file = config["_target_"].rpartition(":")[0]
        for folder in self._own:
            for home in (folder / group, folder):
                if file.endswith(".py") and (home / file).is_file():
                    return config | {"_target_": str(home / config["_target_"])}
        return config

    def experiments(self) -> list[str]:
        return _stems(self._experiment_folders)

    def experiment(self, name: str) -> dict[str, Any]:
        named = (folder / f"{name}.yaml" for folder in self._experiment_folders)
        for path in (user_path(name), *named):
            if path.is_file():
                return without_defaults(_read_yaml(path, parse_experiment), path)
        names = self.experiments()
        raise InputError(
            f"there is no experiment {name!r}; {nearest(name, names)}"
            f"choose from {', '.join(names)}, or give a YAML file"
        )

    def _own_names(self, group: str) -> list[str]:
        return _stems(folder / group for folder in self._own)

    @property
    def _experiment_folders(self) -> list[Path]:
        own = [folder / part for folder in self._own for part in ("experiment", "experiments", "")]
        return [*own, Path("experiments"), _EXPERIMENTS]


@cache
def defaults() -> Mapping[str, Any]:
    return _read_yaml(CONFIGS / "config.yaml")


@cache
def _built_in_names(group: str) -> list[str]:
    return _stems([CONFIGS / group])


def _read_yaml(path: Path, parse: Callable[[bytes], Any] = _parsed) -> dict[str, Any]:
    try:
        contents = deepcopy(parse(path.read_bytes()))
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {path}: {_one_line(error)}") from error
    if not isinstance(contents, dict):
        raise InputError(f"{path} must hold keys and values, such as `C: [1, 10]`")
    return contents


def nearest(word: str, known: Iterable[str]) -> str:
    """The start of a message that suggests the closest known word, if any is close."""
    by_folded = {name.lower(): name for name in known}
    close = get_close_matches(_ALSO_CALLED.get(word.lower(), word.lower()), by_folded, n=1)
    return f"did you mean {by_folded[close[0]]}? " if close else ""


def _composed(folder: Path, group: str, name: str) -> dict[str, Any]:
    from hydra import compose, initialize_config_dir
    from hydra.core.global_hydra import GlobalHydra
    from hydra.errors import HydraException
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    # Hydra allows one instance at a time, and the caller may be a Hydra application itself.
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(folder), version_base="1.3"):
            overrides = [f"+{group}='{name}'", "hydra.searchpath=[pkg://svmbench.configs]"]
            config: Any = OmegaConf.to_container(compose(overrides=overrides), resolve=True)
        return config.get(group, {})
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise InputError(f"cannot read {group}/{name}.yaml: {_one_line(error)}") from error
    finally:
        GlobalHydra.instance().hydra = outer


def _stems(folders: Iterable[Path]) -> list[str]:
    return sorted({file.stem for folder in folders for file in folder.glob("*.yaml")})


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())
