"""K = F F' for the QP backends, or a quick answer that the rank is too high."""

import numpy as np
from scipy.linalg import lapack

from svmbench.arrays import Array
from svmbench.kernels.factor import Factor
from svmbench.kernels.gram import Gram

_FIRST_TRIAL = 256


def factor_within(gram: Gram, max_rank: int) -> Factor | None:
    """`gram.factor`, which takes n max_rank^2 to give up, after trials that take max_rank^3 / 3.

    The rank of some samples is no higher than that of all. The trials grow until their rank lags.
    """
    if max_rank < gram.n:
        order = np.random.default_rng(0).permutation(gram.n)
        sizes = [max_rank + max_rank // 16 + 1]
        while sizes[0] > _FIRST_TRIAL:
            sizes.insert(0, sizes[0] // 3)
        for size in sizes:
            if (rank := _rank(gram, order[:size])) > max_rank:
                return None
            if 2 * rank < size:
                break
    return gram.factor(max_rank)


def _rank(gram: Gram, rows: Array) -> int:
    K, lengths = gram.block(rows, rows), gram.lengths()[rows]
    unit = 1 / np.where(lengths > 0, lengths, np.inf)
    K *= unit
    K *= unit[:, None]
    return int(lapack.dpstrf(K.T, tol=1e-15 * (len(K) + 16), overwrite_a=True)[2])
