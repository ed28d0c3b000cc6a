"""Forked copies of the kernel, which work or wait beside it and leave no mark on it.

A copy is a grandchild, so no cell can wait for it, in a session of its own, so Ctrl-C misses it,
and it holds none of the kernel's files, so closing one still has its effect. It runs no finaliser.
"""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import select
import signal
import sys
import warnings
from os import fork, waitpid  # Bound now, because cells patch `os` in their tests.

from . import interrupts

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection

# A cell's fork handler may hang in the copy.
_DETACHING_MS = 1000

#: For fork handlers, which must tell our forks from a cell's.
is_forking = False


def start(work: Callable[[], None], keep: Collection[int | None]) -> int:
    """Calls `work` in a copy that has only the descriptors `keep`. Returns the copy's pid."""
    reading, writing = os.pipe()
    with open(reading, "rb", buffering=0) as pipe:
        try:
            child = quiet_fork()
            if child == 0:
                _start_grandchild(work, keep, writing)
        finally:
            os.close(writing)
        with contextlib.suppress(ChildProcessError):  # A cell may reap every child, or none.
            waitpid(child, 0)
        # Until the copy has let go of our files, closing one here would free no lock or port.
        poller = select.poll()
        poller.register(reading, select.POLLHUP)
        poller.poll(_DETACHING_MS)
        os.set_blocking(reading, False)
        return int(pipe.read(32))


def _start_grandchild(work: Callable[[], None], keep: Collection[int | None], pipe: int) -> None:
    try:
        os.setsid()
        if grandchild := quiet_fork():
            os.write(pipe, b"%d" % grandchild)
        else:
            _detach([*keep, pipe])
            os.close(pipe)
            work()
    finally:
        os._exit(0)


def quiet_fork() -> int:
    global is_forking
    is_forking = True
    collects = gc.isenabled()
    gc.disable()  # In the copy, finalisers would delete the kernel's temporary files.
    # Python warns of forking with threads. `catch_warnings` would make other warnings repeat.
    filters, warnings.filters = warnings.filters, [("ignore", None, Warning, None, 0)]
    pid = -1
    try:
        pid = fork()
        return pid
    finally:
        is_forking = False
        if pid != 0:
            warnings.filters = filters
            if collects:
                gc.enable()


def _detach(keep: Collection[int | None]) -> None:
    faulthandler.disable()
    sys.settrace(None)
    sys.setprofile(None)
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    interrupts.forget()
    _let_go_of_files(keep)
    # The old streams stay referenced: dropping one would flush what a cell has left in it.
    _streams.extend((sys.stdout, sys.stderr))
    sys.stdout = sys.stderr = open(os.devnull, "w")
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # When memory runs out, Linux then kills copies first.


_streams: list[object] = []


def _let_go_of_files(keep: Collection[int | None]) -> None:
    """Redirected, not closed: a file object must not find a file of ours under its old number."""
    null = os.open(os.devnull, os.O_RDWR)
    listing = "/proc/self/fd" if os.path.isdir("/proc/self/fd") else "/dev/fd"
    for descriptor in map(int, os.listdir(listing)):
        if descriptor != null and descriptor not in keep:
            os.dup2(null, descriptor)
