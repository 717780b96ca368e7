"""Machine code on disk, in place of numba's cache, so that a fault costs one compile and no more.

A file holds one signature of one function, under a checksum, and there is no index to damage. Its
path says all that the code depends on. Every place is read; the first that allows it is written.
"""

import hashlib
import logging
import os
import pickle
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.runtime.nrt import rtsys
from numba.misc.appdirs import user_cache_dir

from svmbench.compute.processor import FEATURES, KIND, KINDS
from svmbench.compute.signatures import describe

#: Where the code that comes with the package lies.
SHIPPED = Path(__file__).with_name("machine_code")

log = logging.getLogger("svmbench.compute")

# numba's settings that change the code which it makes.
_SETTINGS = "OPT BOUNDSCHECK LOOP_VECTORIZE SLP_VECTORIZE DEBUGINFO_DEFAULT USING_SVML"


def places() -> list[Path]:
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    first = [Path(chosen, "svmbench")] if chosen else []
    return [*first, SHIPPED, Path(user_cache_dir("svmbench", appauthor=False))]


@cache
def targets() -> tuple[str, ...]:
    """The folders whose code can run here. What this process compiles belongs in the first."""
    triple, *processor = cpu_target.target_context.codegen().magic_tuple()
    settings = [str(vars(config).get(name)) for name in _SETTINGS.split()]
    # The triple of macOS ends in the system's version.
    tools = sys.implementation.cache_tag, getattr(sys, "abiflags", ""), llvmlite.__version__
    rest = _digest(triple.rstrip("0123456789."), *tools, settings)[:6]
    python = "py{}.{}".format(*sys.version_info)
    names = [] if KIND is None else [KIND]
    if KIND is None or KINDS[KIND] != FEATURES:
        names.insert(0, f"native{_digest(processor)[:6]}")
    return tuple(f"{name}-{python}-numba{numba.__version__}-{rest}" for name in names)


def writable_place() -> Path | None:
    """The first place that has room for a file of the usual size."""
    for place in places():
        probe = place / f"{uuid.uuid4().hex}.tmp"
        if _write(probe, bytes(100_000)):
            _remove(probe)
            return place
    return None


def notice(is_listed: bool = True) -> str:
    """What to tell someone who waits for the compiler."""
    foreign = any(SHIPPED.glob("*/")) and not any((SHIPPED / name).is_dir() for name in targets())
    reason = "; the installed code is for another processor, Python or numba" * foreign
    if writable_place() is None:
        return f"Compiling (at every start, until NUMBA_CACHE_DIR names a writable folder{reason})"
    if not is_listed:
        return "Compiling (once; this input needs code that is not made ahead)"
    return f"Compiling (once for each part used; `svmbench compile` does them all{reason})"


@cache
def _log_a_long_wait() -> None:
    """With no code at all, the first fit takes long enough to look like a hang."""
    if not any((place / name).is_dir() for place in places() for name in targets()):
        log.warning("svmbench: %s", notice())


class CodeCache(NullCache):  # type: ignore[misc,unused-ignore]
    """What a numba dispatcher asks for its code. `stamp` is a checksum of the function's source."""

    def __init__(self, function: Any, stamp: int) -> None:
        self._function, self._stamp = function, f"{stamp:08x}"
        self._name = f"{function.__module__}.{function.__name__}"

    def find(self, arguments: Any, targets: tuple[str, ...]) -> Iterator[tuple[Path, bytes]]:
        """The sound files for these argument types, each with its content."""
        name = self._file_name(arguments)
        for path in (place / target / name for target in targets for place in places()):
            try:
                label, _, content = zlib.decompress(path.read_bytes()).partition(b"\n")
            except (OSError, zlib.error):
                continue
            if label == _label(path):
                yield path, content

    def copy(self, arguments: Any, place: Path) -> bool:
        """Whether `place` holds this code, if need be as a copy from another."""
        for found, _ in self.find(arguments, targets()[:1]):
            path = place / found.parent.name / found.name
            return path == found or _write(path, found.read_bytes())
        return False

    def load_overload(self, arguments: Any, context: Any) -> Any:
        for _, content in self.find(arguments, targets()):
            # numba would load all of its compiler here, which takes longer than all of our code.
            rtsys.initialize(context)
            with suppress(Exception):
                return CompileResult._rebuild(context, *pickle.loads(content))
        _log_a_long_wait()
        return None

    def save_overload(self, arguments: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # Addresses, which only this process can use.
            return
        content = serialize.dumps(result._replace(type_annotation="")._reduce())
        for place in places():
            path = place / targets()[0] / self._file_name(arguments)
            if _write(path, zlib.compress(_label(path) + b"\n" + content, 1)):
                # Elsewhere, code of another stamp may be that of another install.
                for old in path.parent.glob(f"{self._name}-*") if place == SHIPPED else ():
                    if self._stamp not in old.name:
                        _remove(old)
                return

    def _file_name(self, arguments: Any) -> str:
        signature = _digest(describe(self._function, arguments), _fields(arguments))
        return f"{self._name}-{self._stamp}-{signature}.nbc"


def _fields(kinds: Any) -> list[Any]:
    """The names in records, which a function can be given without having imported their class."""
    tuples = [kind for kind in kinds if isinstance(kind, numba.types.BaseTuple)]
    return [(getattr(kind, "fields", None), _fields(kind)) for kind in tuples]


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]


def _label(path: Path) -> bytes:
    """A file names its own folder, so that one copied from another processor's is not run."""
    return f"{path.parent.name}/{path.name}".encode()


def _write(path: Path, content: bytes) -> bool:
    partial = path.with_name(f"{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
    except OSError:
        return False
    finally:
        _remove(partial)
    return True


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
