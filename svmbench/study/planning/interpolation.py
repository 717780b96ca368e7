"""Have OmegaConf resolve `${...}`, once for each value of the swept keys that it names."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from svmbench.errors import InputError
from svmbench.study.component import Component
from svmbench.study.planning.keys import Sweep
from svmbench.study.planning.overrides import plain


class Interpolator:
    """One serves a whole study, so that `${now:...}` is the same moment in every case."""

    def __init__(self) -> None:
        self._config: Any = None

    def cases(self, grid: Sweep) -> Iterator[Sweep]:
        """The grid, split so that each key that another refers to has one value."""
        names = mentioned(grid.values())
        tied = [key for key in grid if key.partition(".")[0] in names]
        for values in product(*(grid[key] for key in tied)):
            point = dict(zip(tied, values, strict=True))
            case = grid | {key: [value] for key, value in point.items()}
            if names:
                case = {key: [self.resolved(key, v, point) for v in case[key]] for key in case}
            yield case

    def resolved(self, key: str, value: Any, others: dict[str, Any]) -> Any:
        if not mentioned([value]):
            return value
        if self._config is None:
            setup_globals()
            self._config = OmegaConf.create({}, flags={"allow_objects": True})
        hydra = {"hydra.job.name": "svmbench", "hydra.runtime.cwd": str(Path.cwd())}
        try:
            for name in list(self._config):
                del self._config[name]
            for name, each in (hydra | others | {key: value}).items():
                OmegaConf.update(self._config, name, _node(each), merge=False)
            found: Any = OmegaConf.to_container(self._config, resolve=True)
        except OmegaConfBaseException as error:
            reason = str(error).partition("\n")[0]
            raise InputError(
                f"cannot resolve ${{...}} in {key}: {reason}; write \\${{ where it is just text"
            ) from error
        for part in key.split("."):
            found = found[part]
        if isinstance(value, Component):
            return value.with_options(plain(key, {name: found[name] for name in value.options}))
        return plain(key, found)


def mentioned(values: Iterable[Any]) -> set[str]:
    """The first word of each `${...}` in these values."""
    names: set[str] = set()
    for value in values:
        inner = value.options if isinstance(value, Component) else value
        if isinstance(inner, str):
            names.update(re.findall(r"\$\{\s*(\w*)", inner))
        elif isinstance(inner, list | dict):
            names |= mentioned(inner.values() if isinstance(inner, dict) else inner)
    return names


def _node(value: Any) -> Any:
    if isinstance(value, Component):
        return {"name": value.name} | {key: _node(each) for key, each in value.options.items()}
    if isinstance(value, str):
        value = re.sub(r"(?<!\\)\$\{hydra:", "${hydra.", value)
        return re.sub(r"(?<!\\)\$\{(solver|kernel|svm)\}", r"${\1.name}", value)
    return value
