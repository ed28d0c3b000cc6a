"""The automatic checkpoint, written by a forked copy of the kernel while the kernel goes on.

The copy is a grandchild, so no cell can wait for it, in a session of its own, so Ctrl-C misses it,
and it holds none of the kernel's files, so closing one still has its effect.
"""

from __future__ import annotations

import contextlib
import fcntl
import gc
import os
import signal
import sys
import time
import warnings

from .. import channel, interrupts, shelter, terminal
from .request import Request

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

# A lock that another thread held at the fork is never released in the copy.
_SECONDS_EACH = 10.0
_CPU_SECONDS_IN_ALL = 600
_POLL_SECONDS = 0.05

# A nameless file. Copies lock it to take turns, and it holds the time of the latest request.
_turns: int | None = None
# The byte after that time is 1 while a copy has its turn.
_AT_WORK = 8


def start(message: channel.Message, respond: Callable[[], None]) -> None:
    with contextlib.closing(Request(message)) as request:
        turns = _open_turns(os.path.dirname(request.path))
        if _has_died(turns):
            terminal.note(
                "an automatic checkpoint failed: the copy of the kernel that writes it was killed"
                " or crashed. If that goes on, save checkpoints yourself"
            )
        os.pwrite(turns, request.taken_ns.to_bytes(8, "big"), 0)
        respond()
        # Nothing may be raised from here on, or the request would be answered twice.
        with contextlib.suppress(BaseException), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python 3.12 warns of forking with threads.
            child = os.fork()
            if child == 0:
                try:
                    os.setsid()
                    if os.fork() == 0:
                        _save(request, turns)
                finally:
                    os._exit(0)
            os.waitpid(child, 0)


def _open_turns(folder: str) -> int:
    global _turns
    if _turns is None:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        path = os.path.join(folder, f".turns.{os.getpid()}.draft")
        opened = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        os.unlink(path)
        _turns = channel.private_copy(opened)
        os.close(opened)
    return _turns


def _save(request: Request, turns: int) -> None:
    gc.disable()  # Finalizers would delete the kernel's temporary files.
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals():
        if callable(signal.getsignal(number)):
            signal.signal(number, signal.SIG_DFL)
    interrupts.forget()
    _let_go_of_files(keep=(turns, request.history))
    sys.stdout = sys.stderr = open(os.devnull, "w")
    os.nice(10)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_IN_ALL)
    if _take_turn(turns, request.taken_ns):
        os.pwrite(turns, b"\1", _AT_WORK)
        try:
            signal.alarm(60)  # An import can also meet a lock that is held for ever.
            with shelter.standard_library():
                from . import save
            signal.alarm(0)
            save.save(request, _SECONDS_EACH)
        finally:
            os.pwrite(turns, b"\0", _AT_WORK)


def _has_died(turns: int) -> bool:
    """Whether a copy has ended in the middle of its turn."""
    try:
        fcntl.lockf(turns, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    has_died = os.pread(turns, 1, _AT_WORK) == b"\1"
    os.pwrite(turns, b"\0", _AT_WORK)
    fcntl.lockf(turns, fcntl.LOCK_UN)
    return has_died


def _let_go_of_files(keep: tuple[int | None, ...]) -> None:
    """Redirected, not closed: a file object must not find our draft under its old number."""
    null = os.open(os.devnull, os.O_RDWR)
    listing = "/proc/self/fd" if os.path.isdir("/proc/self/fd") else "/dev/fd"
    for descriptor in map(int, os.listdir(listing)):
        if descriptor != null and descriptor not in keep:
            os.dup2(null, descriptor)


def _take_turn(turns: int, taken_ns: int) -> bool:
    """Waits for an earlier copy to finish, and gives up once a later one has been made."""
    while True:
        try:
            fcntl.lockf(turns, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return True
        except (BlockingIOError, PermissionError):
            if int.from_bytes(os.pread(turns, 8, 0), "big") != taken_ns:
                return False
            time.sleep(_POLL_SECONDS)
