"""Notes which of the user's functions run while a module is being imported."""

from __future__ import annotations

import contextlib
import sys
from threading import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterator
    from types import CodeType, FrameType
    from typing import Any

_FUNCTION = 0x1  # CO_OPTIMIZED, which modules and class bodies lack.
# The ids that `sys.monitoring` has not set aside for debuggers, coverage and profilers.
_TOOL_IDS = (4, 3)

_monitoring: Any = getattr(sys, "monitoring", None)
_files: Container[str] = ()
# For each thread that is importing, the calls of its innermost import, by address.
_recording: dict[int, dict[int, CodeType]] = {}


@contextlib.contextmanager
def recorded(files: Container[str]) -> Iterator[dict[int, CodeType]]:
    global _files
    _files = files
    thread = get_ident()
    outer = _recording.get(thread)
    stop = _start() if outer is None else None
    _recording[thread] = {}
    try:
        yield _recording[thread]
    finally:
        if outer is not None:
            _recording[thread] = outer
        else:
            del _recording[thread]
        if stop is not None:
            stop()


def _start() -> Callable[[], None] | None:
    """Returns what stops it."""
    free = [tool for tool in _TOOL_IDS if _monitoring and _monitoring.get_tool(tool) is None]
    if free:
        return _monitor(free[0])
    for get, put in (sys.gettrace, sys.settrace), (sys.getprofile, sys.setprofile):
        if get() is None:
            put(_traced)
            # A `breakpoint()` in the module has put its own there.
            return lambda: put(None) if get() is _traced else None  # noqa: B023
    return None


def _monitor(tool: int) -> Callable[[], None]:
    def stop() -> None:
        _monitoring.set_events(tool, 0)
        _monitoring.free_tool_id(tool)

    _monitoring.use_tool_id(tool, "replhold")
    _monitoring.register_callback(tool, _monitoring.events.PY_START, _monitored)
    _monitoring.set_events(tool, _monitoring.events.PY_START)
    return stop


def _monitored(code: CodeType, _offset: int) -> object:
    if code.co_filename not in _files:
        return _monitoring.DISABLE
    _note(code)
    return None


def _traced(frame: FrameType, _event: str, _argument: object) -> None:
    if frame.f_code.co_filename in _files:
        _note(frame.f_code)


def _note(code: CodeType) -> None:
    if code.co_flags & _FUNCTION and (calls := _recording.get(get_ident())) is not None:
        calls[id(code)] = code
