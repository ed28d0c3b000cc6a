"""The images of the running cell, kept within what hosts and models accept."""

from __future__ import annotations

import io
import os
import sys

from . import folded, notes, shelter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

MAX_COUNT = 6
MAX_SIDE = 1568
MAX_BYTES = 750_000  # A megabyte in base64.

_PNG, _JPEG = b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff"
_collected: list[bytes] = []
_left_out = 0


def count() -> int:
    return len(_collected)


def admit(add_later: Callable[[], None]) -> bool:
    """Whether there is room for one more. Ask before rendering."""
    global _left_out
    if len(_collected) < MAX_COUNT:
        return True
    _left_out += 1
    folded.keep(add_later)
    return False


def take() -> list[dict[str, str]]:
    global _left_out
    if _left_out:
        notes.add(f"a cell returns at most {MAX_COUNT} images; %more shows {_left_out} more")
        _left_out = 0
    taken = []
    while _collected:
        data = _collected.pop(0)
        mime = "image/png" if data.startswith(_PNG) else "image/jpeg"
        taken.append({"mime": mime, "data": _binascii().b2a_base64(data, newline=False).decode()})
    return taken


def is_image_file(path: str) -> bool:
    return path[-5:].lower().endswith((".png", ".jpg", ".jpeg")) and os.path.isfile(path)


def add_file(path: str) -> None:
    try:
        with open(path, "rb") as file:
            add_encoded(file.read())
    except OSError as error:
        notes.add(f"the image could not be read: {error.strerror}")


def add_encoded(data: object) -> None:
    """Adds a PNG or JPEG, given as bytes or base64."""
    if not admit(lambda: add_encoded(data)):
        return
    try:
        data = _binascii().a2b_base64(data) if isinstance(data, str) else data
    except ValueError:
        pass
    data = bytes(data) if isinstance(data, (bytes, bytearray, memoryview)) else b""
    size = _dimensions(data)
    if size is None:
        # One bad image can make a model's API reject the whole conversation.
        notes.add("an image was left out: its data is not a whole PNG or JPEG")
    elif max(size) <= MAX_SIDE and len(data) <= MAX_BYTES:
        _collected.append(data)
    else:
        _add_oversized(data, size)


def add_picture(picture: Any) -> None:
    """Adds a PIL image."""
    if not admit(lambda: add_picture(picture)):
        return
    if not all(picture.size):
        notes.add("an empty image was left out")
        return
    width, height = picture.size
    if picture.mode not in ("1", "L", "RGB", "RGBA"):
        translucent = picture.mode in ("LA", "PA") or "transparency" in picture.info
        picture = picture.convert("RGBA" if translucent else "RGB")
    scale = min(1.0, MAX_SIDE / max(width, height))
    while True:
        size = (max(round(width * scale), 1), max(round(height * scale), 1))
        scaled = picture.resize(size) if scale < 1 else picture
        data = _encode(scaled, "PNG")
        if len(data) > MAX_BYTES:
            data = _encode(scaled.convert("RGB"), "JPEG", quality=85)
        if len(data) <= MAX_BYTES:
            break
        scale *= 0.75
    if scale < 1:
        note_scaled((width, height), size)
    _collected.append(data)


def note_scaled(before: tuple[int, int], after: tuple[int, int]) -> None:
    notes.add(f"an image was scaled from {before[0]}x{before[1]} to {after[0]}x{after[1]}")


def _add_oversized(data: bytes, size: tuple[int, int]) -> None:
    try:
        __import__("PIL.Image")
    except ImportError:
        notes.add(
            f"an image of {size[0]}x{size[1]} and {len(data):,} bytes was left out: the limits are "
            f"{MAX_SIDE} pixels a side and {MAX_BYTES:,} bytes; with pillow installed it is scaled"
        )
    else:
        add_picture(sys.modules["PIL.Image"].open(io.BytesIO(data)))


def _encode(picture: Any, kind: str, **options: object) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def _dimensions(data: bytes) -> tuple[int, int] | None:
    def number(start: int, length: int) -> int:
        return int.from_bytes(data[start : start + length], "big")

    if data.startswith(_PNG) and data[12:16] == b"IHDR" and b"IEND" in data[-64:]:
        return number(16, 4), number(20, 4)
    offset = 2
    while data.startswith(_JPEG) and offset + 9 < len(data) and data[offset] == 0xFF:
        if data[offset + 1] in (0xC0, 0xC1, 0xC2):  # The start of a frame.
            return number(offset + 7, 2), number(offset + 5, 2)
        offset += 2 + number(offset + 2, 2)
    return None


def _binascii() -> Any:
    with shelter.standard_library():
        import binascii
    return binascii
