"""Keys as typed, passed from Python or written in YAML, each as the list of its values."""

import re
from collections.abc import Iterable, Mapping
from os import PathLike, fspath
from typing import Any

import numpy as np

from svmbench.errors import InputError
from svmbench.study.planning.grammar import parse
from svmbench.study.planning.keys import (
    AS_TYPED,
    COLUMNS,
    GROUPS,
    LISTS,
    MAX_RUNS,
    Sweep,
    defaults,
    number,
)

_ALIASES = {"lambda_": "lambda", "hydra.run.dir": "output", "hydra.sweep.dir": "output"}
_INSTEAD = {
    "launcher": "jobs=N runs several at once, and cluster=ADDRESS runs them on Dask",
    "sweeper": "every list sweeps, and a search such as Optuna's can call svmbench.run",
    "": "of Hydra's own keys there is only hydra.run.dir, which is output",
}


def from_arguments(arguments: Iterable[str]) -> Sweep:
    """KEY=VALUE words of a command line. A key with `+` may add an option; `~KEY` sets null."""
    sweep: Sweep = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        if key.startswith("~"):
            key, equals, text = key[1:], "=", "null"
        if not equals or not key:
            raise InputError(f"expected KEY=VALUE, not {argument!r}; quote a value with spaces")
        if not text.strip(", "):
            raise InputError(f"{key}= has no value; write it with no space after the = sign")
        adds = re.match(r"\++(solver|kernel)\.(?!_target_)", key)
        key = _spelt("+" * bool(adds) + key.lstrip("+"))
        sweep[key] = [plain(key, value) for value in parse(key, text)]
    return _one_penalty(sweep, [None])


def from_values(keys: Mapping[str, Any]) -> Sweep:
    """Keys from Python or YAML, where a list sweeps and text is read as on the command line."""
    sweep: Sweep = {}
    for key, value in flat(keys).items():
        if isinstance(value, str) and key not in AS_TYPED and not value.startswith("${"):
            value = parse(key, value) if value.strip(", ") else []
        elif not _sweeps(key, value):
            value = [value]
        if not 0 < len(value) <= MAX_RUNS:
            raise InputError(f"{key} must sweep from 1 to {MAX_RUNS:,} values, not {len(value):,}")
        sweep[key] = [plain(key, each) for each in value]
    return sweep


def flat(keys: Mapping[Any, Any]) -> dict[str, Any]:
    """With dotted keys, so that keys laid over these replace just what they name."""
    found: dict[str, Any] = {}
    for spelt, value in keys.items():
        key = re.sub("^(solver|kernel|svm)__", r"\1.", str(spelt))
        is_one_value = key not in GROUPS and key.lstrip("+").partition(".")[0] in defaults()
        if not isinstance(value, Mapping) or is_one_value or {"name", "_target_"} & set(value):
            found[_spelt(key)] = value
        else:
            found |= flat({f"{key}.{inner}": each for inner, each in value.items()})
    return _one_penalty(found, None)


def _spelt(key: str) -> str:
    if key not in _ALIASES and (own := re.match(r"hydra[./](launcher|sweeper|)", key)):
        raise InputError(f"there is no key {key!r}; {_INSTEAD[own[1]]}")
    return _ALIASES.get(key, key)


def _one_penalty(keys: dict[str, Any], null: Any) -> dict[str, Any]:
    """C and lambda say the same thing, so either replaces both in the keys below."""
    given = [key for key in ("C", "lambda") if repr(keys.get(key, null)) != repr(null)]
    if len(given) == 2:
        raise InputError("give C or lambda, not both: C = 1/(2 lambda)")
    return keys | {"C" if "lambda" in given else "lambda": null} if given else keys


def _sweeps(key: str, value: Any) -> bool:
    if key in ("data", "test") and not isinstance(value, list):
        names = (str, PathLike, float)  # A tuple of anything else is (X, y).
        return isinstance(value, tuple) and all(isinstance(each, names) for each in value)
    if key in COLUMNS - LISTS and getattr(value, "ndim", 0) > 0:
        raise InputError(f"{key} names a column; pass arrays as data=(X, y) or (X, y, weights)")
    if key in LISTS:
        return isinstance(value, list) and bool(value) and all(isinstance(v, list) for v in value)
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def plain(key: str, value: Any) -> Any:
    """Python's own types for numpy's and for paths, and numbers for text such as 1/128."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PathLike):
        return fspath(value)
    if key in GROUPS and isinstance(value, Mapping):
        return {option: plain(f"{key}.{option}", each) for option, each in value.items()}
    if isinstance(value, dict):
        return {k.item() if isinstance(k, np.generic) else k: v for k, v in value.items()}
    is_text = key in AS_TYPED and key != "test"
    return number(value) if isinstance(value, str) and not is_text else value
