"""A worker process from the inside: it calls functions by name until its parent is gone.

Requests arrive on standard input and answers leave on standard output, each as a pickle.
"""

import ctypes
import faulthandler
import gc
import math
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Any, BinaryIO

#: A worker that has had no call for this long exits.
IDLE_SECONDS = 300
#: Ends whatever Python and its site packages print as they start. Answers follow it.
GREETING = b"svmbench worker\n"
_PR_SET_PDEATHSIG = 1

_libc = ctypes.CDLL(None) if os.name == "posix" else None
_parent: BinaryIO
_sending = threading.Lock()
_retiring = threading.Event()
_idle_since = math.inf


def serve() -> None:
    global _parent, _idle_since
    requests, _parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _detach()
    # What the imports create lives for ever; collecting among it would only cost time.
    gc.disable()
    import_module("svmbench.study.workers.solving")
    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        _parent.write(GREETING)
        while True:
            _idle_since = time.monotonic()
            _call(pickle.load(requests))
    os._exit(0)


def is_forgotten() -> bool:
    return time.monotonic() - _idle_since > IDLE_SECONDS


def tell(**facts: Any) -> None:
    """Pass on what the parent should know even if this process dies before it answers."""
    _send("facts", facts)


def retire() -> None:
    """Have this process replaced after the current call, as it can no longer be trusted."""
    _retiring.set()


def answer(value: Any) -> None:
    _flush()
    _send("last answer" if _retiring.is_set() else "answer", value)


def adopt(folder: str, search_path: list[str]) -> None:
    """Follow a parent that has moved since it started this process."""
    os.chdir(folder)
    sys.path = search_path


def _call(request: bytes) -> None:
    global _idle_since
    _idle_since = math.inf
    try:
        name, arguments = pickle.loads(request)
        module, _, function = name.partition(":")
        answer(getattr(import_module(module), function)(*arguments))
    except BaseException as error:
        traceback.print_exc()
        _flush()
        _send("error", f"{type(error).__name__}: {error}")


def _send(kind: str, value: Any) -> None:
    message = pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL)
    with _sending:
        _parent.write(message)
        _parent.flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if _libc is not None:
        _libc.fflush(None)


def _detach() -> None:
    """Ctrl-C is for the parent to handle. A solver reads nothing, and prints to the log."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux" and _libc is not None:
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace")
    faulthandler.enable(2)
