"""The sizes past which data is refused, each set above real use."""

import math

from svmbench.compute.machine import available_memory
from svmbench.errors import InputError

MAX_FEATURE_INDEX = 100_000_000
MAX_DENSE_CELLS = 2_000_000_000
MAX_TABLE_COLUMNS = 100_000
MAX_CATEGORIES = 10_000
MAX_CLASSES = 1000
MAX_LINE_LENGTH = 100_000_000
FITS_ANYWHERE = 1 << 29


def check_dense_size(shape: tuple[int, ...], fix: str = "save it sparse, or use less") -> None:
    cells, size = math.prod(shape), " x ".join(f"{length:,}" for length in shape)
    if cells > MAX_DENSE_CELLS:
        raise InputError(f"{size} dense values pass the limit of {MAX_DENSE_CELLS:,}; {fix}")
    if 8 * cells > FITS_ANYWHERE and 8 * cells > available_memory() / 2:
        raise InputError(f"{size} dense values take over half of the free memory; {fix}")
