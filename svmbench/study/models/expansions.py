"""Any model in LIBSVM's one layout, in which many classes are always one against one."""

from typing import Any, NamedTuple

import numpy as np

from svmbench.arrays import Array, Samples
from svmbench.kernels.functions import Linear
from svmbench.study.models.saved import SavedModel


class Expansion(NamedTuple):
    """`coef` and `counts` are as in a `Model` of many classes; `counts` is None without classes.

    `rows` are the places of `vectors` in the training data, which a precomputed kernel needs.
    """

    coef: Array
    b: Array
    counts: Array | None
    vectors: Samples | None
    rows: Array


def expansion(saved: SavedModel) -> Expansion:
    model = saved.model
    coef, b = np.atleast_2d(model.coef), np.atleast_1d(model.b)
    counts, vectors, rows, k = model.counts, model.vectors, model.support, model.classes
    first, second = np.triu_indices(k, 1)
    if isinstance(model.kernel, Linear):
        # Each problem's w is its only vector.
        vectors, b = _unscaled_weights(saved)
        rows, coef = np.arange(len(b)), np.eye(k if model.multiclass == "ovr" else 1)
        if model.multiclass == "ovo":
            coef, counts = np.eye(k - 1)[:, second - 1], np.bincount(first, minlength=k)
    chosen = np.arange(len(rows))
    if model.multiclass == "ovr":
        # The highest g_i wins all of its votes on g_i - g_j. So class i gets the vectors of g_i.
        owners, chosen = coef.nonzero()
        signs = np.where(np.arange(k - 1)[:, None] < owners, -1.0, 1.0)
        coef, b = signs * coef[owners, chosen], b[first] - b[second]
        b[b == 0] = np.finfo(float).tiny  # The first of two equal classes wins.
        counts = np.bincount(owners, minlength=k)
    elif k == 2:
        is_negative = coef[0] < 0
        chosen, counts = is_negative.argsort(kind="stable"), np.bincount(is_negative, minlength=2)
        coef = coef[:, chosen]
    return Expansion(coef, b, counts, None if vectors is None else vectors[chosen], rows[chosen])


def _unscaled_weights(saved: SavedModel) -> tuple[Any, Array]:
    """A sparse row a problem, and the intercepts, for the features as they were given."""
    from scipy.sparse import csr_array

    model, scaler = saved.model, saved.scaler
    w: Any = model.w if model.weights is None else model.weights
    w = csr_array(w.reshape(np.size(model.b), -1), copy=True)
    if scaler.spread is not None:
        w.data /= scaler.spread[w.indices]
    return w, np.atleast_1d(model.b) - (0.0 if scaler.centre is None else w @ scaler.centre)
