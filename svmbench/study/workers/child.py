"""A worker process from the inside: it calls functions by name until its parent is gone."""

import ctypes
import faulthandler
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

#: A worker that has had no call for this long exits.
IDLE_SECONDS = 300
_PR_SET_PDEATHSIG = 1

_parent: Connection
_sending = threading.Lock()
_retiring = threading.Event()


def serve(connection: Connection, log: str) -> None:
    global _parent
    _parent = connection
    _detach(Path(log))
    # BLAS threads spin when they start, so they are left until a job asks for them.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    # What the imports create lives for ever; collecting among it would only cost time.
    gc.disable()
    import_module("svmbench.study.workers.solving")
    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError):
        while connection.poll(IDLE_SECONDS):
            _call(connection.recv_bytes())
    os._exit(0)


def tell(**facts: Any) -> None:
    """Pass on what the parent should know even if this process dies before it answers."""
    _send("facts", facts)


def retire() -> None:
    """Have this process replaced after the current call, as it can no longer be trusted."""
    _retiring.set()


def answer(value: Any) -> None:
    _flush()
    _send("last answer" if _retiring.is_set() else "answer", value)


def adopt(folder: Path, search_path: list[str]) -> None:
    """Follow a parent that has moved since it started this process."""
    os.chdir(folder)
    sys.path = search_path


def _call(request: bytes) -> None:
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
        _parent.send_bytes(message)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if _libc is not None:
        _libc.fflush(None)


def _detach(log: Path) -> None:
    """Leave the terminal: Ctrl-C is for the parent to handle, and prints go to the log."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if hasattr(os, "setsid"):
        os.setsid()
    if sys.platform == "linux" and _libc is not None:
        _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    with suppress(OSError):
        log.unlink()  # Both sides have it open, so nothing is left behind however they end.
    sys.stdout = sys.stderr = os.fdopen(descriptor, "w", 1, "utf-8", "backslashreplace")
    faulthandler.enable(2)
    multiprocessing.current_process().daemon = False  # A solver may start processes.


_libc = ctypes.CDLL(None) if os.name == "posix" else None
