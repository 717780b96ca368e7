"""An SVM laid open for a class: where each point stands, and each step that SMO takes."""

from typing import Any

import pandas as pd

from svmbench.arrays import as_matrix, is_sparse
from svmbench.core.control import Control
from svmbench.core.lookup import make_solver
from svmbench.core.model import Model
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits
from svmbench.core.separability import is_inseparable
from svmbench.errors import InputError


def point_table(model: Model, X: Any = None) -> pd.DataFrame:
    """A row for each training point, led by its features x1, x2, ... if X is given."""
    if not isinstance(model, Model):
        raise InputError(f"pass a Model, such as solve(...).model, not {type(model).__name__}")
    table = pd.DataFrame(
        {
            "y": model.y.astype(int),
            "alpha": model.alpha,
            "functional_margin": model.functional_margins,
            "geometric_margin": model.geometric_margins,
            "slack": model.slacks,
            "kind": model.kinds,
            "kkt": model.kkt_residuals,
        }
    )
    if X is not None:
        X = as_matrix(X)
        if X.shape[0] != len(table):
            raise InputError(f"the model was trained on {len(table)} rows, but X has {X.shape[0]}")
        names = [f"x{column + 1}" for column in range(X.shape[1])]
        table = pd.DataFrame(X.toarray() if is_sparse(X) else X, columns=names).join(table)
    return table.rename_axis("point")


def smo_steps(
    problem: Problem, limits: Limits | None = None, *, seed: int = 0, **options: Any
) -> pd.DataFrame:
    """A row for each step of the real `smo` solver; `options` are its own, such as `selection`.

    `i` and `j` are the pair's rows, from 0. E1, E2, eta, L and H are what the step saw; alpha1,
    alpha2, b and the dual objective are what it left.
    """
    limits = limits or Limits()
    if problem.hard_margin and is_inseparable(problem, limits.time_limit):
        raise InputError(
            "no hyperplane separates the classes, so SMO would not end; use a finite C"
        )
    smo: Any = make_solver("smo", **options)
    problem = problem.cold()
    return pd.DataFrame(smo.steps(problem, Control(problem, limits, seed=seed))).set_index("step")
