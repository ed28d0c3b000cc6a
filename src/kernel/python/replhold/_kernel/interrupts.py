"""Ctrl-C raises KeyboardInterrupt inside `interruptible` calls and nowhere else.

The handler decides by looking at the stack. A flag would leave a gap between the end of a cell
and the statement that clears it, and an interrupt in that gap would escape.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any, TypeVar

    T = TypeVar("T")

_missed = False
_wanted: Callable[[], bool] | None = None


def interruptible(work: Callable[..., T], *arguments: Any) -> T:
    """Calls `work`, unless this request was interrupted while it was being prepared."""
    global _missed
    if _missed:
        _missed = False
        raise KeyboardInterrupt
    return work(*arguments)


def only_when(wanted: Callable[[], bool] | None) -> None:
    """Narrows interrupts to the moments when `wanted()` holds; None lifts that."""
    global _wanted
    _wanted = wanted


def forget() -> None:
    """Drops an interrupt that came while nothing was running."""
    global _missed
    _missed = False


def install() -> None:
    """Takes SIGINT, also back from a cell that replaced the handler."""
    # `signal.signal` would raise and catch an exception each time, in trying to return an enum.
    _signal.signal(_signal.SIGINT, _handle)


def within(frame: FrameType | None, function: Callable[..., object]) -> bool:
    while frame is not None and frame.f_code is not function.__code__:
        frame = frame.f_back
    return frame is not None


def _handle(_number: int, frame: FrameType | None) -> None:
    global _missed
    if _wanted is not None and not _wanted():
        return
    if within(frame, interruptible):
        raise KeyboardInterrupt
    _missed = True
