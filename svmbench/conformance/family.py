"""Cases for the other formulations. A solver meets those that it says it takes.

The answers of the tiny ones follow by hand. The optima of the others are those of each machine's
own dual, by a general QP solver; the tests repeat that.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmbench.conformance.cases import Case, curved_labels, on_a_line, scatter
from svmbench.kernels.functions import Gaussian
from svmbench.learning.formulations import CSVC, EpsilonSVR, Formulation, NuSVC, NuSVR, OneClass

# With the linear kernel and weights, and with the Gaussian kernel.
_OPTIMA: dict[Formulation, tuple[float, float]] = {
    CSVC("hinge", "none"): (18.39546362, 24.80590364),
    CSVC("hinge", "penalised"): (17.910079692, 24.805768394),
    CSVC("squared_hinge", "free"): (18.604835678, 21.864166774),
    CSVC("squared_hinge", "none"): (19.039776259, 21.864435947),
    CSVC("squared_hinge", "penalised"): (18.653042091, 21.864200875),
    NuSVC(0.7): (-346.72813342, -23.07875632),
    OneClass(0.3): (-374.9656556, -20.264215092),
    EpsilonSVR(0.1, "hinge", "free"): (11.648984264, 10.007223276),
    EpsilonSVR(0.1, "hinge", "none"): (13.516230994, 10.472446143),
    EpsilonSVR(0.1, "hinge", "penalised"): (11.799224858, 10.066593801),
    EpsilonSVR(0.1, "squared_hinge", "free"): (5.5988898283, 4.82651669),
    EpsilonSVR(0.1, "squared_hinge", "none"): (6.3932382721, 5.2047107654),
    EpsilonSVR(0.1, "squared_hinge", "penalised"): (5.6914777726, 4.8761188614),
    NuSVR(0.4): (11.54628068, 11.249396548),
}


def _tiny_cases() -> list[Case]:
    def line(kind: Formulation, name: str, *problem: Any, **answer: Any) -> Case:
        return on_a_line(f"{kind.name}: {name}", *problem, formulation=kind, **answer)

    inf, pair, rising = math.inf, [-1, 1], [0, 1, 2]
    penalised, unbiased = CSVC(bias="penalised"), CSVC(bias="none")
    return [
        line(unbiased, "no bias, hard margin", [-1, 3], pair, inf, 0.5, w=[1], b=(0, 0)),
        line(unbiased, "no bias, a sample at the origin", [0, 2], pair, 1, 1.125, w=[0.5]),
        line(penalised, "penalised bias, hard margin", [1, 3], pair, inf, 2.5, b=(-2, -2)),
        line(CSVC("squared_hinge"), "squared, duplicates", [3, 3], pair, 0.5, 1, alpha=[1, 1]),
        line(NuSVC(1), "the largest nu", [0, 2], pair, 1, -2, w=[2], alpha=[1, 1]),
        line(NuSVC(0.2), "zero optimum", rising, [1, -1, 1], 1, 0, w=[0]),
        line(OneClass(0.5), "far from the origin", [10, 12], [1, 1], 1, -50, alpha=[1, 0]),
        line(OneClass(0.5), "zero optimum", [-1, 2], [1, 1], 1, 0, w=[0]),
        line(EpsilonSVR(0.5), "a line", rising, [1, 3, 5], 10, 1.125, w=[1.5], b=(1.5, 1.5)),
        line(EpsilonSVR(0.5), "large targets", [0, 2], [1e6, 1e6 + 3], 10, 0.5, w=[1]),
        line(EpsilonSVR(2), "the tube holds all", rising, [1, 3, 2], 1, 0, w=[0], b=(1, 3)),
        line(NuSVR(1), "a tube of no width", [0, 2], [1, 3], 10, 0.5, w=[1], b=(1, 1)),
        line(NuSVR(0.5), "constant target", rising, [7, 7, 7], 1, 0, w=[0], b=(7, 7)),
    ]


def _larger_cases() -> Iterator[Case]:
    samples, rows = scatter(60, 4), np.arange(60)
    targets = samples[:, 0] + samples[:, 1] * samples[:, 2] + rows % 5 / 5
    # Off the origin, which matters to those without a free bias.
    X, weights = samples + np.array([0, 0, 0, 1.5]), (1.0 + rows % 3) * (rows % 9 != 4)
    for kind, (linear, gaussian) in _OPTIMA.items():
        y = targets if kind.task == "regression" else curved_labels(samples)
        options = [value for value in kind.variant[1:] if value not in ("hinge", "free")]
        name = f"{kind.name}: " + "".join(f"{_WORDS[value]}, " for value in options)
        yield Case(name + "weights", X, y, 0.5, linear, weights=weights, formulation=kind)
        yield (plain := Case(name + "rbf", X, y, 1, gaussian, Gaussian(1.0), formulation=kind))
        if kind.name == "nu_svr":
            yield replace(plain, name=name + "warm start", warm_start=np.arange(120) % 3 / 2)


_WORDS = {"squared_hinge": "squared", "none": "no bias", "penalised": "penalised bias"}
FAMILY_CASES = {case.name: case for case in [*_tiny_cases(), *_larger_cases()]}
