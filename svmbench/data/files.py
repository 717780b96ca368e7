"""Finding a file, and reading it as text."""

import bz2
import difflib
import gzip
import io
import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from svmbench.compute.machine import available_memory
from svmbench.data.limits import FITS_ANYWHERE
from svmbench.errors import InputError, refusing

_READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)
_CHUNK = 1 << 22


def _open_only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files; unpack it and name one")
        return archive.open(names[0])


OPENERS = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_only_member}


def find_file(name: str | os.PathLike[str], other_names: Iterable[str] = ()) -> Path:
    """The file at this path, or else the one of this name in $SVMBENCH_DATA, with any ending."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on "~file.csv")
    folder = os.environ.get("SVMBENCH_DATA")
    places = [path]
    if folder and not path.is_absolute():
        endings = ("", *OPENERS, ".npz", ".csv", ".csv.gz", ".data", ".data.gz")
        places += [Path(folder, f"{path}{ending}") for ending in endings]
    with refusing(f"cannot open {str(name)[:200]!r}", "check the path", OSError):
        if found := next(filter(Path.is_file, places), None):
            return found
        # Not `exists`: from Python 3.14 on it hides every other reason why a path is no use.
        with suppress(FileNotFoundError, NotADirectoryError):
            if "\0" not in str(path) and path.stat():
                raise InputError(f"{path} is a folder or a pipe; name a file")
        known = [*other_names, *map(str, path.parent.glob("*"))]
        known += [file.name for file in Path(folder).glob("*")] if folder else []
    nearest = difflib.get_close_matches(str(path), known, 1)
    where = f"here or in {folder}" if len(places) > 1 else "here"
    fix = f"did you mean {nearest[0]}?" if nearest else "check the path"
    if other_names and not nearest:
        fix += f", or use one of {', '.join(other_names)}"
    raise InputError(f"there is no file {str(name)!r} {where}; {fix}")


def read_text(path: Path, encoding: str) -> bytes:
    """The file as UTF-8, with one form of line end and of accent, and a newline at the end."""
    chunks, guard = [], refusing("the file cannot be read", "check that it is whole", *_READ_ERRORS)
    opener: Any = OPENERS.get(path.suffix.lower(), io.FileIO)
    with guard, opener(path) as stream:
        while chunk := stream.read(_CHUNK):
            chunks.append(chunk)
            if (size := len(chunks) * _CHUNK) > FITS_ANYWHERE and size > available_memory() / 3:
                raise InputError("its text takes over a quarter of the free memory; use .npz")
    text = b"".join(chunks)
    fix = "if the file is text, name its encoding, as in encoding=cp1252 or encoding=utf-16"
    if encoding != "utf-8" or not text.isascii() or b"\r" in text:
        try:
            decoded = io.TextIOWrapper(io.BytesIO(text), encoding).read()
            # Files that were joined end to end keep their byte-order marks.
            decoded = decoded.removeprefix("\ufeff").replace("\n\ufeff", "\n")
            text = unicodedata.normalize("NFC", decoded).encode()
        except LookupError as error:
            raise InputError(f"encoding={encoding} is unknown; try utf-8 or cp1252") from error
        except UnicodeError as error:
            line = text.count(b"\n", 0, getattr(error, "start", 0)) + 1
            raise InputError(f"line {line} is not {encoding} text; {fix}") from error
    if b"\0" in text:
        line = text.count(b"\n", 0, text.index(b"\0")) + 1
        raise InputError(f"line {line} has a NUL byte, so it is not {encoding} text; {fix}")
    return text if text.endswith(b"\n") else text + b"\n"


def lines_of(text: bytes) -> Iterator[str]:
    return map(bytes.decode, io.BytesIO(text))
