"""Has the main thread make a call, whether it is running a cell or waiting for one."""

from __future__ import annotations

import queue
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future

# Ignored by default, and of no use to a program that sends no urgent TCP data.
_SIGNAL = signal.SIGURG

_calls: queue.SimpleQueue[tuple[Callable[[], None], Future[None]]] = queue.SimpleQueue()


def prepare() -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(_SIGNAL, _make_calls)


def call(work: Callable[[], None]) -> None:
    if signal.getsignal(_SIGNAL) is not _make_calls:
        raise RuntimeError("the main thread takes no calls")
    done: Future[None] = Future()
    _calls.put((work, done))
    signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
    done.result()


def _make_calls(_number: int, _frame: object) -> None:
    while not _calls.empty():
        work, done = _calls.get()
        try:
            work()
        except BaseException as error:
            done.set_exception(error)
        else:
            done.set_result(None)
