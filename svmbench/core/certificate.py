"""The certificate: bounds on the optimum and KKT residuals, recomputed in float64."""

import math
from dataclasses import dataclass, field

import numpy as np

from svmbench.arrays import Array
from svmbench.core import multipliers
from svmbench.core.optimality import best_bias, kkt_measures, objectives
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution
from svmbench.kernels.gram import Gram
from svmbench.kernels.linear import LinearGram

_EPSILON = float(np.finfo(np.float64).eps)
# Multipliers may breach their constraints by this much, or by the tolerance if that is looser.
_FEASIBILITY_FLOOR = 1e-6


@dataclass(frozen=True, eq=False)
class Certificate:
    """`dual_objective` <= optimum <= `objective`. docs/mathematics.md defines every field."""

    objective: float
    dual_objective: float
    gap: float
    kkt: float
    kkt_pair: float
    kkt_feasibility: float
    kkt_stationarity: float
    b: float
    norm: float
    n_sv: int
    n_bounded: int
    #: What rounding could hide: of the gap, and of a functional margin.
    gap_rounding: float
    margin_rounding: float
    #: `kkt_stationarity`, or its effect on decision values if that is less, as it is near w = 0.
    mismatch: float = field(repr=False)
    coef: Array = field(repr=False)
    w: Array | None = field(repr=False)
    alpha: Array = field(repr=False)
    margins: Array = field(repr=False)
    residuals: Array = field(repr=False)

    @property
    def margin(self) -> float:
        """The width of the band between g = -1 and g = +1."""
        return 2 / self.norm if self.norm else math.inf

    def misses(self, limits: Limits) -> list[str]:
        """A phrase for each measure that is over its tolerance."""
        checks = self._checks(limits)
        return [f"{name} {got:.1e} > {tol:g}" for name, got, tol, _ in checks if not got <= tol]

    def lost_to_rounding(self, limits: Limits) -> bool:
        return any(not rounding <= tol for _, _, tol, rounding in self._checks(limits))

    def shortfall(self, limits: Limits, strict: bool = False) -> float:
        """The largest ratio of a measure to its tolerance, or to its rounding if that is more.

        If `strict`, rounding is no excuse: it must meet the tolerance too.
        """
        ratios = [
            max(got, rounding) / tol if strict else got / max(tol, rounding)
            for _, got, tol, rounding in self._checks(limits)
        ]
        return math.inf if any(map(math.isnan, ratios)) else max(ratios)

    def _checks(self, limits: Limits) -> list[tuple[str, float, float, float]]:
        gap_tol, kkt_tol = limits.gap_tol, limits.kkt_tol
        loosest = max(gap_tol or 0, kkt_tol or 0, _FEASIBILITY_FLOOR)
        checks = [("kkt_feasibility", self.kkt_feasibility, loosest, 0.0)]
        if gap_tol is not None:
            checks.append(("gap", self.gap, gap_tol, self.gap_rounding))
        if kkt_tol is not None:
            checks.append(("kkt", self.kkt, kkt_tol, self.margin_rounding))
            checks.append(("kkt_pair", self.kkt_pair, kkt_tol, self.margin_rounding))
            # Without this, w = 0 with every alpha at C would pass.
            checks.append(("kkt_stationarity", self.mismatch, kkt_tol, self.margin_rounding))
        return checks


