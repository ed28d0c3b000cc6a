"""Inside a snapshot: it waits, keeps the snapshots within their memory, and forks workers.

It never looks at its variables itself. A worker may change them, hang or crash.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import time
from socket import AF_UNIX, SHUT_RDWR, recv_fds, socket

from .. import channel, copies, namespace, settings, shelter
from ..errors import Refused
from . import memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# The kernel's orders. The last comes with a worker's two descriptors.
WATCH, REST, WORK = b"w", b"r", b"k"

_WATCH_SECONDS = 0.25
_DYING_SECONDS = 0.02
_VARS_SECONDS = 10


class EarlierSnapshot:
    def __init__(self, pid: int, end: socket) -> None:
        self.pid = pid
        #: The kernel's end of its socket.
        self.end = end


def serve(kernel: socket, earlier: list[EarlierSnapshot], kernel_pid: int, max_bytes: int) -> None:
    """Returns when the kernel has let go of it, or has died."""
    kernel.setblocking(True)
    poller = select.poll()
    poller.register(kernel, select.POLLIN)
    if listener := _listen():
        poller.register(listener, select.POLLIN)
    worker = _Worker()
    is_watching = False
    pause: float | None = _DYING_SECONDS
    while True:
        ready = dict(poller.poll(None if pause is None else pause * 1000))
        if kernel.fileno() in ready:
            order, descriptors, _, _ = recv_fds(kernel, 1, 2)
            if not order:
                return worker.end()
            if order == WORK:
                worker.start(_answer_kernel, descriptors)
            is_watching = order == WATCH
            pause = (pause or _WATCH_SECONDS) if is_watching else None
        elif listener and ready:
            worker.start(_answer_server, [listener.accept()[0].detach()])
        else:
            began = time.process_time()
            if memory.held([os.getpid(), *(e.pid for e in earlier)], kernel_pid) <= max_bytes:
                cost = time.process_time() - began
                pause = max(_WATCH_SECONDS, 20 * cost) if is_watching else None
            elif earlier:
                with contextlib.suppress(OSError):
                    earlier.pop(0).end.shutdown(SHUT_RDWR)
                pause = _DYING_SECONDS
            else:
                return worker.end()


def _listen() -> socket | None:
    """Takes over the socket on which a server asks for `vars` while the kernel is busy."""
    listener, folder = socket(AF_UNIX), namespace.folder()
    try:
        os.chdir(settings.folder)  # The whole path may be too long for a socket.
        listener.bind(f"snapshot.{os.getpid()}")
        listener.listen()
        os.rename(f"snapshot.{os.getpid()}", "snapshot")
    except OSError:
        return None
    finally:
        with contextlib.suppress(OSError):
            os.chdir(folder)
    return listener


class _Worker:
    """One at a time."""

    def __init__(self) -> None:
        self._pid = 0

    def start(self, work: Callable[..., None], descriptors: list[int]) -> None:
        self.end()
        with contextlib.suppress(OSError):
            self._pid = copies.quiet_fork()
            if self._pid == 0:
                try:
                    work(*(socket(fileno=descriptor) for descriptor in descriptors))
                finally:
                    os._exit(0)
        for descriptor in descriptors:
            os.close(descriptor)

    def end(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGKILL)
            os.waitpid(self._pid, 0)
            self._pid = 0


def _answer_kernel(stream: socket, heartbeat: socket) -> None:
    # A byte for every so much CPU time, also from within a long call into C.
    heartbeat.setblocking(False)
    signal.set_wakeup_fd(heartbeat.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGPROF, lambda *_: None)
    signal.setitimer(signal.ITIMER_PROF, 0.02, 0.02)
    with shelter.standard_library():
        from . import worker
    worker.answer_kernel(stream)


def _answer_server(stream: socket) -> None:
    """Gives `vars`."""
    signal.alarm(_VARS_SECONDS)
    with shelter.standard_library():
        from .. import variables
    stream.settimeout(None)
    try:
        text = variables.describe(channel.parse(stream.makefile("rb").readline()))
    except Refused as refusal:
        text = str(refusal)
    stream.sendall(channel.encode({"text": text, "cell": namespace.last_cell}))
