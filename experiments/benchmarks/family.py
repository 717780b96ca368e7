"""Regression, the nu machines and LIBLINEAR's problems, each beside its fastest peer.

Usage: python -m svmbench.experiments.benchmarks.family kernel|linear [WORD ...]

Words pick the cases whose names hold them. Our time includes the certificate. The public data
comes from SVMBENCH_DATA.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from statistics import geometric_mean
from typing import Any

import numpy as np
from sklearn import svm
from sklearn.datasets import make_classification, make_friedman1
from sklearn.preprocessing import normalize, scale

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.certifying import certify
from svmbench.core.protocol import Limits, Solution, Status
from svmbench.data import ReadOptions, load_data
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Gaussian, Kernel, Linear
from svmbench.learning.formulations import CSVC, EpsilonSVR, Formulation, NuSVC, NuSVR, OneClass
from svmbench.learning.training import solve, train

from .racing import race
from .shapes import SHAPES, generate

_PEERS = {"epsilon_svr": "SVR", "nu_svr": "NuSVR", "nu_svc": "NuSVC"}


def _public(file: str, task: Any = "classes") -> tuple[Samples, Array]:
    data = load_data(file, ReadOptions(task=task))
    return data.X, data.y


def _friedman(n: int, d: int) -> tuple[Array, Array]:
    X, y = make_friedman1(n, d, noise=1, random_state=0)
    return scale(X), scale(y)


def _clusters(n: int, d: int) -> tuple[Array, Array]:
    options = {"n_informative": d // 2, "n_clusters_per_class": 4, "flip_y": 0.03}
    X, y = make_classification(n, d, random_state=1, **options)
    return scale(X), 2.0 * y - 1


def _text(n: int) -> tuple[Samples, Array]:
    X, y = generate(SHAPES["text-like"], n)
    return normalize(X), y


def _ours(kernel: Kernel, X: Samples, y: Array, svm: Formulation, C: float, limits: Limits) -> None:
    result = train(make_gram(kernel, X), y, svm, C, limits=limits, detailed=False)
    assert result.status == Status.OPTIMAL, result.message


def kernel(wanted: Callable[[str], bool]) -> Iterator[float]:
    """Against oneDAL in float32, and LIBSVM for one class, at kkt_tol=1e-3."""
    import sklearnex.svm

    tubes: list[Formulation] = [EpsilonSVR(0.1), NuSVR(0.5)]
    cases: dict[str, tuple[Callable[[], Any], float, float, list[Formulation]]] = {
        "kin8nm": (partial(_public, "kin8nm.npz", "regression"), 0.125, 10, tubes),
        "power": (partial(_public, "power.npz", "regression"), 1, 10, tubes),
        "magic": (partial(_public, "magic.npz"), 0.1, 1, [NuSVC(0.35), OneClass(0.05), OneClass()]),
        "friedman 20,000 x 10": (partial(_friedman, 20_000, 10), 0.1, 1, tubes),
        "friedman 6,000 x 30": (partial(_friedman, 6000, 30), 0.03, 3, tubes),
        "clusters 20,000 x 20": (
            partial(_clusters, 20_000, 20),
            0.05,
            1,
            [NuSVC(0.3), OneClass(0.1)],
        ),
        "clusters 8,000 x 30": (partial(_clusters, 8000, 30), 0.03, 1, [NuSVC(0.5), OneClass(0.3)]),
    }
    for name, (make, gamma, C, formulations) in cases.items():
        for each in (f for f in formulations if wanted(f"{name} {f.name}")):
            X, y = make()
            kind = getattr(sklearnex.svm, _PEERS.get(each.name, ""), svm.OneClassSVM)
            peer = kind(gamma=gamma, cache_size=4000)
            options = vars(each) | {"C": C}
            peer.set_params(**{key: options[key] for key in options.keys() & peer.get_params()})
            ours = partial(_ours, Gaussian(gamma), X, y, each, C, Limits(None, 1e-3))
            theirs = partial(peer.fit, X.astype(np.float32), y.astype(np.float32))
            times = race(f"{name} {each}", {"svmbench": ours, "peer": theirs})
            yield times["peer"] / times["svmbench"]


def linear(wanted: Callable[[str], bool]) -> Iterator[float]:
    """LIBLINEAR as scikit-learn runs it, and ours to the gap that its answer has."""
    cases = {
        "magic": partial(_public, "magic.npz"),
        "ijcnn1": partial(_public, "ijcnn1.bz2"),
        "a9a": partial(_public, "a9a.bz2"),
        "reuters": partial(_public, "reuters.bz2"),
        "clusters 50,000 x 40": partial(_clusters, 50_000, 40),
        "clusters 10,000 x 300": partial(_clusters, 10_000, 300),
        "text-like 50,000": partial(_text, 50_000),
    }
    for name, make in cases.items():
        for loss in (loss for loss in ("hinge", "squared_hinge") if wanted(f"{name} {loss}")):
            (X, y), each = make(), CSVC(loss, "penalised")
            if is_sparse(X):
                X = X.copy()  # LIBLINEAR wants to write to it.
            peer, problem = (
                svm.LinearSVC(loss=loss, random_state=0),
                each.pose(make_gram(Linear(), X), y),
            )
            peer.fit(X, y)
            best = solve(problem, limits=Limits(1e-9))
            answer = Solution(best.alpha, w=np.append(peer.coef_, peer.intercept_))
            gap = max(certify(problem, answer).gap, 1e-9)
            ours = partial(_ours, Linear(), X, y, each, 1.0, Limits(gap))
            times = race(
                f"{name} {loss}, gap {gap:.1e}", {"svmbench": ours, "peer": partial(peer.fit, X, y)}
            )
            yield times["peer"] / times["svmbench"]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    part, words = {"kernel": kernel, "linear": linear}[sys.argv[1]], sys.argv[2:]
    ratios = list(part(lambda name: not words or any(word in name for word in words)))
    print(f"mean {geometric_mean(ratios):.1f}x, least {min(ratios):.1f}x, of {len(ratios)} cases")
