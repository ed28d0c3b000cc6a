"""Runs one cell: compile, execute, show the value or the traceback, collect the images."""

from __future__ import annotations

import os
import sys

from . import (
    compiler,
    debugger,
    display,
    figures,
    images,
    interrupts,
    namespace,
    shelter,
    sources,
    terminal,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message

# These need a running event loop, which a notebook always has and a script does not.
_LOOP_USERS = frozenset(("create_task", "ensure_future", "gather", "get_running_loop"))
_LOOP_OWNERS = frozenset(("run_until_complete", "run_forever"))

_kernel_pid = os.getpid()
_error_name: str | None = None
# What a script needs beyond plain Python to run the cell.
_syntax = "python"
filename = ""


def execute(number: int, text: str) -> Message:
    global _error_name, _syntax, filename
    _error_name, _syntax = None, "python"
    namespace.running_cell = number
    filename = sources.register(number, text)
    code = None
    assigned: list[str] = []
    try:
        program = _compile(text)
        code = program.code
        value = _run_as_user(program)
        assigned = program.assigned
        _leave_if_forked(None)
        if value is not None:
            namespace.remember_result(value)
            interrupts.interruptible(display.display, value)
    except BaseException as error:
        _leave_if_forked(error)
        report(error)
    interrupts.forget()  # One that came too late for the cell must not mark it as failed.
    try:
        interrupts.interruptible(figures.show_open)
    except BaseException as error:
        report(error)
    changed = namespace.record(number, code, assigned)
    response: Message = {"syntax": _syntax, "set": changed}
    if _error_name is not None:
        response["error"] = _error_name
    if shown := images.take():
        response["images"] = shown
    terminal.settle()
    return response


def report(error: BaseException) -> None:
    """Shows a traceback and marks the running cell as failed."""
    global _error_name
    _error_name = type(error).__name__
    # For `pdb.pm()` and `%debug`.
    vars(sys).update(
        last_exc=error, last_type=type(error), last_value=error, last_traceback=error.__traceback__
    )
    with shelter.standard_library():
        from . import tracebacks

        text = tracebacks.render(error)
    terminal.write(text)


def run(program: compiler.Program, scope: dict[str, object] = namespace.values) -> object:
    """Returns the value of the last expression."""
    try:
        if program.awaits or _wants_loop(program.code.co_names):
            with shelter.standard_library():
                from . import tasks
            tasks.run(program, scope)
        else:
            _exec(program.code, namespace.values, scope)
        return scope.get(compiler.RESULT)
    finally:
        scope.pop(compiler.RESULT, None)


_exec = exec  # The cells' builtins are in force where this is called.


def _wants_loop(names: tuple[str, ...]) -> bool:
    if _LOOP_USERS.isdisjoint(names) or not _LOOP_OWNERS.isdisjoint(names):
        return False
    # Dask and PyTorch have a `gather` too.
    asyncio = sys.modules.get("asyncio")
    its_own = [asyncio, *(getattr(asyncio, name) for name in _LOOP_USERS)] if asyncio else []
    return "asyncio" in names or any(namespace.values.get(n) is o for n in names for o in its_own)


def _compile(text: str) -> compiler.Program:
    global _syntax
    try:
        program = compiler.build(text, filename)
    except SyntaxError as error:
        not_python = error
    else:
        if program.awaits or _wants_loop(program.code.co_names):
            _syntax = "await"
        return program
    with shelter.standard_library():
        from . import magics

        translated = magics.translate(text)
    if translated.strip() == text.strip() and not text.lstrip("\r\n")[:1].isspace():
        raise not_python
    _syntax = "magic"
    return compiler.build(translated, filename)


def _run_as_user(program: compiler.Program) -> object:
    shelter.use_rebound_builtins()
    try:
        return interrupts.interruptible(run, program)
    finally:
        interrupts.install()
        shelter.use_original_builtins()
        debugger.stop_stepping()


def _leave_if_forked(error: BaseException | None) -> None:
    """Ends a child of `os.fork()` at the end of its cell, as the end of a script would."""
    if os.getpid() == _kernel_pid:
        return
    status = 0 if error is None else 1
    try:
        if isinstance(error, SystemExit) and (error.code is None or isinstance(error.code, int)):
            status = (error.code or 0) & 0xFF
        elif error is not None:
            report(error)
        terminal.flush()
    finally:
        os._exit(status)
