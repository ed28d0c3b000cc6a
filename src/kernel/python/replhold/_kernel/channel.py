"""The control channel: one JSON message a line, to and from the holder."""

from __future__ import annotations

import _json  # The C parts alone: `json` brings in `re` and `enum`, a quarter of the start-up.
import fcntl
import os
from os import read, write  # Bound now, because cells patch `os` in their tests.
from types import SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

# Above what programs hard-code, below macOS's default limit of 256.
_FIRST_PRIVATE_DESCRIPTOR = 200

_DECODING: Any = SimpleNamespace(
    strict=True,
    object_hook=None,
    object_pairs_hook=None,
    parse_float=float,
    parse_int=int,
    parse_constant=float,
)
_scan = _json.make_scanner(_DECODING)


def private_copy(descriptor: int) -> int:
    """A duplicate that no subprocess inherits and no cell is likely to name."""
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_PRIVATE_DESCRIPTOR)
    except OSError:
        return os.dup(descriptor)


def parse(line: bytes) -> Message:
    message: Message = _scan(line.decode().lstrip(), 0)[0]
    return message


def _encode(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_encode(k)}:{_encode(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_encode, value)) + "]"
    if isinstance(value, str):
        # The holder's parser rejects lone surrogates, which file names can contain.
        return _json.encode_basestring_ascii(value.encode(errors="backslashreplace").decode())
    return f"{value:d}"


class Channel:
    def __init__(self, inherited: int) -> None:
        self.descriptor = private_copy(inherited)
        os.close(inherited)
        os.set_blocking(self.descriptor, True)
        self.unread = b""
        os.register_at_fork(after_in_child=self._abandon)

    def receive(self) -> bytes | None:
        """The next line, or None once closed. Uses no builtins: the cells' own are in force."""
        parts = [self.unread]
        while b"\n" not in parts[-1]:
            try:
                parts.append(read(self.descriptor, 65536))
            except ConnectionError:
                return None
            if not parts[-1]:
                return None
        line, _, self.unread = b"".join(parts).partition(b"\n")
        return line

    def send(self, message: Message) -> None:
        data = memoryview(_encode(message).encode() + b"\n")
        try:
            while data:
                data = data[write(self.descriptor, data) :]
        except ConnectionError:
            pass  # The next `receive` reports the end.

    def _abandon(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1
