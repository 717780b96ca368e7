"""Read an experiment file as its author meant it."""

from pathlib import Path
from typing import Any

import yaml

from svmbench.errors import InputError
from svmbench.study.planning.keys import AS_TYPED, COLUMNS, GROUPS

_TAG = "tag:yaml.org,2002:"


def parse_experiment(contents: bytes) -> Any:
    return yaml.load(contents, _Loader)


class _Loader(yaml.SafeLoader):
    """Names stay as written. To YAML, a column called no is false, and 2024_01 is a number."""

    def construct_document(self, node: yaml.Node) -> Any:
        cases = [value for key, value in _pairs(node) if key.value == "cases"]
        for keys in (node, *(case for listed in cases for case in _items(listed))):
            for key, value in _pairs(keys):
                if key.value == "class_weight":
                    _keep_labels(value)
                elif isinstance(key.value, str) and key.value in AS_TYPED:
                    _keep_text(value, key.value in (*COLUMNS, "positive", "test"))
        return super().construct_document(node)


def _keep_text(node: yaml.Node, takes_numbers: bool) -> None:
    kind = node.tag.removeprefix(_TAG)
    if kind in ("bool", "timestamp") or (kind in ("int", "float") and not takes_numbers):
        node.tag = f"{_TAG}str"
    for item in _items(node):
        _keep_text(item, takes_numbers)


def _keep_labels(weights: yaml.Node) -> None:
    for mapping in (weights, *_items(weights)):
        for label, weight in _pairs(mapping):
            if weight.value == "":
                raise yaml.YAMLError("write class_weight with spaces, as in {yes: 5, no: 1}")
            _keep_text(label, takes_numbers=True)


def _pairs(node: yaml.Node) -> list[tuple[yaml.Node, yaml.Node]]:
    return node.value if isinstance(node, yaml.MappingNode) else []


def _items(node: yaml.Node) -> list[yaml.Node]:
    return node.value if isinstance(node, yaml.SequenceNode) else []


def without_defaults(experiment: dict[str, Any], path: Path) -> dict[str, Any]:
    """Hydra's `defaults: [override /solver: smo]` as the key `solver: smo`."""
    listed = experiment.pop("defaults", None) or []
    for entry in listed if isinstance(listed, list) else [listed]:
        choices = entry.items() if isinstance(entry, dict) else [(entry, None)]
        for spelt, name in choices if entry != "_self_" else ():
            group = str(spelt).removeprefix("override ").lstrip("/")
            if group not in GROUPS or name is None:
                raise InputError(f"{path}: defaults may only choose a solver and a kernel")
            if isinstance(experiment.get(group), dict):
                experiment |= {f"{group}.{k}": v for k, v in experiment.pop(group).items()}
            experiment.setdefault(group, name)
    return experiment
