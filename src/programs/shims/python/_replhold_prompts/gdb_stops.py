"""What gdb tells of each stop. It is gathered at the prompt, which most hits never come to."""

import itertools
import os
import time

from . import stops
from .frames import gdb_locals, whose

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# For the pretty-printers together, and again for the other threads.
_SECONDS = 0.3
_DEPTH = 100


class Teller:
    def __init__(self, gdb: "Any") -> None:
        self.gdb = gdb
        self.event: Any = None
        self.pid = 0
        gdb.events.stop.connect(self.note_stop)

    def note_stop(self, event: "Any") -> None:
        self.event = event

    def tell_if_new(self) -> None:
        """Called at each prompt. A core file comes with a new pid, and with no event."""
        event, self.event = self.event, None
        try:
            earlier, self.pid = self.pid, self.gdb.selected_inferior().pid
            if event is not None or self.pid != earlier:
                stops.tell(_gather(self.gdb, event))
        except (Exception, KeyboardInterrupt):
            # The target may have gone, or be running. The prompt must come all the same.
            stops.tell(None)


def _outwards(gdb: "Any") -> "Iterator[Any]":
    frame = gdb.newest_frame()
    for _ in range(_DEPTH):
        yield frame
        try:
            frame = frame.older()
        except gdb.error:
            return
        if frame is None:
            return


def _source(frame: "Any") -> str:
    table = frame.find_sal().symtab
    return "" if table is None else str(table.fullname())


def _is_users(gdb: "Any", frame: "Any") -> bool:
    return whose.is_users_native(_source(frame), gdb.solib_name(frame.pc()))


def _place(frame: "Any") -> "dict[str, object]":
    source = _source(frame)
    file = os.path.normpath(source) if source else ""
    return {"function": frame.name() or "", "file": file, "line": frame.find_sal().line}


def _gather(gdb: "Any", event: "Any") -> "dict[str, Any] | None":
    thread = gdb.selected_thread()
    if thread is None or not thread.is_stopped():
        return None
    stack = list(_outwards(gdb))
    users = [index for index, frame in enumerate(stack) if _is_users(gdb, frame)]
    is_step = type(event) is gdb.StopEvent
    is_asked_for = is_step or isinstance(event, gdb.BreakpointEvent)
    up = users[0] if users and not (is_asked_for and os.path.exists(_source(stack[0]))) else 0
    shown = [up, *(index for index in users if index > up)][: stops.FRAMES]
    # A frame's own text is its identity, which a step does not change.
    stop = {
        "frames": [_place(stack[index]) for index in shown],
        "frame_id": f"{thread.ptid} {stack[up]}",
        "is_step": is_step,
    }
    if up:
        # `replhold.debug`, or a hook of the user's, may have selected another frame already.
        selected = gdb.selected_frame()
        below = stack.index(selected) if selected in stack[: up + 1] else 0
        stop["inside"] = {"function": stack[up - 1].name() or "??", "up": up - below}
    stop["locals"] = _locals(gdb, stack[up])
    stop["threads"] = _other_threads(gdb, thread)
    return stop


def _locals(gdb: "Any", frame: "Any") -> "list[tuple[str, str]]":
    found = gdb_locals.of_frame(gdb, frame, frame.find_sal().line, time.monotonic() + _SECONDS)
    declared_first = sorted(found, key=lambda variable: not variable[2])
    texts = ((name, stops.shortened(text)) for name, text, _ in declared_first)
    return [(name, text) for name, text in texts if text != "<optimized out>"]


def _other_threads(gdb: "Any", own: "Any") -> "list[tuple[str, dict[str, object]]]":
    others = [it for it in gdb.selected_inferior().threads() if it != own and it.is_stopped()]
    if not others:
        return []
    deadline = time.monotonic() + _SECONDS
    selected = gdb.selected_frame()
    found = []
    try:
        for thread in itertools.islice(sorted(others, key=lambda it: it.num), stops.THREADS):
            if time.monotonic() > deadline:
                break
            thread.switch()
            frame = next((it for it in _outwards(gdb) if _is_users(gdb, it)), None)
            if frame is not None:
                found.append((str(thread.num), _place(frame)))
    finally:
        own.switch()
        selected.select()
    return found
