"""Writes values and tracebacks, and tells them from printed text for an exported notebook."""

from __future__ import annotations

from . import secrets, terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message

# For one cell. Past it, values are exported as printed text.
_MAX_CHARACTERS = 60_000

_shown: list[Message] = []
_room = _MAX_CHARACTERS


def write(role: str, text: str, html: str | None = None, image: int | None = None) -> None:
    """`role` is result, display or traceback. `image` is an index into the cell's images."""
    global _room
    terminal.write(text + "\n")
    if len(text) > _room:
        return
    # As the terminal has it.
    trimmed = "\n".join(line.rstrip() for line in text.split("\n"))
    entry: Message = {"role": role, "text": secrets.mask(trimmed), "image": image}
    _room -= len(text) + 50
    if html and len(html) <= _room:
        entry["html"] = secrets.mask(html)
        _room -= len(html)
    _shown.append(entry)


def has_room() -> bool:
    return _room > _MAX_CHARACTERS // 20


def take() -> list[Message]:
    global _shown, _room
    taken, _shown, _room = _shown, [], _MAX_CHARACTERS
    return taken
