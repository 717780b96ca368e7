"""From a `Solution` to its `Certificate`, in float64 and from the problem alone."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from svmbench.arrays import Array, frozen
from svmbench.compute.reductions import dot
from svmbench.core.certificate import Certificate
from svmbench.core.feasibility import make_feasible
from svmbench.core.measures import Point, measure
from svmbench.core.multipliers import from_slacks
from svmbench.core.norms import Norms, norms_of_expansion, norms_of_weights
from svmbench.core.offsets import best_offsets
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution
from svmbench.core.screening import screened_scores


class _Model(NamedTuple):
    """`is_primal` unless it is, by definition, that of the solver's multipliers."""

    coef: Array
    w: Array | None
    scores: Array
    offsets: Array
    is_primal: bool


def certify(
    problem: Problem,
    solution: Solution,
    scores: Array | None = None,
    *,
    limits: Limits | None = None,
    bound_building: Callable[[], AbstractContextManager[object]] = nullcontext,
    detailed: bool = True,
) -> Certificate:
    """Judge a solution, in memory linear in n.

    `scores`, the decision values less b, is for a solver's own stopping checks. `limits` decide
    whether K is proved semidefinite enough. Multipliers that a solution lacks are built inside
    the context `bound_building`. Unless `detailed`, the figures are the same, but the rows' own
    values and margins may be left out.
    """
    raw = _checked(solution.alpha, "alpha", problem.size)
    is_dual = solution.coef is None and solution.w is None and solution.b is None
    is_screened = False
    if not detailed and is_dual and raw is not None and scores is None:
        scores = screened_scores(problem, raw)
        is_screened = scores is not None
    model = _model_of(problem, solution, raw, scores)
    if raw is None:
        with bound_building():
            raw = from_slacks(problem, problem.slacks(model.scores, model.offsets), model.offsets)
    alpha = make_feasible(raw, problem.y, problem.C, problem.sums)
    beta = problem.beta(alpha)
    norms, dual_scores = _norms(problem, model, beta, alpha is raw and not model.is_primal)
    if model.w is not None and solution.coef is None:
        model = model._replace(coef=beta)
    proof = _measured(problem, model, raw, alpha, norms)
    if proof.is_zero:
        proof = _constant(problem, proof, model, raw, alpha)
    if is_screened:
        proof.values = proof.margins = None
    convexity = problem.gram.convexity
    if convexity.proved and convexity.shifts is None:
        return proof
    price = math.inf
    if convexity.proved and convexity.shifts is not None and proof.is_zero:
        price = math.inf if _may_pass_zero(problem, convexity.shifts) else 0.0
    elif convexity.proved and convexity.shifts is not None:
        slacks = problem.slacks(dual_scores, model.offsets)
        excess = proof.dual_objective + _room(problem, alpha, slacks, convexity.shifts)
        size = max(abs(proof.objective), abs(proof.dual_objective))
        price = max(0.0, excess - proof.objective) / size if size else math.inf
    limits = limits or Limits()
    priced = replace(proof, gap_rounding=proof.gap_rounding + price)
    if priced.gap_rounding <= min(filter(None, [limits.gap_tol, limits.kkt_tol])):
        return priced
    unproved = proof.gap, proof.gap_rounding
    return replace(priced, dual_objective=math.nan, gap=math.nan, unproved=unproved)


def _in_own_coordinates(problem: Problem, b: float, coef: Array, w: Array | None) -> float:
    """The bias for the user's samples and targets, from that of `gram.X` and `problem.r`."""
    terms, features = problem.terms, problem.gram.features()
    if features is None or w is None:
        return b + terms.origin + terms.constant * coef.sum()
    return b + terms.origin + math.sqrt(terms.constant) * w[-1] - dot(w, features.shift)


def _model_of(
    problem: Problem, solution: Solution, raw: Array | None, scores: Array | None
) -> _Model:
    features = problem.gram.features()
    if solution.w is not None and features is None:
        raise ValueError("only the linear kernel has a w; return coef instead")
    coef = _checked(solution.coef, "coef", problem.n)
    w = _checked(solution.w, "w", features.X.shape[1]) if features else None
    is_primal = coef is not None or w is not None
    if raw is None and not is_primal:
        raise ValueError("a Solution needs alpha, coef or w")
    if coef is None:
        coef = np.zeros(problem.n) if raw is None else problem.beta(raw)
    if features and w is None:
        # Given scores would not match this w to the last digit, and the gap would show it.
        w, scores = features.weights(coef), None
    if scores is None:
        scores = features.scores(w) if features and w is not None else problem.gram.product(coef)
    scores = np.require(scores, np.float64, ["C", "W"])
    if solution.b is not None and problem.terms.free_bias:
        offsets = _offsets_at(problem, scores, float(solution.b))
    else:
        offsets = best_offsets(problem.dual, scores)
    if not (np.isfinite(offsets).all() and np.isfinite(scores).all()):
        raise ValueError("the solution's b or its decision values are not finite")
    if is_primal and problem.hard_margin:
        least = float((problem.y * (scores + offsets.sum()))[problem.C > 0].min())
        if least > 0:
            # Every multiple of (w, b) has the same gap, so the model is the one that P stands for.
            w = None if w is None else w / least
            coef, scores, offsets = coef / least, scores / least, offsets / least
    return _Model(coef, w, scores, offsets, is_primal)


