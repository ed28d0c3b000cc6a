"""Telling the holder where a debugger has stopped. `src/protocol/stop.rs` has the fields."""

import os

from . import marks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each is more than a remark has room for.
LOCALS = 60
VALUE_CHARS = 160
FRAMES = 40
THREADS = 64
_TEXT_CHARS = 1000
# A terminal's reader keeps no more of one mark.
_MARK_CHARS = 60_000


def _quoted(text: str) -> str:
    # A surrogate has no UTF-8 form.
    text = text[:_TEXT_CHARS].encode("utf-8", "replace").decode("utf-8")
    units = text.encode("utf-16-be")
    codes = (high << 8 | low for high, low in zip(units[::2], units[1::2]))
    plain = (chr(it) if 32 <= it < 127 and chr(it) not in '"\\' else f"\\u{it:04x}" for it in codes)
    return '"' + "".join(plain) + '"'


def _json(value: "Any") -> str:
    """Importing `json` would change the debuggee, whose project may have its own."""
    if isinstance(value, str):
        return _quoted(value)
    if isinstance(value, dict):
        return "{" + ",".join(f'"{key}":{_json(it)}' for key, it in value.items()) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_json, value)) + "]"
    return "null" if value is None else str(value).lower()


def tell(stop: "dict[str, Any] | None") -> None:
    """`None` says that the debuggee has gone. In a prompt, it would be sent at every redraw."""
    text = _json(stop)
    while stop and stop["locals"] and len(text) > _MARK_CHARS:
        stop["locals"] = stop["locals"][: len(stop["locals"]) // 2]
        text = _json(stop)
    marks.next_prompt()
    unsent = marks.mark("stopped", f"stop={text}").encode()
    while unsent:
        unsent = unsent[os.write(1, unsent) :]


def shortened(text: str) -> str:
    return text if len(text) <= VALUE_CHARS else text[: VALUE_CHARS - 1] + "…"
