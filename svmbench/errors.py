"""The two ways in which work is refused."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


class Unsupported(Exception):
    """A backend declines a problem. The message says why, and which solver to use."""


@contextmanager
def refusing(before: str, after: str, *errors: type[BaseException]) -> Iterator[None]:
    """Turn a library's `errors` into an `InputError` that gives their cause between these words."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except errors as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())[:300]
        raise InputError(f"{before} ({cause}); {after}") from error
