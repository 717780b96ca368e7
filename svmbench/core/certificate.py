"""The certificate: bounds on the optimum and KKT residuals, and what they say of the tolerances."""

import math
from dataclasses import dataclass, field, replace

from svmbench.arrays import Array
from svmbench.core.protocol import Limits

# Multipliers may breach their constraints by this much, or by the tolerance if that is looser.
_FEASIBILITY_FLOOR = 1e-6
_PER_ROW = ("coef", "w", "alpha", "margins", "residuals", "values")


@dataclass(eq=False)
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
    rho: float = 0.0
    norm: float = 0.0
    n_sv: int = 0
    n_bounded: int = 0
    #: What rounding could hide: of the gap, and of a functional margin.
    gap_rounding: float = 0.0
    margin_rounding: float = 0.0
    #: `kkt_stationarity`, or its effect on decision values if that is less, as it is near w = 0.
    mismatch: float = field(default=0.0, repr=False)
    #: Finite while the optimum may be zero: the factor by which |w| is too long to count as zero.
    from_zero: float = field(default=math.inf, repr=False)
    #: Where K is not proved semidefinite enough for a bound: what `gap` and its rounding would be.
    unproved: tuple[float, float] | None = field(default=None, repr=False)
    coef: Array | None = field(default=None, repr=False)
    w: Array | None = field(default=None, repr=False)
    #: f + b of each row.
    values: Array | None = field(default=None, repr=False)
    alpha: Array | None = field(default=None, repr=False)
    margins: Array | None = field(default=None, repr=False)
    residuals: Array | None = field(default=None, repr=False)

    @property
    def margin(self) -> float:
        """The width of the band between g = -1 and g = +1."""
        return 2 / self.norm if self.norm else math.inf

    @property
    def is_zero(self) -> bool:
        """Whether the optimum counts as zero. The model is then a constant."""
        return self.from_zero <= 1

    def figures_only(self) -> "Certificate":
        return replace(self, **dict.fromkeys(_PER_ROW))  # type: ignore[arg-type]

    def misses(self, limits: Limits) -> list[str]:
        """A phrase for each measure that is over its tolerance."""
        checks = self._checks(limits)
        return [f"{name} {got:.1e} > {tol:g}" for name, got, tol, _ in checks if not got <= tol]

    def meets(self, limits: Limits) -> bool:
        """Whether the answer is optimal, or stationary where it is `unproved`."""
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
        """Each measure's name, its value, its tolerance and its rounding."""
        gap_tol, kkt_tol = limits.gap_tol, limits.kkt_tol
        loosest = max(gap_tol or 0, kkt_tol or 0, _FEASIBILITY_FLOOR)
        checks = [("kkt_feasibility", self.kkt_feasibility, loosest, 0.0)]
        if self.from_zero < math.inf:
            # Small residuals mean nothing until the model is known to be more than rounding.
            return [*checks, ("the optimum may be zero: from_zero", self.from_zero, 1, 0)]
        if gap_tol is not None:
            gap, rounding = self.unproved or (self.gap, self.gap_rounding)
            checks.append(("gap", gap, gap_tol, rounding))
        if kkt_tol is not None:
            checks.append(("kkt", self.kkt, kkt_tol, self.margin_rounding))
            checks.append(("kkt_pair", self.kkt_pair, kkt_tol, self.margin_rounding))
            # Without this, w = 0 with every alpha at C would pass.
            checks.append(("kkt_stationarity", self.mismatch, kkt_tol, self.margin_rounding))
        return checks
