"""Tells the holder of `replhold.db`'s transactions, at once and from any thread.

The holder can then speak of them while a cell runs, between cells, and after the kernel has died.
"""

from __future__ import annotations

import os
import threading

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Channel

_holder: Channel | None = None
_kernel_pid = 0
_lock = threading.Lock()
# What each connection holds, in words.
_open: dict[object, str] = {}
# The connections that have lost a transaction since the last cell ended.
_unheard: set[object] = set()


def install(holder: Channel) -> None:
    global _holder, _kernel_pid
    _holder, _kernel_pid = holder, os.getpid()


def note_open(connection: object, what: str) -> None:
    is_new = connection not in _open
    _open[connection] = what
    if is_new:
        _tell(was_rolled_back=False, note=None)


def note_end(connection: object, was_rolled_back: bool, note: str | None = None) -> None:
    """A `note` is for an end that the cell which is running does not know of."""
    _open.pop(connection, None)
    _tell(was_rolled_back, note)
    if note:
        _unheard.add(connection)


def take_unheard(connection: object) -> bool:
    """Whether the cell that is running was written before anyone could read that note."""
    is_unheard = connection in _unheard
    _unheard.discard(connection)
    return is_unheard


def end_cell() -> None:
    _unheard.clear()


def held() -> list[str]:
    return list(_open.values())


def _tell(was_rolled_back: bool, note: str | None) -> None:
    if _holder is not None and os.getpid() == _kernel_pid:
        with _lock:
            message = {"is_open": bool(_open), "was_rolled_back": was_rolled_back, "note": note}
            _holder.send({"id": 0, "kind": "transaction", **message})
