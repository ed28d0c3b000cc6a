"""Finds the files that may have changed: by asking after each of a few, by inotify for many."""

from __future__ import annotations

import os
import sys
from os import stat  # Bound now, because cells patch `os` in their tests.
from time import time_ns

from .. import shelter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .inotify import Inotify

    Stamp = tuple[int, ...]

_FEW = 40
# Two writes this close together may get the same time, on the coarsest file systems.
_TICK_NS = 2_000_000_000

# None for a file whose stamp proves nothing yet.
_polled: dict[str, Stamp | None] = {}
_unwatchable: set[str] = set()
_inotify: Inotify | None = None


def add(path: str) -> None:
    """For just before the file is read."""
    _polled[path] = _settled(stamp(path))


def stamp(path: str) -> Stamp:
    """Empty if there is no such file."""
    try:
        status = stat(path)
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def suspects() -> list[str]:
    if _inotify is not None:
        _polled.update(dict.fromkeys(_inotify.take()))
    # One that inotify takes over is still polled this time, for what has happened until now.
    handed_over = _hand_over() if len(_polled) - len(_unwatchable) > _FEW else ()
    found = []
    for path, before in list(_polled.items()):
        if (now := stamp(path)) != before:
            found.append(path)
            _polled[path] = _settled(now)
    for path in handed_over:
        del _polled[path]
    return found


def _settled(taken: Stamp) -> Stamp | None:
    return None if taken and time_ns() - taken[0] < _TICK_NS else taken


def _hand_over() -> list[str]:
    global _inotify
    if _inotify is None and sys.platform == "linux":
        with shelter.standard_library():
            from .inotify import Inotify
        _inotify = Inotify()
    paths = _polled.keys() - _unwatchable
    taken = [path for path in paths if _inotify is not None and _inotify.add(path)]
    _unwatchable.update(paths.difference(taken))
    return taken


def _disown() -> None:
    """A child must not take the kernel's events."""
    if _inotify is not None:
        _inotify.is_inherited = True


os.register_at_fork(after_in_child=_disown)
