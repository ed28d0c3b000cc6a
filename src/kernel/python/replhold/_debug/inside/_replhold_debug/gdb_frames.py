"""gdb's frames and values, as data."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator
from typing import Any

from . import exchange, places

gdb: Any = __import__("gdb")

# A value's elements: of a local, and of an expression that was asked for.
_LOCAL_ELEMENTS, _VALUE_ELEMENTS = 40, 200
_LOCAL_DEPTH = 3


def text(value: Any, is_asked_for: bool) -> str:
    if is_asked_for:
        shown = value.format_string(max_elements=_VALUE_ELEMENTS, pretty_structs=False)
        return exchange.cut(shown, exchange.VALUE_CHARS)
    options = {"max_elements": _LOCAL_ELEMENTS, "max_depth": _LOCAL_DEPTH, "deref_refs": True}
    return exchange.cut(value.format_string(pretty_structs=False, **options), exchange.LOCAL_CHARS)


def evaluate(expression: str) -> str:
    try:
        return text(gdb.parse_and_eval(expression), is_asked_for=True)
    except gdb.error as error:
        return f"<error: {error}>"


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
    return bool(place.symtab) and places.is_users(_source(place), place.symtab.objfile.filename)


def select_users_frame() -> None:
    frames = itertools.islice(_stack(), exchange.FRAMES)
    next((it for it in frames if is_users(it.find_sal())), gdb.newest_frame()).select()


def frames(with_locals: int, has_just_written: bool = False) -> list[dict[str, Any]]:
    """Those of the selected thread. A watchpoint stops it after the instruction that wrote."""
    described: list[dict[str, Any]] = []
    for frame in itertools.islice(_stack(), exchange.FRAMES):
        is_past = has_just_written and not described
        place = gdb.find_pc_line(frame.pc() - 1) if is_past else frame.find_sal()
        data = {"function": frame.name(), "file": _source(place), "line": place.line or None}
        data["is_yours"] = is_users(place)
        if data["is_yours"] and with_locals > 0:
            data["locals"] = _locals(frame, place.line)
            with_locals -= 1
        described.append(data)
    return described


def _locals(frame: Any, line: int) -> dict[str, str]:
    """Those that are declared further down hold only garbage yet."""
    symbols: list[Any] = []
    try:
        block = frame.block()
    except RuntimeError:
        return {}
    while block is not None:
        symbols[:0] = [it for it in block if it.is_argument or (it.is_variable and it.line <= line)]
        block = None if block.function else block.superblock
    values = {}
    frame.select()  # Printers look up their types in the selected frame's language.
    for symbol in symbols[: exchange.LOCALS]:
        try:
            values[symbol.name] = text(symbol.value(frame), is_asked_for=False)
        except Exception as error:
            values[symbol.name] = f"<error: {error}>"
    values.pop("__PRETTY_FUNCTION__", None)
    values.pop("__func__", None)
    return values


def other_threads() -> dict[str, list[dict[str, Any]]]:
    selected, found = gdb.selected_thread(), {}
    others = [thread for thread in gdb.selected_inferior().threads() if thread != selected]
    try:
        for thread in sorted(others, key=lambda thread: int(thread.num))[: exchange.THREADS]:
            thread.switch()
            found[str(thread.num)] = frames(with_locals=1)
    finally:
        selected.switch()
    return found
