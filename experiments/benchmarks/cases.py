"""The Gaussian speed cases, as experiments/speed_rbf.yaml lists them."""

from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import yaml


class Case(NamedTuple):
    file: str
    C: float
    gamma: float


def _read() -> dict[str, Case]:
    text = (Path(__file__).parent.parent / "speed_rbf.yaml").read_text(encoding="utf-8")
    cases: dict[str, Case] = {}
    for listed in yaml.safe_load(text)["cases"]:
        case = Case(listed["data"], listed["C"], float(Fraction(listed["kernel.gamma"])))
        name = case.file.split(".")[0]
        cases[f"{name}-{case.C}" if name in cases else name] = case
    return cases


CASES = _read()
