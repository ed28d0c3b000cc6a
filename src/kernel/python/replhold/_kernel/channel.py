"""The control channel: one JSON message a line, to and from the holder."""

from __future__ import annotations

import fcntl
import json
import os
import select
import threading
from os import read, write  # Bound now, because cells patch `os` in their tests.

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Message = dict[str, Any]

# Above what programs hard-code, below macOS's default limit of 256.
_FIRST_PRIVATE_DESCRIPTOR = 200

_decoder = json.JSONDecoder()
_encoder = json.JSONEncoder(ensure_ascii=False)


def private_copy(descriptor: int) -> int:
    """A duplicate that no subprocess inherits and no cell is likely to name."""
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, _FIRST_PRIVATE_DESCRIPTOR)
    except OSError:
        return os.dup(descriptor)


def parse(line: bytes) -> Message:
    message: Message = _decoder.decode(line.decode())
    return message


def encode(message: Message) -> bytes:
    # The holder's parser rejects lone surrogates, which file names can contain.
    return _encoder.encode(message).encode(errors="replace") + b"\n"


class Channel:
    def __init__(self, inherited: int) -> None:
        self.descriptor = private_copy(inherited)
        os.close(inherited)
        os.set_blocking(self.descriptor, True)
        self.unread = b""
        self._sending = threading.Lock()
        self._poller = select.poll()
        self._poller.register(self.descriptor, select.POLLIN)
        os.register_at_fork(after_in_child=self._abandon)

    def has_request(self, seconds: float) -> bool:
        """Waits this long for one, or for the end."""
        return bool(self.unread or self._poller.poll(seconds * 1000))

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
        data = memoryview(encode(message))
        try:
            with self._sending:
                while data:
                    data = data[write(self.descriptor, data) :]
        except ConnectionError:
            pass  # The next `receive` reports the end.

    def _abandon(self) -> None:
        if self.descriptor >= 0:
            os.close(self.descriptor)
            self.descriptor = -1
