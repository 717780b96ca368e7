"""A worker process from the inside: it calls functions by name until its parent is gone.

Requests arrive on standard input and answers leave on standard output, each as a pickle.
"""

import faulthandler
import gc
import math
import os
import pickle
import signal
import sys
import time
import traceback
from contextlib import suppress
from importlib import import_module

from svmbench.study.workers.channel import GREETING, channel, libc

_PR_SET_PDEATHSIG = 1


def serve() -> None:
    requests, parent = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    _detach()
    # What the imports create lives for ever; collecting among it would only cost time.
    gc.disable()
    from svmbench.study.workers import solving, watchdog  # noqa: F401

    gc.freeze()
    gc.enable()
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        parent.write(GREETING)
        channel.parent = parent
        watchdog.watchdog.start()
        while True:
            channel.idle_since = time.monotonic()
            _call(pickle.load(requests))
    os._exit(0)


def adopt(folder: str, search_path: list[str], environment: dict[str, str | None]) -> None:
    """Follow a parent that has changed since it started this process. None unsets a variable."""
    os.chdir(folder)
    sys.path = search_path
    for name, value in environment.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _call(request: bytes) -> None:
    channel.idle_since = math.inf
    try:
        name, arguments = pickle.loads(request)
        module, _, function = name.partition(":")
        channel.answer(getattr(import_module(module), function)(*arguments))
    except BaseException as error:
        traceback.print_exc()
        channel.fail(error)


def _detach() -> None:
    """Ctrl-C is for the parent to handle. A solver reads nothing, and prints to the log."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux" and libc is not None:
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr = os.fdopen(2, "w", 1, "utf-8", "backslashreplace")
    faulthandler.enable(2)
