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

    from .._db.link import Link
    from .channel import Channel

_holder: Channel | None = None
_lock = threading.Lock()
# For each connection that holds writes: since when, and what they are.
_open: dict[Link, tuple[int, str]] = {}
_committing: set[Link] = set()
# The databases that have lost writes: since the last cell ended, and before its reply.
_untold: set[str] = set()
_told: set[str] = set()


def install(holder: Channel) -> None:
    global _holder
    _holder = holder
    os.register_at_fork(after_in_child=_leave_to_parent)


def _leave_to_parent() -> None:
    global _holder, _lock
    _holder, _lock = None, threading.Lock()


def note_open(link: Link, writes: str) -> None:
    with _lock:
        is_new = link not in _open
        _open[link] = (int(time() * 1000) if is_new else _open[link][0], writes)
        if is_new:
            _tell()


def note_end(link: Link, was_rolled_back: bool, note: str | None = None) -> None:
    with _lock:
        _open.pop(link, None)
        _tell(was_rolled_back, note)


def note_loss(link: Link, note: str | None) -> None:
    """The writes were rolled back unasked. Without a `note`, an error says so."""
    with _lock:
        _open.pop(link, None)
        _untold.add(link.connector.place)
        _tell(True, note)


@contextmanager
def committing(link: Link) -> Iterator[None]:
    try:
        with _lock:
            _committing.add(link)
            _tell()
        yield
    finally:
        with _lock:
            _committing.discard(link)
            _tell()


def is_loss_unheard(place: str) -> bool:
    """Whether the running cell was written before anyone could know of a loss in that database."""
    with _lock:
        return place in _untold or place in _told


def accept_loss(place: str) -> None:
    with _lock:
        _untold.discard(place)
        _told.discard(place)


def begin_cell(has_seen_last_reply: bool) -> None:
    if has_seen_last_reply:
        _told.clear()


def end_cell() -> None:
    for link in holding():
        link.check_owner()
    with _lock:
        _told.update(_untold)
        _untold.clear()


def holding() -> list[Link]:
    return list(_open)


def held() -> list[str]:
    return [writes for _, writes in list(_open.values())]


def _tell(was_rolled_back: bool = False, note: str | None = None) -> None:
    if _holder is not None:
        news = {
            "since_ms": min((since for since, _ in _open.values()), default=None),
            "is_committing": bool(_committing),
            "was_rolled_back": was_rolled_back,
            "note": note,
        }
        _holder.send({"kind": "transaction", **news})
