"""Python's frames and values, as data."""

from __future__ import annotations

import functools
import itertools
import os
import reprlib
import sys
import threading
import time
import types
from collections.abc import Iterable, Iterator
from typing import Any

from . import exchange, python_deadline
from .frames import whose

_REPR_SECONDS = 0.5
_PLAIN = (type(None), bool, int, float, str, bytes)
# A container of up to this many items is shown as `repr` shows it, and a larger one by its start.
_ITEMS = 1000

_brief = reprlib.Repr()
for _limit in ("maxlist", "maxtuple", "maxset", "maxfrozenset", "maxdeque", "maxdict", "maxarray"):
    setattr(_brief, _limit, 30)
_brief.maxstring = _brief.maxother = _brief.maxlong = exchange.LOCAL_CHARS


#: Remembered, since a watch asks at every line.
is_users = functools.lru_cache(maxsize=None)(whose.is_users_python)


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


def members_of_group(error: BaseException) -> tuple[BaseException, ...]:
    is_group = any(kind.__name__ == "BaseExceptionGroup" for kind in type(error).__mro__)
    return tuple(getattr(error, "exceptions", ())) if is_group else ()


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


def describe(stack: Iterable[tuple[types.FrameType, int]]) -> dict[str, Any]:
    """The frames of a stop's threads."""
    deadline = time.monotonic() + exchange.LOCALS_SECONDS
    others = {**_other_stacks(), **_waiting_tasks()}
    frames = _frames(stack, exchange.FRAMES_WITH_LOCALS, deadline)
    threads = {name: _frames(other, 1, deadline) for name, other in others.items()}
    return {"frames": frames, "threads": threads}


def _frames(
    stack: Iterable[tuple[types.FrameType, int]], with_locals: int, deadline: float
) -> list[dict[str, Any]]:
    described = []
    for frame, line in itertools.islice(stack, exchange.FRAMES):
        file = frame.f_code.co_filename
        if whose.is_ours(file) or frame.f_globals.get("__name__") == "runpy":
            continue
        path = file if file.startswith("<") else os.path.abspath(file)
        data: dict[str, Any] = {"function": frame.f_code.co_name, "file": path, "line": line}
        data["is_yours"] = is_users(file)
        if data["is_yours"] and with_locals > 0:
            data["locals"] = _locals(frame, deadline)
            with_locals -= 1
        described.append(data)
    return described


def _locals(frame: types.FrameType, deadline: float) -> dict[str, str]:
    is_module = frame.f_locals is frame.f_globals
    definitions = (types.ModuleType, types.FunctionType, types.BuiltinFunctionType, type)
    values = [
        (name, value)
        for name, value in list(frame.f_locals.items())
        # pytest's rewritten asserts have variables such as `@py_assert1`.
        if name.isidentifier() and not name.startswith("__")
        if not (is_module and isinstance(value, definitions))
    ]
    return {name: _in_time(value, deadline) for name, value in values[: exchange.LOCALS]}


def _in_time(value: object, deadline: float) -> str:
    """Nobody has asked for this `repr`, which may wait for a lock that the stopped thread holds."""
    work = functools.partial(text, value, exchange.LOCAL_CHARS)
    if type(value) in _PLAIN:
        return work()
    seconds = min(deadline - time.monotonic(), _REPR_SECONDS)
    shown = python_deadline.within(seconds, work) if seconds > 0 else None
    return f"<{type(value).__name__}: no time for its repr>" if shown is None else shown


def _other_stacks() -> dict[str, list[tuple[types.FrameType, int]]]:
    names = {thread.ident: thread.name for thread in threading.enumerate()}
    left_out = {threading.get_ident(), *python_deadline.helpers}
    others = [it for it in sys._current_frames().items() if it[0] not in left_out]
    return {
        names.get(ident, str(ident)): list(outwards(frame))
        for ident, frame in others[: exchange.THREADS]
    }


def _waiting_tasks() -> dict[str, list[tuple[types.FrameType, int]]]:
    """Those of the stopped thread's event loop."""
    try:
        tasks = sys.modules["asyncio"].all_tasks() - {sys.modules["asyncio"].current_task()}
    except (KeyError, AttributeError, RuntimeError):
        return {}
    found = {}
    for task in sorted(tasks, key=lambda task: str(task.get_name()))[: exchange.THREADS]:
        stack, waiting = [], task.get_coro()
        while frame := getattr(waiting, "cr_frame", None):
            stack.append((frame, frame.f_lineno))
            waiting = waiting.cr_await
        found[f"task {task.get_name()}"] = stack[::-1]
    return found
