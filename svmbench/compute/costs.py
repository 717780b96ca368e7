"""What the machine's basic operations cost, for every choice between two ways to do a job.

Costs are counted and never timed, so that runs repeat exactly. The unit is a float32 multiply-add
in a tile. Only the ratios matter to most choices, and they differ little among processors.
"""

#: Multiply-adds that one core does in a nanosecond.
MULTIPLY_ADDS_A_NANOSECOND = 50
MULTIPLY_ADDS_A_SECOND = 1e9 * MULTIPLY_ADDS_A_NANOSECOND
#: The same for a factorisation in float64, where a slow machine must still keep a time limit.
SURE_MULTIPLY_ADDS_A_SECOND = MULTIPLY_ADDS_A_SECOND / 5

#: A non-zero of sparse samples.
NONZERO_COST = 3.5
#: The kernel's function of a dot product: exp, tanh or a power.
PROFILE_COST = 10
#: An entry of a stored matrix, where whole rows stream from memory; and where entries are picked
#: from them, so that most of each cache line is wasted.
STREAM_COST, READ_COST = 20, 100
#: An entry written to a large new table, whose pages the system must first find and clear.
FRESH_PAGE_COST = 100
#: Waking a thread.
THREAD_COST = 3e6


def nanoseconds(multiply_adds: float) -> float:
    return multiply_adds / MULTIPLY_ADDS_A_NANOSECOND


def cholesky_nanoseconds(size: float) -> float:
    """size^3 / 6 multiply-adds, each as dear as three: they are float64, and depend on others."""
    return nanoseconds(size**3 / 2)
