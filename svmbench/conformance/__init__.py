"""The conformance suite: problems with known answers, by which any solver can be checked."""

from svmbench.conformance.cases import CASES, Case
from svmbench.conformance.family import FAMILY_CASES
from svmbench.conformance.judging import Outcome, Verdict, claimed_cases, judge

__all__ = ["CASES", "FAMILY_CASES", "Case", "Outcome", "Verdict", "claimed_cases", "judge"]
