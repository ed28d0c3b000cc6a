"""Watches over one call: Ctrl-C, the statement's timeout, and who holds the lock it waits for.

A KeyboardInterrupt inside a driver would cost the connection and leave the server at work. So
signals are put off until the call has tidied up, while a thread has the server cancel. A second
Ctrl-C is not put off.
"""

from __future__ import annotations

import contextlib
import math
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from .engines.base import Engine
from .wording import duration

T = TypeVar("T")

# The last two are how a session is closed.
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_FIRST_LOOK_SECONDS = 0.7
_LONGEST_PAUSE_SECONDS = 15.0
# A cancel that overtakes its statement does nothing.
_CANCEL_AGAIN_SECONDS = 0.2


class Stopped(Exception):
    """By a signal, or by the statement's timeout."""


class Guard:
    def __init__(self, engine: Engine, timeout: float) -> None:
        self._engine = engine
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._handlers: dict[int, Any] = {}
        self._signals: list[int] = []
        self._has_timed_out = False
        # Unlike an Event, this may be used in a signal's handler. True ends the watch.
        self._wake: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._blocker: str | None = None

    @property
    def is_interrupted(self) -> bool:
        return bool(self._signals)

    def __enter__(self) -> Guard:
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                if signal.getsignal(number) not in (None, signal.SIG_IGN):
                    self._handlers[number] = signal.signal(number, self._put_off)
        return self

    def __exit__(self, *_exception: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        for number in set(self._signals) - {signal.SIGINT}:
            signal.raise_signal(number)
        if signal.SIGINT in self._signals:
            raise KeyboardInterrupt from None

    def run(self, work: Callable[[], T]) -> T:
        """Does `work`, which may be cancelled. If it finishes all the same, `check` tells."""
        self.check()
        watcher = threading.Thread(target=self._watch, name="replhold.db", daemon=True)
        watcher.start()
        try:
            return work()
        except Exception:
            self.check()
            raise
        finally:
            self._wake.put(True)
            watcher.join()

    def check(self) -> None:
        if self._signals:
            raise Stopped("It was interrupted.")
        if self._has_timed_out:
            waited = f", waiting for {self._blocker}" if self._blocker else ""
            raise Stopped(f"Cancelled at statement_timeout ({duration(self._timeout)}){waited}.")

    def _put_off(self, number: int, _frame: object) -> None:
        if number == signal.SIGINT and number in self._signals:
            raise KeyboardInterrupt
        self._signals.append(number)
        self._wake.put(False)

    def _watch(self) -> None:
        pause = _FIRST_LOOK_SECONDS
        while not self._is_over_within(pause):
            self._has_timed_out = time.monotonic() >= self._deadline
            # Both need a second connection, which the server may refuse.
            with contextlib.suppress(Exception):
                if self._signals or self._has_timed_out:
                    pause = _CANCEL_AGAIN_SECONDS
                    self._engine.cancel()
                else:
                    pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
                    self._tell_of(self._engine.blocker())

    def _is_over_within(self, seconds: float) -> bool:
        left = math.inf if self._has_timed_out else max(self._deadline - time.monotonic(), 0)
        try:
            return self._wake.get(timeout=min(seconds, left))
        except queue.Empty:
            return False

    def _tell_of(self, blocker: str | None) -> None:
        """Printed, since a reply that finds the cell still running has only its output."""
        if blocker and not self._blocker:
            print(f"Waiting for {blocker}", file=sys.stderr)
        self._blocker = blocker
