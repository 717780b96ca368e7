"""One trained model: of two classes or many, a regression, or a novelty detector."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from svmbench.arrays import Array, Samples, as_matrix, is_sparse
from svmbench.compute.jit import interruptible
from svmbench.core.terms import Variant
from svmbench.errors import InputError
from svmbench.kernels.build import make_gram
from svmbench.kernels.functions import Gaussian, Kernel, Linear
from svmbench.kernels.gram import Gram
from svmbench.learning import voting
from svmbench.learning.formulations import FORMULATIONS, Task
from svmbench.learning.points import TrainingPoints
from svmbench.learning.screened import Expansion, rough_values

# Kernel or decision values held at once while predicting.
_TILE_ENTRIES = 1 << 20
# With fewer support vectors to a class, laying the rows out costs more than screening saves.
_VECTORS_A_PART = 48


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(TrainingPoints):
    """g(x) = sum_j coef_j K(vectors_j, x) + b, or w.x + b for the linear kernel.

    `support` holds the rows behind `coef`, of `n_train` in all. `vectors` is None where they are
    not needed: for a precomputed kernel, and beside `weights`. Those are w where the linear model
    is not just its expansion; they may be sparse. `norm` is |w|.

    With many classes there is a g for each problem, and all share the support vectors, which are
    grouped by class with `counts` in each. `b`, `norm` and `weights` then have a row a problem.
    One against the rest, so has `coef`. One against one, a vector of class i has its coefficient
    against class j in row j if j < i, else in row j - 1, as in LIBSVM.
    """

    kernel: Kernel
    support: Array
    coef: Array
    vectors: Samples | None
    weights: Samples | None
    b: Any
    norm: Any
    n_train: int
    variant: Variant = field(default_factory=Variant)
    #: "ovo" or "ovr" for many classes, else None.
    multiclass: str | None = None
    counts: Array | None = None
    #: The half-width of a regression's tube.
    epsilon: float = 0.0
    #: Whether the second of two classes wins at g = 0.
    tie_is_positive: bool = False

    @property
    def task(self) -> Task:
        return FORMULATIONS[self.variant.svm].task

    @property
    def classes(self) -> int:
        """How many there are; 0 for a model that does not classify."""
        return len(self.counts) if self.counts is not None else 2 * (self.task == "classes")

    @property
    def w(self) -> Array | None:
        """The weights of a linear model, dense; None for other kernels."""
        w = self._w
        return w.toarray().reshape(*np.shape(self.b), -1) if w is not None and is_sparse(w) else w

    @property
    def compact_w(self) -> Samples | None:
        """`w`, but sparse where it is kept so."""
        return self._w

    def decision_function(self, X: Any) -> Array:
        """g(x) for each row; with many classes, a column a problem.

        For a precomputed kernel, X is K(new, training).
        """
        return self.apply(X, np.asarray)

    def predict(self, X: Any) -> Array:
        """-1 or +1, a class's number from 0 where there are many, or a regression's value."""
        if (screened := self._screened(X)) is None:
            return self.apply(X, self.decide)
        return screened

    def decide(self, values: Array) -> Array:
        """The predictions that these decision values stand for."""
        if self.multiclass == "ovo":
            return voting.winners(values, self.classes)
        if self.multiclass:
            return values.argmax(axis=1)
        if self.task == "regression":
            return values
        return np.where(values >= 0 if self.tie_is_positive else values > 0, 1, -1)

    def class_scores(self, values: Array) -> Array:
        """From many classes' decision values, a column a class that is highest for the best."""
        return voting.class_scores(values, self.classes) if self.multiclass == "ovo" else values

    @interruptible()
    def apply(self, X: Any, summary: Callable[[Array], Array]) -> Array:
        """`summary` of the decision values, of which only a few rows' exist at once."""
        if self.multiclass is None:
            return summary(self._values(X))
        X = X if hasattr(X, "shape") and not hasattr(X, "iloc") else self._as_rows(X)
        return self._in_tiles(X.shape[0], lambda rows: summary(self._values(X[rows])))

    def values_on(self, gram: Gram, rows: Array | None = None, train: Array | None = None) -> Array:
        """The decision values of `rows` of a `Gram`, whose rows `train` are the training rows."""
        rows = np.arange(gram.n) if rows is None else rows
        if isinstance(self.kernel, Linear):
            return self.decision_function(gram.given_samples(rows))
        cols = self.support if train is None else train[self.support]
        if self.multiclass is None:
            return gram.product(self.coef, rows, cols) + self.b
        return self._in_tiles(len(rows), lambda some: self._combined(gram.block(rows[some], cols)))

    @property
    def geometric_margins(self) -> Array:
        """Each training point's signed distance from the hyperplane."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.functional_margins / self.norm

    @property
    def kinds(self) -> Array:
        """Each training point's `Kind`, as text."""
        return self._kinds(self.task, self.variant)

    @property
    def train_accuracy(self) -> float:
        """Of two classes."""
        return float(np.mean(self.decide(self.functional_margins * self.y) == self.y))

    @interruptible()
    def _screened(self, X: Any) -> Array | None:
        """The labels of many wide rows, with float64 only where rough values leave them open."""
        if self.task == "regression" or not isinstance(self.kernel, Gaussian):
            return None
        shape, parts = np.shape(X), self.classes if self.multiclass == "ovo" else 1
        if self.vectors is None or shape[1:] != self.vectors.shape[1:] or 2 * shape[0] < shape[1]:
            return None
        if len(self.support) < _VECTORS_A_PART * parts or not np.isfinite(self.norm).all():
            return None
        if (screen := self._gram.screen()) is None:
            return None
        X, labels = as_matrix(X, check_finite=False), []
        expansion = Expansion(self.coef, self.b, self.norm, self.multiclass, self.counts)
        step = max(1, 8 * _TILE_ENTRIES // max(np.size(self.b), shape[1] // 8))
        for rows in (X[i : i + step] for i in range(0, shape[0], step)):
            values, doubt = rough_values(screen, rows, expansion)
            if doubt.any():
                try:
                    values[doubt] = self.decision_function(rows[doubt])
                except InputError:
                    as_matrix(X)  # Names the row among all, not among those in doubt.
                    raise
            labels.append(self.decide(values))
        return np.concatenate(labels)

    def _values(self, X: Any) -> Array:
        if (w := self._w) is not None:
            values = _with_columns(X, w.shape[-1]) @ w.T
            values = values.toarray() if is_sparse(values) else values
            return values.reshape(-1, *np.shape(self.b)) + self.b
        if self.vectors is None:
            return self._combined(_with_columns(X, self.n_train)[:, self.support])
        count = X.shape[0] if hasattr(X, "shape") else len(X)
        if not len(self.support) or not count:
            return np.zeros((count, *np.shape(self.b))) + self.b
        if self.multiclass is None:  # This product never forms K.
            return self._gram.cross_product(X, self.coef) + self.b
        return self._combined(self._gram.cross(X))

    def _combined(self, K: Samples) -> Array:
        """From kernel values against the support vectors."""
        if self.multiclass == "ovo" and self.counts is not None:
            return voting.pair_values(
                K.toarray() if is_sparse(K) else K, self.coef, self.counts, self.b
            )
        return K @ self.coef.T + self.b

    def _in_tiles(self, count: int, values: Callable[[slice], Array]) -> Array:
        step = max(
            1, _TILE_ENTRIES // max(len(self.b), 0 if self._w is not None else len(self.support))
        )
        if count <= step:
            return values(slice(None))
        return np.concatenate([values(slice(i, i + step)) for i in range(0, count, step)])

    def _as_rows(self, X: Any) -> Samples:
        is_text = self.vectors is not None and self.vectors.ndim == 1
        return np.fromiter(X, object, len(X)) if is_text else np.asarray(X)

    @cached_property
    def _w(self) -> Samples | None:
        if self.weights is not None or not isinstance(self.kernel, Linear):
            return self.weights
        if self.multiclass == "ovo" and self.counts is not None:
            return voting.pair_matrix(self.coef, self.counts) @ self.vectors
        return self.coef @ self.vectors

    @cached_property
    def _gram(self) -> Gram:
        return make_gram(self.kernel, self.vectors, check=False)

    def __getstate__(self) -> dict[str, Any]:
        # Pickles hold the fields alone, so they do not depend on the kernel engine's insides.
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "w" in state:  # As 0.2.0 pickled it.
            state |= {"weights": state.pop("w"), "n_train": len(state["y"]), "variant": Variant()}
        vars(self).update(state)


def _with_columns(X: Any, expected: int) -> Samples:
    X = as_matrix(X)
    if X.shape[1] != expected:
        raise InputError(f"the model expects {expected} columns, but the data has {X.shape[1]}")
    return X
