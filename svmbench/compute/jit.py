"""numba, set up once: cached on disk, free of the GIL, and with IEEE division."""

import os
import sys
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from svmbench.compute.cache import CodeCache
from svmbench.compute.signatures import PACKAGE, describe

Function = TypeVar("Function", bound=Callable[..., Any])

# The stamp of each module that has compiled code.
_stamps: dict[str, int] = {}

# numpy's error model drops the zero check on each division, which would block vectorising.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """Load or compile on first call, with arithmetic in the order written."""
    return _cached(function)


def reassociated(function: Function) -> Function:
    """Like `compiled`, but sums may be reordered, which lets reductions vectorise."""
    return _cached(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: Function) -> Function:
    """A helper that becomes part of its compiled callers. It cannot allocate or return an array.

    In return it keeps no reference counts, which are atomic and would dominate a short step.
    """
    _stamp(function.__globals__)
    njit: Any = numba.njit
    return njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function)


@contextmanager
def interruptible() -> Iterator[None]:
    """Let Ctrl-C through: numba makes a SystemError of one that comes as it returns a tuple."""
    try:
        yield
    except SystemError as error:
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if cause is None or isinstance(cause, Exception):
            raise
        raise cause from None


class _Dispatcher(CPUDispatcher):  # type: ignore[misc,unused-ignore]
    def compile(self, arguments: Any) -> Any:
        """The tests name a file in SVMBENCH_SIGNATURES, to learn all that Python asks for."""
        record = os.environ.get("SVMBENCH_SIGNATURES")
        if record and self.__module__.startswith(PACKAGE) and not global_compiler_lock.is_locked():
            with Path(record).open("a", encoding="utf-8") as file:
                file.write(f"{describe(self, arguments)}\n")
        return super().compile(arguments)


def _cached(function: Function, **options: Any) -> Function:
    if vars(numba.config)["DISABLE_JIT"]:
        return function
    stamp = _stamp(function.__globals__)
    function.__qualname__ += f"_{stamp:08x}"  # It names the symbols, which must not clash.
    dispatcher: Any = _Dispatcher(function, targetoptions={"nopython": True, **_OPTIONS, **options})
    dispatcher._cache = CodeCache(function, stamp)
    return dispatcher


def _stamp(members: dict[str, Any]) -> int:
    """A checksum of all that the machine code of a module's functions can depend on.

    That is its file and what it has imported: other compiled code, constants and records' fields.
    """
    if (name := members["__name__"]) not in _stamps:
        _stamps[name] = 0
        imported = [_trace_of(value) for value in members.values()]
        path = Path(members.get("__file__") or "")
        source = path.read_bytes() if path.is_file() else uuid.uuid4().bytes
        _stamps[name] = zlib.crc32(source + repr([*filter(None, imported)]).encode())
    return _stamps[name]


def _trace_of(value: Any) -> object:
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, type):
        return getattr(value, "_fields", None)
    if isinstance(value, ModuleType):
        name = value.__name__
    elif callable(value):
        name = getattr(value, "__module__", None) or ""
    else:
        return None
    # This file sets the options, and one that defines instructions may compile nothing itself.
    members = vars(sys.modules[name]) if name.startswith(PACKAGE) else {}
    return _stamp(members) if name == __name__ or "intrinsic" in members else _stamps.get(name)
