"""Runs one cell: compile, execute, show the value or the traceback, collect the images."""

from __future__ import annotations

import os

from . import (
    channel,
    compiler,
    debugger,
    display,
    figures,
    folded,
    images,
    interrupts,
    namespace,
    reach,
    repeated_warnings,
    running,
    shelter,
    shown,
    sources,
    terminal,
    transactions,
)
from .checkpoint import oversize
from .edits import current
from .undo import steps

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .channel import Message

_kernel_pid = os.getpid()
# What a script needs beyond plain Python to run the cell.
_syntax = "python"


def execute(request: Message) -> Message:
    global _syntax
    number, text = request["cell"], request["code"]
    display.max_chars = request["max_chars"]
    _syntax = "python"
    running.error_name = None
    transactions.begin_cell(has_seen_last_reply=not request["was_queued"])
    namespace.running_cell = number
    running.filename = sources.register(number, text)
    code = None
    assigned: list[str] = []
    completed_lines = 0
    try:
        if request["cwd"]:
            _move_to(request["cwd"])
        current.update()
        program = _compile(text)
        code = program.code
        value = _run_as_user(program)
        assigned = program.assigned
        _leave_if_forked(None)
        if value is not None:
            namespace.remember_result(value)
            interrupts.interruptible(display.show_result, value)
    except BaseException as error:
        _leave_if_forked(error)
        completed_lines = compiler.lines_before(error, text, running.filename)
        running.report(error)
    interrupts.forget()  # One that came too late for the cell must not mark it as failed.
    try:
        interrupts.interruptible(figures.show_open)
    except BaseException as error:
        running.report(error)
    changed, made = namespace.record(number, code, assigned)
    if changed:
        steps.after_setting_variables()
    oversize.estimate(changed)
    current.after_cell(text)
    repeated_warnings.end_cell()
    transactions.end_cell()
    response: Message = {
        "syntax": _syntax,
        "set": made,
        "reloaded": current.take_reloaded(),
        "shown": shown.take(),
        "unfolded": folded.take_texts(),
        "completed_lines": completed_lines,
    }
    if running.error_name is not None:
        response["error"] = running.error_name
    if pictures := images.take():
        response["images"] = pictures
    terminal.settle()
    return response


def rehearse() -> None:
    """Does those parts of a cell that have no effect.

    After a fork, the first write to each page of memory copies it. This way that happens to the
    runner's own pages while it is idle, and not in the next cell.
    """
    request = channel.parse(channel.encode({"op": "execute", "code": "x = 1; x + 1"}))
    program = compiler.build(request["code"], "<rehearsal>")
    running.run(program, {})
    interrupts.install()
    debugger.stop_stepping()
    reach.Reach(program.code)
    terminal.flush()


def _move_to(folder: str) -> None:
    if folder != namespace.folder():
        os.chdir(folder)
        current.after_move(folder)


def _compile(text: str) -> compiler.Program:
    global _syntax
    try:
        program = compiler.build(text, running.filename)
    except SyntaxError as error:
        not_python = error
    else:
        if program.awaits or running.wants_loop(program.code.co_names):
            _syntax = "await"
        return program
    with shelter.standard_library():
        from . import magics

        translated = magics.translate(text)
    if translated.strip() == text.strip() and not text.lstrip("\r\n")[:1].isspace():
        raise not_python
    _syntax = "magic"
    return compiler.build(translated, running.filename)


def _run_as_user(program: compiler.Program) -> object:
    shelter.use_rebound_builtins()
    try:
        return interrupts.interruptible(running.run, program)
    finally:
        shelter.use_original_builtins()
        interrupts.install()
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
            running.report(error)
        terminal.flush()
    finally:
        os._exit(status)
