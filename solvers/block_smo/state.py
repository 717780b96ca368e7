"""The search's one state: every multiplier, its gradient, and which of them are in play."""

import numpy as np

from svmbench.arrays import Array
from svmbench.core.control import Known
from svmbench.core.optimality import Ends, find_ends
from svmbench.core.problem import Problem
from svmbench.kernels.gram import Gram

from .active import ActiveSet, Scratch
from .hessian import hessian
from .ledger import Ledger
from .selection import clearances

# A variable is verified unless it is this many of the largest errors seen away from violating.
_SAFETY = 10
_SPOT_CHECKS = 64
# How many variables show how far their like have moved, and the factor allowed beyond that.
_PROBE, _CAUTION = 192, 1.5
# Nothing is presumed where under this share of the support vectors moved: a few move a few rows
# far, which no probe shows, and to be sure costs little.
_FEW_MOVED = 0.2


class State:
    """`alpha`, and G = aims - H (y alpha) for the Hessian H.

    `aims` is y r, unless `aim_at` has moved it. G is in the precision `dtype`, and stale where it
    is far from violating. `active` holds a packed copy of the variables in play, which is ahead
    of `alpha` and G until `write_back`.
    """

    active: ActiveSet

    def __init__(self, problem: Problem, alpha: Array, rough: Gram, single: bool) -> None:
        self.problem, self.alpha, self.aims = problem, alpha, problem.y * problem.r
        self.dtype = np.dtype(np.float32 if single else np.float64)
        self.exact = hessian(problem, problem.gram)
        self._rough = Ledger(hessian(problem, rough), self.aims, self.dtype)
        self._exact = Ledger(self.exact, self.aims, np.float64)
        self._error, self._roots = 0.0, self.exact.lengths() + 1e-150
        self.G, self._scratch = self._rough.G, Scratch(self.dtype)

    def recall(self, known: Known) -> None:
        """Start G from other multipliers than zero."""
        problem, everyone = self.problem, np.arange(len(self.G))
        beta = known.alpha * problem.y
        G = self.aims - problem.spread(known.scores) - problem.d * beta
        self._rough.record(everyone, G, beta)
        self._exact.record(everyone, G, beta)

    def sharpen(self, rough: Gram, variables: Array) -> None:
        """Go on with finer entries, and these variables in play. The others' G is a guess."""
        self._rough = Ledger(hessian(self.problem, rough), self.aims, self.dtype)
        self._rough.G = self.G
        self.update(variables)
        self.activate(variables)

    def activate(self, variables: Array) -> None:
        # Without a bias, every variable may be safely at a bound. The same ones then play on.
        variables = variables if len(variables) else self.active.rows
        grams = self.exact, self._rough.gram
        self.active = ActiveSet(self.problem, grams, self._scratch, variables, self.alpha, self.G)

    def write_back(self) -> None:
        active = self.active
        self.alpha[active.rows] = active.alpha
        self._rough.record(active.rows, active.G, self._beta())

    def multipliers(self) -> Array:
        alpha = self.alpha.copy()
        alpha[self.active.rows] = self.active.alpha
        return alpha

    def aim_at(self, aims: Array) -> None:
        self.write_back()
        for ledger in (self._rough, self._exact):
            ledger.G += aims - self.aims
            ledger.aims = aims
        self.aims = aims
        self.activate(self.active.rows)

    def update(self, variables: Array) -> None:
        self._rough.update(variables, self._beta())

    def ends(self) -> Ends:
        return find_ends(self.alpha, self.G, self.problem.y, self.problem.C, len(self.problem.sums))

    def clearances(self, ends: Ends) -> Array:
        return clearances(self.alpha, self.G, self.problem.y, self.problem.C, ends)

    def recheck(self, ends: Ends) -> Array:
        """Update every variable that may have come to violate against these ends; return them."""
        reach = self.clearances(ends) / self._roots
        return self._rough.update(np.arange(len(reach)), self._beta(), reach)

    def recheck_nearest(self, ends: Ends, room: float) -> Array:
        """Update the variables that are likely to be within `room` of violating; return them.

        With many features, |dw| bounds a change far too loosely to skip any. So they are taken in
        order of clearance, until the rest are further away than any of the last has moved.
        """
        before, taken = self.clearances(ends), []
        beta = self._beta()
        for members, moved in self._rough.cohorts(beta):
            if moved < _FEW_MOVED * np.count_nonzero(beta):
                taken.append(
                    self._rough.update(members, beta, before[members] / self._roots[members])
                )
                continue
            order = members[before[members].argsort(kind="stable")]
            start, end = 0, int(before[order].searchsorted(room)) + _PROBE
            while start < min(end, len(order)):
                batch = order[start : max(end, start + _PROBE)]
                self.update(np.sort(batch))
                last = batch[-max(_PROBE, len(batch) // 2) :]
                with np.errstate(invalid="ignore"):
                    loss = np.nan_to_num(before[last] - self.clearances(ends)[last]).max()
                start, end = start + len(batch), int(before[order].searchsorted(_CAUTION * loss))
            taken.append(order[:start])
        return np.concatenate(taken)

    def verify(self, with_support: bool) -> Array:
        """Recompute G in float64 wherever its error could matter, and return those variables.

        A multiplier at a bound whose G is safely on the right side adds nothing to the gap or to
        any KKT residual, whatever G's last digits are. That is most of them.
        `with_support` takes all support vectors if half of them are in doubt: their triangle of K
        is little more, and is kept for the certificate.
        """
        beta, done = self._beta(), np.zeros(len(self.G), bool)
        wanted, support = self._in_doubt(), self.alpha > 0
        with_support = with_support and 2 * (wanted & support).sum() > support.sum()
        wanted |= with_support & support
        if not self._error:
            wanted[:: -(-len(done) // _SPOT_CHECKS)] = True
        while len(rows := wanted.nonzero()[0]):
            self._rough.update(rows, beta)
            self._exact.update(rows, beta)
            exact = self._exact.G[rows]
            errors = np.abs(exact - self.G[rows]) / self._roots[rows]
            self._error = max(self._error, float(errors.max()), 1e-300)
            self.G[rows], done[rows] = exact, True
            wanted = self._in_doubt() & ~done
        return (done & self._in_doubt() if with_support else done).nonzero()[0]

    def scores(self) -> Array:
        """K beta, from whichever of a row's variables is nearer to violating, and so fresher."""
        problem = self.problem
        values = self.aims - self.G - problem.d * self._beta()
        if problem.size == problem.n:
            return values
        upper, lower = self.clearances(self.ends()).reshape(2, -1)
        return np.where(upper <= lower, *values.reshape(2, -1))

    def _beta(self) -> Array:
        return self.alpha * self.problem.y

    def _in_doubt(self) -> Array:
        return self.clearances(self.ends()) <= _SAFETY * self._error * self._roots
