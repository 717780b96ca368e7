"""One split of a search's data, before and after a pipeline's earlier steps."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from svmbench.arrays import Array, Samples, is_sparse


@dataclass(eq=False)
class Fold:
    """`steps` are a pipeline's earlier ones, unfitted, or None. `params` are those of `fit`."""

    number: int
    X: Any
    y: Any
    params: dict[str, Any]
    train: Array
    test: Array
    steps: Pipeline | None
    is_pairwise: bool

    def given(self, rows: Array) -> Any:
        X = take(self.X, rows)
        if not self.is_pairwise:
            return X
        return X.iloc[:, self.train] if hasattr(X, "iloc") else np.asarray(X)[:, self.train]

    def targets(self, rows: Array) -> Any:
        return None if self.y is None else take(self.y, rows)

    def params_of(self, rows: Array) -> dict[str, Any]:
        """Those with a value a sample are cut to these rows."""
        count = length(self.X)
        return {k: take(v, rows) if length(v) == count else v for k, v in self.params.items()}

    def training_rows(self) -> Any:
        """As the last step is fitted to them."""
        return self.given(self.train) if self.steps is None else self._fitted[1]

    def transformed(self, rows: Array) -> Any:
        """As the last step predicts from them."""
        return (
            self.given(rows) if self.steps is None else self._fitted[0].transform(self.given(rows))
        )

    def around(self, candidate: Any, last: Any) -> Any:
        """The whole of `candidate`, fitted, from its fitted last step."""
        if not isinstance(candidate, Pipeline):
            return last
        earlier = candidate.steps[:-1] if self.steps is None else self._fitted[0].steps
        return Pipeline([*earlier, (candidate.steps[-1][0], last)])

    @cached_property
    def held_out(self) -> Any:
        return self.transformed(self.test)

    @cached_property
    def _fitted(self) -> tuple[Pipeline, Any]:
        steps = clone(self.steps)
        params = self.params_of(self.train)
        params = {k: v for k, v in params.items() if k.partition("__")[0] in steps.named_steps}
        return steps, steps.fit_transform(
            self.given(self.train), self.targets(self.train), **params
        )


@dataclass(frozen=True, eq=False)
class Rows:
    """Some rows of X, which are copied only as far as they are asked for."""

    X: Samples
    rows: Array
    shape: tuple[int, ...]

    def __getitem__(self, some: Array) -> Samples:
        return self.X[self.rows[some]]


def length(values: Any) -> int | None:
    if getattr(values, "shape", ()):
        return int(values.shape[0])
    return len(values) if isinstance(values, list | tuple) else None


def take(values: Any, rows: Array) -> Any:
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    return values.iloc[rows] if hasattr(values, "iloc") else values[rows]


def are_same(X: Samples, Z: Samples) -> bool:
    if X is Z or X.shape != Z.shape or is_sparse(X) != is_sparse(Z):
        return X is Z
    if object in (X.dtype, Z.dtype):
        return all(
            x is z or (isinstance(x, str) and x == z) for x, z in zip(X.flat, Z.flat, strict=True)
        )
    return not (X != Z).nnz if is_sparse(X) else np.array_equal(X, Z)
