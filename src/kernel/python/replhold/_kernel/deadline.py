"""A time limit on the user's code that we call unasked: reprs and pickling methods."""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from types import FrameType
from typing import TypeVar

from . import interrupts

T = TypeVar("T")


class TooSlow(BaseException):
    """Not an Exception, so that the code being cut short does not swallow it."""


def limited(seconds: float, work: Callable[[], T]) -> T:
    """Calls `work`, raising TooSlow in it after `seconds`. A cell's own alarm is put back."""
    started = time.monotonic()
    delay, interval = signal.setitimer(signal.ITIMER_REAL, 0)
    handler = signal.signal(signal.SIGALRM, _expire)
    try:
        # It repeats in case a bare `except` catches the first.
        signal.setitimer(signal.ITIMER_REAL, seconds, 0.01)
        return _timed(work)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, signal.SIG_DFL if handler is None else handler)
        if delay:
            left = max(delay - (time.monotonic() - started), 0.001)
            signal.setitimer(signal.ITIMER_REAL, left, interval)


def _timed(work: Callable[[], T]) -> T:
    return work()


def _expire(_number: int, frame: FrameType | None) -> None:
    if interrupts.within(frame, _timed):
        raise TooSlow
