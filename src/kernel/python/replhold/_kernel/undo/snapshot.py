"""The kernel's end of a snapshot. `frozen` is the other."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import select
import weakref
from socket import SHUT_RDWR, send_fds, socket, socketpair

from .. import channel, copies, namespace
from ..pickling import handles
from . import frozen
from .position import Position

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# A worker that has neither spoken nor computed for this many polls waits for a lock, or for a
# thread, that did not survive the fork.
_STUCK_POLLS = 4
_POLL_MS = 500

_open: set[Snapshot] = set()


class Snapshot:
    def __init__(self, earlier: list[Snapshot], max_bytes: int) -> None:
        """Together with the `earlier` ones it keeps within `max_bytes`, by ending the oldest."""
        self.position = Position()
        #: The code of the cells that have run since, by number.
        self.later_cells: dict[int, str] = {}
        #: Whether any of them has set a variable.
        self.has_seen_setting = False
        #: The variables that are handles, by address. It is proof of which still exist.
        self.handles = _weak_handles()
        ours, theirs = socketpair()
        with ours, theirs:
            self._socket = socket(fileno=channel.private_copy(ours.fileno()))
            self._socket.setblocking(False)
            others = [frozen.EarlierSnapshot(one.pid, one._socket) for one in earlier]
            serve = functools.partial(frozen.serve, theirs, others, os.getpid(), max_bytes)
            try:
                self.pid: int = copies.start(
                    serve, [theirs.fileno(), *(e.end.fileno() for e in others)]
                )
            except BaseException:
                self._socket.close()
                raise
        _open.add(self)
        if earlier:
            earlier[-1]._tell(frozen.REST)

    def watch_memory(self) -> None:
        """For while cells run, and until the next snapshot takes that over."""
        self._tell(frozen.WATCH)

    def is_alive(self) -> bool:
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return not poller.poll(0)

    def ask(self, request: bytes) -> io.BufferedIOBase:
        """Hands the request to a new worker. Returns a stream for its answer, and for more."""
        ours, theirs = socketpair()
        heartbeat, their_heartbeat = socketpair()
        answer: Any = _Answer(ours, heartbeat)
        with theirs, their_heartbeat:
            send_fds(self._socket, [frozen.WORK], [theirs.fileno(), their_heartbeat.fileno()])
        ours.settimeout(None)
        ours.sendall(request)
        return io.BufferedRWPair(answer, answer, 1 << 16)

    def close(self) -> None:
        # Later snapshots have this end too, so closing it would not be enough.
        with contextlib.suppress(OSError):
            self._socket.shutdown(SHUT_RDWR)
        self._forget()

    def _forget(self) -> None:
        _open.discard(self)
        with contextlib.suppress(OSError):
            self._socket.close()

    def _tell(self, order: bytes) -> None:
        with contextlib.suppress(OSError):
            if self.is_alive():  # A cell may have made SIGPIPE fatal.
                self._socket.send(order)


class _Answer(io.RawIOBase):
    """Ends early if the worker is stuck."""

    def __init__(self, stream: socket, heartbeat: socket) -> None:
        self._stream, self._heartbeat = stream, heartbeat
        self._poller = select.poll()
        self._poller.register(stream, select.POLLIN)
        self._poller.register(heartbeat, select.POLLIN)

    def readable(self) -> bool:
        return True

    def writable(self) -> bool:
        return True

    def write(self, data: bytes) -> int:  # type: ignore[override]
        return self._stream.send(data)

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        silent = 0
        while silent < _STUCK_POLLS:
            ready = dict(self._poller.poll(_POLL_MS))
            if self._stream.fileno() in ready:
                return self._stream.recv_into(buffer)
            if ready:
                self._heartbeat.recv(1 << 16)
            silent = 0 if ready else silent + 1
        return 0

    def close(self) -> None:
        self._stream.close()
        self._heartbeat.close()
        super().close()


def _weak_handles() -> dict[int, weakref.ref[object]]:
    """Only handles: a weak reference is not harmless to everything, such as a numpy array."""
    values = list(namespace.values.values())
    kinds = {kind for kind in set(map(type, values)) if handles.kind_of(kind)}
    found = {}
    for value in values if kinds else ():
        if type(value) in kinds:
            with contextlib.suppress(TypeError):
                found[id(value)] = weakref.ref(value)
    return found


def _disown() -> None:
    """A snapshot ends when the kernel does, whatever children the kernel leaves."""
    if not copies.is_forking:
        for snapshot in list(_open):
            snapshot._forget()


os.register_at_fork(after_in_child=_disown)
