"""Paths that a user gives, and writing a file so that a failure leaves what was there before."""

import os
from contextlib import suppress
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
            path = path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, contents)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another path") from error


def user_path(given: str | os.PathLike[str]) -> Path:
    """A path with its `~` expanded, which need not exist but can be looked up."""
    if not isinstance(given, str | os.PathLike):
        hint = "; a study's is table.attrs['folder']" if hasattr(given, "attrs") else ""
        raise InputError(f"expected a path, not {type(given).__name__}{hint}")
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises on "~old")
    try:
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", error)
        raise InputError(f"cannot use the path {str(given)!r:.200}: {reason}") from error
    return path
