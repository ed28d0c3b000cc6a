"""All that makes a plain interpreter a kernel, before its first cell."""

from __future__ import annotations

import builtins
import sys

from . import (
    debugger,
    display,
    environment,
    figures,
    hooks,
    interrupts,
    namespace,
    repeated_warnings,
    secrets,
    shelter,
    sources,
    terminal,
    virtual_subclasses,
)
from .edits import current

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def install() -> None:
    interrupts.install()
    namespace.install()
    terminal.install()
    sources.install()
    debugger.install()
    display.install()
    figures.install()
    repeated_warnings.install()
    secrets.install()
    environment.install()
    current.install()
    virtual_subclasses.install()
    vars(builtins).update(display=display.display, __replhold_magic__=_magic)
    hooks.when_imported("multiprocessing.reduction", _adapt_process_pools)
    hooks.when_imported("threading", _adapt_thread_tracebacks)


def _magic(*arguments: str) -> object:
    """What `magic_syntax` turns a magic into."""
    with shelter.standard_library():
        from . import magics
    return magics.call(sys._getframe(1).f_locals, *arguments)


def _adapt_process_pools(reduction: Any) -> None:
    with shelter.standard_library():
        from .pickling import pools
    pools.adapt(reduction)


def _adapt_thread_tracebacks(threading: Any) -> None:
    """Before Python 3.13 the default hook looks for source lines on disk only."""

    def show(failure: Any) -> None:
        if failure.exc_type is not SystemExit and failure.exc_value is not None:
            with shelter.standard_library():
                from . import tracebacks
            name = getattr(failure.thread, "name", "")
            terminal.write(f"Exception in thread {name}:\n{tracebacks.render(failure.exc_value)}")

    threading.excepthook = show
