"""Paths that a user gives, and writing a file so that a failure leaves what was there before."""

import os
import platform
import re
import zlib
from contextlib import suppress
from pathlib import Path

from svmbench.errors import InputError

# What a crash may leave behind. The name says whose it is, so that a dead writer's can be removed.
_DRAFT = re.compile(r"\.(?:([0-9a-f]{8})-(\d+)-)?[0-9a-f]{16}\.part")
_HOST = f"{zlib.crc32(platform.node().encode(errors='replace')):08x}"


def is_draft(path: Path) -> bool:
    return bool(_DRAFT.fullmatch(path.name))


def remove_drafts(folder: Path, locked: bool = False) -> None:
    """Those of this machine's processes that have ended; in a `locked` folder, any other's too."""
    from psutil import pid_exists

    with suppress(OSError):
        for path in folder.glob(".*.part"):
            if draft := _DRAFT.fullmatch(path.name):
                is_stale = not pid_exists(int(draft[2])) if draft[1] == _HOST else locked
                if is_stale:
                    path.unlink()


def replace_file(path: Path, contents: bytes) -> None:
    """The folder must exist."""
    draft = path.with_name(f".{_HOST}-{os.getpid()}-{os.urandom(8).hex()}.part")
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
            remove_drafts(path.parent)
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