def certify(problem: Problem, solution: Solution, scores: Array | None = None) -> Certificate:
    """Judge a solution from the problem alone, in memory linear in n.

    `scores`, the decision values less b, is for a solver's own stopping checks.
    """
    gram, y, C = problem.gram, problem.y, problem.C
    linear = gram if isinstance(gram, LinearGram) else None
    raw = _checked(solution.alpha, "alpha", problem.n)
    coef = _checked(solution.coef, "coef", problem.n)
    if solution.w is not None and linear is None:
        raise ValueError("only the linear kernel has a w; return coef instead")
    w = _checked(solution.w, "w", linear.X.shape[1]) if linear else None
    is_primal = coef is not None or w is not None
    if raw is None and not is_primal:
        raise ValueError("a Solution needs alpha, coef or w")
    if coef is None:
        coef = np.zeros(problem.n) if raw is None else raw * y

    if linear:
        if w is None:
            # Given scores would not match this w to the last digit, and the gap would show it.
            w, scores = linear.weights(coef), None
        scores = linear.scores(w) if scores is None else scores
        squared_norm = _dot(w, w)
    else:
        scores = gram.product(coef) if scores is None else scores
        squared_norm = _dot(coef, scores)
    b = best_bias(y - scores, y, C) if solution.b is None else float(solution.b)
    if not math.isfinite(b):
        raise ValueError("the solution's b or its decision values are not finite")
    margins = y * (scores + b)
    if is_primal and problem.hard_margin and (least := float(margins[C > 0].min())) > 0:
        # Every multiple of (w, b) has the same gap, so the model is the one that P stands for.
        w = None if w is None else w / least
        coef, scores, margins, b = coef / least, scores / least, margins / least, b / least
        squared_norm /= least**2

    if raw is None:
        raw = multipliers.from_margins(problem, margins)
    alpha = multipliers.make_feasible(raw, y, C)
    beta = alpha * y
    roots = gram.lengths()
    if linear and w is not None:
        # The model is w itself, so its margins carry no rounding from the sum over samples.
        w_dual = linear.weights(beta) if is_primal or alpha is not raw else w
        dual_squared_norm, squared_distance = _dot(w_dual, w_dual), _dot(w - w_dual, w - w_dual)
        spread, blur = math.sqrt(squared_norm), _EPSILON * _dot(alpha, roots)
        dual_rounding = blur * (math.sqrt(dual_squared_norm) + blur)
        if solution.coef is None:
            coef = beta
    else:
        change = beta - coef
        correction = gram.product(change)
        dual_squared_norm = _dot(beta, scores + correction)
        squared_distance = _dot(change, correction)
        spread = rounding_spread(gram, np.maximum(alpha, np.abs(coef)) * roots)
        dual_rounding = _EPSILON * spread * _dot(alpha, roots)

    doubt = _EPSILON * spread * roots
    primal, primal_rounding, margin_rounding = objectives(margins, doubt, C, squared_norm)
    dual = float(alpha.sum()) - dual_squared_norm / 2
    gap = (primal - dual) / primal if 0 < primal < math.inf else math.inf
    rounding = margin_rounding
    if not problem.hard_margin:
        rounding = (primal_rounding + dual_rounding) / primal if primal > 0 else math.inf
    norm = math.sqrt(max(squared_norm, 0.0))
    distance = math.sqrt(max(squared_distance, 0.0)) if is_primal else 0.0
    stationarity = distance / norm if norm else (math.inf if distance else 0.0)
    snapped, residuals, kkt, kkt_pair, n_sv, n_bounded = kkt_measures(alpha, margins, y, C)
    return Certificate(
        objective=primal,
        dual_objective=dual,
        gap=max(gap, 0.0),
        kkt=kkt,
        kkt_pair=kkt_pair,
        kkt_feasibility=multipliers.breach(raw, y, C),
        kkt_stationarity=stationarity,
        b=b - _dot(w, linear.shift) if linear and w is not None else b,
        norm=norm,
        n_sv=n_sv,
        n_bounded=n_bounded,
        # Weak duality forbids a negative gap, so one is a measure of the rounding.
        gap_rounding=max(rounding, -gap),
        margin_rounding=margin_rounding,
        mismatch=min(stationarity, distance * float(roots.max())),
        coef=coef,
        w=w,
        alpha=snapped,
        margins=margins,
        residuals=residuals,
    )


def rounding_spread(gram: Gram, sizes: Array) -> float:
    """How many roundings of sqrt(K_ii) a decision value may be off by.

    `sizes` is |coef_j| sqrt(K_jj). One rounding a term is counted in full. Those that an entry
    has beyond it are independent from one entry to the next, so they add up as squares.
    """
    return float(sizes.sum()) + 2 * (gram.entry_roundings - 1) * math.sqrt(_dot(sizes, sizes))


def _dot(a: Array, b: Array) -> float:
    # Not BLAS: its threads would wake, then spin on the cores that the solver is using.
    return float(np.einsum("i,i", a, b))


def _checked(values: Array | None, name: str, length: int) -> Array | None:
    if values is None:
        return None
    values = np.array(values, dtype=np.float64)
    if values.shape != (length,):
        raise ValueError(f"the solution's {name} has shape {values.shape}, not ({length},)")
    if not np.isfinite(values).all():
        raise ValueError(f"the solution's {name} holds NaN or infinity")
    return values
