"""Notes which of the user's functions run while a module is being imported."""

from __future__ import annotations

import sys
from threading import get_ident

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container
    from types import CodeType, FrameType
    from typing import Any

# The flag of a function's code, which modules and class bodies lack. `inspect` is slow to import.
_CO_OPTIMIZED = 0x1
# The ids that `sys.monitoring` has not set aside for debuggers, coverage and profilers.
_TOOL_IDS = (4, 3)
# Past this many calls, listening would slow an import that computes.
_MAX_CALLS = 20_000

_monitoring: Any = getattr(sys, "monitoring", None)
_files: Container[str] = ()
# For each thread, the imports that it is in. The last is the innermost.
_imports: dict[int, list[Recording]] = {}
_tool: int | None = None
_has_muted_users_code = False


class Recording:
    """A context for one import. Only code from `files` counts."""

    def __init__(self, files: Container[str]) -> None:
        global _files
        _files = files
        #: By address, since hashing code is slow.
        self.codes: dict[int, CodeType] = {}
        #: Others may have run too.
        self.is_cut_short = False
        self.calls = 0

    def __enter__(self) -> Recording:
        _imports.setdefault(get_ident(), []).append(self)
        self._listen()
        return self

    def __exit__(self, *_exception: object) -> None:
        global _tool
        nested = _imports[get_ident()]
        nested.pop()
        if nested:
            return nested[-1]._listen()
        del _imports[get_ident()]
        if sys.getprofile() is _profiled:
            sys.setprofile(None)
        if _tool is not None and not _imports:
            tool, _tool = _tool, None
            _monitoring.set_events(tool, 0)
            _monitoring.free_tool_id(tool)

    def _listen(self) -> None:
        global _tool, _has_muted_users_code
        if _tool is None and _monitoring is not None:
            _tool = _start_monitoring()
        if _has_muted_users_code:
            _has_muted_users_code = False
            _monitoring.restart_events()
        if _tool is None and sys.getprofile() in (None, _profiled):
            sys.setprofile(_profiled)
        elif _tool is None:
            self.is_cut_short = True


def _start_monitoring() -> int | None:
    for tool in _TOOL_IDS:
        if _monitoring.get_tool(tool) is None:
            _monitoring.use_tool_id(tool, "replhold")
            _monitoring.register_callback(tool, _monitoring.events.PY_START, _monitored)
            _monitoring.set_events(tool, _monitoring.events.PY_START)
            return tool
    return None


def _monitored(code: CodeType, _offset: int) -> object:
    global _has_muted_users_code
    if code.co_filename not in _files:
        return _monitoring.DISABLE
    if any(recording.calls > _MAX_CALLS for recording in _note(code)):
        _has_muted_users_code = True
        return _monitoring.DISABLE
    return None


def _profiled(frame: FrameType, _event: str, _argument: object) -> None:
    """Before Python 3.12 one can only stop listening to all code at once."""
    if frame.f_code.co_filename in _files:
        for recording in _note(frame.f_code):
            if recording.calls > _MAX_CALLS:
                recording.is_cut_short = True
                sys.setprofile(None)


def _note(code: CodeType) -> list[Recording]:
    """A thread that imports nothing may be working for any import."""
    own = _imports.get(get_ident())
    recordings = (
        own[-1:] if own else [it for nested in list(_imports.values()) for it in nested[-1:]]
    )
    for recording in recordings:
        recording.calls += 1
        if code.co_flags & _CO_OPTIMIZED:
            recording.codes[id(code)] = code
    return recordings
