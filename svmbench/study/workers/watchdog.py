"""Stops a solver that ignores its time limit, in the gentlest way that works.

1. `Overtime` is raised into it, which ends any Python loop. Its last iterate is certified.
2. Native code never sees that. If it has released the GIL, this thread certifies the iterate.
3. Otherwise faulthandler's timer, which needs no GIL, prints the stack and ends the process.

All three go by the solver's own clock, which stands still for compiling and tracing.
"""

import faulthandler
import math
import os
import signal
import threading
import time
from _thread import interrupt_main
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from numba.core import event

from svmbench.compute import cache
from svmbench.compute.signatures import describe, listed
from svmbench.core.control import Control
from svmbench.core.protocol import Solution, Status
from svmbench.core.solving import Overtime
from svmbench.study.workers.channel import channel

_TICK = 0.1
# Seconds past the limit at which each of the three steps is taken.
_INTERRUPT, _RESCUE, _KILL = 1.0, 1.4, 1.8
# For work that has no limit of its own: importing a plug-in, and certifying beside a hung solver.
_PATIENCE = 120.0
_LONGEST_TIMER = min(1e8, threading.TIMEOUT_MAX / 2)  # Windows counts milliseconds in 32 bits.
_LONGEST_LOG = 1 << 24
_ALARM = getattr(signal, "SIGUSR1", signal.SIGINT)


class Watchdog:
    """One for the process. Until it is started, as it is in a worker alone, it stops nothing.

    `rescue` turns a hung solver's last iterate into the call's answer. `doing` is what the parent
    is told if a run takes long.
    """

    def __init__(self) -> None:
        self._rescue: Callable[[Solution, Control], Any] | None = None
        self._control: Control | None = None
        self._interrupted = self._patient = False
        self._deadline = math.inf
        self._lock = threading.Lock()
        self._parent: int | None = None
        self.doing = ""

    def start(self) -> None:
        self._parent = os.getppid()
        signal.signal(_ALARM, self._on_alarm)
        event.register("numba:compile", _CompileNotice())
        cache.log.disabled = True
        threading.Thread(target=self._watch, daemon=True).start()

    def expect(self, rescue: Callable[[Solution, Control], Any] | None = None) -> None:
        """Get ready for a new run."""
        self._rescue, self._interrupted = rescue, False

    @contextmanager
    def guard(self, control: Control) -> Iterator[None]:
        if self._interrupted:
            raise Overtime  # Tracing would run it again, only to wait again.
        with self._lock:
            self._arm(control.seconds_left() + _KILL)
            self._control, self.doing = control, ""
        control.restart_clock()
        try:
            yield
        finally:
            # The timer is left for the watcher to cancel, as the solver's clock is still running.
            self._control, self.doing = None, "certifying"
            with self._lock:
                pass

    @contextmanager
    def patience(self, time_limit: float | None) -> Iterator[None]:
        """A generous deadline for a user's code outside the solve."""
        with self._lock:
            self._arm(max(time_limit or _LONGEST_TIMER, _PATIENCE))
            self._patient = True
        try:
            yield
        finally:
            self._patient = False

    def end_with(self, answer: Any) -> None:
        """From another thread: answer in the solver's place, and have the process ended."""
        with self._lock:
            if self._control is not None and self._parent is not None:
                self._end(lambda: answer)

    def _end(self, answer: Callable[[], Any]) -> None:
        channel.retire()
        try:
            channel.answer(answer())
        finally:
            self._arm(0)
            threading.Event().wait()

    def _on_alarm(self, *_: object) -> None:
        if self._control is not None and self._control.seconds_left() < -_INTERRUPT:
            self._interrupted = True
            channel.retire()  # It stopped at an arbitrary line, and may have left threads behind.
            raise Overtime

    def _watch(self) -> None:
        while os.getppid() == self._parent and not channel.is_forgotten():
            time.sleep(_TICK)
            if channel.idle_since == math.inf:
                channel.tell(doing=self.doing)
            if os.fstat(1).st_size > _LONGEST_LOG:
                os.ftruncate(1, os.lseek(1, 0, os.SEEK_SET))
            with self._lock:
                if (control := self._control) is not None:
                    self._check(control)
                elif self._deadline < math.inf and not self._patient:
                    faulthandler.cancel_dump_traceback_later()
                    self._deadline = math.inf
        os._exit(1)

    def _check(self, control: Control) -> None:
        late = -control.seconds_left()
        last = control.last_iterate(Status.TIME_LIMIT)
        if late > _RESCUE and last is not None and self._rescue is not None:
            self._arm(max(late + (control.limits.time_limit or 0), _PATIENCE))
            self._end(partial(self._rescue, last, control))
        self._arm(_KILL - late)
        if late > _INTERRUPT:
            if hasattr(signal, "pthread_kill"):
                signal.pthread_kill(threading.main_thread().ident or 0, _ALARM)
            else:
                interrupt_main(_ALARM)

    def _arm(self, seconds: float) -> None:
        """Each new timer is a new thread, so brief runs share one that is nearly right."""
        seconds = min(max(seconds, 0.01), _LONGEST_TIMER)
        deadline = time.monotonic() + seconds
        if self._parent is not None and abs(deadline - self._deadline) > _TICK:
            faulthandler.dump_traceback_later(seconds, file=2, exit=True)
            self._deadline = deadline


class _CompileNotice(event.Listener):
    """Tells the parent, which shows why the first run takes so long."""

    _depth = 0

    def on_start(self, event: Any) -> None:
        self._depth += 1
        function = event.data["dispatcher"]
        if self._depth == 1 and isinstance(getattr(function, "_cache", None), cache.CodeCache):
            channel.tell(compiling=cache.notice(describe(function, event.data["args"]) in listed()))

    def on_end(self, event: Any) -> None:
        self._depth -= 1
        if self._depth == 0:
            channel.tell(compiling="")


watchdog = Watchdog()
