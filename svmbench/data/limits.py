"""The sizes past which data is refused, each set above real use."""

import math

from svmbench.errors import InputError

MAX_FEATURE_INDEX = 100_000_000
MAX_DENSE_CELLS = 2_000_000_000
MAX_TABLE_COLUMNS = 100_000
MAX_CATEGORIES = 10_000
MAX_LINE_LENGTH = 100_000_000

_FITS_ANYWHERE = 1 << 26


def check_dense_size(
    shape: tuple[int, ...], fix: str = "save it sparse, or use fewer rows"
) -> None:
    """Refuse an array past the limit, or one that would take over half of the machine's memory."""
    cells = math.prod(shape)
    if cells <= _FITS_ANYWHERE:
        return
    import psutil

    size = " x ".join(f"{length:,}" for length in shape)
    if cells > MAX_DENSE_CELLS:
        raise InputError(f"{size} dense values pass the limit of {MAX_DENSE_CELLS:,}; {fix}")
    if 8 * cells > psutil.virtual_memory().total / 2:
        raise InputError(f"{size} dense values take over half of this machine's memory; {fix}")
