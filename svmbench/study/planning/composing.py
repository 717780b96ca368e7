"""Have Hydra compose a YAML file with those that its `defaults` list names."""

import re
import threading
from collections.abc import Callable
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar

import yaml
from hydra import compose, initialize
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from svmbench.errors import InputError, refusing
from svmbench.study.planning.grammar import quote, quoted_yaml
from svmbench.study.planning.keys import CONFIGS, GROUPS
from svmbench.study.planning.overrides import flat

#: Each result, with what every file that was sought for it held then.
_composed: dict[Any, tuple[dict[str, Any], dict[Path, bytes | None]]] = {}
_lock = threading.Lock()


def composed(group: str, name: str, folders: tuple[Path, ...]) -> dict[str, Any]:
    """The keys of `group/name`, with `${...}` unresolved. The first folder to hold a file wins."""
    asked = group, name, folders
    sought: dict[Path, bytes | None] = {}

    def find(config_path: str) -> Path | None:
        stem = config_path.removeprefix(f"{group}/")
        for path in (folder / file for folder in folders for file in (f"{stem}.yaml", stem)):
            if sought.setdefault(path, _contents(path)) is not None:
                return path
        return None

    with _lock:
        if asked not in _composed or any(_contents(p) != b for p, b in _composed[asked][1].items()):
            _Files.find, _Files.holds_options = find, group in GROUPS
            _composed[asked] = _by_hydra(group, name), sought
        return deepcopy(_composed[asked][0])


def _by_hydra(group: str, name: str) -> Any:
    Plugins.instance().register(_Files)
    # Hydra allows one instance at a time, and the caller may be a Hydra application itself.
    outer = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    errors = HydraException, OmegaConfBaseException, ValueError
    guard = refusing(f"cannot compose {group} {name}", "check its defaults", *errors)
    try:
        with guard, initialize(None, "svmbench", version_base="1.3"):
            chosen = [f"+{group}={quote(name)}", "hydra.searchpath=['svmbench://']"]
            return OmegaConf.to_container(compose(overrides=chosen))
    except RecursionError:
        raise InputError(f"the defaults of {group} {name} lead back to itself") from None
    finally:
        GlobalHydra.instance().hydra = outer


class _Files(ConfigSource):
    """Hydra's view of the folders, in which any file but a solver's or kernel's holds our keys."""

    find: ClassVar[Callable[[str], Path | None]]
    holds_options: ClassVar[bool]

    def load_config(self, config_path: str) -> ConfigResult:
        path: Any = _Files.find(config_path)
        contents, package = path.read_bytes(), None
        try:
            text = contents.decode() if self.holds_options else quoted_yaml(contents)
            keys: Any = OmegaConf.to_container(OmegaConf.create(text))
            if not isinstance(keys, dict) or (keys and ":" not in text):
                raise ValueError("it must hold keys and values, such as `C: [1, 10]`")
            if not self.holds_options:
                # Our own config.yaml lies under every experiment, whether named or not.
                keys, package = {} if path.parent == CONFIGS else _mergeable(keys), "_global_"
            elif header := re.search(r"^#\s*@package\s+(\S+)", text, re.MULTILINE):
                package = header[1]
        except (yaml.YAMLError, OmegaConfBaseException, ValueError, AssertionError) as error:
            raise InputError(f"cannot read {path}: {' '.join(str(error).split())}") from error
        return ConfigResult(self.provider, str(path), OmegaConf.create(keys), {"package": package})

    def is_config(self, config_path: str) -> bool:
        return _Files.find(config_path) is not None

    def is_group(self, config_path: str) -> bool:
        return not config_path.startswith("hydra.")

    def available(self) -> bool:
        return True

    def list(self, config_path: str, results_filter: Any) -> Any:
        return []

    @staticmethod
    def scheme() -> str:
        return "svmbench"


def _mergeable(keys: dict[Any, Any]) -> dict[str, Any]:
    """A choice in `defaults` becomes a key, which can be swept; Hydra follows the other entries."""
    listed, files = keys.pop("defaults", None) or [], []
    keys = flat(keys)
    for entry in listed if isinstance(listed, list) else [listed]:
        for spelt, name in entry.items() if isinstance(entry, dict) else [("/experiment", entry)]:
            if (group := str(spelt).split()[-1]) == "/experiment":
                files.append(name)
            elif "optional " not in spelt or _Files.find(f"{group.lstrip('/')}/{name}"):
                keys = flat({group.lstrip("/"): name}) | keys
    # In a list, a mapping replaces what an earlier file gave, as any other value does.
    return {k: [v] if isinstance(v, dict) else v for k, v in keys.items()} | {"defaults": files}


def _contents(path: Path) -> bytes | None:
    with refusing(f"cannot read {path}", "check the file", OSError):
        return path.read_bytes() if path.is_file() else None
