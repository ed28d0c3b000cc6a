"""The automatic checkpoint, written by a copy of the kernel while the kernel goes on."""

from __future__ import annotations

import contextlib
import fcntl
import os
import signal
import time

from .. import channel, copies, notes, shelter
from . import oversize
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
# Then come the names of the variables that were too large.
_TOO_BIG = 9
_NAMES_BYTES = 1000


def start(message: channel.Message, respond: Callable[[], None]) -> None:
    with contextlib.closing(Request(message)) as request:
        turns = _open_turns(os.path.dirname(request.path))
        if _has_died(turns):
            notes.add(
                "an automatic checkpoint failed: the copy of the kernel that writes it was killed"
                " or crashed. If that goes on, save checkpoints yourself"
            )
        os.pwrite(turns, request.taken_ns.to_bytes(8, "big"), 0)
        respond()
        # Nothing may be raised from here on, or the request would be answered twice.
        with contextlib.suppress(BaseException):
            copies.start(lambda: _save(request, turns), keep=(turns, request.history))


def tell_of_oversize() -> None:
    """Passes on which variables the latest copy had no room for."""
    if _turns is not None and (names := os.pread(_turns, _NAMES_BYTES, _TOO_BIG).strip(b"\0")):
        oversize.tell(names.decode(errors="replace").split())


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
    os.nice(10)
    signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_IN_ALL)
    if _take_turn(turns, request.taken_ns):
        os.pwrite(turns, b"\1", _AT_WORK)
        try:
            signal.alarm(60)  # An import can also meet a lock that is held for ever.
            with shelter.standard_library():
                from . import save
            signal.alarm(0)
            names = " ".join(save.within_limits(request, _SECONDS_EACH)).encode(errors="replace")
            os.pwrite(turns, names[:_NAMES_BYTES].ljust(_NAMES_BYTES, b"\0"), _TOO_BIG)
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
