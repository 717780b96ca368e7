"""A value as typed: quoted where Hydra or YAML would misread it, then parsed by Hydra."""

import math
import re
from functools import lru_cache
from glob import glob
from os.path import exists, expanduser
from typing import Any

import numpy as np
import yaml
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import ChoiceSweep, Glob, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from svmbench.errors import InputError
from svmbench.study.planning.keys import AS_TYPED, COLUMNS, GROUPS, LISTS, MAX_RUNS, PATHS, number
from svmbench.study.rows import KERNEL_PARAMETERS

_GRAMMAR = re.compile(r"""['"{]|(choice|range|glob|sort|shuffle|geomspace|logspace)\(""")
_ITEM = re.compile(r"""\s*(?:"([^"]*)"|'([^']*)'|((?:\$\{.*?\}|[^,])*?))\s*(?:,|$)""")


def parse(key: str, text: str) -> list[Any]:
    """The values of KEY=TEXT. Those of a config group may be one `Glob` over its names."""
    if key in PATHS and exists(expanduser(text)) and number(text) == text:  # noqa: PTH110, PTH111
        return [text.replace("${", r"\${")]
    if key in PATHS and (pattern := re.fullmatch(r"glob\((['\"]?)([^,]*)\1\)", text)):
        if not (files := sorted(glob(expanduser(pattern[2])))):  # noqa: PTH111, PTH207
            raise InputError(f"no file matches {key}={text}")
        return files
    try:
        values = _by_hydra(_quoted(key, text))
    except (HydraException, ValueError) as error:
        if key == "class_weight" and (pairs := re.fullmatch(r"\{([^{}]*:[^{}]*)\}", text)):
            # Hydra's grammar has no way to quote a label such as >50K.
            split = (pair.rpartition(":") for pair in pairs[1].split(","))
            return [{label.strip(): number(weight.strip()) for label, _, weight in split}]
        reason = str(error).strip().partition("\n")[0] or "unexpected character"
        fix = "check its arguments" if _GRAMMAR.match(text) else f"quote text as \"{key}='...'\""
        if re.search(r"\d\^", text):
            fix = f"write powers as numbers, or as '{key}=logspace(-5,15,11,base=2)'"
        raise InputError(f"cannot read {key}={text} ({reason}); {fix}") from error
    if isinstance(values[0], Glob) and key not in GROUPS:
        raise InputError(f"glob() sweeps solver, kernel, svm, data or test, not {key}")
    return values


def quote(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def quoted_yaml(contents: bytes) -> str:
    """Names stay as written. To YAML, a column called no is false, and 2024_01 is a number."""

    def visit(node: yaml.Node, key: str) -> None:
        if isinstance(node, yaml.SequenceNode):
            for item in node.value:
                visit(item, key)
        elif isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if key == "class_weight":
                    visit(name, "positive")
                elif key in ("", "cases", "defaults"):
                    visit(value, str(name.value).rpartition("/")[2])
        elif key in AS_TYPED and not node.tag.endswith("null") and _is_text(key, node.value):
            node.tag, node.style = "tag:yaml.org,2002:str", '"'  # type: ignore[attr-defined]

    if (root := yaml.compose(contents, yaml.SafeLoader)) is None:
        return ""
    visit(root, "")
    return yaml.serialize(root)


def _quoted(key: str, text: str) -> str:
    if key not in AS_TYPED:
        text = text.replace("\uff0c", ",")  # The comma of a Chinese keyboard.
    # Brackets sweep, as they do in YAML. But a plug-in's option or a name may have its own.
    group, _, option = key.lstrip("+").partition(".")
    is_whole = key in ("output", "description", "data_help")
    is_option = group == "solver" or (group == "kernel" and option not in KERNEL_PARAMETERS)
    if not (is_whole or (is_option and option) or key in LISTS | COLUMNS):
        text = re.sub(r"^\[([^][]+)\]$", r"\1", text)
    if key not in {*AS_TYPED, *GROUPS} or _GRAMMAR.match(text) or text == "null":
        return text
    if is_whole:
        return quote(text)
    if key in LISTS and (lists := re.findall(r"\[(.*?)\](?=,\s*\[|$)", text)) and text[0] == "[":
        return ",".join(f"[{_items(key, each)}]" for each in lists)
    return f"[{_items(key, text)}]" if key in LISTS - {"positive"} else _items(key, text)


def _items(key: str, text: str) -> str:
    found = (match for match in _ITEM.finditer(text) if match[0].strip(" ,"))
    return ",".join(
        quote(m[1] or m[2] or m[3] or "") if m[3] is None or _is_text(key, m[3]) else m[3]
        for m in found
    )


def _is_text(key: str, word: str) -> bool:
    return word != "null" and not (key in COLUMNS and re.fullmatch(r"-?(0|[1-9]\d*)", word))


@lru_cache(maxsize=256)
def _by_hydra(text: str) -> list[Any]:
    override = _PARSER.parse_rule(f"key={text}", "override")
    value = override.value()
    if override.is_interval_sweep():
        raise ValueError("an interval has no steps; use range or geomspace")
    if isinstance(value, RangeSweep):
        steps: Any = value
        if not (steps.step and 0 < (steps.stop - steps.start) / steps.step <= MAX_RUNS):
            raise ValueError(f"it must give from 1 to {MAX_RUNS:,} values")
    is_listed = isinstance(value, RangeSweep | ChoiceSweep)
    return _unquoted([*override.sweep_iterator()]) if is_listed else [value]


def _unquoted(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _unquoted(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_unquoted, value)]
    return value.text if isinstance(value, QuotedString) else value


def _geomspace(first: Any, last: Any, count: int) -> ChoiceSweep:
    """`count` values from `first` to `last`, evenly spaced on a logarithmic axis."""
    start, stop = (float(number(str(end))) for end in (first, last))
    if not (0 < start < math.inf and 0 < stop < math.inf and 0 < count <= MAX_RUNS):
        raise ValueError("it takes two positive numbers and a count, as in geomspace(0.01,100,5)")
    # Rounded, so that a wider grid meets the values of a narrower one exactly.
    return ChoiceSweep(list=[float(f"{x:.13g}") for x in np.geomspace(start, stop, count)])


def _logspace(first: Any, last: Any, count: int, base: int = 10) -> ChoiceSweep:
    """The same by exponents, as in numpy."""
    return _geomspace(float(base) ** first, float(base) ** last, count)


_PARSER = OverridesParser.create()
_PARSER.functions.register("geomspace", _geomspace)
_PARSER.functions.register("logspace", _logspace)
