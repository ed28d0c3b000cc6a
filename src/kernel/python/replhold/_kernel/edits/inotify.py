"""Linux's notices of changes to files."""

from __future__ import annotations

import contextlib
import os
import struct
from os import read  # Bound now, because cells patch `os` in their tests.
from typing import Any

from .. import channel

_MODIFIED, _ATTRIBUTES, _DELETED, _MOVED = 0x2, 0x4, 0x400, 0x800
_DONT_FOLLOW, _ADD_TO_MASK = 0x2000000, 0x20000000
_EVENT = struct.Struct("iIII")
_OVERFLOW = -1
# On others, another machine or a container's host can write without our hearing of it.
_LOCAL = {"bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs"}


class Inotify:
    def __init__(self) -> None:
        self.is_inherited = False
        self._descriptor = -1
        self._libc: Any = None
        self._is_local: dict[int, bool] = {}
        self._paths: set[str] = set()
        # By watch. When a folder or a link on the way moves, any path may lead elsewhere.
        self._files: dict[int, set[str]] = {}
        self._on_the_way: dict[str, int] = {}

    def add(self, path: str) -> bool:
        """Returns whether it is now watched, until `take` gives it back."""
        try:
            if self.is_inherited or not self._is_on_local_disk(path):
                return False
            step = path if os.path.islink(path) else os.path.dirname(path)
            while step not in self._on_the_way:
                self._on_the_way[step] = self._watch(step, _DELETED | _MOVED | _DONT_FOLLOW)
                step = os.path.dirname(step)
            watch = self._watch(path, _MODIFIED | _ATTRIBUTES | _DELETED | _MOVED)
        except (ImportError, OSError):
            return False
        self._files.setdefault(watch, set()).add(path)
        self._paths.add(path)
        return True

    def take(self) -> set[str]:
        """The paths that something has happened to."""
        watches = {_OVERFLOW} if self.is_inherited else self._read()
        if not watches:
            return set()
        if _OVERFLOW in watches or not watches.isdisjoint(self._on_the_way.values()):
            self._on_the_way.clear()
            watches = set(self._files)
        taken = {path for watch in watches for path in self._files.pop(watch, ())} & self._paths
        self._paths -= taken
        return taken

    def _read(self) -> set[int]:
        watches: set[int] = set()
        while self._descriptor >= 0:
            try:
                events = read(self._descriptor, 1 << 16)
            except BlockingIOError:
                break
            except OSError:  # A cell has closed it.
                self._descriptor = -1
                return {_OVERFLOW}
            # None has a name after it, since none is about what is in a folder.
            watches.update(event[0] for event in _EVENT.iter_unpack(events))
        return watches

    def _watch(self, path: str, mask: int) -> int:
        if self._descriptor < 0:
            import ctypes

            self._libc = ctypes.CDLL(None)
            opened = self._libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
            if opened < 0:
                raise OSError("no inotify instance is left")
            self._descriptor = channel.private_copy(opened)
            os.close(opened)
        watch = self._libc.inotify_add_watch(
            self._descriptor, os.fsencode(path), mask | _ADD_TO_MASK
        )
        if watch < 0:
            raise OSError(f"{path} cannot be watched")
        return int(watch)

    def _is_on_local_disk(self, path: str) -> bool:
        device = os.stat(path).st_dev
        if device not in self._is_local:
            self._is_local[device] = _file_system(os.path.realpath(path)) in _LOCAL
        return self._is_local[device]


def _file_system(path: str) -> str:
    kinds = {}
    with contextlib.suppress(OSError), open("/proc/self/mounts", errors="replace") as mounts:
        for _, point, kind, *_ in map(str.split, mounts):
            kinds[point.replace("\\040", " ")] = kind
    while path not in kinds and path != os.sep:
        path = os.path.dirname(path)
    return kinds.get(path, "")
