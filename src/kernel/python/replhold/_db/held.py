"""The writes that wait for a commit on one connection, and how long they may."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Callable

from .wording import count


class Held:
    def __init__(self, timeout: float, on_due: Callable[[Held], None]) -> None:
        """`on_due` is called in another thread, and must look at `is_due` again."""
        self.writes = 0
        self.rows: int | None = None
        #: Nothing refers to the connection, so nothing could commit them.
        self.is_abandoned = False
        self._timeout = timeout
        self._deadline = time.monotonic() + timeout
        self._has_ended = False
        # Unlike an Event, this may be used in a finaliser.
        self._wake: queue.SimpleQueue[None] = queue.SimpleQueue()
        threading.Thread(target=self._wait, args=[on_due], name="replhold.db", daemon=True).start()

    def add(self, rows: int | None) -> None:
        """Only a write puts off the timeout: whoever forgot to commit may go on reading."""
        self.writes += 1
        if rows is not None:
            self.rows = (self.rows or 0) + rows
        self._deadline = time.monotonic() + self._timeout

    def abandon(self) -> None:
        self.is_abandoned = True
        self._wake.put(None)

    def end(self) -> None:
        self._has_ended = True
        self._wake.put(None)

    def is_due(self) -> bool:
        return self.is_abandoned or time.monotonic() >= self._deadline

    def __str__(self) -> str:
        rows = "" if self.rows is None else f" ({count(self.rows, 'row')})"
        return count(self.writes, "write") + rows

    def _wait(self, on_due: Callable[[Held], None]) -> None:
        while not self._has_ended:
            if self.is_due():
                on_due(self)
                continue
            try:
                left = max(self._deadline - time.monotonic(), 0)
                self._wake.get(timeout=min(left, threading.TIMEOUT_MAX))
            except queue.Empty:
                pass
