"""Paths that a user gives, and writing a file so that a failure leaves what was there before."""

import os
from pathlib import Path

from svmbench.errors import InputError

#: What a crash may leave behind.
DRAFTS = ".*.part"


def replace_file(path: Path, contents: bytes) -> None:
    """The folder must exist."""
    draft = path.with_name(DRAFTS.replace("*", os.urandom(8).hex()))
    try:
        draft.write_bytes(contents)
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_output(path: str | os.PathLike[str], contents: bytes) -> None:
    """To a path that the user chose: a link is followed, and a pipe or a device written to."""
    path = user_path(path)
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(contents)
        else:
            path = Path(os.path.realpath(path))
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, contents)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another path") from error


def user_path(path: str | os.PathLike[str]) -> Path:
    """With the home folder for `~`. `Path.expanduser` would raise on a name such as ~old."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, not {type(path).__name__}")
    return Path(os.path.expanduser(path))  # noqa: PTH111
