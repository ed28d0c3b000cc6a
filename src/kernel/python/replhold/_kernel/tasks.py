"""The event loop behind top-level `await`.

It runs on the main thread, during cells that need it and between cells. Other cells see no
running loop, so `asyncio.run` and libraries that bring their own work as in a script.
"""

from __future__ import annotations

import asyncio
import contextvars
import functools
import select
import threading
from collections.abc import Awaitable
from concurrent.futures import Future
from typing import Any

from . import interrupts, namespace
from .compiler import Program

_loop = asyncio.new_event_loop()
_eval = eval  # The cells' builtins are in force where this is called.


def run(program: Program, scope: dict[str, object]) -> None:
    global _loop
    if _loop.is_running() and not program.awaits:
        _eval(program.code, namespace.values, scope)
        return
    if _loop.is_closed():
        _loop = asyncio.new_event_loop()
    asyncio.set_event_loop(_loop)
    context: list[contextvars.Context] = []
    try:
        _complete(_loop.create_task(_outcome(program, scope, context)))
    finally:
        # A task has a copy of the context, but what a cell sets is meant for the next one too.
        for variable, value in context[0].items() if context else ():
            variable.set(value)


def _complete(cell: asyncio.Task[BaseException | None]) -> None:
    try:
        error = _finish(cell)
    except (KeyboardInterrupt, SystemExit) as stop:
        error = stop
    else:
        if error is None:
            return
    if not cell.done():
        # Cancelling runs the cell's `finally` blocks, and tells where it was waiting.
        cell.cancel()
        cancelled = _finish(cell)
        if cancelled is not None:
            error = error.with_traceback(cancelled.__traceback__)
    raise error


def are_any_pending() -> bool:
    return bool(asyncio.all_tasks(_loop))


def run_until_readable(descriptor: int, seconds: float | None = None) -> None:
    """Lets tasks work until the next request comes, or until `seconds` have passed."""
    if _loop.is_closed():
        return
    poller = select.poll()
    poller.register(descriptor, select.POLLIN)

    def request_waits() -> bool:
        return bool(poller.poll(0))

    # A stray Ctrl-C must spare the tasks; one that never yields to a request must not be spared.
    interrupts.forget()
    interrupts.only_when(request_waits)
    _loop.add_reader(descriptor, _loop.stop)
    timer = None if seconds is None else _loop.call_later(seconds, _loop.stop)
    try:
        while not request_waits() and (timer is None or _loop.time() < timer.when()):
            try:
                interrupts.interruptible(_loop.run_forever)
            except (KeyboardInterrupt, SystemExit):
                pass  # It ended the task that raised it.
    finally:
        if timer is not None:
            timer.cancel()
        _loop.remove_reader(descriptor)
        interrupts.only_when(None)


def _finish(cell: asyncio.Task[BaseException | None]) -> BaseException | None:
    """Unlike `run_until_complete`, this outlasts a `stop()` that was meant for an earlier run."""
    cell.add_done_callback(lambda _: _loop.stop())
    while not cell.done():
        _loop.run_forever()
    return None if cell.cancelled() else cell.result()


async def _outcome(
    program: Program, scope: dict[str, object], final_context: list[contextvars.Context]
) -> BaseException | None:
    try:
        started = _eval(program.code, namespace.values, scope)
        if program.awaits:
            await started
    except BaseException as error:
        return error
    finally:
        final_context.append(contextvars.copy_context())
    return None


_plain_run = asyncio.run


@functools.wraps(_plain_run)
def _run_anywhere(main: Any, **options: Any) -> Any:
    """Lets a cell both `await` and call `asyncio.run`: our loop stands still meanwhile."""
    if _loop.is_running() and threading.current_thread() is threading.main_thread():
        return _run_in_thread(main, options)
    return _plain_run(main, **options)


def _run_in_thread(main: Awaitable[object], options: dict[str, Any]) -> object:
    """A thread can run only one loop at a time."""
    started: Future[Any] = Future()
    ended: Future[object] = Future()

    async def announced() -> object:
        started.set_result(asyncio.current_task())
        return await main

    def work() -> None:
        try:
            ended.set_result(_plain_run(announced(), **options))
        except BaseException as error:
            ended.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    try:
        return ended.result()
    finally:
        if not ended.done():
            task = started.result()
            task.get_loop().call_soon_threadsafe(task.cancel)


_run_anywhere.__module__ = "asyncio"  # Where pickle must look for it now.
asyncio.run = _run_anywhere
