"""Python's frames and values, as data."""

from __future__ import annotations

import functools
import itertools
import os
import reprlib
import sys
import sysconfig
import threading
import types
from collections.abc import Iterable, Iterator
from typing import Any

from . import exchange

OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_STANDARD = sysconfig.get_path("stdlib") + os.sep
# A container of up to this many items is shown as `repr` shows it, and a larger one by its start.
_ITEMS = 1000

_brief = reprlib.Repr()
for _limit in ("maxlist", "maxtuple", "maxset", "maxfrozenset", "maxdeque", "maxdict", "maxarray"):
    setattr(_brief, _limit, 30)
_brief.maxstring = _brief.maxother = _brief.maxlong = exchange.LOCAL_CHARS


@functools.lru_cache(maxsize=None)  # noqa: UP033 - Python 3.8 has no `cache`
def is_users(file: str) -> bool:
    is_installed = "/site-packages/" in file or "/dist-packages/" in file
    return not is_installed and not file.startswith(("<", OURS, _STANDARD))


def text(value: object, chars: int = exchange.VALUE_CHARS) -> str:
    try:
        if isinstance(value, (str, bytes)) and len(value) > chars:
            value = value[: chars + 1]
        is_large = isinstance(value, (list, tuple, dict, set)) and len(value) > _ITEMS
        return exchange.cut(_brief.repr(value) if is_large else repr(value), chars)
    except Exception as error:
        return f"<error: its repr raised {type(error).__name__}>"


def describe_error(error: BaseException) -> str:
    try:
        return exchange.cut(str(error), exchange.VALUE_CHARS // 2)
    except Exception:
        return ""


def scope(frame: types.FrameType) -> dict[str, Any]:
    """One dict, since a comprehension in an expression sees only globals."""
    values = frame.f_locals
    return frame.f_globals if values is frame.f_globals else {**frame.f_globals, **values}


def outwards(frame: types.FrameType | None) -> Iterator[tuple[types.FrameType, int]]:
    while frame is not None:
        yield frame, frame.f_lineno
        frame = frame.f_back


def of_traceback(trace: types.TracebackType | None) -> list[tuple[types.FrameType, int]]:
    """The innermost first."""
    found = []
    while trace is not None:
        found.append((trace.tb_frame, trace.tb_lineno))
        trace = trace.tb_next
    return found[::-1]


def frames(stack: Iterable[tuple[types.FrameType, int]], with_locals: int) -> list[dict[str, Any]]:
    described = []
    for frame, line in itertools.islice(stack, exchange.FRAMES):
        file = frame.f_code.co_filename
        if file.startswith(OURS) or frame.f_globals.get("__name__") == "runpy":
            continue
        path = file if file.startswith("<") else os.path.abspath(file)
        data: dict[str, Any] = {"function": frame.f_code.co_name, "file": path, "line": line}
        data["is_yours"] = is_users(file)
        if data["is_yours"] and with_locals > 0:
            data["locals"] = _locals(frame)
            with_locals -= 1
        described.append(data)
    return described


def _locals(frame: types.FrameType) -> dict[str, str]:
    is_module = frame.f_locals is frame.f_globals
    definitions = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
    values = [
        (name, value)
        for name, value in list(frame.f_locals.items())
        # pytest's rewritten asserts have variables such as `@py_assert1`.
        if name.isidentifier() and not name.startswith("__")
        if not (is_module and isinstance(value, definitions))
    ]
    return {name: text(value, exchange.LOCAL_CHARS) for name, value in values[: exchange.LOCALS]}


def other_threads() -> dict[str, list[dict[str, Any]]]:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    others = [it for it in sys._current_frames().items() if it[0] != threading.get_ident()]
    return {
        names.get(ident, str(ident)): frames(outwards(frame), with_locals=1)
        for ident, frame in others[: exchange.THREADS]
    }
