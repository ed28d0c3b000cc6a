"""Runs some of the program's code, and gives up on it in time."""

from __future__ import annotations

import _thread
import contextvars
import signal
import threading
from collections.abc import Callable

#: The threads of ours that are still at such work.
helpers: set[int] = set()


class _OutOfTime(BaseException):
    pass


def within(seconds: float, work: Callable[[], str]) -> str | None:
    """The stopped thread has the right connections and locks, but only the main one gets alarms."""
    if threading.current_thread() is threading.main_thread():
        return _with_alarm(seconds, work)
    return _in_helper(seconds, work)


def _with_alarm(seconds: float, work: Callable[[], str]) -> str | None:
    def give_up(*_: object) -> None:
        raise _OutOfTime

    own_timer = signal.setitimer(signal.ITIMER_REAL, 0)
    own_handler = signal.signal(signal.SIGALRM, give_up)
    try:
        try:
            signal.setitimer(signal.ITIMER_REAL, seconds)
            return work()
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
    except (_OutOfTime, KeyboardInterrupt):
        return None
    finally:
        signal.signal(signal.SIGALRM, own_handler or signal.SIG_DFL)
        signal.setitimer(signal.ITIMER_REAL, *own_timer)


def _in_helper(seconds: float, work: Callable[[], str]) -> str | None:
    results: list[str] = []
    done = threading.Event()

    def run() -> None:
        helpers.add(threading.get_ident())
        try:
            results.append(work())
        finally:
            helpers.discard(threading.get_ident())
            done.set()

    # Unlike one of `threading`'s, this is neither traced nor listed, and is not waited for at exit.
    _thread.start_new_thread(contextvars.copy_context().run, (run,))
    done.wait(seconds)
    return results[0] if results else None
