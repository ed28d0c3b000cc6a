"""Has the main thread make a call, whether it is running a cell or waiting for one."""

from __future__ import annotations

import queue
import signal
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")

# Only a descriptor with O_ASYNC raises this, and Python's libraries use none.
_SIGNAL = signal.SIGIO

_calls: queue.SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = queue.SimpleQueue()


def prepare() -> None:
    if threading.current_thread() is threading.main_thread():
        signal.signal(_SIGNAL, _make_calls)


def takes_calls() -> bool:
    is_another = threading.current_thread() is not threading.main_thread()
    return is_another and signal.getsignal(_SIGNAL) is _make_calls


def call(work: Callable[[], T]) -> T:
    done: Future[T] = Future()
    _calls.put((work, done))
    signal.pthread_kill(threading.main_thread().ident or 0, _SIGNAL)
    return done.result()


def _make_calls(_number: int, _frame: object) -> None:
    while not _calls.empty():
        work, done = _calls.get()
        try:
            done.set_result(work())
        except Exception as error:
            done.set_exception(error)
