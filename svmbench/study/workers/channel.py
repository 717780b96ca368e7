"""A worker's end of the pipe to its parent. In any other process, nothing is sent."""

import ctypes
import math
import os
import pickle
import sys
import threading
import time
from contextlib import suppress
from typing import Any, BinaryIO

#: A worker that has had no call for this long exits.
IDLE_SECONDS = 300
#: Ends whatever Python and its site packages print as they start. Answers follow it.
GREETING = b"svmbench worker\n"

libc = ctypes.CDLL(None) if os.name == "posix" else None


class Channel:
    """Each message is a pickle of its kind and a value."""

    def __init__(self) -> None:
        self.parent: BinaryIO | None = None
        self.idle_since = math.inf
        self._sending = threading.Lock()
        self._retiring = False

    def is_forgotten(self) -> bool:
        return time.monotonic() - self.idle_since > IDLE_SECONDS

    def tell(self, **facts: Any) -> None:
        """Pass on what the parent should know even if this process dies before it answers."""
        self._send("facts", facts)

    def retire(self) -> None:
        """Have this process replaced after the current call, as it can no longer be trusted."""
        self._retiring = True

    def answer(self, value: Any) -> None:
        _flush()
        self._send("last answer" if self._retiring else "answer", value)

    def fail(self, error: BaseException) -> None:
        _flush()
        self._send("error", f"{type(error).__name__}: {error}")

    def _send(self, kind: str, value: Any) -> None:
        if self.parent is not None:
            message = pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL)
            with self._sending:
                self.parent.write(message)
                self.parent.flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, ValueError):
            stream.flush()
    if libc is not None:
        libc.fflush(None)


channel = Channel()