def _offsets_at(problem: Problem, scores: Array, b: float) -> Array:
    """With a solver's own bias. A nu machine gets the rho that is best for that bias."""
    offsets = np.full(len(problem.sums), b)
    if len(offsets) == 1:
        return offsets
    ones, total = frozen(np.ones(problem.size)), frozen(np.abs(problem.sums).sum(keepdims=True))
    one_group = problem.dual._replace(y=ones, r=frozen(problem.slacks(scores, offsets)), sums=total)
    return offsets + best_offsets(one_group, np.zeros(problem.size)) * [1, -1]


def _norms(problem: Problem, model: _Model, beta: Array, is_same: bool) -> tuple[Norms, Array]:
    """With K beta, where the kernel is not linear."""
    gram, features, scores = problem.gram, problem.gram.features(), model.scores
    if features and model.w is not None:
        w_dual = model.w if is_same else features.weights(beta)
        norms = norms_of_weights(model.w, w_dual, beta, gram.lengths())
    else:
        correction = np.zeros(problem.n) if is_same else gram.product(beta - model.coef)
        roots, roundings = gram.lengths(), gram.entry_roundings
        norms = norms_of_expansion(model.coef, scores, beta, correction, roots, roundings)
        scores = scores if is_same else scores + correction
    return norms if model.is_primal else norms._replace(apart=0.0), scores


def _measured(
    problem: Problem, model: _Model, raw: Array, alpha: Array, norms: Norms
) -> Certificate:
    point = Point(raw, alpha, model.scores, model.offsets, problem.gram.lengths())
    settled, margins, residuals = arrays = np.empty((3, problem.size))
    proof = Certificate(*measure(problem.dual, point, norms, arrays))
    proof.values = model.scores + (proof.b + problem.terms.origin)
    proof.b = float(_in_own_coordinates(problem, proof.b, model.coef, model.w))
    proof.coef, proof.w = model.coef, model.w
    proof.alpha, proof.margins, proof.residuals = settled, margins, residuals
    return proof


def _constant(
    problem: Problem, near: Certificate, model: _Model, raw: Array, alpha: Array
) -> Certificate:
    """The certificate of w = 0, which has P = 0 where an answer has shown D to be as good as 0."""
    zeros = np.zeros(problem.n)
    w = None if model.w is None else np.zeros(len(model.w))
    flat = _Model(zeros, w, zeros, best_offsets(problem.dual, zeros), is_primal=True)
    alpha = alpha if problem.sums.any() else np.zeros(problem.size)
    proof = _measured(problem, flat, raw, alpha, Norms(0.0, 0.0, 0.0, 0.0, 0.0))
    proof.objective, proof.dual_objective = 0.0, min(near.dual_objective, 0.0)
    proof.gap, proof.gap_rounding, proof.from_zero = 0.0, 0.0, near.from_zero
    proof.n_sv = proof.n_bounded = 0
    if not problem.sums.any():  # Only noise is left of alpha, and its shape says nothing.
        proof.kkt_feasibility = 0.0
    return proof


def _room(problem: Problem, alpha: Array, slacks: Array, shifts: Array) -> float:
    """The most that D can gain from alpha, if only K + diag(shifts) is semidefinite."""
    g, low, high = slacks - problem.d * alpha, -alpha, problem.C - alpha
    curvature = problem.size // problem.n * problem.spread(shifts) - problem.d
    with np.errstate(all="ignore"):
        peak = np.clip(np.where(curvature < 0, -g / curvature, high), low, high)
        gains = [step * (g + curvature * step / 2) for step in (low, peak)]
    return float(np.nan_to_num(np.maximum(*gains), nan=np.inf, posinf=np.inf).sum())


def _may_pass_zero(problem: Problem, shifts: Array) -> bool:
    """No share of a zero optimum can pay for negativity, so D must have no room at all."""
    zeros = np.zeros(problem.n)
    slacks = problem.slacks(zeros, best_offsets(problem.dual, zeros))
    return bool(problem.sums.any()) or _room(problem, np.zeros(problem.size), slacks, shifts) > 0


def _checked(values: Array | None, name: str, length: int) -> Array | None:
    if values is None:
        return None
    values = np.array(values, dtype=np.float64)
    if values.shape != (length,):
        raise ValueError(f"the solution's {name} has shape {values.shape}, not ({length},)")
    if not np.isfinite(values).all():
        raise ValueError(f"the solution's {name} holds NaN or infinity")
    return values
