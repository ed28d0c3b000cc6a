"""A checkpoint as it was asked for, fixed at that moment."""

from __future__ import annotations

import os
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..channel import Message

_CHUNK = 1 << 20


class Request:
    def __init__(self, message: Message) -> None:
        self.path: str = os.path.abspath(message["path"])
        self.max_bytes: int | None = message.get("max_bytes")
        self.is_whole = "history" in message
        self.taken_ns = time.time_ns()
        # Opened and measured now: the holder appends later cells while we save.
        try:
            self.history: int | None = os.open(message.get("history") or "", os.O_RDONLY)
        except FileNotFoundError:
            self.history = None
        self._history_size = 0 if self.history is None else os.fstat(self.history).st_size

    def history_chunks(self) -> Iterator[bytes]:
        if self.history is not None:
            for offset in range(0, self._history_size, _CHUNK):
                yield os.pread(self.history, min(_CHUNK, self._history_size - offset), offset)

    def close(self) -> None:
        if self.history is not None:
            os.close(self.history)
