"""What gdb tells of each stop. It is gathered at the prompt, which most hits never come to."""

import contextlib
import itertools
import os
import re
import signal
import time

from . import stops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

# For the pretty-printers together, and again for the other threads.
_SECONDS = 0.3
_DEPTH = 100
_LIBRARY_SOURCE = re.compile(
    r"^/(usr/(local/)?(include|lib)|rustc|rust/deps)/|/\.cargo/(registry|git)/|/lib/rustlib/"
    r"|/include/c\+\+/|/go[^/]*/src/runtime/"
)
# A pointer's address says nothing beside the text or the symbol that it points to.
_NEEDLESS_ADDRESS = re.compile(r'\b0x[0-9a-f]+ (?=["<](?!error))')
# Of `alloc::vec::Vec<i32>` or `core::option::Option<i32>::Some`, the end is enough.
_RUST_PATH = re.compile(r"\b(?:core|alloc|std)::(?:[a-z_]+::)+")


class _OutOfTime(BaseException):
    pass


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
        except (Exception, KeyboardInterrupt, _OutOfTime):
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
    source = _source(frame)
    if not source or _LIBRARY_SOURCE.search(source):
        return False
    # A system library may come with its line numbers, but not with its source.
    return os.path.exists(source) or gdb.solib_name(frame.pc()) is None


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
        stop["inside"] = {"function": stack[up - 1].name() or "??", "up": up}
    # A pretty-printer may try to call the debuggee, and may fail aloud.
    with _setting(gdb, "may-call-functions", "off"), _setting(gdb, "python print-stack", "none"):
        stop["locals"] = _locals(gdb, stack[up])
    stop["threads"] = _other_threads(gdb, thread)
    return stop


@contextlib.contextmanager
def _setting(gdb: "Any", name: str, value: str) -> "Iterator[None]":
    try:
        own = gdb.parameter(name)
    except RuntimeError:
        # An older gdb does not have it.
        yield
        return
    gdb.execute(f"set {name} {value}", to_string=True)
    try:
        yield
    finally:
        word = {True: "on", False: "off"}.get(own, own)
        gdb.execute(f"set {name} {word}", to_string=True)


def _symbols(frame: "Any") -> "list[Any]":
    """The arguments, then the locals from the innermost block outwards, less those shadowed."""
    try:
        block = frame.block()
    except RuntimeError:
        return []
    found: dict[str, Any] = {}
    while block is not None and not (block.is_static or block.is_global):
        for symbol in block:
            # The compiler adds some, such as `__PRETTY_FUNCTION__` and `__for_range`.
            if (symbol.is_argument or symbol.is_variable) and not symbol.name.startswith("__"):
                found.setdefault(symbol.name, symbol)
        block = block.superblock if block.function is None else None
    return sorted(found.values(), key=lambda symbol: not symbol.is_argument)[: stops.LOCALS]


def _locals(gdb: "Any", frame: "Any") -> "list[tuple[str, str]]":
    deadline = time.monotonic() + _SECONDS
    line = frame.find_sal().line
    # One that is declared further down holds only rubbish, unless a loop has been there.
    symbols = sorted(_symbols(frame), key=lambda it: not it.is_argument and it.line > line)
    texts = ((it.name, _text(gdb, it, frame, deadline)) for it in symbols)
    return [(name, text) for name, text in texts if text != "<optimized out>"]


def _text(gdb: "Any", symbol: "Any", frame: "Any", deadline: float) -> str:
    try:
        whole = symbol.value(frame)
        # To gdb, a reference of Rust's is a pointer, and would show as an address.
        is_rusts = str(whole.type).startswith(("*mut ", "&"))
        if whole.type.code == gdb.TYPE_CODE_PTR and is_rusts and int(whole):
            whole = whole.dereference()
        value = _within_reach(gdb, whole)
        text = _pretty(value, deadline) or _formatted(value, raw=True)
        if value is not whole:
            text += "…"
    except Exception as error:
        return "<unreadable>" if isinstance(error, gdb.MemoryError) else f"<{symbol.type}>"
    text = _RUST_PATH.sub("", _NEEDLESS_ADDRESS.sub("", text[: 4 * stops.VALUE_CHARS]))
    return stops.shortened(re.sub(r"\s*\n\s*", " ", text))


def _within_reach(gdb: "Any", value: "Any") -> "Any":
    """The start of a long array. gdb reads a whole value before it prints any of it."""
    kind = value.type.strip_typedefs()
    if kind.code != gdb.TYPE_CODE_ARRAY or value.address is None:
        return value
    first, last = kind.range()
    if last - first < stops.VALUE_CHARS:
        return value
    start = kind.target().array(first, first + stops.VALUE_CHARS)
    return value.address.cast(start.pointer()).dereference()


def _formatted(value: "Any", raw: bool) -> str:
    if not hasattr(value, "format_string"):
        return str(value)
    options = {"pretty_structs": False, "pretty_arrays": False, "static_members": False}
    limits = {"max_elements": 50, "max_depth": 3}
    return str(value.format_string(raw=raw, deref_refs=True, **options, **limits))


def _pretty(value: "Any", deadline: float) -> str:
    """Empty if a pretty-printer has failed or has run out of time."""

    def give_up(*_: object) -> None:
        raise _OutOfTime

    seconds = deadline - time.monotonic()
    if seconds <= 0:
        return ""
    own = signal.signal(signal.SIGALRM, give_up)
    try:
        try:
            # gdb catches what one printer raises and goes on to the next, so the timer repeats.
            signal.setitimer(signal.ITIMER_REAL, seconds, 0.01)
            text = _formatted(value, raw=False)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except (Exception, _OutOfTime):
        return ""
    finally:
        signal.signal(signal.SIGALRM, own or signal.SIG_DFL)
    return text if time.monotonic() < deadline else ""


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
