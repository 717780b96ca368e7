"""Rows of nothing but whole numbers, such as pixels and counts, parsed with array operations.

On cells this short, Arrow takes three times as long and eight bytes for each.
"""

import numpy as np

from svmbench.arrays import Array


def parse_integers(separator: str, width: int, text: bytes) -> Array | None:
    """The lines as a matrix; None unless each is `width` bare integers of at most 8 digits."""
    codes = np.frombuffer(text, np.uint8)
    digits = codes - ord("0")
    is_digit, is_newline = digits < 10, codes == ord("\n")
    ends_cell = is_newline | (codes == ord(separator))
    last = np.flatnonzero(ends_cell[1:])
    minus = np.flatnonzero(codes == ord("-"))
    regular = (
        np.count_nonzero(is_digit) + len(last) + len(minus) == len(codes)
        and np.count_nonzero(is_digit[:-1] & ends_cell[1:]) == len(last)
        and len(last) == width * np.count_nonzero(is_newline)
        and is_newline[last[width - 1 :: width] + 1].all()
        and ends_cell[minus - 1].all()  # The text ends in a newline, which serves at index -1.
    )
    if not regular or (values := _values_ending_here(digits, is_digit)) is None:
        return None
    cells = values.take(last)
    cells[np.searchsorted(last, minus)] *= -1
    return cells.reshape(-1, width)


def _values_ending_here(digits: Array, is_digit: Array) -> Array | None:
    """At each position, the number that the digits up to it spell.

    Each round joins neighbouring groups of `span` digits, in the narrowest type that holds them.
    """
    values, full = (digits * is_digit).view(np.int8), is_digit
    for span, dtype in ((1, np.int8), (2, np.int16), (4, np.int32), (8, None)):
        longer = full[span:] & is_digit[:-span]
        if not longer.any():
            return values
        if dtype is None:
            break
        values = values.astype(dtype)
        values[span:] += values[:-span] * longer * dtype(10**span)
        full = np.concatenate([np.zeros(span, bool), full[span:] & full[:-span]])
    return None
