"""SMO's step: the exact maximum of the dual over two multipliers."""

from svmbench.compute.jit import inlined

# A multiplier this close to a bound, relative to the pair's size, is there but for rounding.
_SNAP = 4e-16
#: An unbounded multiplier gets this far only where an indefinite K leaves the dual no maximum.
RUNAWAY = 1e100


@inlined
def two_variable_step(
    alpha1: float, alpha2: float, y1: float, y2: float, C1: float, C2: float, dE: float, eta: float
) -> tuple[float, float, float, float]:
    """The new alpha1 and alpha2, and the ends L and H of alpha2's range.

    dE is E1 - E2, and eta is K11 + K22 - 2 K12.
    """
    if y1 != y2:
        L, H = max(0.0, alpha2 - alpha1), min(C2, C1 + alpha2 - alpha1)
    else:
        L, H = max(0.0, alpha1 + alpha2 - C1), min(C2, alpha1 + alpha2)
    slope = y2 * dE
    if eta > 0:
        new2 = min(max(alpha2 + slope / eta, L), H)
    else:
        # Duplicates: the dual is linear along the segment, so the better end is uphill.
        new2 = H if slope > 0 else L if slope < 0 else alpha2
        if new2 == float("inf"):
            new2 = alpha2
    new1 = alpha1 + y1 * y2 * (alpha2 - new2)
    rounding = _SNAP * (alpha1 + alpha2 + new2)
    return _snapped(new1, C1, rounding), _snapped(new2, C2, rounding), L, H


@inlined
def _snapped(alpha: float, C: float, rounding: float) -> float:
    return 0.0 if alpha <= rounding else C if alpha >= C - rounding else alpha
