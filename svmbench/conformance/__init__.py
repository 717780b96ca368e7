"""The conformance suite: problems with known answers, by which any solver can be checked."""

from svmbench.conformance.cases import CASES, Case
from svmbench.conformance.judging import Outcome, Verdict, judge

__all__ = ["CASES", "Case", "Outcome", "Verdict", "judge"]
