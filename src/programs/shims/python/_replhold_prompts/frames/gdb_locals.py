"""A gdb frame's variables as text, however large they are and whatever their printers do."""

import contextlib
import re
import signal
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

_LOCALS = 60
_ARRAY_ITEMS = 160
_TEXT_CHARS = 1000
# A pointer's address says nothing beside the text or the symbol that it points to.
_NEEDLESS_ADDRESS = re.compile(r'\b0x[0-9a-f]+ (?=["<](?!error))')
# Of `alloc::vec::Vec<i32>` or `core::option::Option<i32>::Some`, the end is enough.
_RUST_PATH = re.compile(r"\b(?:core|alloc|std)::(?:[a-z_]+::)+")


class _OutOfTime(BaseException):
    pass


def of_frame(gdb: "Any", frame: "Any", line: int, deadline: float) -> "list[tuple[str, str, bool]]":
    """Each one's name and text, and whether it is declared by `line`. One that is not holds only
    rubbish, unless a loop has been there. Past `deadline`, pretty-printers are not asked."""
    found = []
    # A pretty-printer may try to call the debuggee, and may fail aloud.
    with _setting(gdb, "may-call-functions", "off"), _setting(gdb, "python print-stack", "none"):
        for symbol in _symbols(frame)[:_LOCALS]:
            is_declared = symbol.is_argument or symbol.line <= line
            found.append((symbol.name, _text(gdb, symbol, frame, deadline), is_declared))
    return found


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
    return sorted(found.values(), key=lambda symbol: not symbol.is_argument)


def _text(gdb: "Any", symbol: "Any", frame: "Any", deadline: float) -> str:
    try:
        whole = followed(gdb, symbol.value(frame))
        value = _within_reach(gdb, whole)
        text = _pretty(value, deadline) or _formatted(value, raw=True)
        if value is not whole:
            text += "…"
    except Exception as error:
        return "<unreadable>" if isinstance(error, gdb.MemoryError) else f"<{symbol.type}>"
    text = _RUST_PATH.sub("", _NEEDLESS_ADDRESS.sub("", text[:_TEXT_CHARS]))
    return re.sub(r"\s*\n\s*", " ", text)


def followed(gdb: "Any", value: "Any") -> "Any":
    """To gdb, a reference of Rust's is a pointer, and would show as an address."""
    is_pointer = value.type.code == gdb.TYPE_CODE_PTR
    is_rusts = is_pointer and str(value.type).startswith(("*mut ", "&"))
    return value.dereference() if is_rusts and int(value) else value


def _within_reach(gdb: "Any", value: "Any") -> "Any":
    """The start of a long array. gdb reads a whole value before it prints any of it."""
    kind = value.type.strip_typedefs()
    if kind.code != gdb.TYPE_CODE_ARRAY or value.address is None:
        return value
    first, last = kind.range()
    if last - first < _ARRAY_ITEMS:
        return value
    start = kind.target().array(first, first + _ARRAY_ITEMS)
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
