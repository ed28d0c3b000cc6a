"""gdb's frames and values, as data."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

from . import exchange, places
from .frames import gdb_locals, whose

gdb: Any = __import__("gdb")


def _stack() -> Iterator[Any]:
    try:
        frame = gdb.newest_frame()
        while frame is not None:
            yield frame
            frame = frame.older()
    except gdb.error:
        return  # A smashed stack ends anywhere.


def _source(place: Any) -> str | None:
    return os.path.normpath(place.symtab.fullname()) if place.symtab else None


def is_users(place: Any) -> bool:
    """For a line or a symbol."""
    binary = place.symtab and place.symtab.objfile.filename
    return whose.is_users_native(_source(place), binary)


def owner_of(address: int) -> Any:
    """The frame whose part of the stack has that address, if one of this thread's has."""
    for frame in itertools.islice(_stack(), exchange.FRAMES):
        caller = frame.older()
        if caller and places.is_in_frame(address, stack_pointer(frame), stack_pointer(caller)):
            return frame
    return None


def stack_pointer(frame: Any) -> int:
    return int(frame.read_register("sp"))


def select_users_frame() -> None:
    frames = itertools.islice(_stack(), exchange.FRAMES)
    next((it for it in frames if is_users(it.find_sal())), gdb.newest_frame()).select()


def describe(has_just_written: bool) -> dict[str, Any]:
    """The frames of a stop's threads."""
    deadline = time.monotonic() + exchange.LOCALS_SECONDS
    frames = _frames(exchange.FRAMES_WITH_LOCALS, deadline, has_just_written)
    return {"frames": frames, "threads": _other_threads(deadline)}


def _frames(
    with_locals: int, deadline: float, has_just_written: bool = False
) -> list[dict[str, Any]]:
    """Those of the selected thread. A watchpoint stops it after the instruction that wrote."""
    described: list[dict[str, Any]] = []
    for frame in itertools.islice(_stack(), exchange.FRAMES):
        is_past = has_just_written and not described
        place = gdb.find_pc_line(frame.pc() - 1) if is_past else frame.find_sal()
        data = {"function": frame.name(), "file": _source(place), "line": place.line or None}
        data["is_yours"] = is_users(place)
        if data["is_yours"] and with_locals > 0:
            data["locals"] = _locals(frame, place.line, deadline)
            with_locals -= 1
        described.append(data)
    return described


def _locals(frame: Any, line: int, deadline: float) -> dict[str, str]:
    frame.select()  # Printers look up their types in the selected frame's language.
    return {
        name: exchange.cut(shown, exchange.LOCAL_CHARS)
        for name, shown, is_declared in gdb_locals.of_frame(gdb, frame, line, deadline)
        if is_declared
    }


def _other_threads(deadline: float) -> dict[str, list[dict[str, Any]]]:
    selected, found = gdb.selected_thread(), {}
    others = [thread for thread in gdb.selected_inferior().threads() if thread != selected]
    try:
        for thread in sorted(others, key=lambda thread: int(thread.num))[: exchange.THREADS]:
            thread.switch()
            found[str(thread.num)] = _frames(1, deadline)
    finally:
        selected.switch()
    return found
