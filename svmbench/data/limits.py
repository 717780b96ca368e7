"""The sizes past which data is refused, each set above real use."""

from svmbench.errors import InputError

MAX_FEATURE_INDEX = 100_000_000
MAX_DENSE_CELLS = 2_000_000_000
MAX_TABLE_COLUMNS = 100_000
MAX_CATEGORIES = 10_000
MAX_LINE_LENGTH = 100_000_000


def check_dense_size(
    rows: int, columns: int, fix: str = "save it sparse, or use fewer rows"
) -> None:
    if rows * columns > MAX_DENSE_CELLS:
        raise InputError(
            f"{rows:,} x {columns:,} values pass the limit of {MAX_DENSE_CELLS:,} "
            f"for dense data; {fix}"
        )
