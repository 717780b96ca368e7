"""numba, set up once: cached on disk, free of the GIL, and with IEEE division."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# The stamp of each module that has compiled code.
_stamps: dict[str, int] = {}

# numpy's error model drops the zero check on each division, which would block vectorising.
_njit: Any = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def compiled(function: Function) -> Function:
    """Compile on first call, with arithmetic in the order written."""
    return _cached(function)


def reassociated(function: Function) -> Function:
    """Like `compiled`, but sums may be reordered, which lets reductions vectorise."""
    return _cached(function, fastmath={"reassoc", "contract", "nsz"})


def inlined(function: Function) -> Function:
    """A helper that becomes part of its compiled callers. It cannot allocate or return an array.

    In return it keeps no reference counts, which are atomic and would dominate a short step.
    """
    _stamp(function)
    return _njit(forceinline=True, no_cpython_wrapper=True, _nrt=False)(function)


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


def _cached(function: Function, **options: Any) -> Function:
    function.__qualname__ += f"_{_stamp(function):08x}"
    try:
        return _njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so every process compiles.
        return _njit(**options)(function)


def _stamp(function: Callable[..., Any]) -> int:
    """A checksum of all that a function's machine code can depend on, for its cache entry's name.

    numba notices a change only in the function's own file. This also covers what that file has
    imported: other compiled code, constants and the fields of records.
    """
    module = function.__module__
    if module not in _stamps:
        files = Path(__file__), Path(function.__code__.co_filename)
        imported = [_trace_of(value) for value in function.__globals__.values()]
        sources = b"".join(path.read_bytes() for path in files if path.is_file())
        _stamps[module] = zlib.crc32(sources + repr([*filter(None, imported)]).encode())
    return _stamps[module]


def _trace_of(value: Any) -> object:
    if isinstance(value, int | float):
        return repr(value)
    if isinstance(value, type):
        return getattr(value, "_fields", None)
    if isinstance(value, ModuleType):
        return _stamps.get(value.__name__)
    return _stamps.get(getattr(value, "__module__", "")) if callable(value) else None
