"""The fast backend that suits the problem's shape."""

from dataclasses import dataclass, replace

from svmbench.core.control import Control
from svmbench.core.problem import Problem
from svmbench.core.protocol import Solution
from svmbench.kernels.linear import LinearGram

from .block_smo import BlockSMO
from .newton import Newton


@dataclass(frozen=True)
class Auto:
    """`newton` for the linear kernel, `block_smo` otherwise. The message names the choice."""

    def solve(self, problem: Problem, control: Control) -> Solution:
        linear = isinstance(problem.gram, LinearGram)
        name, backend = ("newton", Newton()) if linear else ("block_smo", BlockSMO())
        solution = backend.solve(problem, control)
        return replace(
            solution, message="; ".join(filter(None, [f"picked {name}", solution.message]))
        )
