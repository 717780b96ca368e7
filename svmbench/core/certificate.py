"""The certificate: bounds on the optimum and KKT residuals, recomputed in float64."""

import math
from dataclasses import dataclass, field

import numpy as np

from svmbench.arrays import Array
from svmbench.core import figures, multipliers
from svmbench.core.optimality import best_bias
from svmbench.core.problem import Problem
from svmbench.core.protocol import Limits, Solution
from svmbench.kernels.linear import LinearGram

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

    def meets(self, limits: Limits) -> bool:
        """Whether the answer is optimal."""
        return all(got <= tol and rounding <= tol for _, got, tol, rounding in self._checks(limits))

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

    if linear and w is None:
        # Given scores would not match this w to the last digit, and the gap would show it.
        w, scores = linear.weights(coef), None
    if scores is None:
        scores = linear.scores(w) if linear and w is not None else gram.product(coef)
    b = best_bias(y - scores, y, C) if solution.b is None else float(solution.b)
    if not math.isfinite(b):
        raise ValueError("the solution's b or its decision values are not finite")
    margins = y * (scores + b)
    if is_primal and problem.hard_margin and (least := float(margins[C > 0].min())) > 0:
        # Every multiple of (w, b) has the same gap, so the model is the one that P stands for.
        w = None if w is None else w / least
        coef, scores, margins, b = coef / least, scores / least, margins / least, b / least

    if raw is None:
        raw = multipliers.from_margins(problem, margins)
    alpha = multipliers.make_feasible(raw, y, C)
    beta, roots = alpha * y, gram.lengths()
    is_own_model = alpha is raw and not is_primal
    if linear and w is not None:
        w_dual = w if is_own_model else linear.weights(beta)
        norms = figures.norms_of_weights(w, w_dual, alpha, roots)
        b -= figures.dot(w, linear.shift)
        coef = beta if solution.coef is None else coef
    else:
        correction = np.zeros(problem.n) if is_own_model else gram.product(beta - coef)
        roundings = gram.entry_roundings
        norms = figures.norms_of_expansion(coef, scores, beta, correction, roots, roundings)
    if not is_primal:  # A dual solver's w is by definition that of its multipliers.
        norms = norms[0], norms[1], 0.0, norms[3], norms[4]
    numbers, settled, residuals = figures.measure(raw, alpha, margins, b, norms, (y, C, roots))
    return Certificate(*numbers, coef, w, settled, margins, residuals)


def _checked(values: Array | None, name: str, length: int) -> Array | None:
    if values is None:
        return None
    values = np.array(values, dtype=np.float64)
    if values.shape != (length,):
        raise ValueError(f"the solution's {name} has shape {values.shape}, not ({length},)")
    if not np.isfinite(values).all():
        raise ValueError(f"the solution's {name} holds NaN or infinity")
    return values
