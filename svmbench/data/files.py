"""Finding a file and reading it as text, a block of whole lines at a time."""

import bz2
import difflib
import gzip
import io
import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, tee
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from svmbench.data.limits import MAX_LINE_LENGTH
from svmbench.errors import InputError

# What a damaged or unreadable file raises, in any of the formats that are read.
READ_ERRORS = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)

# Small enough that a block and what is parsed from it stay in the processor's cache.
_BLOCK = 1 << 19


def _open_only_member(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX"))]
        if len(names) != 1:
            raise InputError(f"the archive holds {len(names)} files; unpack it and name one")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_only_member,
}


def find_file(name: str | os.PathLike[str], other_names: Iterable[str] = ()) -> Path:
    """The file at this path, or else the one of this name in $SVMBENCH_DATA, with any ending."""
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (Path.expanduser raises on "~file.csv")
    folder = os.environ.get("SVMBENCH_DATA")
    places = [path]
    if folder and not path.is_absolute():
        endings = ("", *_OPENERS, ".npz", ".csv", ".csv.gz", ".data", ".data.gz")
        places += [Path(folder, f"{path}{ending}") for ending in endings]
    is_there = False
    try:
        if found := next(filter(Path.is_file, places), None):
            return found
        # Not `exists`: from Python 3.14 on it hides every other reason why a path is no use.
        with suppress(FileNotFoundError, NotADirectoryError, ValueError):
            path.stat()
            is_there = True
        if is_there:
            raise InputError(f"{path} is a folder or a pipe; name a file")
        known = [*other_names, *map(str, path.parent.glob("*"))]
        known += [file.name for file in Path(folder).glob("*")] if folder else []
    except OSError as error:
        raise InputError(f"cannot open {str(name)[:200]!r}: {error.strerror}") from error
    nearest = difflib.get_close_matches(str(path), known, 1)
    where = f"here or in {folder}" if len(places) > 1 else "here"
    fix = f"did you mean {nearest[0]}?" if nearest else "check the path"
    if other_names and not nearest:
        fix += f", or use one of {', '.join(other_names)}"
    raise InputError(f"there is no file {str(name)!r} {where}; {fix}")


class Block(NamedTuple):
    """Whole lines as UTF-8, each ending in a newline."""

    text: bytes
    first_line: int
    lines: int


class TextFile:
    """Text that can be read more than once. Line ends and accents take one form throughout."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self.encoding = path, encoding
        self.line_count = 0  # Known once a reading has reached the end.
        self._next_reading: Iterator[Block] = self._read()

    def first_lines(self) -> Iterator[str]:
        """A look ahead, whose blocks the next reading gets without decompressing them again."""
        ahead, self._next_reading = tee(self._next_reading)
        return _lines(ahead)

    def lines(self) -> Iterator[str]:
        return _lines(self.blocks())

    def blocks(self) -> Iterator[Block]:
        blocks, self._next_reading = self._next_reading, self._read()
        return blocks

    def _read(self) -> Iterator[Block]:
        opener = _OPENERS.get(self.path.suffix.lower(), io.FileIO)
        try:
            with (
                opener(self.path) as binary,
                io.TextIOWrapper(binary, self.encoding, "surrogateescape") as stream,
            ):
                line = 1
                while text := stream.read(_BLOCK):
                    rest = "" if "\0" in text else stream.readline(MAX_LINE_LENGTH)
                    yield (block := self._block(text + rest, line))
                    line += block.lines
                self.line_count = line - 1
        except LookupError as error:
            raise InputError(f"encoding={self.encoding} is unknown; try utf-8 or cp1252") from error
        except UnicodeError as error:
            raise self._not_text("the file") from error
        except READ_ERRORS as error:
            raise InputError(
                f"the file cannot be read ({error}); check that it is whole"
            ) from error

    def _block(self, text: str, first_line: int) -> Block:
        def line_at(offset: int) -> str:
            return "line " + str(first_line + text.count("\n", 0, offset))

        if "\0" in text:
            raise self._not_text(line_at(text.index("\0")) + " has a NUL byte, so it")
        if len(text) - text.rfind("\n") > MAX_LINE_LENGTH:
            raise InputError(
                f"{line_at(len(text))} passes the limit of {MAX_LINE_LENGTH:,} characters; "
                "put each sample on a line of its own"
            )
        # Files that were joined end to end keep their byte-order marks.
        text = unicodedata.normalize("NFC", text).removeprefix("\ufeff").replace("\n\ufeff", "\n")
        try:
            data = (text if text.endswith("\n") else text + "\n").encode()
        except UnicodeEncodeError as error:
            raise self._not_text(line_at(error.start)) from None
        return Block(data, first_line, count_bytes(data, b"\n"))

    def _not_text(self, where: str) -> InputError:
        return InputError(
            f"{where} is not {self.encoding} text; if the file is text, name its encoding, as in "
            "encoding=cp1252, encoding=utf-16 or encoding=gbk"
        )


def count_bytes(text: bytes, byte: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(byte))) if byte in text else 0


def _lines(blocks: Iterable[Block]) -> Iterator[str]:
    return map(bytes.decode, chain.from_iterable(io.BytesIO(block.text) for block in blocks))
