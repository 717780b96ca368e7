"""An SVM laid open for a class: where each point stands, and each step that SMO takes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svmbench.arrays import Array, as_matrix, is_sparse
from svmbench.core.control import Control
from svmbench.core.lookup import make_solver
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits
from svmbench.core.separability import is_inseparable
from svmbench.errors import InputError
from svmbench.kernels.workspace import Workspace
from svmbench.learning.model import Model

_MOST_STEPS = 100_000
_STEP_COLUMNS = ["i", "j", "E1", "E2", "eta", "L", "H", "alpha1", "alpha2", "b"]


def point_table(model: Model, X: Any = None) -> pd.DataFrame:
    """A row for each training point, led by its features x1, x2, ... if X is given."""
    _require_model(model)
    if not len(model.y):
        raise InputError("this model keeps no figures for its points, as with many classes")
    table = pd.DataFrame(
        {
            "y": model.y if model.task == "regression" else model.y.astype(int),
            "alpha": model.alpha,
            "functional_margin": model.functional_margins,
            "geometric_margin": model.geometric_margins,
            "slack": model.slacks,
            "kind": model.kinds,
            "kkt": model.kkt_residuals,
        }
    )
    if model.task != "classes":
        table = table.drop(columns=["functional_margin", "geometric_margin"])
    if X is not None:
        X = training_rows(model, X)
        names = [f"x{column + 1}" for column in range(X.shape[1])]
        table = pd.DataFrame(X, columns=names).join(table)
    return table.rename_axis("point")


def training_rows(model: Model, X: Any) -> Array:
    """X as a dense matrix, if it can be what the model was trained on."""
    _require_model(model)
    X, count = as_matrix(X), model.n_train
    if X.shape[0] != count:
        raise InputError(f"the model was trained on {count} rows, but X has {X.shape[0]}")
    return X.toarray() if is_sparse(X) else X


def _require_model(model: Any) -> None:
    if not isinstance(model, Model):
        raise InputError(f"pass a Model, such as solve(...).model, not {type(model).__name__}")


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
    if problem.size > problem.n or problem.sums.any():
        raise InputError(f"smo_steps lists the steps of svm=c_svc, not of {problem.variant.svm}")
    smo: Any = make_solver("smo", **options)
    problem, limits = (
        problem.using(Workspace()),
        replace(limits, max_iter=limits.max_iter or _MOST_STEPS),
    )
    log: list[Any] = []
    smo.solve(problem, Control(problem, limits, seed=seed), log)
    steps = pd.DataFrame(log, pd.RangeIndex(1, len(log) + 1, name="step"), _STEP_COLUMNS)

    # In each step beta_i rises by this much, and beta_j falls by it.
    alpha, rise = np.zeros(problem.n), np.empty(len(log))
    for k, step in enumerate(log):
        rise[k] = problem.y[step.i] * (step.alpha1 - alpha[step.i])
        alpha[step.i], alpha[step.j] = step.alpha1, step.alpha2
    if log and (gram := problem.gram.features()):
        along = gram.X @ gram.shift  # Centring the samples has moved b by w.shift.
        steps["b"] -= np.cumsum(rise * (along[steps["i"]] - along[steps["j"]]))
    gains = rise * (steps["E2"] - steps["E1"] - steps["eta"] * rise / 2)
    return steps.assign(dual=gains.cumsum())
