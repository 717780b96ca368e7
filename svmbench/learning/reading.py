"""From certified answers to models, in the user's own coordinates."""

import math
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, is_sparse
from svmbench.core.certificate import Certificate
from svmbench.core.problem import Problem
from svmbench.kernels.functions import Precomputed
from svmbench.kernels.gram import Gram
from svmbench.learning.formulations import FORMULATIONS, Formulation
from svmbench.learning.model import Model
from svmbench.learning.points import NO_POINTS


def formulation_of(problem: Problem) -> Formulation:
    """Enough of it to read an answer, for which its options do not matter."""
    return FORMULATIONS[problem.variant.svm]()


def model_of(problem: Problem, proof: Certificate, keep_vectors: bool = False) -> Model:
    """With each training point's standing, if the certificate has that."""
    assert proof.coef is not None
    formulation, terms, gram = formulation_of(problem), problem.terms, problem.gram
    offsets = np.array(proof.b), np.array(proof.rho)
    scale, b = map(float, formulation.read(*offsets, gram.convexity.proved))
    support = (proof.coef != 0).nonzero()[0]
    w = None if proof.w is None else scale * proof.w[: -1 if terms.constant else None]
    needs_vectors = (w is None or keep_vectors) and not isinstance(gram.kernel, Precomputed)
    # The two linear terms of a regression's row sum to minus twice the tube's half-width.
    half_width = -float(problem.r[0] + problem.r[problem.n]) / 2 if problem.size > problem.n else 0
    return Model(
        kernel=gram.kernel,
        support=support,
        coef=scale * proof.coef[support],
        vectors=gram.given_samples(support) if needs_vectors else None,
        weights=None if w is None else compact(w, gram),
        b=b,
        norm=abs(scale) * float(norm_without_bias(proof.norm, proof.b, terms.constant)),
        n_train=problem.n,
        variant=problem.variant,
        epsilon=max(0.0, half_width - proof.rho) if formulation.task == "regression" else 0.0,
        **_points(problem, proof, scale),
    )


def norm_without_bias(norm: Any, b: Any, constant: float) -> Any:
    """A penalised bias is a part of the problem's w, but not of the model's."""
    return np.sqrt(np.maximum(norm**2 - b**2 / constant, 0.0)) if constant else norm


def compact(w: Array, gram: Gram) -> Samples:
    """Sparse where the data is and most weights are zero, so that size follows the non-zeros."""
    features = gram.features()
    if features is None or not is_sparse(features.X) or w.size < 1e4:
        return w
    if 2 * len(places := np.flatnonzero(w != 0)) > w.size:
        return w
    from scipy.sparse import csr_array

    d = w.shape[-1]
    starts = places.searchsorted(np.arange(0, w.size + 1, d))
    return csr_array((w.ravel()[places], places % d, starts), (w.size // d, d))


def _points(problem: Problem, proof: Certificate, scale: float) -> dict[str, Any]:
    if proof.alpha is None or proof.margins is None or proof.residuals is None:
        return NO_POINTS
    n, y = problem.n, problem.y
    margins = proof.margins if math.isclose(scale, 1) else 1 - scale * (1 - proof.margins)
    if problem.size > n:
        y = (problem.r[:n] - problem.r[n:]) / 2 + problem.terms.origin
    return {
        "y": y,
        "C": problem.C[:n],
        "alpha": np.abs(problem.beta(proof.alpha)),
        "functional_margins": margins.reshape(-1, n).min(axis=0),
        "kkt_residuals": proof.residuals.reshape(-1, n).max(axis=0),
    }
