"""Tells the holder of `replhold.db`'s transactions, at once and from any thread.

The holder can then speak of them while a cell runs, between cells, and after the kernel has died.
"""

from __future__ import annotations

import os
import threading
from contextlib import contextmanager
from time import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from .channel import Channel

_holder: Channel | None = None
_kernel_pid = 0
_lock = threading.Lock()
# For each connection that holds writes: since when, and what they are.
_open: dict[object, tuple[int, str]] = {}
_committing: set[object] = set()
# The connections that have lost a transaction since the last cell ended.
_unheard: set[object] = set()


def install(holder: Channel) -> None:
    global _holder, _kernel_pid
    _holder, _kernel_pid = holder, os.getpid()


def note_open(connection: object, writes: str) -> None:
    if connection in _open:
        _open[connection] = (_open[connection][0], writes)
    else:
        _open[connection] = (int(time() * 1000), writes)
        _tell()


def note_end(connection: object, was_rolled_back: bool, note: str | None = None) -> None:
    """A `note` is for an end that the cell which is running does not know of."""
    _open.pop(connection, None)
    _tell(was_rolled_back, note)
    if note:
        _unheard.add(connection)


@contextmanager
def committing(connection: object) -> Iterator[None]:
    _committing.add(connection)
    try:
        _tell()
        yield
    finally:
        _committing.discard(connection)
        _tell()


def take_unheard(connection: object) -> bool:
    """Whether the cell that is running was written before anyone could read that note."""
    is_unheard = connection in _unheard
    _unheard.discard(connection)
    return is_unheard


def end_cell() -> None:
    _unheard.clear()


def held() -> list[str]:
    return [writes for _, writes in list(_open.values())]


def _tell(was_rolled_back: bool = False, note: str | None = None) -> None:
    if _holder is None or os.getpid() != _kernel_pid:
        return
    with _lock:
        news = {
            "since_ms": min((since for since, _ in list(_open.values())), default=None),
            "is_committing": bool(_committing),
            "was_rolled_back": was_rolled_back,
            "note": note,
        }
        _holder.send({"kind": "transaction", **news})
