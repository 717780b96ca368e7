"""What belongs to one run and not to the kernel matrix."""

from dataclasses import dataclass


@dataclass(eq=False, slots=True)
class Workspace:
    """`cache_bytes` is the most that a `Gram` may keep of its own accord for this run, and
    `evaluations` counts the entries that it computed.
    """

    cache_bytes: float = 2.0**30
    evaluations: int = 0
