"""Read keys as typed, passed from Python or written in YAML. Each gives a list of values."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from glob import glob
from os import PathLike, fspath
from os.path import exists, expanduser
from typing import Any

import numpy as np

from svmbench.errors import InputError
from svmbench.study.planning.keys import AS_TYPED, COLUMNS, GROUPS, MAX_RUNS, PATHS, Sweep, number
from svmbench.study.rows import KERNEL_PARAMETERS

_LISTS = {"drop", "categorical", "positive", "metrics"}
_NEVER_SPLIT = {"output", "description", "drop", "categorical", "metrics"}
_GRAMMAR = re.compile(r"""['"{]|(choice|range|glob|sort|shuffle|geomspace|logspace)\(""")
_BARE_WORD = r"([a-z_]+|-?[0-9.]+(e-?[0-9]+)?(/[0-9]+)?)"
_BARE = re.compile(f"{_BARE_WORD}(,{_BARE_WORD})*")
_CONSTANTS = {"null": None, "true": True, "false": False, "nan": math.nan}
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|([^,]*?))\s*(?:,|$)""")


@dataclass(frozen=True)
class Pattern:
    """`glob(...)` over the names of a config group, which are known only later."""

    matching: Callable[[list[str]], list[str]]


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
        key = f"+{key.lstrip('+')}" if key.startswith("+") and "." in key else key.lstrip("+")
        sweep[key] = _typed(key, text)
    return sweep


def from_values(keys: Mapping[str, Any]) -> Sweep:
    """Keys from Python or YAML, where `kernel__gamma` may stand for `kernel.gamma`."""
    sweep: Sweep = {}
    for spelt, value in keys.items():
        key = re.sub("^(solver|kernel|svm)__", r"\1.", re.sub("^lambda_$", "lambda", str(spelt)))
        if key in GROUPS and isinstance(value, Mapping) and not {"name", "_target_"} & set(value):
            sweep |= from_values({f"{key}.{option}": each for option, each in value.items()})
        elif isinstance(value, str) and key not in AS_TYPED:
            sweep[key] = _counted(key, _typed(key, value))
        elif _sweeps(key, value):
            sweep[key] = [_plain(key, each) for each in _counted(key, value)]
        else:
            sweep[key] = [_plain(key, value)]
    return sweep


def _sweeps(key: str, value: Any) -> bool:
    if key in ("data", "test") and not isinstance(value, list):
        # A tuple is (X, y), unless it lists names.
        return isinstance(value, tuple) and all(
            isinstance(v, str | PathLike | float) for v in value
        )
    if key in COLUMNS - _LISTS and getattr(value, "ndim", 0) > 0:
        raise InputError(f"{key} names a column; pass arrays as data=(X, y) or (X, y, weights)")
    if key in _LISTS:
        return isinstance(value, list) and bool(value) and all(isinstance(v, list) for v in value)
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1


def _counted(key: str, values: Any) -> Any:
    if not 0 < len(values) <= MAX_RUNS:
        raise InputError(f"{key} must sweep from 1 to {MAX_RUNS:,} values, not {len(values):,}")
    return values


def _plain(key: str, value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, PathLike):
        return fspath(value)
    if key in GROUPS and isinstance(value, Mapping):
        return {option: _plain(f"{key}.{option}", each) for option, each in value.items()}
    if isinstance(value, dict):
        return {k.item() if isinstance(k, np.generic) else k: v for k, v in value.items()}
    is_text = key in AS_TYPED and key != "test"
    return number(value) if isinstance(value, str) and not is_text else value


def _typed(key: str, text: str) -> list[Any]:
    if key in PATHS and exists(expanduser(text)) and not (key == "test" and number(text) != text):  # noqa: PTH110, PTH111
        return [text]
    if key in PATHS and (pattern := re.fullmatch(r"glob\((['\"]?)([^,]*)\1\)", text)):
        if not (files := sorted(glob(expanduser(pattern[2])))):  # noqa: PTH111, PTH207
            raise InputError(f"no file matches {key}={text}")
        return files
    if key not in AS_TYPED:
        text = text.replace("\uff0c", ",")  # The comma of a Chinese keyboard.
    # A list sweeps, as it does in YAML. But a plug-in's option may itself be a list.
    is_option = "." in key and key.removeprefix("kernel.") not in KERNEL_PARAMETERS
    is_option &= not key.startswith("svm.")
    takes_brackets = is_option or key in {*_LISTS, *COLUMNS, *_NEVER_SPLIT}
    if not takes_brackets and (listed := re.fullmatch(r"\[([^][]+)\]", text)):
        text = listed[1]
    if key not in {*AS_TYPED, *GROUPS} or _GRAMMAR.match(text):
        return _by_hydra(key, text)
    if key in _LISTS and (lists := re.findall(r"\[(.*?)\](?=,\s*\[|$)", text)) and text[0] == "[":
        return [_items(key, each) for each in lists]
    if key in _NEVER_SPLIT:
        return [_items(key, text) if key in _LISTS and text != "null" else _item(key, text)]
    return _items(key, text)


def _items(key: str, text: str) -> list[Any]:
    found = (match for match in _ITEM.finditer(text) if match[0].strip(" ,"))
    return [_item(key, m[3]) if m[3] is not None else m[1] or m[2] or "" for m in found]


def _item(key: str, text: str) -> Any:
    if text == "null":
        return None
    is_position = key in COLUMNS and re.fullmatch(r"-?(0|[1-9]\d*)", text)
    return number(text) if is_position or key == "test" else text


def _by_hydra(key: str, text: str) -> list[Any]:
    if _BARE.fullmatch(text):  # Importing Hydra would take longer than most studies' planning.
        return [_CONSTANTS.get(word, number(word)) for word in text.split(",")]
    from hydra.core.override_parser.types import Glob

    from svmbench.study.planning.grammar import parse

    try:
        values = parse(text)
    except ValueError as reason:
        if key == "class_weight" and (pairs := re.fullmatch(r"\{(.*:.*)\}", text)):
            split = (pair.rpartition(":") for pair in pairs[1].split(","))
            return [{label.strip(): number(weight.strip()) for label, _, weight in split}]
        fix = "check its arguments" if _GRAMMAR.match(text) else f"quote text as \"{key}='...'\""
        if re.search(r"\d\^", text):
            fix = f"write powers as numbers, or as '{key}=logspace(-5,15,11,base=2)'"
        raise InputError(f"cannot read {key}={text} ({reason}); {fix}") from reason
    if not isinstance(values[0], Glob):
        return [_plain(key, value) for value in values]
    if key not in GROUPS:
        raise InputError(f"glob() sweeps solver, kernel, data or test, not {key}")
    return [Pattern(values[0].filter)]
