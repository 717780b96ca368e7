"""numba, set up once: cached on disk, free of the GIL, and with IEEE division."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numba

import svmbench

Function = TypeVar("Function", bound=Callable[..., Any])

# numba notices a change only in a function's own file. These files hold compiled code that other
# files call, so their contents go into every cache entry's name.
_SHARED = (
    "compute/jit.py",
    "compute/simd.py",
    "compute/threads.py",
    "core/figures.py",
    "core/multipliers.py",
    "core/optimality.py",
    "kernels/neighbourhoods.py",
    "kernels/pairs.py",
    "kernels/panels.py",
    "solvers/block_smo/inner.py",
    "solvers/smo_selection.py",
    "solvers/two_variable.py",
)
_paths = (Path(folder, name) for folder in svmbench.__path__ for name in _SHARED)
_STAMP = zlib.crc32(b"".join(path.read_bytes() for path in _paths if path.is_file()))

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
    function.__qualname__ += f"_{_STAMP:08x}"
    try:
        return _njit(cache=True, **options)(function)
    except RuntimeError:  # No folder is writable, so every process compiles.
        return _njit(**options)(function)
